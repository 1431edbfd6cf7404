"""A table of predictions against the truth: sums for each speaker, rates, intervals and tests."""

import statistics
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from ser.evaluation import concordance, metrics, significance
from ser.evaluation.outcomes import Predictions
from ser.pipeline.dataset import UNKNOWN
from ser.runtime.arrays import Array


@dataclass(frozen=True)
class Truth:
    """For each utterance: its label or its ratings, and those groups that all of them have."""

    labels: Array
    groups: Mapping[str, Array]
    offered: Sequence[str] = ()  # labels that can be predicted, even if none is tested


class Scorecard(ABC):
    RATES: ClassVar[Mapping[str, Callable[[Array], Array]]]  # of `sums`
    HEADLINE: ClassVar[str]  # the rate that tests and gaps go by

    def __init__(self, table: Predictions, truth: Truth) -> None:
        self.table, self._truth = table, truth
        self.true = truth.labels[table.utterance]
        self.repeats = int(table.repeat.max())
        self.recordings = len(self.true) // self.repeats
        speakers = truth.groups.get("speaker", np.full(len(truth.labels), UNKNOWN))[table.utterance]
        self.speakers: list[str] = np.unique(speakers[speakers != UNKNOWN]).tolist()
        # The unit of intervals and tests: the speaker or, failing that, the source recording.
        self.by_speaker = len(self.speakers) > 1
        sources = truth.groups.get("source", np.arange(len(truth.labels)))[table.utterance]
        units = sources if len(np.unique(sources)) > 1 else table.utterance
        if self.by_speaker:
            named = np.searchsorted(self.speakers, speakers)
            units = np.where(speakers == UNKNOWN, len(self.speakers) + units, named)
        self.unit = np.unique(units, return_inverse=True)[1]  # of each entry
        self.units = int(self.unit.max()) + 1

    @abstractmethod
    def sums(self, groups: Array, predicted: Array | None = None) -> Array:
        """All that the rates need of each group of entries, in a form that adds up."""

    @abstractmethod
    def intervals(self, by_unit: Array, seed: int) -> dict[str, list[float]]: ...

    @abstractmethod
    def p_against(self, other: Self, random: np.random.Generator) -> float:
        """For another method's card on the same entries."""

    def rates(self, predicted: Array | None = None) -> dict[str, float]:
        """Of each repeat's pooled predictions, averaged over the repeats."""
        by_repeat = self.sums(self.table.repeat - 1, predicted)
        return {name: float(rate(by_repeat).mean()) for name, rate in self.RATES.items()}

    def rates_with_intervals(self, seed: int, by_unit: Array | None = None) -> dict[str, Any]:
        """Its own, or those of other sums over its units."""
        if by_unit is None:
            rates, by_unit = self.rates(), self.sums(self.unit)
        else:
            rates = {name: float(rate(by_unit.sum(axis=0))) for name, rate in self.RATES.items()}
        bounds = self.intervals(by_unit, seed)
        return rates | {f"{name}_interval": interval for name, interval in bounds.items()}

    def within(self, group: str) -> dict[str, Self]:
        """The same for each value of a group, such as each corpus."""
        return self.divided(self._truth.groups[group]) if group in self._truth.groups else {}

    def divided(self, by_utterance: Array) -> dict[str, Self]:
        values, truth = by_utterance[self.table.utterance], replace(self._truth, offered=())
        return {v: type(self)(self.table[values == v], truth) for v in np.unique(values).tolist()}


class LabelCard(Scorecard):
    RATES, HEADLINE = metrics.RATES, "ua"

    def __init__(self, table: Predictions, truth: Truth) -> None:
        super().__init__(table, truth)
        self.labels: list[str] = sorted({*self.true.tolist(), *truth.offered})

    def sums(self, groups: Array, predicted: Array | None = None) -> Array:
        """Confusion matrices: groups x true x predicted."""
        predicted = self.table.predicted if predicted is None else predicted
        # Labels that nothing truly has go last, and so change no mean over those that occur.
        names = [*self.labels, *np.setdiff1d(predicted, self.labels).tolist()]
        order = np.argsort(names)
        true, chosen = (
            order[np.searchsorted(names, x, sorter=order)] for x in (self.true, predicted)
        )
        return metrics.confusions(true, chosen, groups, len(names))

    def intervals(self, by_unit: Array, seed: int) -> dict[str, list[float]]:
        return significance.intervals(by_unit, self.repeats, np.random.default_rng(seed))

    def p_against(self, other: Self, random: np.random.Generator) -> float:
        known = len(self.labels)
        first, second = (_known(card.sums(card.unit), known) for card in (self, other))
        return significance.paired_p_value(first, second, random)

    @property
    def chance(self) -> float:
        """The UA of guessing among the labels on offer."""
        odds = np.full(len(self.true), 100 / len(self.labels))
        for fold in np.unique(self.table.fold[self.table.limited]):
            own = self.table.fold == fold
            odds[own] = 100 / len(np.unique(self.true[own]))
        return statistics.fmean(odds[self.true == label].mean() for label in np.unique(self.true))


def _known(confusions: Array, labels: int) -> Array:
    """With one column for all other labels, of which two methods may give different ones."""
    rows = confusions[:, :labels]
    return np.concatenate([rows[..., :labels], rows[..., labels:].sum(axis=2, keepdims=True)], 2)


class RatingCard(Scorecard):
    RATES, HEADLINE = concordance.RATES, "ccc"

    def sums(self, groups: Array, predicted: Array | None = None) -> Array:
        predicted = self.table.predicted if predicted is None else predicted
        return concordance.moments(self.true, predicted, groups)

    def intervals(self, by_unit: Array, seed: int) -> dict[str, list[float]]:
        return significance.rating_intervals(by_unit, self.repeats, np.random.default_rng(seed))

    def p_against(self, other: Self, random: np.random.Generator) -> float:
        return significance.paired_p_of_ccc(self.sums(self.unit), other.sums(other.unit), random)

    def of_target(self, column: int) -> "RatingCard":
        table = replace(self.table, predicted=self.table.predicted[:, [column]])
        return RatingCard(table, replace(self._truth, labels=self._truth.labels[:, [column]]))


def scorecard(table: Predictions, truth: Truth) -> Scorecard:
    return (RatingCard if truth.labels.ndim == 2 else LabelCard)(table, truth)
