"""Unlabelled recordings that every fold learns from, and that so must not be the corpus's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ser.audio.degrade import Degradation
from ser.audio.lengths import Lengths
from ser.config.schema import ORDINARY
from ser.corpora import Manifest, Utterance
from ser.corpora.left_out import report_left_out
from ser.examples.cutting import Cutting, in_pieces
from ser.examples.duplicates import sketches_of
from ser.pipeline.dataset import View, select
from ser.runtime.arrays import Rows
from ser.runtime.errors import SerError, some_of
from ser.store.extraction import Extraction
from ser.store.traits import Traits, find_traits


@dataclass(frozen=True)
class Backgrounds:
    manifests: Mapping[str, Manifest]  # by the extractor or the setting that uses each
    corpus: Sequence[Utterance]
    traits: Sequence[Traits] | None  # the corpus's
    extraction: Extraction

    @property
    def has_ordinary(self) -> bool:
        return ORDINARY in self.manifests

    def for_extractors(self) -> View:
        """The values of each extractor that has a background of its own."""
        view: dict[str, Rows] = {}
        for extractor in self.extraction.extractors:
            if extractor.name in self.manifests:
                alone = replace(self.extraction, extractors=(extractor,))
                view.update(self._extracted(extractor.name, alone)[1])
        return view

    def ordinary(self, lengths: Lengths, degradations: Sequence[Degradation]) -> tuple[View, ...]:
        """Everyday speech in pieces like the corpus's, and its copies."""
        if not self.has_ordinary:
            return ()
        cutting = Cutting.for_model(lengths, self.extraction.extractors)
        pieces = in_pieces(*self._extracted(ORDINARY, self.extraction), self.extraction, cutting)
        return pieces.values, *self.extraction.degraded(pieces.utterances, degradations)

    def _extracted(self, name: str, extraction: Extraction) -> tuple[list[Utterance], View]:
        """A background's utterances and their values, in an order that no name decides."""
        manifest, values = extraction.originals(self.manifests[name])
        report_left_out(manifest)
        if not (usable := manifest.usable):
            raise SerError(f"No recording in {manifest.root} is usable as a background.")
        if shared := self._in_the_corpus(usable):
            raise SerError(
                f"The background {manifest.root} shares recordings with the corpus "
                f"({some_of(shared, 3)}), so it would have heard the test folds. Use others."
            )
        order = np.argsort([utterance.sample_digest or 0 for utterance in usable], kind="stable")
        return [usable[row] for row in order], select(values, order)

    def _in_the_corpus(self, utterances: Sequence[Utterance]) -> list[str]:
        """The files of those that are the corpus's own recordings, or duplicates of them."""
        digests = {utterance.sample_digest for utterance in self.corpus}
        sketches = sketches_of(self.traits or [])
        traits = find_traits(utterances, self.extraction.store, self.extraction.workers)
        return [
            utterance.file
            for row, utterance in enumerate(utterances)
            if utterance.sample_digest in digests
            or (traits and sketches.matching(traits[row].fingerprint))
        ]
