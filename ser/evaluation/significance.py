"""Intervals and paired tests whose unit is the speaker.

A speaker's clips are not independent, and neither are repeats that reuse them. So both work on
one confusion matrix for each speaker, pooled over the repeats.
"""

import itertools
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from scipy.special import stdtrit

from ser.evaluation.metrics import RATES
from ser.runtime.arrays import Array

_RESAMPLES = 2_000
_FLIPS = 10_000


def intervals(by_speaker: Array, random: np.random.Generator) -> dict[str, list[float]]:
    """A 95% bootstrap interval for each rate.

    Plain percentiles are too narrow for a few speakers, so they are widened as Student's t widens
    the normal (the expanded percentile interval, Hesterberg 2015).
    """
    n = len(by_speaker)
    flat, shares = by_speaker.reshape(n, -1), np.full(n, 1 / n)
    resampled = np.array([random.multinomial(n, shares) @ flat for _ in range(_RESAMPLES)])
    resampled = resampled.reshape(-1, *by_speaker.shape[1:])
    tail = NormalDist().cdf(np.sqrt(n / (n - 1)) * stdtrit(n - 1, 0.025))
    return {name: np.quantile(f(resampled), [tail, 1 - tail]).tolist() for name, f in RATES.items()}


def paired_p_value(first: Array, second: Array, random: np.random.Generator) -> float:
    """Two-sided, for a difference in UA, by swapping the two methods' results within speakers."""
    totals = first.sum(axis=(0, 2))
    gaps = np.diagonal(first - second, axis1=1, axis2=2) @ (1 / np.maximum(totals, 1))
    gaps = gaps[np.abs(gaps) > 1e-12]
    observed = abs(gaps.sum()) - 1e-12
    if 2 ** len(gaps) <= _FLIPS:
        signs = np.array(list(itertools.product((1, -1), repeat=len(gaps))))
        return float((np.abs(signs @ gaps) >= observed).mean())
    extreme = sum(
        abs(gaps @ (2 * random.integers(2, size=len(gaps)) - 1)) >= observed for _ in range(_FLIPS)
    )
    return float(extreme + 1) / (_FLIPS + 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction for making all of these comparisons."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(
        np.array(p_values)[order] * np.arange(len(order), 0, -1)
    )
    return np.minimum(adjusted, 1).tolist()
