"""Rates for each group, such as each sex, and the gap between the best and the worst."""

import itertools
from collections.abc import Sequence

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

_MOST_NUMBERS = 8  # a column with more is divided into ranges
_RANGES = 4


def groups_from(cells: Sequence[str | None], *, ranges: bool) -> tuple[Array, list[str]]:
    """Each cell's group, and the groups in order. Numbers may be put in ranges, such as ages."""
    given = [None if cell in BLANKS else cell for cell in cells]
    names = usual_spellings(given)
    values = {name: number(name) for name in names.values() if name}
    numbers = {name: value for name, value in values.items() if value is not None}
    order = sorted(values, key=lambda name: (name not in numbers, numbers.get(name, 0), name))
    grouped = {name: name for name in order}
    if ranges and len(numbers) > _MOST_NUMBERS:
        every = np.sort([numbers[name] for cell in given if (name := names[cell]) in numbers])
        edges = every[np.arange(1, _RANGES) * len(every) // _RANGES]
        for _, members in itertools.groupby(
            order[: len(numbers)], lambda name: np.searchsorted(edges, numbers[name], "right")
        ):
            own = list(members)
            grouped |= dict.fromkeys(own, " to ".join(dict.fromkeys([own[0], own[-1]])))
    found = [grouped.get(names[cell] or "", NOT_GIVEN) for cell in given]
    return np.array(found), list(dict.fromkeys([*grouped.values(), NOT_GIVEN]))


def gap(card: Scorecard, by_utterance: Array, seed: int) -> Gap | None:
    """In the headline rate. The pair is picked from these very results, so the interval is
    widened to hold for all pairs at once (Bonferroni).

    Units are resampled whole, which suits groups of speakers and groups within speakers alike.
    """
    parts = {name: own for name, own in card.divided(by_utterance).items() if name != NOT_GIVEN}
    if len(parts) < 2:
        return None
    rates = {name: own.rates()[card.HEADLINE] for name, own in parts.items()}
    worst, *_, best = sorted(rates, key=rates.__getitem__)
    found = Gap(best=best, worst=worst, difference=rates[best] - rates[worst], interval=None)

    values = by_utterance[card.table.utterance]
    side = (values == best) + 2 * (values == worst)
    sums = card.sums(3 * card.unit + side)
    sums = np.pad(sums, [(0, 3 * card.units - len(sums)), (0, 0), (0, 0)])
    by_unit = sums.reshape(card.units, 3, *sums.shape[1:])[:, 1:]
    fewest = min(len(np.unique(card.unit[side == n])) for n in (1, 2))
    if fewest < 2:  # one speaker says nothing of a group
        return found
    draws = resampled(by_unit[by_unit.any(axis=(1, 2, 3))], np.random.default_rng(seed))
    differences = card.RATES[card.HEADLINE](draws) @ [1, -1]
    pairs = len(parts) * (len(parts) - 1) // 2
    reach = reach_of(differences, fewest, 0.05 / pairs)
    # Speakers may agree by luck, so it is no narrower than for independent recordings.
    sides = by_unit.sum(axis=0)
    (low, high), (under, over) = (card.intervals(own[None], seed)[card.HEADLINE] for own in sides)
    down = np.hypot(rates[best] - low, over - rates[worst])
    up = np.hypot(high - rates[best], rates[worst] - under)
    widening = ndtri(0.025 / pairs) / ndtri(0.025)
    found.interval = [
        found.difference - max(reach, float(down * widening)),
        found.difference + max(reach, float(up * widening)),
    ]
    return found
