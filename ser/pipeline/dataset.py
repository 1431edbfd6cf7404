"""Features and targets, as training sees them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from ser.features.extractor import Extractor
from ser.learning.regression import Numbers
from ser.pipeline.task import Task
from ser.runtime.arrays import Array, Rows, Subset

UNKNOWN = ""
TRAIN, DEV = "train", "dev"  # of a split; any other name is a test set's

View: TypeAlias = Mapping[str, Rows]  # utterances' values, by extractor


@dataclass(frozen=True)
class Dataset:
    """Every array has one entry for each row: an utterance, or a piece of a long one."""

    extractors: tuple[Extractor, ...]
    # The recordings as they are, then each degraded copy. Folds choose utterances, not rows, so a
    # copy can't be parted from its original.
    views: tuple[View, ...]
    task: Task
    y: Array
    groups: Mapping[str, Array]  # those that every utterance has; a "speaker" may be UNKNOWN
    digests: Array  # equal for identical recordings
    backgrounds: View = field(default_factory=dict)  # other recordings, for extractors to fit on
    ordinary: tuple[View, ...] = ()  # unlabelled everyday speech, and its copies
    neutral: int | None = None  # the class that means that, if one does
    stated_prior: Mapping[str, float] | None = None  # if it is not the classes' own shares

    @property
    def speakers(self) -> Array | None:
        return self.groups.get("speaker")

    @property
    def sources(self) -> Array:
        """Equal for the duplicates of a recording, and for the parts of a file."""
        return self.groups.get("source", self.digests)

    @property
    def learnable_rows(self) -> Array:
        """The rows that a saved model learns: all but a split's test sets, or else its dev set."""
        if (split := self.groups.get("split")) is None:
            return np.arange(len(self.y))
        if np.isin(split, [TRAIN, DEV]).all():
            return np.flatnonzero(split == TRAIN)
        return np.flatnonzero(np.isin(split, [TRAIN, DEV]))

    def by_content(self, rows: Array) -> Array:
        """These rows in an order that their features and targets decide, and no name.

        Inner folds, samples and the SVM's passes all follow the order of the rows.
        """
        keys = self.groups.get("order", self.digests)
        return rows[np.lexsort((self.strata(rows), keys[rows]))]

    def prior(self, rows: Array, labels: Sequence[str]) -> dict[str, float]:
        """Each label's share, for a model of these labels that is fitted on `rows`."""
        counts = self.task.counts(self.y[rows]).clip(min=1)
        shares = self.stated_prior or dict(zip(self.task.labels, counts.tolist(), strict=True))
        total = sum(shares[label] for label in labels)
        return {label: shares[label] / total for label in labels}

    def strata(self, rows: Array | slice = slice(None)) -> Array:
        """The classes of `rows`, or the levels of their ratings among themselves."""
        return self.task.strata(self.y[rows])

    def speakers_of(self, rows: Array) -> Array | None:
        return None if self.speakers is None else self.speakers[rows]

    @property
    def size(self) -> int:
        """The rows of its matrix: the utterances and their copies."""
        return len(self.y) * len(self.views)

    @property
    def names(self) -> list[str]:
        """Of the columns of its matrix."""
        return [name for extractor in self.extractors for name in extractor.vector_names]

    def views_of(self, rows: Array) -> list[View]:
        return [select(view, rows) for view in self.views]

    def targets(self, rows: Array) -> Array | Numbers:
        """Those of `rows` in one view after another."""
        return self.task.to_learn(self.y[np.tile(rows, len(self.views))])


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


def select(view: View, rows: Array) -> View:
    return {name: Subset(values, rows) for name, values in view.items()}
