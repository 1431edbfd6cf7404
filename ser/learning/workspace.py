"""One training set, with the work on it that methods and settings can share."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

from scipy.sparse import csr_array

from ser.learning import graphs
from ser.learning.compression import compressed, compressed_kernel, worth_compressing
from ser.learning.coordinates import Coordinates, feature_coordinates, kernel_coordinates
from ser.learning.forms import Moments
from ser.learning.maps import squared_distances
from ser.runtime.arrays import Array


class Space:
    """The training rows in one system of coordinates, and the moments of graphs there.

    The graphs join rows of `X`, so all spaces share them, in `built`.
    """

    def __init__(
        self, coordinates: Coordinates, X: Array, y: Array, built: dict[Hashable, csr_array]
    ) -> None:
        self.coordinates = coordinates
        self._X, self._y = X, y
        self._graphs = built
        self._moments: dict[Hashable, Moments] = {}

    @cached_property
    def class_graph(self) -> Moments:
        return Moments(self.coordinates.Z, graphs.class_factor(self._y), None)

    def neighbour_graph(self, k: int, weights: str, *, same_class: bool = False) -> Moments:
        key = "neighbours", k, weights, same_class
        y = self._y if same_class else None
        return self._moments_of(key, lambda: graphs.neighbour_graph(self._X, k, weights, y))

    def penalty_graph(self, k: int) -> Moments:
        return self._moments_of(("penalty", k), lambda: graphs.penalty_graph(self._X, self._y, k))

    def both_graphs(self, tau: float, k: int, weights: str) -> Moments:
        """The class graph, and `tau` times the neighbour graph."""
        key = "both", tau, k, weights
        if key not in self._moments:
            local: Any = self.neighbour_graph(k, weights).edges
            self._moments[key] = Moments(self.coordinates.Z, self.class_graph.classes, tau * local)
        return self._moments[key]

    def _moments_of(self, key: Hashable, build: Callable[[], csr_array]) -> Moments:
        """The moments of the graph under `key`, which is built if no space has done so."""
        if key not in self._graphs:
            self._graphs[key] = build()
        return self._moments.setdefault(key, Moments(self.coordinates.Z, None, self._graphs[key]))


class Workspace:
    """Keeps the spaces and graphs of `X`, rows x features, with `y` their classes or numbers.

    `landmarks` and `few_coordinates` are the shortcuts that `Approximation` describes.
    """

    def __init__(
        self, X: Array, y: Array, landmarks: int | None = None, *, few_coordinates: bool = False
    ) -> None:
        self.X, self.y = X, y
        self._landmarks = landmarks
        self._few_coordinates = few_coordinates
        self._graphs: dict[Hashable, csr_array] = {}
        self._spaces: dict[Hashable, Space] = {}

    def space(self, kernel: str | None = None, width: float = 1.0) -> Space:
        """The space of the features (None), or of a "linear" or an "rbf" kernel."""
        if (kernel, width) not in self._spaces:
            if not self._few_coordinates:  # then spaces are large, so only one is kept
                self._spaces.clear()
            coordinates = self._coordinates(kernel, width if kernel == "rbf" else None)
            self._spaces[kernel, width] = Space(coordinates, self.X, self.y, self._graphs)
        return self._spaces[kernel, width]

    def _coordinates(self, kernel: str | None, width: float | None) -> Coordinates:
        if width and self._landmarks is None and self._compresses(len(self.X)):
            return compressed_kernel(self.X, self._distances, width, self.y)
        if kernel is None:
            full = feature_coordinates(self.X, single_precision=self._landmarks is not None)
        else:
            full = kernel_coordinates(self.X, width, self._landmarks)
        return compressed(full, self.y) if self._compresses(full.Z.shape[1]) else full

    def _compresses(self, coordinate_count: int) -> bool:
        return self._few_coordinates and worth_compressing(coordinate_count, self.y)

    @cached_property
    def _distances(self) -> Array:
        return squared_distances(self.X, self.X)
