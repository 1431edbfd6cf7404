"""Held-out predictions: one test set's, and the table of all, from which every figure derives."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from ser.evaluation.protocol import HeldOut
from ser.learning.fitting import Settings
from ser.pipeline.dataset import Pooling
from ser.pipeline.decisions import Decisions, LabelRules
from ser.pipeline.fitted import Pipeline
from ser.pipeline.heads import LabelHead
from ser.runtime.arrays import Array


@dataclass(frozen=True, kw_only=True)
class Outcome(Decisions):
    """What one pipeline gave on one test set. It is fit for JSON, so that it can be kept."""

    dimension: int
    chosen: Settings
    sweep: tuple["Outcome", ...] = ()  # the same at other dimensions
    contribution: list[float] | None = None  # cumulative shares of all the eigenvalues
    edges: Sequence[str] = ()  # the choices that were at the end of their lists
    converged: bool = True

    def renamed(self, names: Mapping[str, str]) -> "Outcome":
        """The same outcome, with other names for some labels."""

        def rename(labels: Iterable[str]) -> list[str]:
            return [names.get(label, label) for label in labels]

        probabilities = self.probabilities
        if probabilities:
            probabilities = dict(zip(rename(probabilities), probabilities.values(), strict=True))
        return replace(
            self,
            predicted=rename(self.predicted),
            among_all=rename(self.among_all) if self.among_all else None,
            probabilities=probabilities,
            said=rename(self.said) if self.said else None,
        )


def predict_held_out(pipeline: Pipeline, X: Array, pooling: Pooling, rules: LabelRules) -> Outcome:
    """Predict a test set. `X` is its pieces x columns, through the pipeline's front end."""
    decisions = pipeline.task.decide(pipeline.scores(X), pipeline.temperature, pooling, rules)
    return Outcome(
        **vars(decisions),
        dimension=pipeline.dimension,
        chosen=pipeline.settings,
        converged=pipeline.converged,
    )


def predict_with_head(
    head: LabelHead, X: Array, pooling: Pooling, corpus_names: Mapping[str, str]
) -> Outcome:
    """Predict a test set with a finished model, under its prior and thresholds.

    `corpus_names` has the corpus's name for each of the model's labels that is on offer.
    """
    rules = LabelRules(among=list(corpus_names), prior=head.prior, thresholds=head.thresholds)
    return predict_held_out(head.pipeline, X, pooling, rules).renamed(corpus_names)


def probability_table(outcomes: Sequence[Outcome]) -> tuple[list[str], Array]:
    """The labels, and their probabilities as entries x labels.

    A label that a fold's model could not give has 0.
    """
    labels = sorted({label for outcome in outcomes for label in outcome.probabilities or {}})
    blocks = []
    for outcome in outcomes:
        probabilities = outcome.probabilities or {}
        zeros = [0.0] * len(outcome.predicted)
        blocks.append([probabilities.get(label, zeros) for label in labels])
    return labels, np.hstack(blocks).T


@dataclass(frozen=True)
class Predictions:
    """One method's predictions. An entry of its arrays is one test of one utterance."""

    utterance: Array  # its index
    repeat: Array  # from 1
    fold: Array  # the name
    predicted: Array  # a label, or a row of ratings
    confidence: Array
    limited: Array  # whether it was chosen among the labels of its test set alone
    among_all: Array  # the label otherwise

    @classmethod
    def of(cls, folds: Sequence[HeldOut], outcomes: Sequence[Outcome]) -> "Predictions":
        """Join a method's outcomes, one for each fold."""
        sizes = [len(fold.test) for fold in folds]
        return cls(
            utterance=np.concatenate([fold.test for fold in folds]),
            repeat=np.repeat([fold.repeat for fold in folds], sizes),
            fold=np.repeat([fold.name for fold in folds], sizes),
            predicted=np.concatenate([outcome.predicted for outcome in outcomes]),
            confidence=np.concatenate([outcome.confidence for outcome in outcomes]),
            limited=np.repeat([outcome.among_all is not None for outcome in outcomes], sizes),
            among_all=np.concatenate(
                [outcome.among_all or outcome.predicted for outcome in outcomes]
            ),
        )

    def __getitem__(self, entries: Array) -> "Predictions":
        columns = {field.name: getattr(self, field.name)[entries] for field in fields(self)}
        return Predictions(**columns)
