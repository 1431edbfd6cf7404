"""The random values and filters that rooms, noise and babble are all made of."""

from typing import TypeAlias

import numpy as np
import scipy.fft

from ser.audio import RATE
from ser.runtime.arrays import Array

Random: TypeAlias = np.random.Generator

_OCTAVES_HZ = 62.5 * 2.0 ** np.arange(8)


def log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def coloured(signal: Array, random: Random, slope_db: float, ripple_db: float) -> Array:
    """Through a filter that gains `slope_db` an octave, give or take `ripple_db` in each."""
    octaves_db = slope_db * np.arange(len(_OCTAVES_HZ))
    octaves_db += random.normal(0, ripple_db, len(_OCTAVES_HZ))
    size = scipy.fft.next_fast_len(len(signal), real=True)
    hertz = np.fft.rfftfreq(size, 1 / RATE)
    gains = np.interp(hertz, _OCTAVES_HZ, 10 ** (octaves_db / 20)).astype(np.float32)
    return scipy.fft.irfft(scipy.fft.rfft(signal, size) * gains, size)[: len(signal)]


def excerpt(sound: Array, length: int, random: Random) -> Array:
    """`length` samples from anywhere in `sound`, which starts again when it ends."""
    start = random.integers(len(sound))
    return sound.take(np.arange(start, start + length), mode="wrap")
