"""Summaries that turn contours of any length into a fixed number of values."""

import numpy as np

from ser.runtime.arrays import Array
from ser.runtime.jit import kernel

STATISTICS = ("max", "min", "mean", "median", "std", "range")
WITH_DELTA = (*STATISTICS, *(f"delta_{name}" for name in STATISTICS))
WITH_DELTAS = (*WITH_DELTA, *(f"delta2_{name}" for name in STATISTICS))
DESCRIPTOR = (*WITH_DELTAS, "flux", "flux2")


def describe(contours: Array, joined: Array | None = None) -> Array:
    """The 20 values of `DESCRIPTOR` for each row.

    `joined[i]` says whether column i + 1 directly follows column i. No difference is taken across
    a gap. A sequence with nothing in it is summarised by zeros.
    """
    first = contours[:, 1:] - contours[:, :-1]
    second = first[:, 1:] - first[:, :-1]
    if joined is not None:
        first, second = first[:, joined], second[:, joined[1:] & joined[:-1]]
    # The last column of each summary is the mean magnitude, from which flux comes.
    level, slope, bend = (_summarise(_sorted(rows)) for rows in (contours, first, second))
    scale = level[:, -1:] + 1e-12
    flux, flux2 = slope[:, -1:] / scale, bend[:, -1:] / scale
    return np.hstack([level[:, :-1], slope[:, :-1], bend[:, :-1], flux, flux2])


def _sorted(rows: Array) -> Array:
    ranked = np.array(rows, np.float32, order="C")
    ranked.sort()
    return ranked


@kernel
def _summarise(ranked: Array) -> Array:
    """For each sorted row, its `STATISTICS` and then its mean magnitude."""
    count = ranked.shape[1]
    summary = np.zeros((len(ranked), 7))
    if count == 0:
        return summary
    for row in range(len(ranked)):
        values, out = ranked[row], summary[row]
        total = magnitude = spread = 0.0
        for i in range(count):
            total += values[i]
            magnitude += abs(values[i])
        for i in range(count):
            spread += (values[i] - total / count) ** 2
        out[0] = values[-1]
        out[1] = values[0]
        out[2] = total / count
        out[3] = (values[(count - 1) // 2] + values[count // 2]) / 2
        out[4] = np.sqrt(spread / count)
        out[5] = values[-1] - values[0]
        out[6] = magnitude / count
    return summary


@kernel
def smooth(contours: Array, joined: Array) -> Array:
    """Each row filtered by (1, 2, 1) / 4, without reaching across the gaps that `joined` marks."""
    count = contours.shape[1]
    smoothed = np.empty(contours.shape, np.float32)
    for i in range(count):
        before = i - 1 if i > 0 and joined[i - 1] else i
        after = i + 1 if i < count - 1 and joined[i] else i
        for row in range(len(contours)):
            around = contours[row, before] + contours[row, after]
            smoothed[row, i] = (around + 2 * contours[row, i]) / 4
    return smoothed


@kernel
def running_median(contours: Array) -> Array:
    """The median of five values along each row. It removes slips of one or two frames."""
    last = contours.shape[1] - 1
    medians = np.empty(contours.shape, np.float32)
    for row in range(len(contours)):
        x = contours[row]
        for i in range(last + 1):
            a, b = x[max(i - 2, 0)], x[max(i - 1, 0)]
            c, d = x[min(i + 1, last)], x[min(i + 2, last)]
            # Neither the least nor the greatest of these four can be the median.
            low, high = max(min(a, b), min(c, d)), min(max(a, b), max(c, d))
            medians[row, i] = max(min(low, high), min(max(low, high), x[i]))
    return medians
