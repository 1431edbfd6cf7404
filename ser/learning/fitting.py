"""Fit a reducer and a classifier with given settings, sharing the solves between such fits."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from ser.learning.approximation import Approximation, SvmEffort
from ser.learning.classifiers import CLASSIFIERS, Scorer
from ser.learning.maps import Map, total_variance
from ser.learning.reducers import REDUCERS
from ser.learning.regression import Numbers, fit_least_squares
from ser.learning.ridge import NO_NUISANCE, Nuisance
from ser.learning.solver import Dimension, Solution
from ser.learning.workspace import Workspace
from ser.runtime.arrays import Array, scratch_matrix

Settings: TypeAlias = dict[str, Any]

# From one value of a setting to the next, where a search goes past the end of its list.
_FACTORS = {"dimension": 4, "ridge": 3, "width": 4, "svm_width": 4, "C": 10, "penalty": 3, "k": 2}


@dataclass(frozen=True)
class Method:
    """A reducer, a classifier, and the values that their settings may take."""

    reducer: str
    classifier: str
    values: Mapping[str, Sequence[Any]]  # may hold settings of other methods too
    sweep: Sequence[Dimension] = ()  # further dimensions that will be asked for
    roomy: bool = False  # whether a search may go past the ends of the lists

    @property
    def grid(self) -> dict[str, Sequence[Any]]:
        """The values of this method's own settings."""
        names = REDUCERS[self.reducer].all_settings + CLASSIFIERS[self.classifier].settings
        return {name: self.values[name] for name in names}

    @property
    def room(self) -> dict[str, int]:
        """The factor by which each list may be continued. A single value or a sweep is fixed."""
        if not self.roomy:
            return {}
        names = [name for name, values in self.grid.items() if len(values) > 1]
        if "dimension" in names and (self.sweep or not self.components):
            names.remove("dimension")
        return {name: _FACTORS[name] for name in names if name in _FACTORS}

    @property
    def components(self) -> int | None:
        """How many eigenvectors its dimensions need; None for all, as a share such as 90% does."""
        wanted: list[Any] = [*self.values["dimension"], *self.sweep]
        return None if any(isinstance(value, str) for value in wanted) else max(wanted)

    def narrowed(self, settings: Settings) -> "Method":
        """This method, solving for no more eigenvectors than these settings need."""
        if self.sweep or not self.components or "dimension" not in settings:
            return self
        return replace(self, values={**self.values, "dimension": [settings["dimension"]]})

    def eigenproblem(self, settings: Settings) -> Hashable:
        """A key that is equal for settings that share a solution."""
        values = tuple(settings[name] for name in REDUCERS[self.reducer].settings)
        return self.reducer, self.components_for(settings), values

    def components_for(self, settings: Settings) -> int | None:
        """How many eigenvectors to solve for under these settings, or None for all.

        Past the end of the list it is all: then one solution serves every further step.
        """
        listed = self.components
        if listed is not None and settings.get("dimension", 0) > listed:
            return None
        return listed


class Fitter:
    """Fits on `X`, rows x features, and classes or numbers, solving each eigenproblem once.

    `columns` says which of the task's outputs get a score.
    """

    def __init__(
        self,
        X: Array,
        y: Array | Numbers,
        approximation: Approximation,
        nuisance: Nuisance = NO_NUISANCE,
    ) -> None:
        self._numbers: Numbers | None = None
        if isinstance(y, Numbers):
            self._numbers = y
            self.columns, targets = y.columns, y.values
        else:
            self.columns, targets = np.unique(y, return_inverse=True)
        self._data = Workspace(
            X, targets, approximation.landmarks, few_coordinates=approximation.few_coordinates
        )
        self._approximation = approximation
        self._nuisance = nuisance
        self._solutions: dict[Hashable, Solution] = {}

    def fit(self, method: Method, settings: Settings) -> tuple[Map | None, Scorer]:
        """Return the projection, if the method has one, and the classifier of its outputs."""
        projection, Z = self._reduce(method, settings)
        classifier = CLASSIFIERS[method.classifier]
        arguments = {name: settings[name] for name in classifier.settings}
        if self._numbers:
            return projection, self._regress(Z, self._numbers, **arguments)
        # An RBF SVM that need not be exact can share the kernel's coordinates with other fits.
        exact = self._approximation.svm is SvmEffort.EXACT
        if projection is None and "svm_width" in arguments and not exact:
            arguments["space"] = self._data.space("rbf", arguments["svm_width"]).coordinates
        if classifier.takes_nuisance:
            arguments["nuisance"] = self._nuisance.through(projection)
        return projection, classifier.fit(Z, self._data.y, self._approximation, **arguments)

    def solution(self, method: Method, settings: Settings) -> Solution | None:
        """The reducer's eigenvectors, before they are cut to a dimension and diffused."""
        reducer = REDUCERS[method.reducer]
        if reducer.solve is None:
            return None
        key = method.eigenproblem(settings)
        if key not in self._solutions:
            arguments = {name: settings[name] for name in reducer.settings}
            count = method.components_for(settings)
            self._solutions[key] = reducer.solve(self._data, count, **arguments)
        return self._solutions[key]

    def _reduce(self, method: Method, settings: Settings) -> tuple[Map | None, Array]:
        """Return the projection, if there is one, and the training rows under it."""
        solution = self.solution(method, settings)
        if solution is None:
            return None, self._data.X
        factors = output_factors(solution, settings)
        Z = scratch_matrix(len(self._data.X), len(factors), np.float64)
        np.multiply(solution.embedded[:, : len(factors)], factors, out=Z)
        return solution.projection.scaled(factors), Z

    def _regress(
        self, Z: Array, y: Numbers, C: float = 0, svm_width: float = 0, penalty: float = 0
    ) -> Scorer:
        """Fit to numbers: the SVMs take a squared loss (Suykens and Vandewalle, 1999), as ridge."""
        data = self._data
        if Z is not data.X:
            data = Workspace(Z, y.values, self._approximation.landmarks)
        if svm_width:
            space, variance = data.space("rbf", svm_width), 1.0
        else:
            space, variance = data.space(), total_variance(Z)
        strength = variance / C if C else penalty * variance * len(Z) / Z.shape[1]
        return fit_least_squares(space.coordinates, y, strength)


def output_factors(solution: Solution, settings: Settings) -> Array:
    """lambda^t for the outputs kept, times one scale that gives them a total variance of 1."""
    factors = solution.factors(settings["dimension"], settings.get("t", 0))
    factors = factors / factors[0]
    variance = solution.variances[: len(factors)] @ factors**2
    return factors / np.sqrt(variance or 1)
