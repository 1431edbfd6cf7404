"""Folds of the training utterances, on which settings are chosen and confidence is calibrated."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ser.learning.approximation import Approximation
from ser.learning.fitting import Fitter, Method, Settings
from ser.learning.folds import group_folds, numbered_as_met
from ser.learning.regression import Numbers
from ser.learning.ridge import Nuisance
from ser.learning.search import Validation
from ser.pipeline.dataset import DEV, Dataset, select
from ser.pipeline.frontend import fit_frontend, nuisance_of
from ser.pipeline.recipe import SEARCH_ROWS, Recipe
from ser.pipeline.task import Task
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError

Sides: TypeAlias = tuple[Array, Array]  # the training rows and the held-out ones

NOT_BY_SPEAKER = (
    "The search and the calibration could not hold out speakers, and held out recordings. "
    "Confidence will be too high for new speakers."
)


@dataclass(frozen=True)
class InnerFold:
    """Training and held-out rows, through a front end that saw only the former."""

    X: Array
    y: Array | Numbers
    held_out: Array
    truth: Array
    nuisance: Nuisance

    @classmethod
    def of(cls, data: Dataset, train: Array, test: Array, recipe: Recipe) -> "InnerFold":
        frontend, X = fit_frontend(data, train, recipe)
        held_out = frontend(select(data.views[0], test), data.speakers_of(test))
        return cls(
            X, data.targets(train), held_out, data.y[test], nuisance_of(data, train, frontend)
        )


class CrossValidation:
    """Fits on each fold's training side. All methods and settings share the solves."""

    def __init__(
        self, folds: Sequence[InnerFold], task: Task, approximation: Approximation
    ) -> None:
        self._task, self._truth = task, np.concatenate([fold.truth for fold in folds])
        self._validations = [
            Validation(
                Fitter(fold.X, fold.y, approximation, fold.nuisance),
                fold.held_out,
                len(task.outputs),
            )
            for fold in folds
        ]

    def calibrate(self, method: Method, settings: Settings) -> tuple[Any, float]:
        """The temperature for all the held-out rows, and their loss under it."""
        scores = np.vstack([fold.scores(method, settings) for fold in self._validations])
        return self._task.calibrate(scores, self._truth)


def inner_folds(data: Dataset, rows: Array, recipe: Recipe) -> tuple[bool, list[Sides]]:
    """Divide the rows into folds. Also say whether those keep speakers apart.

    A split's dev set is the one fold. Otherwise they go by corpus if the recipe says so, or else by
    speaker, by source recording or by utterance, whichever is the first to give a usable fold.
    """
    y, speakers = data.y[rows], data.speakers_of(rows)
    if "split" in data.groups:
        dev = data.groups["split"][rows] == DEV
        if data.task.learnable(y[~dev], y[dev]):
            apart = speakers is not None and not np.intersect1d(speakers[dev], speakers[~dev]).size
            return apart, [(rows[~dev], rows[dev])]

    corpora = data.groups.get("corpus") if recipe.hold_out == "corpora" else None
    for groups in (corpora, data.speakers):
        if groups is not None and (folds := _drawn(data, rows, groups[rows], recipe)):
            return True, folds
    for groups in (data.sources, data.digests):
        if folds := _drawn(data, rows, groups[rows], recipe):
            return False, folds
    raise SerError("Too few recordings: a training fold needs two that differ in their targets.")


def _drawn(data: Dataset, rows: Array, groups: Array, recipe: Recipe) -> list[Sides]:
    """Folds that keep these groups whole, less any in which nothing can be learnt and checked."""
    y, numbers = data.y[rows], numbered_as_met(groups)
    count = min(recipe.inner_folds, numbers.max() + 1)
    fold = group_folds(numbers, data.strata(rows), count, np.random.default_rng(recipe.seed))
    sides = (fold == number for number in range(count))
    return [(rows[~held], rows[held]) for held in sides if data.task.learnable(y[~held], y[held])]


def search_folds(data: Dataset, folds: list[Sides], recipe: Recipe) -> list[Sides]:
    """The folds to search on: all or, if they are large, a sample of the first."""
    train, test = folds[0]
    if len(train) <= (budget := SEARCH_ROWS // len(data.views)):
        return folds
    return [(_sample(data, train, budget, recipe), _sample(data, test, SEARCH_ROWS, recipe))]


def _sample(data: Dataset, rows: Array, budget: int, recipe: Recipe) -> Array:
    """About `budget` of the rows, with an equal quota for each class so that rare ones stay."""
    if len(rows) <= budget:
        return rows
    shuffled = np.random.default_rng(recipe.seed).permutation(rows)
    speakers, y = data.speakers_of(shuffled), data.strata(shuffled)
    if recipe.per_speaker and speakers is not None:
        # Whole speakers instead, since each is normalised by all of their own recordings.
        sizes = Counter(speakers.tolist())
        fitting = np.count_nonzero(np.cumsum(list(sizes.values())) <= budget)
        chosen = shuffled[np.isin(speakers, list(sizes)[: max(recipe.inner_folds, int(fitting))])]
    else:
        quota = budget // (len(data.task.labels) or len(np.unique(y)))
        chosen = np.concatenate([shuffled[y == label][:quota] for label in np.unique(y)])
    return rows[np.isin(rows, chosen)]
