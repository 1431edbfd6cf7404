"""Rates for each group, such as each sex, and the gap between the best and the worst."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import ndtri

from ser.corpora.labels import usual_spellings
from ser.corpora.tables.answers import number
from ser.corpora.tables.table_text import BLANKS
from ser.evaluation.results import Gap
from ser.evaluation.scorecard import Scorecard
from ser.evaluation.significance import reach_of, resampled
from ser.runtime.arrays import Array

NOT_GIVEN = "(not given)"

_MAX_DISTINCT_NUMBERS = 8  # a column with more is divided into ranges
_RANGES = 4
_NEITHER, _BEST, _WORST = 0, 1, 2  # the sides of a gap that an entry may be on
_SIDES = 3


def groups_from(cells: Sequence[str | None], *, ranges: bool) -> tuple[Array, list[str]]:
    """Each cell's group, and the groups in order. Numbers may be put in ranges, such as ages."""
    given = [None if cell in BLANKS else cell for cell in cells]
    spellings = usual_spellings(given)
    names = [spellings[cell] or "" for cell in given]
    parsed = {name: number(name) for name in spellings.values() if name}
    numbers = {name: value for name, value in parsed.items() if value is not None}
    numeric = sorted(numbers, key=lambda name: (numbers[name], name))
    words = sorted(parsed.keys() - numbers.keys())

    group_of = {name: name for name in numeric + words}
    if ranges and len(numbers) > _MAX_DISTINCT_NUMBERS:
        values = np.sort([numbers[name] for name in names if name in numbers])
        edges = values[np.arange(1, _RANGES) * len(values) // _RANGES]
        group_of |= _in_ranges({name: numbers[name] for name in numeric}, edges)
    groups = [group_of.get(name, NOT_GIVEN) for name in names]
    return np.array(groups), list(dict.fromkeys([*group_of.values(), NOT_GIVEN]))


def _in_ranges(ascending: Mapping[str, float], edges: Array) -> dict[str, str]:
    """For each number as it is written, the name of its range, such as `20 to 29`."""
    members: dict[int, list[str]] = {}
    for name, value in ascending.items():
        members.setdefault(int(np.searchsorted(edges, value, "right")), []).append(name)
    range_of: dict[str, str] = {}
    for names in members.values():
        title = names[0] if len(names) == 1 else f"{names[0]} to {names[-1]}"
        range_of |= dict.fromkeys(names, title)
    return range_of


def gap(card: Scorecard, by_utterance: Array, seed: int) -> Gap | None:
    """The gap in the headline rate between the best group and the worst, if there are two."""
    parts = card.divided(by_utterance)
    rates = {name: parts[name].rates()[card.HEADLINE] for name in parts if name != NOT_GIVEN}
    if len(rates) < 2:
        return None
    ranked = sorted(rates, key=lambda name: rates[name])
    worst, best = ranked[0], ranked[-1]
    groups = by_utterance[card.table.utterance]
    side = np.select([groups == best, groups == worst], [_BEST, _WORST], _NEITHER)
    pairs = math.comb(len(rates), 2)
    return Gap(
        best=best,
        worst=worst,
        difference=rates[best] - rates[worst],
        interval=_interval(card, side, rates[best], rates[worst], pairs=pairs, seed=seed),
    )


def _interval(
    card: Scorecard, side: Array, best_rate: float, worst_rate: float, *, pairs: int, seed: int
) -> list[float] | None:
    """The 95% interval of a gap, given each entry's side. None if a side has one speaker.

    The two groups are picked from these very results, so it is widened to hold for all `pairs` at
    once (Bonferroni). Units are resampled whole, which suits groups of speakers and groups within
    speakers alike.
    """
    min_units = min(len(np.unique(card.unit[side == which])) for which in (_BEST, _WORST))
    if min_units < 2:
        return None
    sums = card.sums(_SIDES * card.unit + side)
    sums = np.pad(sums, [(0, _SIDES * card.units - len(sums)), (0, 0), (0, 0)])
    by_unit = sums.reshape(card.units, _SIDES, *sums.shape[1:])[:, _BEST:]  # and the worst
    draws = resampled(by_unit[by_unit.any(axis=(1, 2, 3))], np.random.default_rng(seed))
    differences = card.RATES[card.HEADLINE](draws) @ [1, -1]
    reach = reach_of(differences, min_units, 0.05 / pairs)

    # Speakers may agree by luck, so it is no narrower than for independent utterances.
    best_sums, worst_sums = by_unit.sum(axis=0)
    best_low, best_high = card.intervals(best_sums[None], seed)[card.HEADLINE]
    worst_low, worst_high = card.intervals(worst_sums[None], seed)[card.HEADLINE]
    widening = ndtri(0.025 / pairs) / ndtri(0.025)
    down = float(np.hypot(best_rate - best_low, worst_high - worst_rate) * widening)
    up = float(np.hypot(best_high - best_rate, worst_rate - worst_low) * widening)
    difference = best_rate - worst_rate
    return [difference - max(reach, down), difference + max(reach, up)]
