"""Recognise a recording through another codec, rate, level, padding or crop.

After Haitsma and Kalker (2002): every 8 ms, 32 bits say how the balance of neighbouring bands is
changing. The bands are narrow enough to follow single harmonics, so two takes of a sentence differ.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.fft
import soxr

from ser.audio import RATE
from ser.runtime.arrays import Array
from ser.runtime.jit import kernel

VERSION = 1  # model files hold sketches, so a new one takes a new model format

_NARROW_RATE = 4_000
_WINDOW_SAMPLES = 512
_HOP_SAMPLES = 32
_HANN = np.hanning(_WINDOW_SAMPLES).astype(np.float32)
_EDGES_HZ = np.geomspace(280, 1_800, 34)  # what a telephone line and any codec keep
_STRIDE_FRAMES = 6  # between the two frames that a word compares, and the words of a sketch
_QUIET_POWER_RATIO = 10 ** (-30 / 10)  # to the loudest frame; quieter frames get the word 0

_WORD_BITS = 32
_KEY_BITS = 24
_MAX_SKETCHES_PER_KEY = 8  # which keeps the search linear
_MAX_WRONG_SHARE = 0.28  # of the bits
_LUCKY_SHARE = 0.35  # over the root of the number of words, it is taken off that share
_MIN_WORDS = 5


def fingerprint(speech: Array) -> Array:
    """A uint32 for each frame."""
    narrow = np.pad(soxr.resample(speech, RATE, _NARROW_RATE, "LQ"), _WINDOW_SAMPLES // 2)
    frames = np.lib.stride_tricks.sliding_window_view(narrow, _WINDOW_SAMPLES)[::_HOP_SAMPLES]
    spectra = scipy.fft.rfft(frames * _HANN).view(np.float32)
    power = np.square(spectra, out=spectra) @ _bands()
    total = power.sum(axis=1)
    balance = np.diff(np.log(power + 1e-4 * total[:, None] + 1e-20), axis=1)
    rising = balance[_STRIDE_FRAMES:] > balance[:-_STRIDE_FRAMES]
    words = np.packbits(rising, axis=1).view("<u4")[:, 0]
    quieter_power = np.minimum(total[_STRIDE_FRAMES:], total[:-_STRIDE_FRAMES])
    return np.where(quieter_power > _QUIET_POWER_RATIO * total.max(), words, np.uint32(0))


def sketch(words: Array) -> Array:
    """Enough of a fingerprint to recognise it by: about 80 bytes a second."""
    return words[::_STRIDE_FRAMES]


@functools.cache
def _bands() -> Array:
    """The matrix that sums a spectrum's squared real and imaginary parts into bands."""
    hertz = np.repeat(np.fft.rfftfreq(_WINDOW_SAMPLES, 1 / _NARROW_RATE), 2)[:, None]
    return ((_EDGES_HZ[:-1] <= hertz) & (hertz < _EDGES_HZ[1:])).astype(np.float32)


@dataclass(frozen=True)
class Sketches:
    """The sketches of many recordings, end to end."""

    words: Array
    lengths: Array

    @classmethod
    def of(cls, sketches: Sequence[Array]) -> "Sketches":
        words = np.concatenate([np.zeros(0, np.uint32), *sketches])
        return cls(words, np.array([len(part) for part in sketches], np.int32))

    def __add__(self, other: "Sketches") -> "Sketches":
        return Sketches(np.r_[self.words, other.words], np.r_[self.lengths, other.lengths])

    def matching(self, words: Array) -> list[int]:
        """The recordings that share with this fingerprint at least half of the shorter one."""
        recordings, shifts = self._alignments(words)
        counts = np.zeros((2, len(recordings)), np.int64)
        starts, stops = self._bounds[recordings], self._bounds[recordings + 1]
        _compare(words.astype(np.int64), shifts, starts, stops, self._int64_words, counts)
        shared_words, wrong_bits = counts

        query_words = np.count_nonzero(words) / _STRIDE_FRAMES
        shorter_words = np.minimum(self._loud_word_counts[recordings], query_words)
        enough = shared_words >= np.maximum(shorter_words / 2, _MIN_WORDS)
        allowed_words = _MAX_WRONG_SHARE * shared_words - _LUCKY_SHARE * np.sqrt(shared_words)
        alike = wrong_bits < _WORD_BITS * allowed_words
        return sorted(set(recordings[enough & alike].tolist()))

    def _alignments(self, words: Array) -> tuple[Array, Array]:
        """Each recording and shift in frames at which this fingerprint shares a key with it."""
        known_keys, known_places = self._index
        frames, keys = _keys(words)
        first = np.searchsorted(known_keys, keys, "left")
        stop = np.searchsorted(known_keys, keys, "right")
        hits, ranks = np.nonzero(np.arange(_MAX_SKETCHES_PER_KEY) < (stop - first)[:, None])
        places = known_places[first[hits] + ranks]
        recordings = self._recording_of_word[places]
        shifts = frames[hits] - _STRIDE_FRAMES * places
        _, distinct = np.unique(shifts * len(self.lengths) + recordings, return_index=True)
        return recordings[distinct], shifts[distinct]

    @functools.cached_property
    def _index(self) -> tuple[Array, Array]:
        """The keys of all words in order, and the place of each key's word."""
        places, keys = _keys(self.words)
        order = np.argsort(keys, kind="stable")
        return keys[order], places[order]

    @functools.cached_property
    def _recording_of_word(self) -> Array:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @functools.cached_property
    def _bounds(self) -> Array:
        """Where each recording's words start, and where the last one's stop."""
        return np.cumsum(np.r_[0, self.lengths], dtype=np.int64)

    @functools.cached_property
    def _loud_word_counts(self) -> Array:
        return np.bincount(self._recording_of_word[self.words > 0], minlength=len(self.lengths))

    @functools.cached_property
    def _int64_words(self) -> Array:
        return self.words.astype(np.int64)


def duplicate_pairs(fingerprints: Sequence[Array]) -> list[tuple[int, int]]:
    """The pairs that are the same recording."""
    known = Sketches.of([sketch(words) for words in fingerprints])
    pairs = []
    for number, words in enumerate(fingerprints):
        pairs += [(number, other) for other in known.matching(words) if other != number]
    return pairs


def _keys(words: Array) -> tuple[Array, Array]:
    """Places and keys: each word that is not quiet gives its low bits and its high bits."""
    places = np.flatnonzero(words)
    key_count = 1 << _KEY_BITS
    low_keys = words[places] % key_count
    high_keys = key_count + (words[places] >> (_WORD_BITS - _KEY_BITS))
    return np.tile(places, 2), np.r_[low_keys, high_keys]


@kernel
def _compare(
    query: Array, shifts: Array, starts: Array, stops: Array, words: Array, counts: Array
) -> None:
    """Line the query up with each sketch, and count the words they share and the wrong bits."""
    for n in range(len(shifts)):
        shift, shared, errors = shifts[n], 0, 0
        stop = min(stops[n], (len(query) - 1 - shift) // _STRIDE_FRAMES + 1)
        for place in range(max(starts[n], -(shift // _STRIDE_FRAMES)), stop):
            ours, theirs = query[_STRIDE_FRAMES * place + shift], words[place]
            if ours != 0 and theirs != 0:
                shared += 1
                for bit in range(_WORD_BITS):
                    errors += ((ours ^ theirs) >> bit) & 1
            if errors > 13 * shared + 200:  # hopeless, however long it goes on
                break
        counts[0, n], counts[1, n] = shared, errors
