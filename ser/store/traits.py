"""What a recording could be told by, apart from its emotion. It is kept in the store."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.fft

from ser.audio import RATE
from ser.audio.decode import open_sound
from ser.audio.fingerprint import VERSION, fingerprint
from ser.audio.read import spans_of
from ser.audio.speech import find_speech
from ser.corpora.manifest import Utterance, by_source
from ser.runtime.arrays import Array, chunks
from ser.runtime.errors import AudioError, SerError
from ser.runtime.progress import progress
from ser.runtime.workers import Workers
from ser.store.database import Database
from ser.store.entries import work_key
from ser.store.extraction import require_unchanged

_SIZE = 256
_WINDOW = np.blackman(_SIZE).astype(np.float32)
_CLIFF = 300  # in power: a fall that a filter makes, and a voice does not


@dataclass(frozen=True)
class Traits:
    rate: int  # of the file
    bandwidth: int  # in hertz, up to 8,000
    fingerprint: Array


def find_traits(
    utterances: Sequence[Utterance], store: Database, workers: Workers
) -> list[Traits] | None:
    """Of usable utterances. None if some are not stored, and their audio is gone."""
    found = store.get([_key(one) for one in utterances])
    files = by_source(one for one in utterances if _key(one) not in found)
    if not all(own[0].path.exists() for own in files):
        return None
    with progress("Looking for copies", len(files)) as advance:
        for task, entries in workers.each(_measure, [files[p] for p in chunks(len(files), 256)]):
            store.put(entries)
            found |= entries
            advance(len(task))
    values = (np.frombuffer(found[_key(one)], "<u4") for one in utterances)
    return [Traits(int(own[0]), int(own[1]), own[2:]) for own in values]


def _key(utterance: Utterance) -> str:
    return work_key(utterance, f"traits {VERSION}")


def _measure(files: Sequence[list[Utterance]]) -> dict[str, bytes]:
    entries = {}
    for own in files:
        try:
            with open_sound(own[0].path) as sound:
                signals = spans_of(sound, [one.span for one in own], own[0].channel)
                for one, signal in zip(own, signals, strict=True):
                    if isinstance(signal, AudioError):
                        raise signal
                    speech = signal[find_speech(signal)]
                    values = [sound.rate, _bandwidth(speech)], fingerprint(speech)
                    entries[_key(one)] = np.concatenate(values).astype("<u4").tobytes()
        except AudioError as error:
            raise SerError(f"{own[0].file}: {error}. Run the command again.") from error
        require_unchanged(own[0])
    return entries


def _bandwidth(speech: Array) -> int:
    """Where the spectrum falls off for good, to the nearest 500 Hz."""
    frames = speech[: len(speech) // _SIZE * _SIZE].reshape(-1, _SIZE)
    power = (np.abs(scipy.fft.rfft(frames * _WINDOW)[:, 1:]) ** 2).sum(axis=0)
    bands = power.reshape(16, -1).mean(axis=1)
    beyond = np.maximum.accumulate(bands[::-1])[::-1]
    falls = bands[3:-2] / (beyond[5:] + 1e-30)  # from 2 kHz up, across one band of transition
    return 500 * (4 + int(falls.argmax())) if falls.max() > _CLIFF else RATE // 2
