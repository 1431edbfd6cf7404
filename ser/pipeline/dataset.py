"""Features and targets, as training sees them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from ser.features.extractor import Extractor
from ser.pipeline.task import Classification
from ser.runtime.arrays import Array, Rows, Subset

View: TypeAlias = Mapping[str, Rows]  # utterances' values, by extractor


@dataclass(frozen=True)
class Dataset:
    """Every array has one entry for each utterance."""

    extractors: tuple[Extractor, ...]
    # The recordings as they are, then each degraded copy. Folds choose utterances, not rows, so a
    # copy can't be parted from its original.
    views: tuple[View, ...]
    task: Classification
    y: Array
    groups: Mapping[str, Array]  # those that every utterance has, such as "speaker"
    digests: Array  # equal for identical recordings
    backgrounds: View = field(default_factory=dict)  # other recordings, for extractors to fit on
    ordinary: tuple[View, ...] = ()  # unlabelled everyday speech, and its copies
    neutral: int | None = None  # the class that means that, if one does

    @property
    def speakers(self) -> Array | None:
        return self.groups.get("speaker")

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

    def targets(self, rows: Array) -> Array:
        """Those of `rows` in one view after another."""
        return np.tile(self.y[rows], len(self.views))


def select(view: View, rows: Array) -> View:
    return {name: Subset(values, rows) for name, values in view.items()}
