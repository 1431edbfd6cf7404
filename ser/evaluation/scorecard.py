"""A table of predictions against the truth: sums for each speaker, rates, intervals and tests."""

import statistics
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np

from ser.evaluation import concordance, metrics, significance
from ser.evaluation.outcomes import Predictions
from ser.pipeline.dataset import UNKNOWN
from ser.runtime.arrays import Array

Key = TypeVar("Key")


@dataclass(frozen=True)
class Truth:
    """What is known about each utterance."""

    values: Array  # its label, or its row of ratings
    groups: Mapping[str, Array]  # those that every utterance has
    offered: Sequence[str] = ()  # labels that can be predicted, even if none is tested


class Scorecard(ABC):
    """One method's predictions beside the truth.

    An entry is one test of one utterance. A unit is what intervals and tests resample: a speaker
    or, failing that, a source recording. The known speakers are the first units, in order.
    """

    RATES: ClassVar[Mapping[str, Callable[[Array], Array]]]  # each is a function of `sums`
    HEADLINE: ClassVar[str]  # the rate that tests and gaps go by

    def __init__(self, table: Predictions, truth: Truth) -> None:
        self.table = table
        self._truth = truth
        self.true = truth.values[table.utterance]  # of each entry
        self.repeats = int(table.repeat.max())
        self.utterances = len(self.true) // self.repeats
        speakers = truth.groups.get("speaker", np.full(len(truth.values), UNKNOWN))[table.utterance]
        self.speakers: list[str] = np.unique(speakers[speakers != UNKNOWN]).tolist()
        self.by_speaker = len(self.speakers) > 1
        self.unit = self._unit_of_entries(speakers)
        self.units = int(self.unit.max()) + 1

    @abstractmethod
    def sums(self, groups: Array, predicted: Array | None = None) -> Array:
        """All that the rates need of each group of entries, in a form that adds up."""

    @abstractmethod
    def intervals(self, by_unit: Array, seed: int) -> dict[str, list[float]]:
        """The 95% interval of each rate, from each unit's `sums`."""

    @abstractmethod
    def p_against(self, other: Self, random: np.random.Generator) -> float:
        """The p-value of the difference from another method's card on the same entries."""

    @property
    def untested(self) -> list[str]:
        """The labels that are on offer, but that no entry has."""
        return [label for label in self._truth.offered if label not in self.true]

    def rates(self, predicted: Array | None = None) -> dict[str, float]:
        """The rates of each repeat's pooled predictions, averaged over the repeats."""
        by_repeat = self.sums(self.table.repeat - 1, predicted)
        return {name: float(rate(by_repeat).mean()) for name, rate in self.RATES.items()}

    def rates_with_intervals(self, seed: int, by_unit: Array | None = None) -> dict[str, Any]:
        """Each rate, and its `<rate>_interval`: the card's, or those of other sums by its units."""
        if by_unit is None:
            rates = self.rates()
            by_unit = self.sums(self.unit)
        else:
            rates = {name: float(rate(by_unit.sum(axis=0))) for name, rate in self.RATES.items()}
        intervals = self.intervals(by_unit, seed)
        return rates | {f"{name}_interval": interval for name, interval in intervals.items()}

    def divided(self, by_utterance: Array) -> dict[str, Self]:
        """A card for each group, given the group of each utterance."""
        groups = by_utterance[self.table.utterance]
        truth = replace(self._truth, offered=())
        return {
            group: type(self)(self.table[groups == group], truth)
            for group in np.unique(groups).tolist()
        }

    def corpora_and_splits(self) -> dict[str, dict[str, Self]]:
        """The cards behind the results' `per_corpus` and `per_split`, where those apply."""
        groups = self._truth.groups
        cards = {}
        if "corpus" in groups:
            cards["per_corpus"] = self.divided(groups["corpus"])
        sets = self.divided(groups["split"]) if "split" in groups else {}
        if len(sets) > 1:
            cards["per_split"] = sets
        return cards

    def _unit_of_entries(self, speakers: Array) -> Array:
        """Each entry's unit, numbered from 0, given each entry's speaker."""
        tested = self.table.utterance
        sources = self._truth.groups.get("source", np.arange(len(self._truth.values)))[tested]
        units = sources if len(np.unique(sources)) > 1 else tested
        if self.by_speaker:
            known = np.searchsorted(self.speakers, speakers)
            units = np.where(speakers == UNKNOWN, len(self.speakers) + units, known)
        return np.unique(units, return_inverse=True)[1]


