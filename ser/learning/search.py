"""Choose a method's settings by their loss on held-out rows."""

import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from ser.learning.fitting import Fitter, Method, Settings, output_factors
from ser.runtime.arrays import Array

# Settings that interact are searched together, one group after another, with the rest held at
# their best so far. The order within a group lets consecutive candidates share their matrices.
_GROUPS = (
    ("width", "ridge", "t"),
    ("graph", "neighbours", "tau", "t", "dimension"),
    ("svm_width", "k", "C"),
)


class Validation:
    """Scores held-out rows, rows x features, under whatever a `Fitter` fits."""

    def __init__(self, fitter: Fitter, held_out: Array, classes: int) -> None:
        self._fitter, self._held_out, self._classes = fitter, held_out, classes
        self._projected: dict[Hashable, Array] = {}
        self._kernels: dict[Hashable, Array] = {}

    def scores(self, method: Method, settings: Settings) -> Array:
        """Rows x classes. A class without training rows scores minus infinity."""
        _, classifier = self._fitter.fit(method, settings)
        scores = np.full((len(self._held_out), self._classes), -np.inf)
        scores[:, self._fitter.classes] = classifier.scores(self._embedded(method, settings))
        return scores

    def _embedded(self, method: Method, settings: Settings) -> Array:
        if (solution := self._fitter.solution(method, settings)) is None:
            return self._held_out
        if (key := method.eigenproblem(settings)) not in self._projected:
            mapping = solution.projection
            # The fitter keeps its solutions, and so their anchors and these identities.
            if (kernel := (id(mapping.anchors), mapping.rho2)) not in self._kernels:
                self._kernels[kernel] = mapping.inputs(self._held_out)
            self._projected[key] = self._kernels[kernel] @ mapping.weights + mapping.offset
        factors = output_factors(solution, settings)
        return self._projected[key][:, : len(factors)] * factors


def search(grid: Mapping[str, Sequence[Any]], loss: Callable[[Settings], float]) -> Settings:
    """The settings with the least loss, by block coordinate descent from each list's middle.

    A setting that belongs to no group is searched last, by itself.
    """
    best = {name: values[len(values) // 2] for name, values in grid.items()}
    least, tried = loss(best), [best]
    ungrouped = [(name,) for name in grid if not any(name in group for group in _GROUPS)]
    for group in (*_GROUPS, *ungrouped):
        start, names = best, [name for name in group if name in grid]
        for values in itertools.product(*(grid[name] for name in names)):
            if (settings := start | dict(zip(names, values, strict=True))) not in tried:
                tried.append(settings)
                # Rounding errors must not decide between settings that give the same model.
                if (value := loss(settings)) < least - 1e-6:
                    best, least = settings, value
    return best
