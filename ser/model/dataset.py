"""Labelled features, as training sees them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from ser.runtime.arrays import Array
from ser.runtime.errors import SerError, counted, some_of

FEWEST_PER_LABEL = 4
FEWEST_PER_SPEAKER = 8  # to estimate a speaker's own mean and spread


class Rows(Protocol):
    """One array for each recording. They may be read from disk as they are asked for."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Array: ...


View: TypeAlias = Mapping[str, Rows]  # by feature set


@dataclass(frozen=True)
class Dataset:
    # The recordings as they are, then each degraded copy. Folds choose recordings, not rows, so a
    # copy can't be parted from its original.
    views: tuple[View, ...]
    labels: tuple[str, ...]
    y: Array  # indices into `labels`
    speakers: Array | None
    sounds: Array  # equal for identical recordings
    background: Rows | None = None  # frames of other recordings, for the UBM

    def speakers_of(self, rows: Array) -> Array | None:
        return None if self.speakers is None else self.speakers[rows]

    def targets(self, rows: Array) -> Array:
        """The labels of `rows` in every view."""
        return np.tile(self.y[rows], len(self.views))


def check_labels(labels: Array) -> None:
    """Refuse labels from which nothing can be learnt and checked."""
    names, counts = np.unique(labels, return_counts=True)
    if len(names) < 2:
        found = (
            f"every recording is labelled '{names[0]}'" if len(names) else "no recording is usable"
        )
        raise SerError(f"Learning needs at least two classes, but {found}.")
    if scarce := [
        f"'{n}' has {c}" for n, c in zip(names, counts, strict=True) if c < FEWEST_PER_LABEL
    ]:
        raise SerError(
            f"Too few recordings: each label needs {FEWEST_PER_LABEL}, but {some_of(scarce)}. "
            "Add recordings, or use corpus.drop or corpus.merge."
        )


def check_speakers(speakers: Array | None) -> None:
    """Refuse speakers who cannot be normalised."""
    if speakers is None:
        raise SerError(
            "Per-speaker normalisation needs speakers: add a speaker column to --labels."
        )
    names, counts = np.unique(speakers, return_counts=True)
    scarce = [
        f"'{name}' has {counted(count, 'recording')}"
        for name, count in zip(names, counts, strict=True)
        if count < FEWEST_PER_SPEAKER
    ]
    if scarce:
        raise SerError(
            f"Per-speaker normalisation needs {FEWEST_PER_SPEAKER} recordings of each speaker, "
            f"in a range of emotions, but {some_of(scarce)}."
        )
