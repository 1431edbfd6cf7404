"""A table of predictions against the truth: confusions, rates and intervals."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ser.evaluation import metrics
from ser.evaluation.predictions import Predictions
from ser.evaluation.significance import intervals
from ser.pipeline.dataset import UNKNOWN
from ser.runtime.arrays import Array


@dataclass(frozen=True)
class Truth:
    """For each utterance: its label, and those groups that all of them have."""

    labels: Array
    groups: Mapping[str, Array]
    offered: Sequence[str] = ()  # labels that can be predicted, even if none is tested


class Scorecard:
    def __init__(self, table: Predictions, truth: Truth) -> None:
        self.table, self._truth = table, truth
        self.true = truth.labels[table.utterance]
        self.labels: list[str] = sorted({*self.true.tolist(), *truth.offered})
        self.repeats = int(table.repeat.max())
        speakers = truth.groups.get("speaker", np.full(len(truth.labels), UNKNOWN))[table.utterance]
        self.speakers: list[str] = np.unique(speakers[speakers != UNKNOWN]).tolist()
        # The unit of intervals and tests: the speaker or, failing that, the source recording.
        self.by_speaker = len(self.speakers) > 1
        sources = truth.groups.get("source", np.arange(len(truth.labels)))[table.utterance]
        units = sources if len(np.unique(sources)) > 1 else table.utterance
        if self.by_speaker:
            named = np.searchsorted(self.speakers, speakers)
            units = np.where(speakers == UNKNOWN, len(self.speakers) + units, named)
        self._units = np.unique(units, return_inverse=True)[1]
        self.units = int(self._units.max()) + 1

    def confusions(self, groups: Array | None = None, predicted: Array | None = None) -> Array:
        """Groups x true x predicted; by default, for each unit, pooled over the repeats."""
        predicted = self.table.predicted if predicted is None else predicted
        # Labels that nothing truly has go last, and so change no mean over those that occur.
        names = [*self.labels, *np.setdiff1d(predicted, self.labels).tolist()]
        order = np.argsort(names)
        true, chosen = (
            order[np.searchsorted(names, x, sorter=order)] for x in (self.true, predicted)
        )
        return metrics.confusions(
            true, chosen, self._units if groups is None else groups, len(names)
        )

    def rates(self, predicted: Array | None = None) -> dict[str, float]:
        """Of each repeat's pooled predictions, averaged over the repeats."""
        by_repeat = self.confusions(self.table.repeat - 1, predicted)
        return {name: float(rate(by_repeat).mean()) for name, rate in metrics.RATES.items()}

    def rates_with_intervals(self, seed: int) -> dict[str, Any]:
        bounds = intervals(self.confusions(), self.repeats, np.random.default_rng(seed))
        return self.rates() | {f"{name}_interval": interval for name, interval in bounds.items()}

    @property
    def chance(self) -> float:
        """The UA of guessing among the labels on offer."""
        odds = np.full(len(self.true), 100 / len(self.labels))
        for fold in np.unique(self.table.fold[self.table.limited]):
            own = self.table.fold == fold
            odds[own] = 100 / len(np.unique(self.true[own]))
        return statistics.fmean(odds[self.true == label].mean() for label in np.unique(self.true))

    def within(self, group: str) -> dict[str, "Scorecard"]:
        """The same for each value of a group, such as each corpus."""
        if group not in self._truth.groups:
            return {}
        values = self._truth.groups[group][self.table.utterance]
        names = np.unique(values).tolist()
        truth = replace(self._truth, offered=())
        return {name: Scorecard(self.table[values == name], truth) for name in names}
