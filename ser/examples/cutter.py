"""A corpus as rows to learn from: its long utterances in pieces, and degraded copies of all."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ser.audio.degrade import Degradation
from ser.audio.lengths import Lengths
from ser.corpora import Utterance
from ser.examples.backgrounds import Backgrounds
from ser.examples.cutting import Cutting, in_pieces
from ser.pipeline.dataset import Dataset, Pooling, View
from ser.runtime.arrays import Array
from ser.runtime.errors import some_of
from ser.runtime.progress import log
from ser.store.extraction import Extraction


@dataclass(frozen=True)
class CutCorpus:
    data: Dataset  # its rows are utterances, or pieces of them
    pooling: Pooling  # back to the utterances
    cutting: Cutting
    notes: list[str]

    def rows_of(self, utterances: Array) -> Array:
        """The rows that are those utterances, or their pieces."""
        return np.flatnonzero(np.isin(self.pooling.utterance, utterances))


class Cutter:
    """Cuts a corpus as a training side would have it. Sides that agree share the work."""

    def __init__(
        self,
        utterances: Sequence[Utterance],
        whole: Dataset,
        backgrounds: Backgrounds,
        degradations: Sequence[Degradation],
        lengths: Lengths | None,
    ) -> None:
        """`whole` has a row for each utterance. `lengths` are those of a model that is adapted."""
        self.extraction: Extraction = backgrounds.extraction
        self._utterances = utterances
        self._whole = whole
        self._backgrounds = backgrounds
        self._degradations = degradations
        self._lengths = lengths
        self._made: dict[Hashable, CutCorpus] = {}

    def cut_for(self, training: Array) -> CutCorpus:
        """All of the corpus, cut by what is known of the `training` utterances alone."""
        extractors = self.extraction.extractors
        if self._lengths:
            cutting = Cutting.for_model(self._lengths, extractors)
        else:
            cutting = Cutting.learnt_from([self._utterances[n] for n in training], extractors)
        key: Hashable = None  # where nothing is cut, every side has the same rows
        if self._backgrounds.has_ordinary or any(map(cutting.cuts, self._utterances)):
            key = cutting.max_whole_seconds, cutting.piece_lengths
        if key not in self._made:
            self._made[key] = self._cut(cutting)
        return replace(self._made[key], cutting=cutting)

    def _cut(self, cutting: Cutting) -> CutCorpus:
        whole = self._whole
        pieces = in_pieces(self._utterances, whole.views[0], self.extraction, cutting)
        for note in pieces.notes:
            log.info(note)
        ordinary = self._backgrounds.ordinary(cutting.piece_lengths, self._degradations)
        views = pieces.values, *self.extraction.degraded(pieces.utterances, self._degradations)
        # A piece takes its recording's groups and digest, which keeps them in one fold.
        owner = pieces.pooling.utterance
        data = replace(
            whole,
            views=views,
            y=whole.y[owner],
            groups={name: values[owner] for name, values in whole.groups.items()},
            digests=whole.digests[owner],
            ordinary=ordinary,
        )
        notes = _failed_copies(views, self._degradations) + pieces.notes
        return CutCorpus(data, pieces.pooling, cutting, notes)


def _failed_copies(views: Sequence[View], degradations: Sequence[Degradation]) -> list[str]:
    """A note if degrading left nothing to analyse, so that an original stands in."""
    originals, *degraded = (next(iter(view.values())) for view in views)
    failed = []
    for degradation, copies in zip(degradations, degraded, strict=True):
        unchanged = [n for n in range(len(copies)) if np.array_equal(originals[n], copies[n])]
        if unchanged:
            failed.append(f"{len(unchanged):,} {degradation.name}")
    if not failed:
        return []
    note = (
        f"Some degraded copies had no usable speech ({some_of(failed)}). Their originals were used."
    )
    log.warning(note)
    return [note]
