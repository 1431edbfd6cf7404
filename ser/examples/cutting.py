"""The rows that are learnt from and tested on: short utterances whole, and long ones in pieces."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ser.audio.lengths import Lengths
from ser.corpora import Manifest, Utterance
from ser.features.extractor import Extractor
from ser.pipeline.dataset import Pooling, View
from ser.runtime.errors import SerError, counted
from ser.store.cuts import cut_into_pieces
from ser.store.extraction import Extraction

_MAX_SENTENCE_SECONDS = 10  # in training, longer speech is always cut
_MAX_MEDIAN_SECONDS = 5  # a corpus whose median is longer is cut throughout


@dataclass(frozen=True)
class Cutting:
    """Which utterances are cut, and into what. Like any choice, it is made by training ones."""

    max_whole_seconds: float  # of speech
    piece_lengths: Lengths
    model_lengths: Lengths  # that a model of the resulting rows cuts new speech to

    @classmethod
    def learnt_from(
        cls, training: Sequence[Utterance], extractors: Sequence[Extractor]
    ) -> "Cutting":
        seconds = list(map(_speech_seconds, training))
        if not _can_cut(extractors):
            return cls(math.inf, Lengths(), Lengths.like(seconds))
        if statistics.median(seconds) > _MAX_MEDIAN_SECONDS:
            return cls(0, Lengths(), Lengths())
        lengths = Lengths.like([length for length in seconds if length <= _MAX_SENTENCE_SECONDS])
        return cls(_MAX_SENTENCE_SECONDS, _rounded(lengths), lengths)

    @classmethod
    def for_model(cls, lengths: Lengths, extractors: Sequence[Extractor]) -> "Cutting":
        """As a model that exists would have it."""
        return cls(lengths.longest_whole if _can_cut(extractors) else math.inf, lengths, lengths)

    def cuts(self, utterance: Utterance) -> bool:
        return _speech_seconds(utterance) > self.max_whole_seconds


def _speech_seconds(utterance: Utterance) -> float:
    return utterance.speech_seconds or 1  # without audio, all count alike


def _can_cut(extractors: Sequence[Extractor]) -> bool:
    """The rows of a feature table cannot be."""
    return all(extractor.from_audio for extractor in extractors)


def _rounded(lengths: Lengths) -> Lengths:
    """So that most folds agree on them, and share one extraction of the pieces."""
    shortest = max(0.5, round(2 * lengths.shortest) / 2)
    return Lengths(shortest, float(math.ceil(max(lengths.longest, 2.5 * shortest))))


@dataclass(frozen=True)
class CutUtterances:
    utterances: list[Utterance]  # one for each row
    values: View
    pooling: Pooling
    notes: list[str]


def in_pieces(
    utterances: Sequence[Utterance], values: View, extraction: Extraction, cutting: Cutting
) -> CutUtterances:
    """Cut the long ones, and extract their pieces. `values` are those of the whole utterances."""
    long = list(filter(cutting.cuts, utterances))
    if not long:
        seconds = np.array(list(map(_speech_seconds, utterances)))
        return CutUtterances(
            list(utterances), values, Pooling(np.arange(len(seconds)), seconds), []
        )

    lengths = cutting.piece_lengths
    cut = iter(cut_into_pieces(long, lengths, extraction.store, extraction.workers))
    parts = [next(cut) if cutting.cuts(utterance) else [utterance] for utterance in utterances]
    rows = tuple(piece for pieces in parts for piece in pieces)
    manifest, values = extraction.originals(Manifest(Path(), "pieces", rows))
    usable = [not piece.left_out for piece in manifest.utterances]
    owners = np.repeat(np.arange(len(parts)), list(map(len, parts)))[usable]
    if lost := sorted(set(range(len(parts))).difference(owners.tolist())):
        raise SerError(f"No piece of {utterances[lost[0]].id} is usable. Put it in corpus.exclude.")
    count = len(owners) - (len(utterances) - len(long))
    note = (
        f"{counted(len(long), 'long recording')} cut into {count:,} pieces of up to "
        f"{lengths.longest:g} s. A recording's pieces share a fold, and are scored together."
    )
    pooling = Pooling(owners, np.array([piece.speech_seconds for piece in manifest.usable]))
    return CutUtterances(manifest.usable, values, pooling, [note])
