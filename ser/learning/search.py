"""Choose a reducer's and a classifier's settings by their loss on held-out rows."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ser.learning.calibration import fit_temperature
from ser.learning.classifiers import CLASSIFIERS, Scorer
from ser.learning.maps import Map, column_moments
from ser.learning.reducers import REDUCERS
from ser.learning.solver import Solution
from ser.learning.workspace import Workspace
from ser.runtime.arrays import Array, scratch_matrix

Settings: TypeAlias = dict[str, Any]

# Settings that interact are searched together, one group after another, with the rest held at
# their best so far. The order within a group lets consecutive candidates share their matrices.
_GROUPS = (
    ("width", "ridge", "t"),
    ("graph", "neighbours", "tau", "t", "dimension"),
    ("svm_width", "k", "C"),
)


@dataclass(frozen=True)
class Effort:
    """What is approximated. By default, nothing."""

    landmarks: int | None = None  # the most rows that a kernel is expanded on
    scalable: bool = False  # whether the SVM uses the solver that is linear in the rows


@dataclass(frozen=True)
class Plan:
    """A reducer, a classifier, and the values that their settings may take."""

    reducer: str
    classifier: str
    values: Mapping[str, Sequence[Any]]  # may hold settings of other methods too
    sweep: Sequence[Any] = ()  # further dimensions that will be asked for

    @property
    def grid(self) -> dict[str, Sequence[Any]]:
        names = REDUCERS[self.reducer].all_settings + CLASSIFIERS[self.classifier].settings
        return {name: self.values[name] for name in names}

    @property
    def components(self) -> int | None:
        """How many eigenvectors that takes. A share of the contribution takes them all."""
        wanted = [*self.values["dimension"], *self.sweep]
        return None if any(isinstance(value, str) for value in wanted) else max(wanted)

    def fit_classifier(self, X: Array, y: Array, settings: Settings, effort: Effort) -> Scorer:
        classifier = CLASSIFIERS[self.classifier]
        landmarks = effort.landmarks if effort.scalable else None
        return classifier.fit(X, y, landmarks, **{n: settings[n] for n in classifier.settings})

    def solve(self, data: Workspace, settings: Settings) -> Solution | None:
        reducer = REDUCERS[self.reducer]
        if reducer.solve is None:
            return None
        return reducer.solve(data, self.components, **{n: settings[n] for n in reducer.settings})

    def fit_projection(self, data: Workspace, settings: Settings) -> Map | None:
        solution = self.solve(data, settings)
        return solution.projection.scaled(output_factors(solution, settings)) if solution else None


def output_factors(solution: Solution, settings: Settings) -> Array:
    """lambda^t for the outputs kept, times one scale that gives them a total variance of 1."""
    factors = solution.factors(settings["dimension"], settings.get("t", 0))
    factors = factors / factors[0]
    variance = column_moments(solution.embedded[:, : len(factors)])[1] @ factors**2
    return factors / np.sqrt(variance or 1)


class Trial:
    """Fits on one set of rows and scores another, solving each eigenproblem once."""

    def __init__(self, X: Array, y: Array, held_out: Array, classes: int, effort: Effort) -> None:
        self._seen, renumbered = np.unique(y, return_inverse=True)
        self._data = Workspace(X, renumbered, effort.landmarks)
        self._held_out, self._classes, self._effort = held_out, classes, effort
        self._solved: dict[tuple[Any, ...], tuple[Solution, Array] | None] = {}

    def solution(self, plan: Plan, settings: Settings) -> tuple[Solution, Array] | None:
        """The solution, and the held-out rows under it."""
        key = plan.reducer, plan.components, *(settings[n] for n in REDUCERS[plan.reducer].settings)
        if key not in self._solved:
            solution = plan.solve(self._data, settings)
            self._solved[key] = (
                (solution, solution.projection(self._held_out)) if solution else None
            )
        return self._solved[key]

    def embed(self, plan: Plan, settings: Settings) -> tuple[Array, Array]:
        """The training rows and the held-out rows, reduced."""
        if (solved := self.solution(plan, settings)) is None:
            return self._data.X, self._held_out
        factors = output_factors(solved[0], settings)
        keep = slice(len(factors))
        training = scratch_matrix(len(self._data.X), len(factors), np.float64)
        np.multiply(solved[0].embedded[:, keep], factors, out=training)
        return training, solved[1][:, keep] * factors

    def scores(self, plan: Plan, settings: Settings) -> Array:
        """Held-out rows x classes. A class without training rows scores minus infinity."""
        training, held_out = self.embed(plan, settings)
        scorer = plan.fit_classifier(training, self._data.y, settings, self._effort)
        scores = np.full((len(held_out), self._classes), -np.inf)
        scores[:, self._seen] = scorer.scores(held_out)
        return scores


@dataclass(frozen=True)
class Choice:
    settings: Settings
    temperature: float
    loss: float


def assess(plan: Plan, settings: Settings, trials: Sequence[Trial], truth: Array) -> Choice:
    """`truth` holds the labels of the trials' held-out rows, in order."""
    scores = np.vstack([trial.scores(plan, settings) for trial in trials])
    return Choice(settings, *fit_temperature(scores, truth))


def choose(plan: Plan, trials: Sequence[Trial], truth: Array) -> Choice:
    """The settings with the least calibrated log loss, starting from the middle of each list.

    A count of right answers would tie or flip on a single recording; the loss does neither.
    """
    grid = plan.grid
    best = assess(plan, {name: v[len(v) // 2] for name, v in grid.items()}, trials, truth)
    tried = [best.settings]
    for group in _GROUPS:
        names = [name for name in group if name in grid]
        start = best.settings
        for values in itertools.product(*(grid[name] for name in names)):
            settings = start | dict(zip(names, values, strict=True))
            if settings not in tried:
                tried.append(settings)
                # Rounding errors must not decide between settings that give the same model.
                if (choice := assess(plan, settings, trials, truth)).loss < best.loss - 1e-6:
                    best = choice
    return best
