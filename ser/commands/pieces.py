"""The rows that are learnt from and tested on: short utterances whole, and long ones in pieces."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ser.audio.pieces import Lengths
from ser.corpora import Manifest, Utterance
from ser.evaluation.predictions import Pooling
from ser.pipeline.dataset import View
from ser.runtime.errors import SerError, counted
from ser.store.extraction import Extraction
from ser.store.pieces import cut_into_pieces

# In seconds of speech:
_LONGEST_SENTENCE = 10  # in training, what is longer is always cut
_LONGEST_TYPICAL = 5  # a corpus whose median is longer is cut throughout


@dataclass(frozen=True)
class Pieces:
    utterances: list[Utterance]  # one for each row
    values: View
    pooling: Pooling
    lengths: Lengths  # that a model of these rows should cut new speech to
    notes: list[str]


def in_pieces(
    utterances: Sequence[Utterance],
    values: View,
    extraction: Extraction,
    lengths: Lengths | None = None,
) -> Pieces:
    """`values` are those of the whole utterances. `lengths` are a model's, if it is given."""
    seconds = [one.speech_seconds or 1 for one in utterances]
    limit = lengths.longest_whole if lengths else _LONGEST_SENTENCE
    if statistics.median(seconds) > _LONGEST_TYPICAL:
        limit = 0
    if not all(one.from_audio for one in extraction.extractors):  # a table's rows cannot be cut
        limit = max(seconds)
    whole = [length for length in seconds if length <= limit]
    lengths = lengths or (Lengths.like(whole) if whole else Lengths())
    if len(whole) == len(utterances):
        pooling = Pooling(np.arange(len(seconds)), np.array(seconds))
        return Pieces(list(utterances), values, pooling, lengths, [])

    long = [one for one, length in zip(utterances, seconds, strict=True) if length > limit]
    cut = iter(cut_into_pieces(long, lengths, extraction.store, extraction.workers))
    parts = [next(cut) if s > limit else [one] for one, s in zip(utterances, seconds, strict=True)]
    rows = tuple(piece for own in parts for piece in own)
    manifest, values = extraction.originals(Manifest(Path(), "pieces", rows))
    usable = [not one.left_out for one in manifest.utterances]
    owners = np.repeat(np.arange(len(parts)), [len(own) for own in parts])[usable]
    if lost := sorted(set(range(len(parts))).difference(owners.tolist())):
        raise SerError(f"No piece of {utterances[lost[0]].id} is usable. Put it in corpus.exclude.")
    note = (
        f"{counted(len(long), 'long recording')} cut into {len(owners) - len(whole):,} pieces of "
        f"up to {lengths.longest:g} s. A recording's pieces share a fold, and are scored together."
    )
    pooling = Pooling(owners, np.array([one.speech_seconds for one in manifest.usable]))
    return Pieces(manifest.usable, values, pooling, lengths, [note])
