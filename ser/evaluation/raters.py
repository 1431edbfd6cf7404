"""How far the raters agree, and how one of them scores against the rest, beside the model."""

from collections.abc import Mapping, Sequence

import numpy as np

from ser.evaluation import concordance
from ser.evaluation.results import Raters, RatesWithIntervals, RatingRates
from ser.evaluation.scorecard import LabelCard, RatingCard
from ser.runtime.arrays import Array

Votes = Mapping[str, float]


def nominal_alpha(counts: Array) -> float:
    """Krippendorff's alpha, from recordings x labels, with two votes or more in each row."""
    each, totals = counts.sum(axis=1), counts.sum(axis=0)
    observed = ((each**2 - (counts**2).sum(axis=1)) / (each - 1)).sum()
    expected = (totals.sum() ** 2 - totals @ totals) / (totals.sum() - 1)
    return float(1 - observed / (expected or 1))


def interval_alpha(ratings: Sequence[Sequence[float]]) -> float:
    """The same for each recording's ratings, by their squared differences."""
    every = np.concatenate(ratings)
    observed = sum(len(own) * np.var(own, ddof=1) for own in ratings)
    return float(1 - observed / (len(every) * every.var(ddof=1) or 1))


def among_voters(
    card: LabelCard, tested: Sequence[Votes], everything: Sequence[Votes], seed: int
) -> Raters[RatesWithIntervals] | None:
    """`tested` has each utterance's votes. `everything` adds those of the ties.

    Each vote is checked against the majority of the others, whose ties are shared out. The model
    is checked against the very same majorities.
    """
    named = {label for own in everything for label in own}.union(card.table.predicted.tolist())
    labels = [*card.labels, *sorted(named.difference(card.labels))]

    def table(votes: Sequence[Votes]) -> Array:
        return np.array([[own.get(label, 0) for label in labels] for own in votes], float)

    every, counts = table(everything), table(tested)[card.table.utterance]
    several = counts.sum(axis=1) > 1
    shares = (every % 1).any() or np.allclose(every.sum(axis=1), 100, atol=2)
    if shares or not several.any():  # shares and percentages say nothing of single raters
        return None
    counts, unit = counts[several], card.unit[several]
    said = np.array([labels.index(label) for label in card.table.predicted[several]])
    rater, model = np.zeros((2, card.units, len(labels), len(labels)))
    for label, vote in enumerate(np.eye(len(labels))):
        leaders = counts - vote == (counts - vote).max(axis=1, keepdims=True)
        truth = leaders * (counts[:, label] / counts.sum(axis=1) / leaders.sum(axis=1))[:, None]
        truth[:, len(card.labels) :] = 0
        np.add.at(rater[..., label], unit, truth)
        np.add.at(model.transpose(0, 2, 1), (unit, said), truth)
    every = every[every.sum(axis=1) > 1]
    return Raters[RatesWithIntervals](
        recordings=len(every),
        answers=every.sum() / len(every),
        alpha=nominal_alpha(every),
        one_rater=RatesWithIntervals(**card.rates_with_intervals(seed, rater)),
        model=RatesWithIntervals(**card.rates_with_intervals(seed, model)),
    )


def distance_from_votes(labels: Sequence[str], p: Array, votes: Sequence[Votes]) -> float:
    """The mean share of a recording's votes, in percent, that would have to move to match `p`."""
    shares = np.array([[own.get(a, 0) / sum(own.values()) for a in labels] for own in votes])
    return float(100 * (1 - np.minimum(shares, p).sum(axis=1)).mean())


def among_raters(
    card: RatingCard, ratings: Sequence[Sequence[float]], seed: int
) -> Raters[RatingRates] | None:
    """For one target. Each rating, and the model's, is checked against the mean of the others."""
    entries = [
        (n, (sum(own) - value) / (len(own) - 1), value, 1 / len(own))
        for n, row in enumerate(card.table.utterance)
        if len(own := ratings[row]) > 1
        for value in own
    ]
    if not entries:
        return None
    entry, rest, given, weights = map(np.array, zip(*entries, strict=True))
    rater, model = (
        concordance.moments(rest[:, None], said, card.unit[entry], weights)
        for said in (given[:, None], card.table.predicted[entry])
    )
    several = [own for own in ratings if len(own) > 1]
    return Raters[RatingRates](
        recordings=len(several),
        answers=sum(map(len, several)) / len(several),
        alpha=interval_alpha(several),
        one_rater=RatingRates(**card.rates_with_intervals(seed, rater)),
        model=RatingRates(**card.rates_with_intervals(seed, model)),
    )
