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

_RATE, _WINDOW, _HOP = 4_000, 512, 32
_HANN = np.hanning(_WINDOW).astype(np.float32)
_EDGES = np.geomspace(280, 1_800, 34)  # hertz: what a telephone line and any codec keep
_STRIDE = 6  # frames between the two that a word compares, and between the words of a sketch
_QUIET = 10 ** (-30 / 10)  # of the loudest frame; such frames get the word 0

_KEY_BITS = 24
_MOST_A_KEY = 8  # sketches that are tried for each, which keeps the search linear
_MOST_ERRORS, _LUCK = 0.28, 0.35  # the share of bits that may differ, less this over root words
_FEWEST_WORDS = 5


def fingerprint(speech: Array) -> Array:
    """A uint32 for each frame."""
    narrow = np.pad(soxr.resample(speech, RATE, _RATE, "LQ"), _WINDOW // 2)
    frames = np.lib.stride_tricks.sliding_window_view(narrow, _WINDOW)[::_HOP]
    spectra = scipy.fft.rfft(frames * _HANN).view(np.float32)
    power = np.square(spectra, out=spectra) @ _bands()
    total = power.sum(axis=1)
    balance = np.diff(np.log(power + 1e-4 * total[:, None] + 1e-20), axis=1)
    words = np.packbits(balance[_STRIDE:] > balance[:-_STRIDE], axis=1).view("<u4")[:, 0]
    return words * (np.minimum(total[_STRIDE:], total[:-_STRIDE]) > _QUIET * total.max())


def sketch(words: Array) -> Array:
    """Enough of a fingerprint to recognise it by: about 80 bytes a second."""
    return words[::_STRIDE]


@functools.cache
def _bands() -> Array:
    """From the squares of the real and the imaginary parts."""
    hertz = np.repeat(np.fft.rfftfreq(_WINDOW, 1 / _RATE), 2)[:, None]
    return ((_EDGES[:-1] <= hertz) & (hertz < _EDGES[1:])).astype(np.float32)


@dataclass(frozen=True)
class Sketches:
    """Those of many recordings, end to end."""

    words: Array
    lengths: Array

    @classmethod
    def of(cls, sketches: Sequence[Array]) -> "Sketches":
        words = np.concatenate([np.zeros(0, np.uint32), *sketches])
        return cls(words, np.array([len(one) for one in sketches], np.int32))

    def __add__(self, other: "Sketches") -> "Sketches":
        return Sketches(np.r_[self.words, other.words], np.r_[self.lengths, other.lengths])

    def matching(self, words: Array) -> list[int]:
        """The recordings that share with this fingerprint at least half of the shorter one."""
        (known, places), (owners, ends, voiced) = self._index, self._layout
        frames, keys = _keys(words)
        first, stop = (np.searchsorted(known, keys, side) for side in ("left", "right"))
        hit, rank = np.nonzero(np.arange(_MOST_A_KEY) < (stop - first)[:, None])
        place = places[first[hit] + rank]
        shifts = frames[hit] - _STRIDE * place
        once = np.unique(shifts * len(voiced) + owners[place], return_index=True)[1]
        found, counts = owners[place[once]], np.zeros((2, len(once)), np.int64)
        _compare(
            words.astype(np.int64), shifts[once], ends[found], ends[found + 1], self._wide, counts
        )
        shared, errors = counts
        shorter = np.minimum(voiced[found], np.count_nonzero(words) / _STRIDE)
        enough = shared >= np.maximum(shorter / 2, _FEWEST_WORDS)
        alike = errors < 32 * (_MOST_ERRORS * shared - _LUCK * np.sqrt(shared))
        return sorted(set(found[enough & alike].tolist()))

    @functools.cached_property
    def _index(self) -> tuple[Array, Array]:
        places, keys = _keys(self.words)
        order = np.argsort(keys, kind="stable")
        return keys[order], places[order]

    @functools.cached_property
    def _layout(self) -> tuple[Array, Array, Array]:
        """Each word's recording; where each recording starts; and its words that are not quiet."""
        owners = np.repeat(np.arange(len(self.lengths)), self.lengths)
        voiced = np.bincount(owners, self.words > 0, len(self.lengths))
        return owners, np.cumsum(np.r_[0, self.lengths], dtype=np.int64), voiced

    @functools.cached_property
    def _wide(self) -> Array:
        return self.words.astype(np.int64)


def copies(fingerprints: Sequence[Array]) -> list[tuple[int, int]]:
    """The pairs that are the same recording."""
    known = Sketches.of([sketch(words) for words in fingerprints])
    return [(n, m) for n, words in enumerate(fingerprints) for m in known.matching(words) if m != n]


def _keys(words: Array) -> tuple[Array, Array]:
    """Two overlapping parts of each word that is not quiet, and that word's place."""
    places, top = np.flatnonzero(words), 1 << _KEY_BITS
    return np.tile(places, 2), np.r_[words[places] % top, top + (words[places] >> 32 - _KEY_BITS)]


@kernel
def _compare(
    query: Array, shifts: Array, starts: Array, stops: Array, words: Array, counts: Array
) -> None:
    """Line the query up with each sketch, and count the words they share and the wrong bits."""
    for n in range(len(shifts)):
        shift, shared, errors = shifts[n], 0, 0
        stop = min(stops[n], (len(query) - 1 - shift) // _STRIDE + 1)
        for place in range(max(starts[n], -(shift // _STRIDE)), stop):
            ours, theirs = query[_STRIDE * place + shift], words[place]
            if ours != 0 and theirs != 0:
                shared += 1
                for bit in range(32):
                    errors += (ours ^ theirs) >> bit & 1
            if errors > 13 * shared + 200:  # hopeless, however long it goes on
                break
        counts[0, n], counts[1, n] = shared, errors
