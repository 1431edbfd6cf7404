"""One training set, with the work on it that methods and settings can share."""

from collections.abc import Callable, Hashable
from functools import cached_property

from scipy.sparse import csr_array

from ser.learning import graphs
from ser.learning.coordinates import Coordinates, feature_coordinates, kernel_coordinates
from ser.learning.solver import Moments, class_moments, graph_moments
from ser.runtime.arrays import Array


class Space:
    """The training rows in one system of coordinates, and the moments of graphs there.

    The graphs join rows of `X`, so all spaces share them, in `built`.
    """

    def __init__(
        self, coordinates: Coordinates, X: Array, y: Array, built: dict[Hashable, csr_array]
    ) -> None:
        self.coordinates, self._X, self._y, self._graphs = coordinates, X, y, built
        self._moments: dict[Hashable, Moments] = {}

    @cached_property
    def class_graph(self) -> Moments:
        return class_moments(self.coordinates.Z, graphs.class_factor(self._y))

    def neighbour_graph(self, k: int, weights: str, *, same_class: bool = False) -> Moments:
        y = self._y if same_class else None
        key = "neighbours", k, weights, same_class
        return self._of(key, lambda: graphs.neighbour_graph(self._X, k, weights, y))

    def penalty_graph(self, k: int) -> Moments:
        return self._of(("penalty", k), lambda: graphs.penalty_graph(self._X, self._y, k))

    def _of(self, key: Hashable, build: Callable[[], csr_array]) -> Moments:
        if key not in self._graphs:
            self._graphs[key] = build()
        if key not in self._moments:
            self._moments[key] = graph_moments(self.coordinates.Z, self._graphs[key])
        return self._moments[key]


class Workspace:
    """`X` is rows x features and `y` their classes. With `landmarks`, kernels are Nystrom's."""

    def __init__(self, X: Array, y: Array, landmarks: int | None = None) -> None:
        self.X, self.y, self.landmarks = X, y, landmarks
        self._graphs: dict[Hashable, csr_array] = {}
        self._latest: dict[Hashable, Space] = {}  # spaces are large, so only one is kept

    def space(self, kernel: str | None = None, width: float = 1.0) -> Space:
        """That of the features (None), or of a "linear" or an "rbf" kernel."""
        if (kernel, width) not in self._latest:
            self._latest.clear()
            if kernel is None:
                coordinates = feature_coordinates(self.X, compact=self.landmarks is not None)
            else:
                rbf_width = width if kernel == "rbf" else None
                coordinates = kernel_coordinates(self.X, rbf_width, self.landmarks)
            self._latest[kernel, width] = Space(coordinates, self.X, self.y, self._graphs)
        return self._latest[kernel, width]
