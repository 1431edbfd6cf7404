"""Held-out predictions: one test set's, and the table of all, from which every figure derives."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from ser.evaluation.protocol import HeldOut
from ser.learning.fitting import Settings
from ser.pipeline.dataset import Pooling
from ser.pipeline.fitted import Pipeline
from ser.pipeline.prior import decide, under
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
    said: list[str] | None = None  # likewise
    edges: Sequence[str] = ()  # the choices that were at the end of their lists
    converged: bool = True

    def renamed(self, names: Mapping[str, str]) -> "Outcome":
        """With other names for some labels."""

        def rename(labels: Iterable[str]) -> list[str]:
            return [names.get(label, label) for label in labels]

        probabilities = self.probabilities
        return replace(
            self,
            predicted=rename(self.predicted),
            among_all=self.among_all and rename(self.among_all),
            probabilities=probabilities
            and dict(zip(rename(probabilities), probabilities.values(), strict=True)),
            said=self.said and rename(self.said),
        )


def predict_held_out(
    pipeline: Pipeline,
    X: Array,
    pooling: Pooling,
    among: Sequence[str] | None = None,
    prior: Mapping[str, float] | None = None,
    thresholds: Mapping[str, float] | None = None,
) -> Outcome:
    """Predict a test set, which `X` gives through the pipeline's front end.

    Labels are chosen `among` those on offer, as if all were equally common, since UA counts them
    so. With the model's `prior`, the outcome also has what `ser predict` would give: probabilities
    of all the prior's labels. Its `thresholds` then come before any other choice.
    """
    if not pipeline.task.labels:
        ratings = pooling(pipeline.outputs(X))
        return Outcome(ratings.tolist(), [0] * len(ratings), pipeline.dimension, pipeline.settings)
    labels = list(prior or pipeline.task.labels)
    offered = [label for label in labels if among is None or label in among]

    def if_equally_common(choices: list[str]) -> Array:
        return pipeline.probabilities(X, np.isin(pipeline.task.labels, choices))

    pieces = if_equally_common(labels)
    stated = pooling(under(pieces, prior.values()) if prior else pieces)
    in_use = [dict(zip(labels, row, strict=True)) for row in stated.tolist()]
    limited = len(offered) < len(labels)
    among_all = _chosen(labels, pooling(pieces), in_use, thresholds or {})
    predicted = among_all
    if limited:
        predicted = _chosen(offered, pooling(if_equally_common(offered)), in_use, thresholds or {})
    return Outcome(
        predicted=predicted,
        confidence=[p[label] for p, label in zip(in_use, predicted, strict=True)],
        dimension=pipeline.dimension,
        chosen=pipeline.settings,
        among_all=among_all if limited else None,
        probabilities=dict(zip(labels, stated.T.tolist(), strict=True)) if prior else None,
        said=[decide(p, thresholds or {}) for p in in_use] if prior else None,
        converged=pipeline.converged,
    )


def _chosen(
    labels: list[str],
    if_equal: Array,
    in_use: Sequence[Mapping[str, float]],
    thresholds: Mapping[str, float],
) -> list[str]:
    """The likeliest labels by `if_equal`, but thresholds hold for the probabilities `in_use`."""
    chosen = []
    for row, stated in zip(if_equal.tolist(), in_use, strict=True):
        pairs = zip(labels, row, strict=True)
        chosen.append(
            decide({a: stated[a] if a in thresholds else p for a, p in pairs}, thresholds)
        )
    return chosen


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
