"""Summaries of contours that hold up on a second of speech.

Extremes and ranges grow with a recording's length, and depend on its odd frames. Weighted moments,
percentiles and smooth trends do not. Each function takes contours x frames.
"""

import functools

import numpy as np
import scipy.fft

from ser.audio import FRAMES_PER_SECOND
from ser.runtime.arrays import Array

STATISTICS = ("mean", "std", "skew", "p10", "median", "p90", "change", "trend", "bend")
RATES = (1.5, 3, 6, 12, 24, 48)  # of modulation, in hertz

_FEWEST_FRAMES = 3
_OCTAVES = 0.4  # the deviation of a modulation band


def statistics(contours: Array, weights: Array) -> Array:
    """Contours x `STATISTICS`, or zeros for too few frames. The percentiles are unweighted.

    `change` is the mean absolute step. `trend` and `bend` are the linear and quadratic terms of a
    least-squares parabola over a time from -1 to 1.
    """
    if (count := contours.shape[1]) < _FEWEST_FRAMES:
        return np.zeros((len(contours), len(STATISTICS)))
    shares, time = weights / weights.sum(dtype=np.float64), np.linspace(-1, 1, count)
    time -= time @ shares
    curve = time**2 - time**2 @ shares - time * (time**3 @ shares) / (time**2 @ shares)
    mean = contours @ shares
    centred = contours - mean[:, None]
    squares = centred**2
    deviation = np.sqrt(squares @ shares)
    return np.column_stack(
        [
            mean,
            deviation,
            (squares * centred) @ shares / (deviation**3 + 1e-9),
            np.sort(contours)[:, [count // 10, count // 2, count - 1 - count // 10]],
            np.abs(np.diff(contours)) @ shares[1:] / shares[1:].sum(),
            *(centred @ (term * shares) / (term**2 @ shares) for term in (time, curve)),
        ]
    )


def modulation(contours: Array) -> Array:
    """Contours x `RATES`: how strongly each one swings at about that rate, in dB."""
    count = contours.shape[1]
    size = max(512, 1 << (count - 1).bit_length())
    tapered = (contours - contours.mean(axis=1, keepdims=True)) * np.hanning(count + 2)[1:-1] ** 0.5
    power = np.abs(scipy.fft.rfft(tapered, size)) ** 2 / (count * size)
    return 10 * np.log10(power @ _modulation_bands(size) + 1e-9)


@functools.cache
def _modulation_bands(size: int) -> Array:
    hertz = np.fft.rfftfreq(size, 1 / FRAMES_PER_SECOND)[:, None] + 1e-3
    return np.exp(-0.5 * (np.log2(hertz / RATES) / _OCTAVES) ** 2)


def correlations(contours: Array) -> Array:
    """Of each two contours, in the order of `itertools.combinations`; 0 beside a constant one."""
    centred = contours - contours.mean(axis=1, keepdims=True)
    units = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-6)
    return (units @ units.T)[np.triu_indices(len(contours), 1)]


def outline(contours: Array, parts: int) -> Array:
    """Contours x `parts`: the mean of each equal stretch."""
    starts = np.arange(parts + 1) * contours.shape[1] // parts
    return np.add.reduceat(contours, starts[:-1], axis=1) / np.maximum(np.diff(starts), 1)
