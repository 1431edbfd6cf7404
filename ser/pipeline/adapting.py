"""The fit of `--from`: a model that exists, corrected by a few labelled recordings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ser.learning.adaptation import Correction
from ser.learning.classifiers import Adapted
from ser.learning.fitting import Settings
from ser.learning.maps import Map
from ser.learning.novelty import FAMILIAR_SHARE, NoveltyDetector
from ser.learning.search import search
from ser.pipeline.dataset import Dataset
from ser.pipeline.fitted import Pipeline
from ser.pipeline.frontend import Frontend
from ser.pipeline.heads import LabelHead
from ser.pipeline.inner import inner_folds
from ser.pipeline.recipe import Recipe
from ser.pipeline.recogniser import Recogniser
from ser.runtime.arrays import Array

ADAPTED = "adapted"
MIN_RECORDINGS_TO_ADAPT = 2  # of each label

_PENALTIES = (0.03, 0.1, 0.3)  # for each copy of the recordings
_SHARES = (0.3, 1.0, 0.6)  # of the correction; the search starts in the middle


@dataclass(frozen=True)
class Base:
    """The model to start from."""

    name: str
    model: Recogniser
    labels: Mapping[str, str]  # its own name for each of the new labels that it knows
    built_in: bool = False

    @property
    def head(self) -> LabelHead:
        return self.model.label_head("--from")

    @property
    def frontend(self) -> Frontend:
        return Frontend(self.model.assembler, self.head.pipeline.scaler)


class Adapter:
    """Like a `Trainer`, it fits on `rows` of `data` and reads no others."""

    def __init__(self, data: Dataset, rows: Array, recipe: Recipe, base: Base) -> None:
        rows = data.by_content(rows)
        self._data, self._rows, self._base = data, rows, base
        self._place = dict(zip(rows.tolist(), range(len(rows)), strict=True))
        self._landmarks = recipe.approximation(data.size).landmarks
        self.by_speaker, self._folds = inner_folds(data, rows, recipe)
        self.frontend, old = base.frontend, base.head.pipeline
        speakers = data.speakers_of(rows)
        self._X = np.array([self.frontend(view, speakers) for view in data.views_of(rows)])
        self._scores = np.array([old.scores(X) for X in self._X])  # views x rows x old labels
        # Old labels x new ones, with a 1 where two are the same.
        meanings = np.array([base.labels.get(label, "") for label in data.task.labels])
        self._matches = np.equal.outer(old.task.labels, meanings).astype(float)

    def fit(self) -> Pipeline:
        """Choose the settings and calibrate on held-out rows, then correct with all the rows."""
        folds = [(*self._correction(train), test) for train, test in self._folds]
        truth = np.concatenate([self._data.y[test] for _, test in self._folds])

        def calibrate(settings: Settings) -> tuple[float, float]:
            scores = [self._held_out(classes, fit, settings, test) for classes, fit, test in folds]
            return self._data.task.calibrate(np.vstack(scores), truth)

        all_known = self._matches.any(axis=0).all()  # a new label needs all the correction
        grid = {"penalty": _PENALTIES, "share": _SHARES if all_known else (1.0,)}
        chosen = search(grid, lambda settings: calibrate(settings)[1])
        classes, correction = self._correction(self._rows)
        mixing, residual = self._corrected(correction, chosen)
        old = self._base.head.pipeline
        return Pipeline(
            task=self._data.task.fitted(classes, truth),
            scaler=old.scaler,
            projection=None,
            classifier=Adapted(old.projection, old.classifier, mixing, residual),
            temperature=calibrate(chosen)[0],
            reducer=ADAPTED,
            settings=chosen,
        )

    def fit_novelty(self) -> NoveltyDetector:
        """The base model's, widened to take in the new recordings."""
        old = self._base.head.novelty
        reach = np.quantile(old.density.distances(self._X[0]), FAMILIAR_SHARE)
        return replace(old, threshold=max(old.threshold, float(reach)))

    def _correction(self, rows: Array) -> tuple[Array, Correction]:
        """Prepare a correction on these rows, and return it after the classes that it scores.

        Those are the classes that have rows, and those that the base model knows.
        """
        places, y = self._places(rows), np.tile(self._data.y[rows], len(self._X))
        classes = np.union1d(y, np.flatnonzero(self._matches.any(axis=0)))
        correction = Correction(
            X=np.concatenate(self._X[:, places]),
            scores=np.concatenate(self._scores[:, places]),
            y=np.searchsorted(classes, y),
            matches=self._matches[:, classes],
            landmarks=self._landmarks,
        )
        return classes, correction

    def _places(self, rows: Array) -> list[int]:
        """Where these rows of the dataset are among its own."""
        return [self._place[row] for row in rows.tolist()]

    def _corrected(self, correction: Correction, settings: Settings) -> tuple[Array, Map]:
        return correction.fit(settings["penalty"] * len(self._X), settings["share"])

    def _held_out(
        self, classes: Array, correction: Correction, settings: Settings, rows: Array
    ) -> Array:
        """The corrected scores of other rows than the correction's: rows x all new labels."""
        mixing, residual = self._corrected(correction, settings)
        at = self._places(rows)
        scores = np.full((len(rows), len(self._data.task.labels)), -np.inf)
        scores[:, classes] = self._scores[0, at] @ mixing + residual(self._X[0, at])
        return scores
