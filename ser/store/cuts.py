"""Where to cut long labelled recordings: as `ser predict --whole` does, and kept in the store."""

import itertools
import json
from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np

from ser.audio import RATE, detector
from ser.audio.lengths import Lengths
from ser.audio.read import read_spans
from ser.audio.segment import VERSION, as_one_utterance
from ser.audio.speech import find_speech
from ser.corpora.manifest import Utterance, by_source
from ser.runtime.arrays import Array
from ser.runtime.digests import digest, file_digest
from ser.runtime.errors import AudioError, SerError
from ser.runtime.progress import progress
from ser.runtime.workers import Workers
from ser.store.database import Database
from ser.store.entries import work_key
from ser.store.extraction import require_audio, require_unchanged


def cut_into_pieces(
    utterances: Sequence[Utterance], lengths: Lengths, store: Database, workers: Workers
) -> list[list[Utterance]]:
    """For each utterance, its pieces as utterances of their own. Each has at least one."""
    recipe = f"pieces {digest(VERSION, file_digest(detector.WEIGHTS), astuple(lengths))}"

    def key(utterance: Utterance) -> str:
        return work_key(utterance, recipe)

    found = store.get([key(utterance) for utterance in utterances])
    missing = [utterance for utterance in utterances if key(utterance) not in found]
    require_audio(missing)
    tasks = [(of_recording, lengths) for of_recording in by_source(missing)]
    with progress("Cutting long recordings", len(missing)) as advance:
        for (of_recording, _), spans in workers.each(_cut, tasks):
            entries = dict(zip(map(key, of_recording), spans, strict=True))
            store.put(entries)
            found |= entries
            advance(len(of_recording))
    return [_pieces(utterance, json.loads(found[key(utterance)])) for utterance in utterances]


def _pieces(whole: Utterance, spans: list[list[float]]) -> list[Utterance]:
    origin = whole.start or 0
    return [replace(whole, start=origin + start, end=origin + end) for start, end in spans]


def _cut(task: tuple[list[Utterance], Lengths]) -> list[bytes]:
    """For each of utterance recording's utterances, the spans of its pieces as JSON."""
    utterances, lengths = task
    first = utterances[0]
    spans = []
    for signal in read_spans(
        first.path, [utterance.span for utterance in utterances], first.channel
    ):
        if isinstance(signal, AudioError):
            raise SerError(f"{first.file}: {signal}. Run the command again.")
        spans.append(json.dumps(_spans(signal, lengths)).encode())
    require_unchanged(first)
    return spans


def _spans(signal: Array, lengths: Lengths) -> list[tuple[float, float]]:
    """The start and end of each piece of `signal`, in seconds."""
    pieces = as_one_utterance(signal, lengths)
    spans = [piece.source for piece in pieces if piece.speech is not None]
    if spans:
        return spans
    # Someone labelled it, so it is learnt from even if the detector hears no speech in it.
    sound = find_speech(signal)
    count = int(np.ceil((sound.stop - sound.start) / RATE / lengths.longest))
    edges = (np.linspace(sound.start, sound.stop, count + 1) / RATE).round(2).tolist()
    return list(itertools.pairwise(edges))
