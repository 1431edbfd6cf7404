"""Fit a reducer and a classifier with given settings, sharing the solves between such fits."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from ser.learning.approximation import Approximation
from ser.learning.classifiers import CLASSIFIERS, Scorer
from ser.learning.maps import Map, total_variance
from ser.learning.reducers import REDUCERS
from ser.learning.regression import Numbers, fit_least_squares
from ser.learning.ridge import NO_NUISANCE, Nuisance
from ser.learning.solver import Dimension, Solution
from ser.learning.workspace import Workspace
from ser.runtime.arrays import Array, scratch_matrix

Settings: TypeAlias = dict[str, Any]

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
        """By what factor each list may be continued. A single value is fixed, and so is a sweep."""
        lists = {name: own for name, own in self.grid.items() if self.roomy and len(own) > 1}
        if self.sweep or not self.components:
            lists.pop("dimension", None)
        return {name: _FACTORS[name] for name in lists if name in _FACTORS}

    @property
    def components(self) -> int | None:
        """How many eigenvectors that takes. A share of the contribution takes them all."""
        wanted: list[Any] = [*self.values["dimension"], *self.sweep]
        return None if any(isinstance(value, str) for value in wanted) else max(wanted)

    def narrowed(self, settings: Settings) -> "Method":
        """For a fit that needs no more eigenvectors than these settings do."""
        if self.sweep or not self.components or "dimension" not in settings:
            return self
        return replace(self, values={**self.values, "dimension": [settings["dimension"]]})

    def eigenproblem(self, settings: Settings) -> Hashable:
        """Equal for settings that share a solution."""
        names = REDUCERS[self.reducer].settings
        return self.reducer, self.components_for(settings), *(settings[name] for name in names)

    def components_for(self, settings: Settings) -> int | None:
        """Past the end of the list, all of them: then one solution serves every further step."""
        wanted = self.components
        return None if wanted and settings.get("dimension", 0) > wanted else wanted


class Fitter:
    """Fits on `X`, rows x features, and classes or numbers, solving each eigenproblem once."""

    def __init__(
        self,
        X: Array,
        y: Array | Numbers,
        approximation: Approximation,
        nuisance: Nuisance = NO_NUISANCE,
    ) -> None:
        self._numbers = y if isinstance(y, Numbers) else None
        if isinstance(y, Numbers):
            self.columns, renumbered = y.columns, y.values
        else:
            self.columns, renumbered = np.unique(y, return_inverse=True)  # those that get a score
        self._data = Workspace(
            X, renumbered, approximation.landmarks, compress=approximation.compress
        )
        self._approximation, self._nuisance = approximation, nuisance
        self._solutions: dict[Hashable, Solution] = {}

    def fit(self, method: Method, settings: Settings) -> tuple[Map | None, Scorer]:
        """The projection, if the method has one, and the classifier of its outputs."""
        projection, Z = None, self._data.X
        if solution := self.solution(method, settings):
            factors = output_factors(solution, settings)
            projection = solution.projection.scaled(factors)
            Z = scratch_matrix(len(Z), len(factors), np.float64)
            np.multiply(solution.embedded[:, : len(factors)], factors, out=Z)
        classifier = CLASSIFIERS[method.classifier]
        own = {name: settings[name] for name in classifier.settings}
        how = self._approximation
        if self._numbers:
            return projection, self._regress(Z, self._numbers, **own)
        if projection is None and "svm_width" in own and (how.compress or how.scalable):
            own["space"] = self._data.space("rbf", own["svm_width"]).coordinates
        if classifier.takes_nuisance:
            own["nuisance"] = self._nuisance.through(projection)
        return projection, classifier.fit(Z, self._data.y, how, **own)

    def _regress(
        self, Z: Array, y: Numbers, C: float = 0, svm_width: float = 0, penalty: float = 0
    ) -> Scorer:
        """The SVMs take a squared loss (Suykens and Vandewalle, 1999), as in ridge regression."""
        data = (
            self._data
            if Z is self._data.X
            else Workspace(Z, y.values, self._approximation.landmarks)
        )
        space = data.space("rbf", svm_width) if svm_width else data.space()
        variance = 1.0 if svm_width else total_variance(Z)
        strength = variance / C if C else penalty * variance * len(Z) / Z.shape[1]
        return fit_least_squares(space.coordinates, y, strength)

    def solution(self, method: Method, settings: Settings) -> Solution | None:
        """The reducer's eigenvectors, before they are cut to a dimension and diffused."""
        reducer, key = REDUCERS[method.reducer], method.eigenproblem(settings)
        if reducer.solve and key not in self._solutions:
            own = {name: settings[name] for name in reducer.settings}
            self._solutions[key] = reducer.solve(self._data, method.components_for(settings), **own)
        return self._solutions.get(key)


def output_factors(solution: Solution, settings: Settings) -> Array:
    """lambda^t for the outputs kept, times one scale that gives them a total variance of 1."""
    factors = solution.factors(settings["dimension"], settings.get("t", 0))
    factors = factors / factors[0]
    variance = solution.variances[: len(factors)] @ factors**2
    return factors / np.sqrt(variance or 1)
