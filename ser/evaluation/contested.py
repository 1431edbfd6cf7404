"""Recordings that have votes but are not scored, such as ties, and the folds that can label them.

They are the ones that raters disagree on. Without them, a rater would seem to agree with the others
far more often than is true, and so would the model.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ser.corpora import Manifest, Utterance
from ser.evaluation.nested import Unscored
from ser.evaluation.protocol import Fold, Protocol
from ser.evaluation.raters import Answer
from ser.examples.cutting import Cutting, in_pieces
from ser.examples.duplicates import duplicate_groups, fingerprints, heard_by, sources
from ser.pipeline.dataset import UNKNOWN
from ser.pipeline.prediction import Voice
from ser.pipeline.recogniser import Recogniser
from ser.runtime.arrays import Array
from ser.store.extraction import Extraction
from ser.store.traits import find_traits

# By protocol, the group that a fold's two sides never share.
_HELD_OUT = {
    "loso": "speaker",
    "speakers": "speaker",
    "table": "fold",
    "corpora": "corpus",
    "split": "split",
}


@dataclass(frozen=True)
class Contested:
    """Those of a corpus that a model may be asked about."""

    utterances: list[Utterance]
    manifest: Manifest
    extraction: Extraction

    @classmethod
    def find(
        cls,
        manifest: Manifest,
        scored: Collection[str],
        extraction: Extraction,
        model: Recogniser | None,
    ) -> "Contested":
        """Those with split votes whose ids are not `scored`, less any that `model` has heard."""
        others = tuple(u for u in manifest.usable if len(u.votes) > 1 and u.id not in scored)
        manifest = replace(manifest, utterances=others)
        utterances = extraction.originals(manifest)[0].usable if others else []
        if model and utterances:
            traits = find_traits(utterances, extraction.store, extraction.workers)
            heard = heard_by(model, utterances, traits)
            utterances = [utterances[n] for n in np.flatnonzero(~heard)]
        return cls(utterances, manifest, extraction)

    def by_fold(self, protocol: Protocol[Fold], corpus: Sequence[Utterance]) -> list[Array]:
        """For each fold of `corpus`, those that it labels: each once a repeat, if it is fair."""
        if not self.utterances:
            return [np.zeros(0, int) for _ in protocol.folds]
        everything = [*corpus, *self.utterances]
        traits = find_traits(everything, self.extraction.store, self.extraction.workers)
        copies = duplicate_groups(everything, fingerprints(traits))
        if held_out := _HELD_OUT.get(protocol.name):
            groups = np.array([u.groups[held_out] or UNKNOWN for u in everything])
            known = groups[len(corpus) :] != UNKNOWN
        else:
            groups = sources(everything, copies)
            if len(np.unique(groups[: len(corpus)])) == 1:  # the folds are stretches of it
                groups = copies
            known = np.ones(len(self.utterances), bool)

        chosen, waiting = [], {fold.repeat: known.copy() for fold in protocol.folds}
        for fold in protocol.folds:
            fair = waiting[fold.repeat].copy()
            for values in (groups, copies):
                fair &= ~np.isin(values[len(corpus) :], values[fold.train])
            waiting[fold.repeat] &= ~fair
            chosen.append(np.flatnonzero(fair))
        return chosen

    def unscored(self, which: Array, cutting: Cutting) -> Unscored | None:
        """Those utterances' features, for a model to label."""
        if not len(which):
            return None
        utterances = tuple(self.utterances[n] for n in which)
        values = self.extraction.originals(replace(self.manifest, utterances=utterances))[1]
        pieces = in_pieces(utterances, values, self.extraction, cutting)
        speakers = np.array([piece.speaker or UNKNOWN for piece in pieces.utterances])
        voices = [Voice(piece.channel or 0) for piece in pieces.utterances]
        return Unscored(pieces.values, pieces.pooling, speakers, voices)

    def answers(self, which: Array, labels: Sequence[str], repeat: int) -> list[Answer]:
        """Given what a model called those utterances."""
        utterances = (self.utterances[n] for n in which)
        return [
            Answer(utterance.votes, label, utterance.speaker, utterance.file, repeat)
            for utterance, label in zip(utterances, labels, strict=True)
        ]
