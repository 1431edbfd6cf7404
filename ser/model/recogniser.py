"""The whole fitted recogniser, in plain arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ser.features.sets import Analysis
from ser.learning.calibration import probabilities
from ser.learning.classifiers import Scorer
from ser.learning.familiarity import Spread
from ser.learning.maps import Map
from ser.model.dataset import View
from ser.model.frontend import Frontend
from ser.runtime.arrays import Array


@dataclass(frozen=True)
class Reduction:
    """The fitted projection, and all else that cross-validation decided."""

    method: str
    settings: dict[str, Any]
    projection: Map | None
    temperature: float
    spread: Spread
    familiar_distance: float

    def __call__(self, X: Array) -> Array:
        return X if self.projection is None else self.projection(X)


@dataclass(frozen=True)
class Recogniser:
    labels: tuple[str, ...]
    analysis: Analysis
    frontend: Frontend
    reduction: Reduction
    classifier: Scorer
    sounds: Array  # a short digest of each training recording, to tell when one is being tested
    config: dict[str, Any]

    @property
    def per_speaker(self) -> bool:
        return self.frontend.assembler.per_speaker

    def judge(self, view: View, speakers: Array | None = None) -> tuple[Array, Array]:
        """For each recording in `view`: class probabilities, and whether it is unfamiliar."""
        X = self.frontend(view, np.arange(len(view[self.analysis.sets[0]])), speakers)
        scores = self.classifier.scores(self.reduction(X))
        unfamiliar = self.reduction.spread.distances(X) > self.reduction.familiar_distance
        return probabilities(scores, self.reduction.temperature), unfamiliar
