"""Intervals and paired tests whose unit is the speaker.

A speaker's clips are not independent, and neither are repeats that reuse them. So both work on
one confusion matrix for each speaker, pooled over the repeats.
"""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy.special import betaincinv, stdtrit

from ser.evaluation.metrics import RATES
from ser.runtime.arrays import Array

_RESAMPLES = 2_000
_FLIPS = 10_000


def intervals(
    by_speaker: Array, repeats: int, random: np.random.Generator
) -> dict[str, list[float]]:
    """A 95% interval for each rate: Student's t times its standard error over resampled speakers.

    The bootstrap's own percentiles are far too narrow for a few speakers. And as speakers may
    agree by luck, no interval is narrower than Wilson's for that many independent recordings, nor
    UA's than that from its classes' own: a rare class is often all right, or all wrong.
    """
    n, pooled = len(by_speaker), by_speaker.sum(axis=0)
    flat, shares = by_speaker.reshape(n, -1), np.full(n, 1 / n)
    draws = np.array([random.multinomial(n, shares) @ flat for _ in range(_RESAMPLES)])
    # A trace of the whole keeps a rare class in the draws that miss it.
    resampled = draws.reshape(-1, *pooled.shape) + 1e-9 * pooled
    bounds, freedom = {}, max(n - 1, 1)
    for name, rate in RATES.items():
        value = float(rate(pooled))
        reach = float(stdtrit(freedom, 0.975) * np.sqrt(n / freedom) * rate(resampled).std())
        low, high = _wilson(value / 100, float(pooled.sum()) / repeats)
        down, up = _reaches_of_ua(pooled / repeats) if name == "ua" else (0, 0)
        low, high = min(value - max(reach, down), low), max(value + max(reach, up), high)
        bounds[name] = [max(0, low), min(100, high)]
    return bounds


def _reaches_of_ua(confusion: Array) -> tuple[float, float]:
    """Down and up, from each class's Clopper-Pearson interval, by adding their variances."""
    counts = confusion.sum(axis=1)
    right, counts = confusion.diagonal()[counts > 0], counts[counts > 0]
    lows = betaincinv(right + 1e-9, counts - right + 1, 0.025)
    highs = betaincinv(right + 1, counts - right + 1e-9, 0.975)
    gaps = 100 * (np.c_[lows, highs] - (right / counts)[:, None])
    down, up = np.linalg.norm(gaps, axis=0) / len(counts)
    return float(down), float(up)


def least_p(units: int, comparisons: int) -> float:
    """The smallest that `paired_p_value` can give, after Holm's correction."""
    return min(1.0, comparisons * 2.0 ** (1 - min(units, 100)))


def _wilson(share: float, count: float) -> tuple[float, float]:
    pull = 1.96**2 / count
    centre = (share + pull / 2) / (1 + pull)
    reach = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
    return 100 * (centre - reach), 100 * (centre + reach)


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
