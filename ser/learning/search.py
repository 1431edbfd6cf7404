"""Choose a method's settings by their loss on held-out rows."""

import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ser.learning.classifiers import PairwiseMargins
from ser.learning.fitting import Fitter, Method, Settings, output_factors
from ser.learning.maps import Map
from ser.runtime.arrays import Array

# One group of settings is searched after another, with the rest held at their best so far.
# Those in a group interact. Their order lets consecutive candidates share their matrices.
_GROUPS = (
    ("width",),
    ("ridge", "t"),  # the ridge sets the eigenvalues that t raises to a power
    ("graph", "neighbours", "tau"),
    ("t", "dimension"),
    ("t", "svm_width", "k", "C"),
)
_MAX_STEPS_PAST_A_LIST = 3
# Losses this close are a tie. Rounding and the SVM's tolerance move a loss by far less, and the
# draw of the held-out speakers by far more.
_TIE = 2e-3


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
            found = classifier.of_margins(self._through(classifier.margins))
        else:
            found = classifier.scores(X)
        scores[:, self._fitter.columns] = found
        return scores

    def _through(self, mapping: Map) -> Array:
        """Map the held-out rows. All maps on the same anchors share their kernel values."""
        anchors, inputs = self._kernels.get(mapping.rho2, (None, None))
        if inputs is None or anchors is not mapping.anchors:
            inputs = mapping.inputs(self._held_out)
            self._kernels[mapping.rho2] = mapping.anchors, inputs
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
    """Choose a value from each list, by block coordinate descent from the lists' middles.

    Of the candidates that tie for the least loss, it takes the one that changes the least. A
    setting that belongs to no group is searched last, by itself. One that has `room` then goes on
    past the end of its list, by that factor, for as long as it gains.
    """
    losses: dict[tuple[Any, ...], float] = {}

    def loss_of(settings: Settings) -> float:
        if (key := tuple(settings.values())) not in losses:
            losses[key] = loss(settings)
        return losses[key]

    def steps_between(first: Settings, second: Settings) -> int:
        return sum(abs(grid[n].index(first[n]) - grid[n].index(second[n])) for n in grid)

    best = {name: values[len(values) // 2] for name, values in grid.items()}
    ungrouped = [(name,) for name in grid if not any(name in group for group in _GROUPS)]
    for group in (*_GROUPS, *ungrouped):
        names = [name for name in group if name in grid]
        combinations = itertools.product(*(grid[name] for name in names))
        candidates = [best | dict(zip(names, values, strict=True)) for values in combinations]
        if len(candidates) > 1:
            least = min(map(loss_of, candidates))
            tied = [settings for settings in candidates if loss_of(settings) <= least + _TIE]
            best = min(tied or [best], key=partial(steps_between, best))

    for name, factor in room.items():
        for value in _beyond(grid[name], best[name], factor):
            further = best | {name: value}
            if loss_of(further) >= loss_of(best) - _TIE:
                break
            best = further
    return best


def edges(
    grid: Mapping[str, Sequence[Any]], chosen: Settings, room: Mapping[str, int]
) -> list[str]:
    """Name each choice that is the last on offer, of three or more, as in "the largest C"."""
    found = []
    for name, values in grid.items():
        if chosen[name] == 0 or not all(isinstance(value, int | float) for value in values):
            continue
        offered = list(values)
        if name in room:
            offered += _beyond(values, min(values), room[name])
            offered += _beyond(values, max(values), room[name])
        if len(offered) > 2 and chosen[name] == max(offered):
            found.append(f"the largest {name}")
        elif len(offered) > 2 and chosen[name] == min(offered):
            found.append(f"the smallest {name}")
    return found


def _beyond(values: Sequence[Any], value: Any, factor: int) -> list[Any]:
    """The next values outwards, if `value` is at an end. Whole numbers only grow."""
    steps = range(1, _MAX_STEPS_PAST_A_LIST + 1)
    if value == max(values):
        return [type(value)(round(value * factor**n, 9)) for n in steps]
    if value == min(values) and isinstance(value, float):
        return [float(f"{value / factor**n:.3g}") for n in steps]
    return []
