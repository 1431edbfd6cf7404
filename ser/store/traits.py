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

_FFT_SIZE = 256
_WINDOW = np.blackman(_FFT_SIZE).astype(np.float32)
_CLIFF_POWER_RATIO = 300  # a fall that a filter makes, and a voice does not


@dataclass(frozen=True)
class Traits:
    rate: int  # of the file
    bandwidth: int  # in hertz, up to 8,000
    fingerprint: Array


def find_traits(
    utterances: Sequence[Utterance], store: Database, workers: Workers
) -> list[Traits] | None:
    """The traits of usable utterances; None if some are not stored, and their audio is gone."""
    found = store.get([_key(utterance) for utterance in utterances])
    files = by_source(utterance for utterance in utterances if _key(utterance) not in found)
    if not all(of_file[0].path.exists() for of_file in files):
        return None
    tasks = [files[part] for part in chunks(len(files), 256)]
    with progress("Looking for duplicates", len(files)) as advance:
        for task, entries in workers.each(_measure, tasks):
            store.put(entries)
            found |= entries
            advance(len(task))
    return [_from_bytes(found[_key(utterance)]) for utterance in utterances]


def _key(utterance: Utterance) -> str:
    return work_key(utterance, f"traits {VERSION}")


def _measure(files: Sequence[list[Utterance]]) -> dict[str, bytes]:
    """The store's entries for the utterances of each file."""
    entries = {}
    for utterances in files:
        first = utterances[0]
        spans = [utterance.span for utterance in utterances]
        try:
            with open_sound(first.path) as sound:
                signals = spans_of(sound, spans, first.channel)
                for utterance, signal in zip(utterances, signals, strict=True):
                    if isinstance(signal, AudioError):
                        raise signal
                    speech = signal[find_speech(signal)]
                    traits = Traits(sound.rate, _bandwidth(speech), fingerprint(speech))
                    entries[_key(utterance)] = _to_bytes(traits)
        except AudioError as error:
            raise SerError(f"{first.file}: {error}. Run the command again.") from error
        require_unchanged(first)
    return entries


def _to_bytes(traits: Traits) -> bytes:
    return (
        np.concatenate([[traits.rate, traits.bandwidth], traits.fingerprint])
        .astype("<u4")
        .tobytes()
    )


def _from_bytes(content: bytes) -> Traits:
    words = np.frombuffer(content, "<u4")
    return Traits(rate=int(words[0]), bandwidth=int(words[1]), fingerprint=words[2:])


def _bandwidth(speech: Array) -> int:
    """Where the spectrum falls off for good, to the nearest 500 Hz."""
    frames = speech[: len(speech) // _FFT_SIZE * _FFT_SIZE].reshape(-1, _FFT_SIZE)
    power = (np.abs(scipy.fft.rfft(frames * _WINDOW)[:, 1:]) ** 2).sum(axis=0)
    bands = power.reshape(16, -1).mean(axis=1)  # of 500 Hz each
    beyond = np.maximum.accumulate(bands[::-1])[::-1]  # the strongest from each band up
    falls = bands[3:-2] / (beyond[5:] + 1e-30)  # from 2 kHz up, across one band of transition
    return 500 * (4 + int(falls.argmax())) if falls.max() > _CLIFF_POWER_RATIO else RATE // 2