class LabelCard(Scorecard):
    RATES = metrics.RATES
    HEADLINE = "ua"

    def __init__(self, table: Predictions, truth: Truth) -> None:
        super().__init__(table, truth)
        self.labels: list[str] = sorted({*self.true.tolist(), *truth.offered})

    def sums(self, groups: Array, predicted: Array | None = None) -> Array:
        """Confusion matrices: groups x true x predicted."""
        predicted = self.table.predicted if predicted is None else predicted
        # Labels that nothing truly has go last, and so change no mean over those that occur.
        names = [*self.labels, *np.setdiff1d(predicted, self.labels).tolist()]
        order = np.argsort(names)

        def indices(labels: Array) -> Array:
            return order[np.searchsorted(names, labels, sorter=order)]

        return metrics.confusions(indices(self.true), indices(predicted), groups, len(names))

    def intervals(self, by_unit: Array, seed: int) -> dict[str, list[float]]:
        return significance.intervals(by_unit, self.repeats, np.random.default_rng(seed))

    def p_against(self, other: Self, random: np.random.Generator) -> float:
        first = _with_strays_merged(self.sums(self.unit), len(self.labels))
        second = _with_strays_merged(other.sums(other.unit), len(self.labels))
        return significance.paired_p_value(first, second, random)

    @property
    def chance(self) -> float:
        """The UA of guessing among the labels on offer."""
        odds = np.full(len(self.true), 100 / len(self.labels))
        for fold in np.unique(self.table.fold[self.table.limited]):
            in_fold = self.table.fold == fold
            odds[in_fold] = 100 / len(np.unique(self.true[in_fold]))
        return statistics.fmean(odds[self.true == label].mean() for label in np.unique(self.true))


def _with_strays_merged(confusions: Array, labels: int) -> Array:
    """The matrices with one column for all predictions beyond the first `labels`.

    Two methods may give different ones of those.
    """
    rows = confusions[:, :labels]
    strays = rows[..., labels:].sum(axis=2, keepdims=True)
    return np.concatenate([rows[..., :labels], strays], axis=2)


class RatingCard(Scorecard):
    RATES = concordance.RATES
    HEADLINE = "ccc"

    def sums(self, groups: Array, predicted: Array | None = None) -> Array:
        predicted = self.table.predicted if predicted is None else predicted
        return concordance.moments(self.true, predicted, groups)

    def intervals(self, by_unit: Array, seed: int) -> dict[str, list[float]]:
        return significance.rating_intervals(by_unit, self.repeats, np.random.default_rng(seed))

    def p_against(self, other: Self, random: np.random.Generator) -> float:
        return significance.paired_p_of_ccc(self.sums(self.unit), other.sums(other.unit), random)

    def of_target(self, column: int) -> "RatingCard":
        """The card of one target alone."""
        table = replace(self.table, predicted=self.table.predicted[:, [column]])
        return RatingCard(table, replace(self._truth, values=self._truth.values[:, [column]]))


class PairedTest(NamedTuple):
    difference: float  # the lead in the headline rate
    p: float
    p_holm: float  # corrected for all the tests that were made with it


def paired_tests(
    cards: Mapping[Key, Scorecard], against: Mapping[Key, Key], random: np.random.Generator
) -> dict[Key, PairedTest]:
    """Test the card of each key of `against` against the card of its value."""
    headline = {key: card.rates()[card.HEADLINE] for key, card in cards.items()}
    p_values = [cards[key].p_against(cards[other], random) for key, other in against.items()]
    corrected = significance.holm(p_values)
    return {
        key: PairedTest(headline[key] - headline[other], p_values[n], corrected[n])
        for n, (key, other) in enumerate(against.items())
    }
