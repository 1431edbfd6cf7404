"""The one fit. It makes each fold's model and the saved one, so what is measured is what ships."""

from functools import cached_property

import numpy as np

from ser.learning.fitting import Fitter, Method, Settings
from ser.learning.novelty import FAMILIAR_SHARE, NoveltyDetector, fit_density
from ser.learning.search import search
from ser.pipeline.dataset import Dataset
from ser.pipeline.fitted import Pipeline
from ser.pipeline.frontend import Frontend, fit_frontend, nuisance_of
from ser.pipeline.inner import CrossValidation, InnerFold, inner_folds, search_folds
from ser.pipeline.recipe import Recipe
from ser.runtime.arrays import Array


class Trainer:
    """Fits on `rows` of `data`, and reads no others. Its fits share their folds and solves."""

    def __init__(self, data: Dataset, rows: Array, recipe: Recipe) -> None:
        rows = data.by_content(rows)
        self._data, self._rows, self._recipe = data, rows, recipe
        self._approximation = recipe.approximation(data.size)
        self.by_speaker, self._folds = inner_folds(data, rows, recipe)
        scalable = self._approximation.scalable
        sampled = search_folds(data, self._folds, recipe) if scalable else self._folds
        self._whole = sampled is self._folds
        self._inner_folds = [InnerFold.of(data, *sides, recipe) for sides in sampled]
        self._coarse = recipe.coarsened(self._approximation)
        self._search = CrossValidation(self._inner_folds, data.task, self._coarse)

    def fit(self) -> Pipeline:
        """The recipe's model: choose its settings, calibrate them, and fit on all the rows."""
        method = self._recipe.method
        settings = self._choose(method)
        return self._fit(method, settings, self._temperature(method, settings))

    def fit_rival(self, method: Method) -> Pipeline:
        """Another method's model. It is calibrated only where that changes its answers."""
        settings = self._choose(method)
        if self._data.task.temperature_changes_answers:
            return self._fit(method, settings, self._temperature(method, settings))
        return self._fit(method, settings, temperature=1.0)

    def refit(self, method: Method, pipeline: Pipeline, **changes: object) -> Pipeline:
        """`method`'s model again, with some of its chosen settings changed."""
        return self._fit(method, pipeline.settings | changes, pipeline.temperature)

    def fit_novelty(self) -> NoveltyDetector:
        """For the rows that the front end gives. It changes no prediction."""
        distances = [fit_density(fold.X).distances(fold.held_out) for fold in self._inner_folds]
        threshold = float(np.quantile(np.concatenate(distances), FAMILIAR_SHARE))
        return NoveltyDetector(fit_density(self._prepared[1]), threshold)

    @property
    def frontend(self) -> Frontend:
        """Fitted on all the rows, for every method alike."""
        return self._prepared[0]

    @cached_property
    def fitter(self) -> Fitter:
        """On all the rows."""
        (frontend, X), data, rows = self._prepared, self._data, self._rows
        return Fitter(X, data.targets(rows), self._approximation, nuisance_of(data, rows, frontend))

    @cached_property
    def _prepared(self) -> tuple[Frontend, Array]:
        return fit_frontend(self._data, self._rows, self._recipe)

    def _choose(self, method: Method) -> Settings:
        return search(method.grid, lambda s: self._search.calibrate(method, s)[1], method.room)

    def _temperature(self, method: Method, settings: Settings) -> float | Array:
        """From held-out rows, under models with as many rows and landmarks as can be afforded."""
        if self._whole and self._coarse.landmarks == self._approximation.landmarks:
            return self._search.calibrate(method, settings)[0]
        data, first = self._data, self._folds[0]
        folds = self._inner_folds if self._whole else [InnerFold.of(data, *first, self._recipe)]
        fine = self._recipe.for_calibration(self._approximation)
        return CrossValidation(folds, data.task, fine).calibrate(method, settings)[0]

    def _fit(self, method: Method, settings: Settings, temperature: float | Array) -> Pipeline:
        projection, classifier = self.fitter.fit(method.narrowed(settings), settings)
        task = self._data.task.fitted(self.fitter.columns, self._data.y[self._rows])
        scaler = self.frontend.scaler
        return Pipeline(task, scaler, projection, classifier, temperature, method.reducer, settings)
