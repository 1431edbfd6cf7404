"""How far the raters agree, and how one of them scores against the rest, beside the model."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Answer:
    """What a model called a recording that is not scored, such as a tie."""

    votes: Votes
    predicted: str
    speaker: str | None
    file: str
    repeat: int = 1


def among_voters(
    card: LabelCard, scored: Sequence[Votes], others: Sequence[Answer], seed: int
) -> Raters[RatesWithIntervals] | None:
    """Check each vote, and the model, against the majority of the recording's other votes.

    `scored` has the votes of each of the card's utterances. The `others` must count too: whether a
    recording is scored depends on the very vote that is checked. Tied majorities share the credit.
    """
    votes = [scored[n] for n in card.table.utterance] + [answer.votes for answer in others]
    said = card.table.predicted.tolist() + [answer.predicted for answer in others]
    named = {label for counts in votes for label in counts}.union(said)
    labels = [*card.labels, *sorted(named.difference(card.labels))]
    counts = np.array([[entry.get(label, 0) for label in labels] for entry in votes], float)
    several = counts.sum(axis=1) > 1
    shares = (counts % 1).any() or np.allclose(counts.sum(axis=1), 100, atol=2)
    if shares or not several.any():  # shares and percentages say nothing of single raters
        return None

    counts = counts[several]
    unit = np.array([*card.unit, *_units(others, card)])[several]
    predicted = np.array([labels.index(label) for label in said])[several]
    # Confusion matrices for each unit: the others' majority x the answer.
    rater, model = np.zeros((2, unit.max() + 1, len(labels), len(labels)))
    for label, vote in enumerate(np.eye(len(labels))):
        rest = counts - vote
        majority = rest == rest.max(axis=1, keepdims=True)
        weight = counts[:, label] / counts.sum(axis=1) / majority.sum(axis=1)
        truth = np.where(majority, weight[:, None], 0)
        truth[:, len(card.labels) :] = 0  # a majority for a label that is not scored
        np.add.at(rater[..., label], unit, truth)
        np.add.at(model.transpose(0, 2, 1), (unit, predicted), truth)

    first_repeat = np.array([*card.table.repeat, *(answer.repeat for answer in others)]) == 1
    once = counts[first_repeat[several]]
    return Raters[RatesWithIntervals](
        recordings=len(once),
        answers=once.sum() / len(once),
        alpha=nominal_alpha(once),
        one_rater=RatesWithIntervals(**card.rates_with_intervals(seed, rater)),
        model=RatesWithIntervals(**card.rates_with_intervals(seed, model)),
    )


def _units(answers: Sequence[Answer], card: LabelCard) -> list[int]:
    """Each one's unit of intervals: its speaker's on the card, or else a new one for its file."""
    units: dict[tuple[str, str], int] = {}
    if card.by_speaker:
        units = {("speaker", speaker): n for n, speaker in enumerate(card.speakers)}
    new = itertools.count(card.units)
    found = []
    for answer in answers:
        key = (
            ("speaker", answer.speaker)
            if card.by_speaker and answer.speaker
            else ("file", answer.file)
        )
        if key not in units:
            units[key] = next(new)
        found.append(units[key])
    return found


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
