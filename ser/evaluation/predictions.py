"""Held-out predictions: one test set's, and the table of all, from which every figure derives."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from ser.evaluation.protocol import HeldOut
from ser.learning.fitting import Settings
from ser.pipeline.fitted import Pipeline
from ser.runtime.arrays import Array


@dataclass(frozen=True)
class Outcome:
    """What one pipeline gave on one test set. It is fit for JSON, so that it can be kept."""

    predicted: list[str]
    confidence: list[float]
    dimension: int
    chosen: Settings
    among_all: list[str] | None = None  # if it was held to some labels: what it says when it is not
    sweep: tuple["Outcome", ...] = ()  # the same at other dimensions
    contribution: list[float] | None = None  # cumulative shares of all the eigenvalues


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
    pipeline: Pipeline, X: Array, pooling: Pooling, among: Sequence[str] | None = None
) -> Outcome:
    """`X` is the test set through the pipeline's front end. `among` limits the labels."""
    labels = np.array(pipeline.task.labels)
    allowed = np.isin(labels, labels if among is None else among)
    probabilities = pooling(pipeline.probabilities(X, allowed))
    unlimited = None if allowed.all() else pooling(pipeline.probabilities(X))
    return Outcome(
        labels[allowed][probabilities.argmax(axis=1)].tolist(),
        probabilities.max(axis=1).tolist(),
        pipeline.dimension,
        pipeline.settings,
        None if unlimited is None else labels[unlimited.argmax(axis=1)].tolist(),
    )


@dataclass(frozen=True)
class Predictions:
    """One method's. Each array has an entry for each time that an utterance was tested."""

    utterance: Array  # its index
    repeat: Array  # from 1
    fold: Array  # the name
    predicted: Array  # a label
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
