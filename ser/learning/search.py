"""Choose a method's settings by their loss on held-out rows."""

import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from ser.learning.classifiers import PairwiseMargins
from ser.learning.fitting import Fitter, Method, Settings, output_factors
from ser.learning.maps import Map
from ser.runtime.arrays import Array

# Settings that interact are searched together, one group after another, with the rest held at
# their best so far. The order within a group lets consecutive candidates share their matrices.
_GROUPS = (
    ("width", "ridge", "t"),
    ("graph", "neighbours", "tau", "t", "dimension"),
    ("svm_width", "k", "C"),
)
_MOST_STEPS = 3  # past the end of a list


class Validation:
    """Scores held-out rows, rows x features, under whatever a `Fitter` fits."""

    def __init__(self, fitter: Fitter, held_out: Array, classes: int) -> None:
        self._fitter, self._held_out, self._classes = fitter, held_out, classes
        self._projected: dict[Hashable, Array] = {}
        self._kernels: dict[float, tuple[Array | None, Array]] = {}  # by rho^2

    def scores(self, method: Method, settings: Settings) -> Array:
        """Rows x classes. A class without training rows scores minus infinity."""
        _, classifier = self._fitter.fit(method, settings)
        scores = np.full((len(self._held_out), self._classes), -np.inf)
        X = self._embedded(method, settings)
        if X is self._held_out and isinstance(classifier, PairwiseMargins):
            scores[:, self._fitter.columns] = classifier.of_margins(
                self._through(classifier.margins)
            )
        else:
            scores[:, self._fitter.columns] = classifier.scores(X)
        return scores

    def _through(self, mapping: Map) -> Array:
        """The held-out rows, whose kernel values all maps on the same anchors share."""
        anchors, inputs = self._kernels.get(mapping.rho2, (None, None))
        if inputs is None or anchors is not mapping.anchors:
            _, inputs = self._kernels[mapping.rho2] = (
                mapping.anchors,
                mapping.inputs(self._held_out),
            )
        return inputs @ mapping.weights + mapping.offset

    def _embedded(self, method: Method, settings: Settings) -> Array:
        if (solution := self._fitter.solution(method, settings)) is None:
            return self._held_out
        if (key := method.eigenproblem(settings)) not in self._projected:
            self._projected[key] = self._through(solution.projection)
        factors = output_factors(solution, settings)
        return self._projected[key][:, : len(factors)] * factors


def search(
    grid: Mapping[str, Sequence[Any]],
    loss: Callable[[Settings], float],
    room: Mapping[str, int] = {},
) -> Settings:
    """The settings with the least loss, by block coordinate descent from each list's middle.

    A setting that belongs to no group is searched last, by itself. One that has `room` then goes on
    past the end of its list, by that factor, for as long as it gains.
    """
    best = {name: values[len(values) // 2] for name, values in grid.items()}
    least, tried = loss(best), [best]

    def offer(settings: Settings) -> bool:
        nonlocal best, least
        if settings in tried:
            return False
        tried.append(settings)
        # Rounding errors must not decide between settings that give the same model.
        if gains := (value := loss(settings)) < least - 1e-6:
            best, least = settings, value
        return gains

    ungrouped = [(name,) for name in grid if not any(name in group for group in _GROUPS)]
    for group in (*_GROUPS, *ungrouped):
        start, names = best, [name for name in group if name in grid]
        for values in itertools.product(*(grid[name] for name in names)):
            offer(start | dict(zip(names, values, strict=True)))
    for name in (name for name in grid if name in room):
        for value in _beyond(grid[name], best[name], room[name]):
            if not offer(best | {name: value}):
                break
    return best


def edges(
    grid: Mapping[str, Sequence[Any]], chosen: Settings, room: Mapping[str, int]
) -> list[str]:
    """Such as "the largest C": where a choice is the last that was on offer, of three or more."""
    found = []
    for name, values in grid.items():
        if all(isinstance(value, int | float) for value in values) and chosen[name] != 0:
            ends = (min(values), max(values)) if name in room else ()
            offered = [*values, *(v for end in ends for v in _beyond(values, end, room[name]))]
            if len(offered) > 2 and chosen[name] in (min(offered), max(offered)):
                found.append(
                    f"the {'largest' if chosen[name] == max(offered) else 'smallest'} {name}"
                )
    return found


def _beyond(values: Sequence[Any], value: Any, factor: int) -> list[Any]:
    """The next values outwards, if `value` is at an end. Whole numbers only grow."""
    steps = range(1, _MOST_STEPS + 1)
    if value == max(values):
        return [type(value)(round(value * factor**n, 9)) for n in steps]
    if value == min(values) and isinstance(value, float):
        return [float(f"{value / factor**n:.3g}") for n in steps]
    return []
