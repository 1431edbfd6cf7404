"""Held-out predictions: one test set's, and the table of all, from which every figure derives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ser.evaluation.protocol import HeldOut
from ser.learning.fitting import Settings
from ser.pipeline.fitted import Pipeline
from ser.pipeline.prior import under
from ser.runtime.arrays import Array


@dataclass(frozen=True)
class Outcome:
    """What one pipeline gave on one test set. It is fit for JSON, so that it can be kept."""

    predicted: list[Any]  # labels; or for each utterance, its ratings
    confidence: list[float]
    dimension: int
    chosen: Settings
    among_all: list[str] | None = None  # if it was held to some labels: what it says when it is not
    sweep: tuple["Outcome", ...] = ()  # the same at other dimensions
    contribution: list[float] | None = None  # cumulative shares of all the eigenvalues
    probabilities: dict[str, list[float]] | None = None  # as `ser predict` would give them
    edges: Sequence[str] = ()  # the choices that were at the end of their lists
    converged: bool = True


@dataclass(frozen=True)
class Pooling:
    """For each row of a dataset: the utterance that it is, or is a piece of, and its seconds."""

    utterance: Array  # in ascending order
    seconds: Array

    def __getitem__(self, rows: Array) -> "Pooling":
        return Pooling(self.utterance[rows], self.seconds[rows])

    def __call__(self, values: Array) -> Array:
        """Rows x columns to utterances x columns: the mean of each one's pieces, by time."""
        _, starts, owner = np.unique(self.utterance, return_index=True, return_inverse=True)
        shares = self.seconds / np.add.reduceat(self.seconds, starts)[owner]
        return np.add.reduceat(values * shares[:, None], starts)


def predict_held_out(
    pipeline: Pipeline,
    X: Array,
    pooling: Pooling,
    among: Sequence[str] | None = None,
    prior: Mapping[str, float] | None = None,
) -> Outcome:
    """`X` is the test set through the pipeline's front end. `among` limits the labels.

    Labels are chosen as if all were equally common, since UA counts them so. Their confidence, and
    the probabilities, which are kept only then, are those under the model's `prior`.
    """
    if not pipeline.task.labels:
        ratings = pooling(pipeline.ratings(X))
        return Outcome(ratings.tolist(), [0] * len(ratings), pipeline.dimension, pipeline.settings)
    labels = np.array(pipeline.task.labels)
    allowed = np.isin(labels, labels if among is None else among)
    offered, pieces = labels[allowed].tolist(), pipeline.probabilities(X, allowed)
    chosen = pooling(pieces).argmax(axis=1)
    stated = pooling(under(pieces, map(prior.__getitem__, offered)) if prior else pieces)
    unlimited = None if allowed.all() else pooling(pipeline.probabilities(X))
    return Outcome(
        labels[allowed][chosen].tolist(),
        stated[np.arange(len(chosen)), chosen].tolist(),
        pipeline.dimension,
        pipeline.settings,
        None if unlimited is None else labels[unlimited.argmax(axis=1)].tolist(),
        probabilities=dict(zip(offered, stated.T.tolist(), strict=True)) if prior else None,
        converged=pipeline.converged,
    )


def probability_table(outcomes: Sequence[Outcome]) -> tuple[list[str], Array]:
    """Labels, and entries x labels. A label that a fold's model could not give has 0."""
    tables = [(one.probabilities or {}, [0.0] * len(one.predicted)) for one in outcomes]
    labels = sorted({label for own, _ in tables for label in own})
    return labels, np.hstack([[own.get(a, zeros) for a in labels] for own, zeros in tables]).T


@dataclass(frozen=True)
class Predictions:
    """One method's. Each array has an entry for each time that an utterance was tested."""

    utterance: Array  # its index
    repeat: Array  # from 1
    fold: Array  # the name
    predicted: Array  # a label, or a row of ratings
    confidence: Array
    limited: Array  # whether it was chosen among the labels of its test set alone
    among_all: Array  # the label otherwise

    @classmethod
    def of(cls, tests: Sequence[HeldOut], outcomes: Sequence[Outcome]) -> "Predictions":
        sizes = [len(held.test) for held in tests]
        return cls(
            np.concatenate([held.test for held in tests]),
            np.repeat([held.repeat for held in tests], sizes),
            np.repeat([held.name for held in tests], sizes),
            np.concatenate([outcome.predicted for outcome in outcomes]),
            np.concatenate([outcome.confidence for outcome in outcomes]),
            np.repeat([outcome.among_all is not None for outcome in outcomes], sizes),
            np.concatenate([outcome.among_all or outcome.predicted for outcome in outcomes]),
        )

    def __getitem__(self, entries: Array) -> "Predictions":
        return Predictions(*(getattr(self, field.name)[entries] for field in fields(self)))
