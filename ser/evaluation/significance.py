"""Intervals and paired tests whose unit is the speaker.

A speaker's clips are not independent, and neither are repeats that reuse them. So both work on
sums for each speaker, such as a confusion matrix, pooled over the repeats.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import betaincinv, stdtrit

from ser.evaluation import concordance
from ser.evaluation.metrics import RATES
from ser.runtime.arrays import Array

_RESAMPLES = 2_000
_FLIPS = 10_000
_AT_ONCE = 50  # of either


def intervals(
    by_speaker: Array, repeats: int, random: np.random.Generator
) -> dict[str, list[float]]:
    """A 95% interval for each rate: Student's t times its standard error over resampled speakers.

    The bootstrap's own percentiles are far too narrow for a few speakers. And as speakers may
    agree by luck, no interval is narrower than Wilson's for that many independent recordings, nor
    UA's than that from its classes' own: a rare class is often all right, or all wrong.
    """
    pooled, draws, bounds = by_speaker.sum(axis=0), resampled(by_speaker, random), {}
    for name, rate in RATES.items():
        value, reach = float(rate(pooled)), reach_of(rate(draws), len(by_speaker))
        low, high = wilson(value / 100, float(pooled.sum()) / repeats)
        down, up = _reaches_of_ua(pooled / repeats) if name == "ua" else (0, 0)
        low, high = min(value - max(reach, down), low), max(value + max(reach, up), high)
        bounds[name] = [max(0, low), min(100, high)]
    return bounds


def rating_intervals(
    by_speaker: Array, repeats: int, random: np.random.Generator
) -> dict[str, list[float]]:
    """The same from `concordance.moments`: correlations by Fisher's z, and errors by their log.

    None is narrower than that for as many independent recordings, with normal errors.
    """
    pooled, draws, bounds = by_speaker.sum(axis=0), resampled(by_speaker, random), {}
    count = max(pooled[0, 0] / repeats - 3, 1)
    for name, rate in concordance.RATES.items():
        values = np.r_[rate(pooled), rate(draws)]
        back: Callable[[Array], Array]
        if name == "rmse":
            scaled, back, least = np.log(values + 1e-30), np.exp, 1.96 / np.sqrt(2 * count)
        else:
            scaled, back, least = np.arctanh(values * (1 - 1e-9)), np.tanh, 1.96 / np.sqrt(count)
        reach = min(max(reach_of(scaled[1:], len(by_speaker)), least), 20)
        bounds[name] = back(scaled[0] + reach * np.array([-1, 1])).tolist()
    return bounds


def resampled(by_speaker: Array, random: np.random.Generator) -> Array:
    """The pooled sums of each draw of as many speakers."""
    n, pooled = len(by_speaker), by_speaker.sum(axis=0)
    draws = (
        random.multinomial(n, np.full(n, 1 / n), _AT_ONCE) for _ in range(_RESAMPLES // _AT_ONCE)
    )
    sums = np.vstack([counts @ by_speaker.reshape(n, -1) for counts in draws])
    # A trace of the whole keeps a rare class in the draws that miss it.
    return sums.reshape(-1, *pooled.shape) + 1e-9 * pooled


def reach_of(draws: Array, speakers: int, doubt: float = 0.05) -> float:
    """Half the width of an interval, from a rate's values in `resampled` sums."""
    freedom = max(speakers - 1, 1)
    return float(stdtrit(freedom, 1 - doubt / 2) * np.sqrt(speakers / freedom) * draws.std())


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


def wilson(share: float, count: float) -> tuple[float, float]:
    pull = 1.96**2 / count
    centre = (share + pull / 2) / (1 + pull)
    reach = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
    return 100 * (centre - reach), 100 * (centre + reach)


def paired_p_value(first: Array, second: Array, random: np.random.Generator) -> float:
    """Two-sided, for a difference in UA, by swapping the two methods' results within speakers."""
    totals = first.sum(axis=(0, 2))
    gaps = np.diagonal(first - second, axis1=1, axis2=2) @ (1 / np.maximum(totals, 1))
    return _swapped(gaps[np.abs(gaps) > 1e-12], lambda moved: moved, random)


def paired_p_of_ccc(first: Array, second: Array, random: np.random.Generator) -> float:
    """The same for the concordance, from `concordance.moments`."""
    gaps, middle = (first - second) / 2, (first + second).sum(axis=0) / 2
    differ = np.abs(gaps).max(axis=(1, 2)) > 1e-12 * np.abs(middle).max()
    return _swapped(
        gaps[differ], lambda by: concordance.ccc(middle + by) - concordance.ccc(middle - by), random
    )


def _swapped(gaps: Array, lead: Callable[[Array], Array], random: np.random.Generator) -> float:
    """How often the `lead` under a sum of the speakers' `gaps`, with random signs, is as large."""
    observed = abs(lead(gaps.sum(axis=0))) - 1e-12

    def extreme(signs: Array) -> int:
        return int((np.abs(lead(np.tensordot(signs, gaps, 1))) >= observed).sum())

    if 2 ** len(gaps) <= _FLIPS:
        return extreme(np.array(list(itertools.product((1, -1), repeat=len(gaps))))) / 2 ** len(
            gaps
        )
    draws = (random.integers(2, size=(_AT_ONCE, len(gaps))) for _ in range(_FLIPS // _AT_ONCE))
    return (1 + sum(extreme(2 * heads - 1) for heads in draws)) / (_FLIPS + 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction for making all of these comparisons."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(
        np.array(p_values)[order] * np.arange(len(order), 0, -1)
    )
    return np.minimum(adjusted, 1).tolist()
