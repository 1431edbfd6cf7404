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
MODULATION_HZ = (1.5, 3, 6, 12, 24, 48)

_MIN_FRAMES = 3
_BAND_DEVIATION_OCTAVES = 0.4


def statistics(contours: Array, weights: Array) -> Array:
    """Summarise each contour. Returns contours x `STATISTICS`, or zeros for too few frames.

    `weights` has one for each frame, but the percentiles are unweighted. `change` is the mean
    absolute step. `trend` and `bend` are the linear and quadratic terms of a least-squares parabola
    over a time from -1 to 1.
    """
    count = contours.shape[1]
    if count < _MIN_FRAMES:
        return np.zeros((len(contours), len(STATISTICS)))
    shares = weights / weights.sum(dtype=np.float64)
    mean = contours @ shares
    centred = contours - mean[:, None]
    squares = centred**2
    deviation = np.sqrt(squares @ shares)
    skew = (squares * centred) @ shares / (deviation**3 + 1e-9)
    percentiles = np.sort(contours)[:, [count // 10, count // 2, count - 1 - count // 10]]
    change = np.abs(np.diff(contours)) @ shares[1:] / shares[1:].sum()

    # A line and a parabola that are orthogonal, under the weights, to each other and to a constant.
    line = np.linspace(-1, 1, count)
    line -= line @ shares
    parabola = line**2 - line**2 @ shares - line * (line**3 @ shares) / (line**2 @ shares)
    trend = centred @ (line * shares) / (line**2 @ shares)
    bend = centred @ (parabola * shares) / (parabola**2 @ shares)
    return np.column_stack([mean, deviation, skew, percentiles, change, trend, bend])


def modulation(contours: Array) -> Array:
    """How strongly each contour swings at about each rate: contours x `MODULATION_HZ`, in dB."""
    count = contours.shape[1]
    size = max(512, 1 << (count - 1).bit_length())
    tapered = (contours - contours.mean(axis=1, keepdims=True)) * np.hanning(count + 2)[1:-1] ** 0.5
    power = np.abs(scipy.fft.rfft(tapered, size)) ** 2 / (count * size)
    return 10 * np.log10(power @ _modulation_bands(size) + 1e-9)


@functools.cache
def _modulation_bands(size: int) -> Array:
    hertz = np.fft.rfftfreq(size, 1 / FRAMES_PER_SECOND)[:, None] + 1e-3
    return np.exp(-0.5 * (np.log2(hertz / MODULATION_HZ) / _BAND_DEVIATION_OCTAVES) ** 2)


def correlations(contours: Array) -> Array:
    """The correlation of each pair, in the order of `itertools.combinations`; 0 for a constant."""
    centred = contours - contours.mean(axis=1, keepdims=True)
    units = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-6)
    return (units @ units.T)[np.triu_indices(len(contours), 1)]


def outline(contours: Array, parts: int) -> Array:
    """The mean of each contour over equal stretches: contours x `parts`."""
    starts = np.arange(parts + 1) * contours.shape[1] // parts
    return np.add.reduceat(contours, starts[:-1], axis=1) / np.maximum(np.diff(starts), 1)
