"""What was predicted for which utterances, and the same as `predictions.csv`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ser.corpora import Utterance
from ser.corpora.cells import cells, columns_in_use
from ser.evaluation.nested import Contender
from ser.evaluation.outcomes import Outcome, Predictions, probability_table
from ser.evaluation.protocol import HeldOut, Protocol
from ser.evaluation.raters import Answer
from ser.evaluation.scorecard import Truth
from ser.examples.duplicates import sources
from ser.examples.making import groups_of
from ser.runtime.arrays import Array
from ser.store.traits import Traits


@dataclass(frozen=True)
class Evaluation:
    """By cross-validation, or by a given model."""

    utterances: Sequence[Utterance]
    protocol: Protocol[HeldOut]
    contenders: Mapping[str, Contender]  # the first is the primary one
    outcomes: Mapping[str, Sequence[Outcome]]  # each contender's, for each of the protocol's folds
    notes: Sequence[str]
    traits: Sequence[Traits] | None  # this and the next: of each utterance
    copies: Array
    features: str  # their name
    contested: Sequence[Answer]  # the primary contender's, on what has votes but is not scored

    @property
    def primary(self) -> str:
        return next(iter(self.contenders))

    @property
    def targets(self) -> list[str]:
        """The names of the ratings, if those are what was predicted."""
        return list(self.utterances[0].ratings)

    @cached_property
    def truth(self) -> Truth:
        groups = groups_of(self.utterances) | {"source": sources(self.utterances, self.copies)}
        if self.protocol.name not in ("split", "transfer"):
            groups.pop("split", None)
        if self.targets:
            return Truth(np.array([list(one.targets.values()) for one in self.utterances]), groups)
        labels = [one.label or "" for one in self.utterances]
        offered = [] if self.protocol.name == "corpora" else sorted({*labels} - {""})
        return Truth(np.array(labels), groups, offered)

    def predictions(self, contender: str) -> Predictions:
        return Predictions.of(self.protocol.folds, self.outcomes[contender])


def prediction_rows(evaluation: Evaluation) -> Iterator[list[object]]:
    """Ratings have a row for each target."""
    utterances, sources = evaluation.utterances, _source_names(evaluation)
    optional = columns_in_use(utterances, "start", "end", "corpus", "channel")
    last, answers = (_ratings if evaluation.targets else _labels)(evaluation)
    first = ["method", "repeat", "fold", "file", "speaker", "label", "predicted", "confidence"]
    yield [*first, *optional, *last, "source"]
    for method, entries in zip(evaluation.contenders, answers, strict=True):
        table = evaluation.predictions(method)
        places = zip(
            *(c.tolist() for c in (table.utterance, table.repeat, table.fold)), strict=True
        )
        for (row, repeat, fold), own in zip(places, entries, strict=True):
            one = utterances[row]
            where = [repeat, one.split if evaluation.protocol.name == "split" else fold]
            for said in own:
                facts = [one.file, one.speaker, *said[:3], *cells(one, optional), *said[3:]]
                yield [method, *where, *facts, sources[row]]


# The last columns; and for each method and entry, its rows from `label` on.
_Answers = tuple[list[str], Iterator[list[list[list[Any]]]]]


def _labels(evaluation: Evaluation) -> _Answers:
    labels, probabilities = probability_table(evaluation.outcomes[evaluation.primary])

    def entries(method: str) -> list[list[list[Any]]]:
        table = evaluation.predictions(method)
        figures: list[Any] = np.c_[table.confidence.round(4), probabilities.round(6)].tolist()
        if method != evaluation.primary:  # only that one is calibrated
            figures = [[None] * (1 + len(labels))] * len(figures)
        true = evaluation.truth.labels[table.utterance].tolist()
        return [
            [[a, b, *p]] for a, b, p in zip(true, table.predicted.tolist(), figures, strict=True)
        ]

    return [f"p_{label}" for label in labels], map(entries, evaluation.contenders)


def _ratings(evaluation: Evaluation) -> _Answers:
    def entries(method: str) -> list[list[list[Any]]]:
        table = evaluation.predictions(method)
        pairs = np.stack([evaluation.truth.labels[table.utterance], table.predicted], axis=-1)
        return [
            [
                [*(float(f"{value:.9g}") for value in pair), None, target]
                for target, pair in zip(evaluation.targets, own, strict=True)
            ]
            for own in pairs
        ]

    return ["target"], map(entries, evaluation.contenders)


def _source_names(evaluation: Evaluation) -> list[str]:
    """After their samples, so that `ser compare` knows the same recordings wherever they lie."""
    groups, utterances = evaluation.truth.groups["source"].tolist(), evaluation.utterances
    tested = evaluation.predictions(evaluation.primary).utterance  # unlike ties, in every run
    names = dict(sorted((groups[n], utterances[n].sample_digest or 0) for n in tested))
    return [f"s{names.get(group, 0):014x}" for group in groups]
