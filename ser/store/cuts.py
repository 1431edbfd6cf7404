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
    found = store.get([work_key(one, recipe) for one in utterances])
    missing = [one for one in utterances if work_key(one, recipe) not in found]
    require_audio(missing)
    with progress("Cutting long recordings", len(missing)) as advance:
        for (own, _), spans in workers.each(_cut, [(own, lengths) for own in by_source(missing)]):
            entries = {work_key(one, recipe): s for one, s in zip(own, spans, strict=True)}
            store.put(entries)
            found |= entries
            advance(len(own))
    return [_pieces(one, json.loads(found[work_key(one, recipe)])) for one in utterances]


def _pieces(whole: Utterance, spans: list[list[float]]) -> list[Utterance]:
    origin = whole.start or 0
    return [replace(whole, start=origin + start, end=origin + end) for start, end in spans]


def _cut(task: tuple[list[Utterance], Lengths]) -> list[bytes]:
    utterances, lengths = task
    first, spans = utterances[0], []
    for signal in read_spans(first.path, [one.span for one in utterances], first.channel):
        if isinstance(signal, AudioError):
            raise SerError(f"{first.file}: {signal}. Run the command again.")
        spans.append(json.dumps(_spans(signal, lengths)).encode())
    require_unchanged(first)
    return spans


def _spans(signal: Array, lengths: Lengths) -> list[tuple[float, float]]:
    if spans := [one.source for one in as_one_utterance(signal, lengths) if one.speech is not None]:
        return spans
    # Someone labelled it, so it is learnt from even if the detector hears no speech in it.
    sound = find_speech(signal)
    count = int(np.ceil((sound.stop - sound.start) / RATE / lengths.longest))
    edges = (np.linspace(sound.start, sound.stop, count + 1) / RATE).round(2).tolist()
    return list(itertools.pairwise(edges))
