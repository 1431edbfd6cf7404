"""Join the extractors' values into one matrix, with a row for each utterance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ser.features.extractor import Extractor, Parameters
from ser.learning.maps import column_moments
from ser.pipeline.dataset import UNKNOWN, Dataset, View
from ser.runtime.arrays import Array, Subset, scratch_matrix
from ser.runtime.errors import SerError, counted, some_of

MIN_RECORDINGS_PER_SPEAKER = 8  # to estimate a speaker's own mean and spread


@dataclass(frozen=True)
class Assembler:
    extractors: tuple[Extractor, ...]
    parameters: tuple[Parameters, ...]  # what each has learnt
    per_speaker: bool  # whether each speaker's rows are standardised among themselves

    def __call__(self, views: Sequence[View], speakers: Array | None) -> Array:
        """The rows of one view after another. Only one utterance's frames are held at a time."""
        count, widths = len(views[0][self.extractors[0].name]), self.widths(views[0])
        X = scratch_matrix(len(views) * count, sum(widths))
        for view, part in zip(views, np.split(X, len(views)), strict=True):
            for row, out in enumerate(part):
                np.concatenate(self._vectors(view, row), out=out)
            if self.per_speaker and speakers is not None:
                self.normalise(part, speakers, widths)
        return X

    def normalise(self, X: Array, speakers: Array, widths: Sequence[int]) -> None:
        """Standardise each speaker's rows among themselves, in place."""
        rescaled = self.standardised(widths)
        for speaker in np.unique(speakers):
            rows = X[speakers == speaker]
            spread = np.where(rescaled, deviations(rows), 1)
            X[speakers == speaker] = (rows - rows.mean(axis=0)) / spread

    def widths(self, view: View) -> list[int]:
        """How many columns each extractor gives."""
        return [len(vector) for vector in self._vectors(view, 0)]

    def standardised(self, widths: Sequence[int]) -> Array:
        """For each column, whether its own scale is to be removed."""
        return np.repeat([extractor.standardised for extractor in self.extractors], widths)

    def _vectors(self, view: View, row: int) -> list[Array]:
        return [
            extractor.vector(view[extractor.name][row], learnt)
            for extractor, learnt in zip(self.extractors, self.parameters, strict=True)
        ]


def fit_assembler(data: Dataset, rows: Array, *, per_speaker: bool, seed: int) -> Assembler:
    """Each extractor learns what it needs from the originals of `rows`."""
    parameters = (
        extractor.fit(
            Subset(data.views[0][extractor.name], rows),
            data.task.decode(data.strata(rows)),
            data.backgrounds.get(extractor.name),
            np.random.default_rng(seed),
        )
        for extractor in data.extractors
    )
    return Assembler(data.extractors, tuple(parameters), per_speaker)


def deviations(X: Array) -> Array:
    """Each column's standard deviation, or 1 if it is constant."""
    mean, variance = column_moments(X)
    return np.where(variance > 1e-12 * mean**2 + 1e-30, np.sqrt(variance), 1)


def check_speakers(speakers: Array | None) -> None:
    """Refuse speakers who cannot be normalised."""
    if speakers is None or UNKNOWN in speakers:
        raise SerError("Per-speaker normalisation needs speakers: name all of them in --labels.")
    names, counts = np.unique(speakers, return_counts=True)
    scarce = [
        f"'{name}' has {counted(count, 'recording')}"
        for name, count in zip(names, counts, strict=True)
        if count < MIN_RECORDINGS_PER_SPEAKER
    ]
    if scarce:
        raise SerError(
            f"Per-speaker normalisation needs {MIN_RECORDINGS_PER_SPEAKER} recordings of each "
            f"speaker, in a range of emotions, but {some_of(scarce)}."
        )
