"""Intervals and paired tests whose unit is the speaker.

A speaker's utterances are not independent, and neither are repeats that reuse them. So both work on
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
_MAX_SIGN_FLIPS = 10_000
_DRAWS_AT_ONCE = 50


def intervals(
    by_speaker: Array, repeats: int, random: np.random.Generator
) -> dict[str, list[float]]:
    """A 95% interval for each rate: Student's t times its standard error over resampled speakers.

    The bootstrap's own percentiles are far too narrow for a few speakers. And as speakers may
    agree by luck, no interval is narrower than Wilson's for that many independent utterances, nor
    UA's than that from its classes' own: a rare class is often all right, or all wrong.
    """
    pooled = by_speaker.sum(axis=0)
    draws = resampled(by_speaker, random)
    bounds = {}
    for name, rate in RATES.items():
        value = float(rate(pooled))
        reach = reach_of(rate(draws), len(by_speaker))
        down, up = _reaches_of_ua(pooled / repeats) if name == "ua" else (0, 0)
        wilson_low, wilson_high = wilson(value / 100, float(pooled.sum()) / repeats)
        low = min(value - max(reach, down), wilson_low)
        high = max(value + max(reach, up), wilson_high)
        bounds[name] = [max(0, low), min(100, high)]
    return bounds


def rating_intervals(
    by_speaker: Array, repeats: int, random: np.random.Generator
) -> dict[str, list[float]]:
    """A 95% interval for each rate of ratings, from each speaker's `concordance.moments`.

    Correlations are taken on the scale of Fisher's z, and errors on that of their log. No interval
    is narrower than that for as many independent utterances, with normal errors.
    """
    pooled = by_speaker.sum(axis=0)
    draws = resampled(by_speaker, random)
    freedom = max(pooled[0, 0] / repeats - 3, 1)
    bounds = {}
    for name, rate in concordance.RATES.items():
        values = np.r_[rate(pooled), rate(draws)]
        unscale: Callable[[Array], Array]
        if name == "rmse":
            scaled = np.log(values + 1e-30)
            unscale = np.exp
            min_reach = 1.96 / np.sqrt(2 * freedom)
        else:
            scaled = np.arctanh(values * (1 - 1e-9))
            unscale = np.tanh
            min_reach = 1.96 / np.sqrt(freedom)
        centre, drawn = scaled[0], scaled[1:]
        reach = min(max(reach_of(drawn, len(by_speaker)), min_reach), 20)
        bounds[name] = unscale(centre + reach * np.array([-1, 1])).tolist()
    return bounds


def resampled(by_speaker: Array, random: np.random.Generator) -> Array:
    """The pooled sums of many draws, each of as many speakers, with replacement."""
    n = len(by_speaker)
    pooled = by_speaker.sum(axis=0)
    sums = []
    for _ in range(_RESAMPLES // _DRAWS_AT_ONCE):
        times_drawn = random.multinomial(n, np.full(n, 1 / n), _DRAWS_AT_ONCE)
        sums.append(times_drawn @ by_speaker.reshape(n, -1))
    # A trace of the whole keeps a rare class in the draws that miss it.
    return np.vstack(sums).reshape(-1, *pooled.shape) + 1e-9 * pooled


def reach_of(draws: Array, speakers: int, doubt: float = 0.05) -> float:
    """Half the width of an interval, from a rate's values in `resampled` sums."""
    freedom = max(speakers - 1, 1)
    return float(stdtrit(freedom, 1 - doubt / 2) * np.sqrt(speakers / freedom) * draws.std())


def _reaches_of_ua(confusion: Array) -> tuple[float, float]:
    """How far UA may be off, down and up, from each class's Clopper-Pearson interval."""
    counts = confusion.sum(axis=1)
    right = confusion.diagonal()[counts > 0]
    counts = counts[counts > 0]
    lows = betaincinv(right + 1e-9, counts - right + 1, 0.025)
    highs = betaincinv(right + 1, counts - right + 1e-9, 0.975)
    gaps = 100 * (np.c_[lows, highs] - (right / counts)[:, None])
    down, up = np.linalg.norm(gaps, axis=0) / len(counts)  # their variances add up
    return float(down), float(up)


def least_p(units: int, comparisons: int) -> float:
    """The smallest p that `paired_p_value` can give, after Holm's correction."""
    return min(1.0, comparisons * 2.0 ** (1 - min(units, 100)))


def wilson(share: float, count: float) -> tuple[float, float]:
    """Wilson's 95% interval, in percent, for a share of `count` independent trials."""
    pull = 1.96**2 / count
    centre = (share + pull / 2) / (1 + pull)
    reach = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
    return 100 * (centre - reach), 100 * (centre + reach)


def paired_p_value(first: Array, second: Array, random: np.random.Generator) -> float:
    """The two-sided p-value of a difference in UA, by swapping two methods within speakers.

    Each method has a confusion matrix for each speaker.
    """
    totals = first.sum(axis=(0, 2))
    gaps = np.diagonal(first - second, axis1=1, axis2=2) @ (1 / np.maximum(totals, 1))
    return _p_by_swapping(gaps[np.abs(gaps) > 1e-12], lambda total_gap: total_gap, random)


def paired_p_of_ccc(first: Array, second: Array, random: np.random.Generator) -> float:
    """The two-sided p-value of a difference in CCC, from each speaker's `concordance.moments`."""
    gaps = (first - second) / 2
    middle = (first + second).sum(axis=0) / 2
    differ = np.abs(gaps).max(axis=(1, 2)) > 1e-12 * np.abs(middle).max()

    def lead(total_gap: Array) -> Array:
        return concordance.ccc(middle + total_gap) - concordance.ccc(middle - total_gap)

    return _p_by_swapping(gaps[differ], lead, random)


def _p_by_swapping(
    gaps: Array, lead: Callable[[Array], Array], random: np.random.Generator
) -> float:
    """How often the `lead` is as large when the speakers' `gaps` are added with random signs."""
    observed = abs(lead(gaps.sum(axis=0))) - 1e-12

    def count_as_large(signs: Array) -> int:
        return int(np.count_nonzero(np.abs(lead(np.tensordot(signs, gaps, 1))) >= observed))

    if 2 ** len(gaps) <= _MAX_SIGN_FLIPS:
        all_signs = np.array(list(itertools.product((1, -1), repeat=len(gaps))))
        return count_as_large(all_signs) / len(all_signs)
    as_large = 0
    for _ in range(_MAX_SIGN_FLIPS // _DRAWS_AT_ONCE):
        as_large += count_as_large(2 * random.integers(2, size=(_DRAWS_AT_ONCE, len(gaps))) - 1)
    return (1 + as_large) / (_MAX_SIGN_FLIPS + 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction for making all of these comparisons."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(
        np.array(p_values)[order] * np.arange(len(order), 0, -1)
    )
    return np.minimum(adjusted, 1).tolist()
