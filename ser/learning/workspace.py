"""One training set, with the work on it that methods and settings can share."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from ser.learning import graphs
from ser.learning.coordinates import Coordinates, feature_coordinates, kernel_coordinates
from ser.learning.solver import Moments, class_moments, graph_moments
from ser.runtime.arrays import Array

T = TypeVar("T")


class Workspace:
    """Keeps the neighbour graphs and, as they are large, only the latest kernel's matrices."""

    def __init__(self, X: Array, y: Array, landmarks: int | None = None) -> None:
        self.X, self.y, self.landmarks = X, y, landmarks
        self._graphs: dict[Hashable, Any] = {}
        self._in_space: dict[Hashable, Any] = {}
        self._kernel: Hashable = None

    def coordinates(self, kernel: str | None = None, width: float = 1.0) -> Coordinates:
        """The features (None), or a "linear" or "rbf" kernel's. Moments then refer to these."""
        if self._kernel != (kernel, width):
            self._kernel, self._in_space = (kernel, width), {}

        def make() -> Coordinates:
            if kernel is None:
                return feature_coordinates(self.X, compact=self.landmarks is not None)
            return kernel_coordinates(self.X, width if kernel == "rbf" else None, self.landmarks)

        return _once(self._in_space, "coordinates", make)

    def classes(self) -> Moments:
        factor = _once(self._graphs, "classes", lambda: graphs.class_factor(self.y))
        return _once(self._in_space, "classes", lambda: class_moments(self._Z, factor))

    def neighbours(self, k: int, weights: str, *, same_class: bool = False) -> Moments:
        y = self.y if same_class else None
        key = "neighbours", k, weights, same_class
        return self._moments(key, lambda: graphs.neighbour_graph(self.X, k, weights, y))

    def penalty(self, k: int) -> Moments:
        return self._moments(("penalty", k), lambda: graphs.penalty_graph(self.X, self.y, k))

    def _moments(self, key: Hashable, make_graph: Callable[[], Any]) -> Moments:
        W = _once(self._graphs, key, make_graph)
        return _once(self._in_space, key, lambda: graph_moments(self._Z, W))

    @property
    def _Z(self) -> Array:
        return self._in_space["coordinates"].Z


def _once(store: dict[Hashable, Any], key: Hashable, make: Callable[[], T]) -> T:
    if key not in store:
        store[key] = make()
    return store[key]
