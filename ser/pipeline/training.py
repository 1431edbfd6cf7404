"""The one fit. It makes each fold's model and the saved one, so what is measured is what ships."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ser.learning.fitting import Fitter, Method, Settings
from ser.learning.novelty import NoveltyDetector, fit_density
from ser.learning.search import search
from ser.pipeline.dataset import Dataset
from ser.pipeline.fitted import Pipeline
from ser.pipeline.frontend import Frontend, fit_frontend
from ser.pipeline.inner import CrossValidation, Split, inner_folds, search_sample
from ser.pipeline.recipe import SEARCH_LANDMARKS, Recipe
from ser.runtime.arrays import Array

_FAMILIAR_SHARE = 0.99


class Trainer:
    """Fits on `rows` of `data`, and reads no others. Its fits share their folds and solves."""

    def __init__(self, data: Dataset, rows: Array, recipe: Recipe) -> None:
        self._data, self._rows, self._recipe = data, rows, recipe
        self._approximation = recipe.approximation(data.size)
        self._sample = search_sample(data, rows, recipe) if self._approximation.scalable else rows
        self.by_speaker, masks = inner_folds(data, self._sample, recipe)
        self._splits = [Split.of(data, self._sample, held, recipe) for held in masks]
        landmarks = min(self._approximation.landmarks or SEARCH_LANDMARKS, SEARCH_LANDMARKS)
        coarse = replace(self._approximation, landmarks=landmarks)
        self._search = CrossValidation(self._splits, data.task, coarse)

    def fit(self) -> Pipeline:
        """The recipe's model: choose its settings, calibrate them, and fit on all the rows."""
        method = self._recipe.method
        settings = self._choose(method)
        return self._fit(method, settings, self._temperature(method, settings))

    def fit_rival(self, method: Method) -> Pipeline:
        """Another method's model, for its labels alone. Calibration would not change those."""
        return self._fit(method, self._choose(method), temperature=1.0)

    def refit(self, method: Method, pipeline: Pipeline, **changes: object) -> Pipeline:
        """`method`'s model again, with some of its chosen settings changed."""
        return self._fit(method, pipeline.settings | changes, pipeline.temperature)

    def fit_novelty(self) -> NoveltyDetector:
        """For the rows that the front end gives. It changes no prediction."""
        distances = [fit_density(split.X).distances(split.held_out) for split in self._splits]
        threshold = float(np.quantile(np.concatenate(distances), _FAMILIAR_SHARE))
        return NoveltyDetector(fit_density(self._prepared[1]), threshold)

    @cached_property
    def fitter(self) -> Fitter:
        """On all the rows."""
        return Fitter(self._prepared[1], self._data.targets(self._rows), self._approximation)

    @cached_property
    def _prepared(self) -> tuple[Frontend, Array]:
        return fit_frontend(self._data, self._rows, self._recipe)

    def _choose(self, method: Method) -> Settings:
        return search(method.grid, lambda settings: self._search.calibrate(method, settings)[1])

    def _temperature(self, method: Method, settings: Settings) -> float:
        """From models that are fitted as the final one is, and not as coarsely as the search's."""
        splits = self._splits
        if len(self._sample) < len(self._rows):  # then one fold holds plenty of recordings
            _, masks = inner_folds(self._data, self._rows, self._recipe)
            splits = [Split.of(self._data, self._rows, masks[0], self._recipe)]
        validation = CrossValidation(splits, self._data.task, self._approximation)
        return validation.calibrate(method, settings)[0]

    def _fit(self, method: Method, settings: Settings, temperature: float) -> Pipeline:
        projection, classifier = self.fitter.fit(method, settings)
        task, frontend = self._data.task.among(self.fitter.classes), self._prepared[0]
        return Pipeline(
            task, frontend, projection, classifier, temperature, method.reducer, settings
        )
