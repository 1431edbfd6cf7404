"""Folds of the training utterances, on which settings are chosen and confidence is calibrated."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ser.learning.approximation import Approximation
from ser.learning.fitting import Fitter, Method, Settings
from ser.learning.folds import group_folds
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
    """Fits on each split's training side. All methods and settings share the solves."""

    def __init__(
        self, splits: Sequence[InnerFold], task: Task, approximation: Approximation
    ) -> None:
        self._task, self._truth = task, np.concatenate([split.truth for split in splits])
        self._validations = [
            Validation(Fitter(s.X, s.y, approximation, s.nuisance), s.held_out, len(task.outputs))
            for s in splits
        ]

    def calibrate(self, method: Method, settings: Settings) -> tuple[Any, float]:
        """The temperature for all the held-out rows, and their loss under it."""
        scores = np.vstack([fold.scores(method, settings) for fold in self._validations])
        return self._task.calibrate(scores, self._truth)


def inner_folds(data: Dataset, rows: Array, recipe: Recipe) -> tuple[bool, list[Sides]]:
    """Whether they keep speakers apart, and the rows of each.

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
    apart_by = None if corpora is None else corpora[rows], speakers
    for rank, groups in enumerate((*apart_by, data.sources[rows], data.digests[rows])):
        if groups is None:
            continue
        count = min(recipe.inner_folds, len(np.unique(groups)))
        fold = group_folds(groups, data.strata(rows), count, np.random.default_rng(recipe.seed))
        masks = (fold == k for k in range(count))
        if usable := [held for held in masks if data.task.learnable(y[~held], y[held])]:
            return rank < len(apart_by), [(rows[~held], rows[held]) for held in usable]
    raise SerError("Too few recordings: a training fold needs two that differ in their targets.")


def search_folds(data: Dataset, folds: list[Sides], recipe: Recipe) -> list[Sides]:
    """All of them or, if they are large, a sample of the first, which then holds plenty."""
    train, test = folds[0]
    if len(train) <= (budget := SEARCH_ROWS // len(data.views)):
        return folds
    return [(_sample(data, train, budget, recipe), _sample(data, test, SEARCH_ROWS, recipe))]


def _sample(data: Dataset, rows: Array, budget: int, recipe: Recipe) -> Array:
    """With an equal quota for each class, so that rare ones stay in it."""
    if len(rows) <= budget:
        return rows
    shuffled = np.random.default_rng(recipe.seed).permutation(rows)
    speakers, y = data.speakers_of(shuffled), data.strata(shuffled)
    if recipe.per_speaker and speakers is not None:
        # Whole speakers instead, since each is normalised by all of their own recordings.
        sizes = Counter(speakers.tolist())
        count = max(recipe.inner_folds, int((np.cumsum(list(sizes.values())) <= budget).sum()))
        return np.sort(shuffled[np.isin(speakers, list(sizes)[:count])])
    quota = budget // (len(data.task.labels) or len(np.unique(y)))
    return np.sort(np.concatenate([shuffled[y == label][:quota] for label in np.unique(y)]))
