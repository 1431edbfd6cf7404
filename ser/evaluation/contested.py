"""Utterances that have votes but are not scored, such as ties, and the folds that can label them.

They are the ones that raters disagree on. Without them, a rater would seem to agree with the others
far more often than is true, and so would the model.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ser.corpora import Manifest, Utterance
from ser.evaluation.protocol import Fold, Protocol
from ser.evaluation.raters import Answer
from ser.examples.cutting import Cutting, in_pieces
from ser.examples.duplicates import duplicate_groups, fingerprints, heard_by, sources
from ser.pipeline.assembly import Assembler
from ser.pipeline.dataset import UNKNOWN, Pooling, View
from ser.pipeline.prediction import Voice
from ser.pipeline.recogniser import Recogniser
from ser.runtime.arrays import Array
from ser.store.extraction import Extraction
from ser.store.traits import find_traits

# By protocol, the group that a fold's two sides never share.
_HELD_OUT_GROUP = {
    "loso": "speaker",
    "speakers": "speaker",
    "table": "fold",
    "corpora": "corpus",
    "split": "split",
}


@dataclass(frozen=True)
class Unscored:
    """The pieces of held-out utterances that are not in the dataset, and that only need a label."""

    values: View
    pooling: Pooling
    speakers: Array  # of each piece
    voices: Sequence[Voice]  # of each piece

    def assembled(self, assembler: Assembler, tested: View, speakers: Array | None) -> Array:
        """Its features, pieces x columns.

        Where speakers are normalised, that takes the `tested` rows and their `speakers` too.
        """
        if not assembler.per_speaker or speakers is None:
            return assembler([self.values], speakers=None)
        both = np.vstack([assembler([view], speakers=None) for view in (self.values, tested)])
        assembler.normalise(both, np.r_[self.speakers, speakers], assembler.widths(tested))
        return both[: len(self.speakers)]


@dataclass(frozen=True)
class Contested:
    """The contested utterances of a corpus that a model may be asked about."""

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
        """Find those with divided votes that are not `scored`, and that `model` never heard."""
        others = tuple(u for u in manifest.usable if len(u.votes) > 1 and u.id not in scored)
        manifest = replace(manifest, utterances=others)
        utterances = extraction.originals(manifest)[0].usable if others else []
        if model and utterances:
            traits = find_traits(utterances, extraction.store, extraction.workers)
            heard = heard_by(model, utterances, traits)
            utterances = [utterances[n] for n in np.flatnonzero(~heard)]
        return cls(utterances, manifest, extraction)

    def by_fold(self, protocol: Protocol[Fold], corpus: Sequence[Utterance]) -> list[Array]:
        """For each fold of `corpus`, the indices of the utterances that it is to label.

        In each repeat, an utterance goes to the first fold that trains on nothing of its group,
        and on no duplicate of it.
        """
        if not self.utterances:
            return [np.zeros(0, int) for _ in protocol.folds]
        everything = [*corpus, *self.utterances]
        contested = slice(len(corpus), None)
        traits = find_traits(everything, self.extraction.store, self.extraction.workers)
        duplicates = duplicate_groups(everything, fingerprints(traits))
        if held_out := _HELD_OUT_GROUP.get(protocol.name):
            groups = np.array([u.groups[held_out] or UNKNOWN for u in everything])
            known = groups[contested] != UNKNOWN
        else:
            groups = sources(everything, duplicates)
            if len(np.unique(groups[: len(corpus)])) == 1:  # the folds are stretches of it
                groups = duplicates
            known = np.ones(len(self.utterances), bool)

        waiting = {fold.repeat: known.copy() for fold in protocol.folds}
        by_fold = []
        for fold in protocol.folds:
            fair = waiting[fold.repeat].copy()
            fair &= ~np.isin(groups[contested], groups[fold.train])
            fair &= ~np.isin(duplicates[contested], duplicates[fold.train])
            waiting[fold.repeat] &= ~fair
            by_fold.append(np.flatnonzero(fair))
        return by_fold

    def unscored(self, indices: Array, cutting: Cutting) -> Unscored | None:
        """The features of the utterances at these indices, for a model to label."""
        if not len(indices):
            return None
        utterances = tuple(self.utterances[n] for n in indices)
        values = self.extraction.originals(replace(self.manifest, utterances=utterances))[1]
        pieces = in_pieces(utterances, values, self.extraction, cutting)
        speakers = np.array([piece.speaker or UNKNOWN for piece in pieces.utterances])
        voices = [Voice(piece.channel or 0) for piece in pieces.utterances]
        return Unscored(pieces.values, pieces.pooling, speakers, voices)

    def answers(self, indices: Array, labels: Sequence[str], repeat: int) -> list[Answer]:
        """The answers for the utterances at these indices, given what a model called them."""
        utterances = (self.utterances[n] for n in indices)
        return [
            Answer(utterance.votes, label, utterance.speaker, utterance.file, repeat)
            for utterance, label in zip(utterances, labels, strict=True)
        ]
