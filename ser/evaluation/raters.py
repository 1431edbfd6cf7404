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
    """Krippendorff's alpha, from utterances x labels, with two votes or more in each row."""
    voters = counts.sum(axis=1)
    totals = counts.sum(axis=0)
    observed = ((voters**2 - (counts**2).sum(axis=1)) / (voters - 1)).sum()
    expected = (totals.sum() ** 2 - totals @ totals) / (totals.sum() - 1)
    return float(1 - observed / (expected or 1))


def interval_alpha(ratings: Sequence[Sequence[float]]) -> float:
    """Krippendorff's alpha for each utterance's ratings, by their squared differences."""
    every = np.concatenate(ratings)
    observed = sum(len(given) * np.var(given, ddof=1) for given in ratings)
    return float(1 - observed / (len(every) * every.var(ddof=1) or 1))


@dataclass(frozen=True)
class Answer:
    """What a model called an utterance that is not scored, such as a tie."""

    votes: Votes
    predicted: str
    speaker: str | None
    file: str
    repeat: int = 1


def among_voters(
    card: LabelCard, scored: Sequence[Votes], others: Sequence[Answer], seed: int
) -> Raters[RatesWithIntervals] | None:
    """Check each vote, and the model, against the majority of the utterance's other votes.

    `scored` has the votes of each of the card's utterances. The `others` must count too: whether
    an utterance is scored depends on the very vote that is checked.
    """
    votes = [scored[n] for n in card.table.utterance] + [answer.votes for answer in others]
    said = card.table.predicted.tolist() + [answer.predicted for answer in others]
    named = {label for counts in votes for label in counts}.union(said)
    labels = [*card.labels, *sorted(named.difference(card.labels))]
    counts = np.array([[entry.get(label, 0) for label in labels] for entry in votes], float)
    several = counts.sum(axis=1) > 1
    are_shares = (counts % 1).any() or np.allclose(counts.sum(axis=1), 100, atol=2)
    if are_shares or not several.any():  # shares and percentages say nothing of single raters
        return None

    counts = counts[several]
    unit = np.array([*card.unit, *_units(others, card)])[several]
    predicted = np.array([labels.index(label) for label in said])[several]
    rater, model = _against_majorities(counts, predicted, unit, len(card.labels))

    first_repeat = np.array([*card.table.repeat, *(answer.repeat for answer in others)]) == 1
    once = counts[first_repeat[several]]
    return Raters[RatesWithIntervals](
        recordings=len(once),
        answers=once.sum() / len(once),
        alpha=nominal_alpha(once),
        one_rater=RatesWithIntervals(**card.rates_with_intervals(seed, rater)),
        model=RatesWithIntervals(**card.rates_with_intervals(seed, model)),
    )


def _against_majorities(
    counts: Array, predicted: Array, unit: Array, scored_labels: int
) -> tuple[Array, Array]:
    """The confusion matrices of one rater and of the model: units x the rest's majority x answer.

    `counts` is entries x labels, and only the first `scored_labels` are scored as a majority.
    Majorities that tie share the credit.
    """
    labels = counts.shape[1]
    rater = np.zeros((unit.max() + 1, labels, labels))
    model = np.zeros_like(rater)
    for label, vote in enumerate(np.eye(labels)):
        rest = counts - vote
        majority = rest == rest.max(axis=1, keepdims=True)
        weight = counts[:, label] / counts.sum(axis=1) / majority.sum(axis=1)
        truth = np.where(majority, weight[:, None], 0)
        truth[:, scored_labels:] = 0
        np.add.at(rater[..., label], unit, truth)
        np.add.at(model.transpose(0, 2, 1), (unit, predicted), truth)
    return rater, model


def _units(answers: Sequence[Answer], card: LabelCard) -> list[int]:
    """Each answer's unit of intervals: its speaker's on the card, or else a new one."""
    unit_of: dict[tuple[str, str], int] = {}
    if card.by_speaker:
        unit_of = {("speaker", speaker): n for n, speaker in enumerate(card.speakers)}
    new_units = itertools.count(card.units)
    units = []
    for answer in answers:
        key = ("file", answer.file)
        if card.by_speaker and answer.speaker:
            key = ("speaker", answer.speaker)
        if key not in unit_of:
            unit_of[key] = next(new_units)
        units.append(unit_of[key])
    return units


def distance_from_votes(labels: Sequence[str], p: Array, votes: Sequence[Votes]) -> float:
    """The mean share of an utterance's votes, in percent, that would have to move to match `p`."""
    counts = np.array([[cast.get(label, 0) for label in labels] for cast in votes])
    totals = np.array([sum(cast.values()) for cast in votes])
    shares = counts / totals[:, None]
    return float(100 * (1 - np.minimum(shares, p).sum(axis=1)).mean())


def among_raters(
    card: RatingCard, ratings: Sequence[Sequence[float]], seed: int
) -> Raters[RatingRates] | None:
    """Check each rating of one target, and the model's, against the mean of the other ratings."""
    entries, checked, rest_means, weights = [], [], [], []
    for entry, row in enumerate(card.table.utterance):
        given = ratings[row]
        if len(given) < 2:
            continue
        for rating in given:
            entries.append(entry)
            checked.append([rating])
            rest_means.append([(sum(given) - rating) / (len(given) - 1)])
            weights.append(1 / len(given))
    if not entries:
        return None

    def against_the_rest(said: Array) -> RatingRates:
        sums = concordance.moments(
            np.array(rest_means), said, card.unit[entries], np.array(weights)
        )
        return RatingRates(**card.rates_with_intervals(seed, sums))

    several = [given for given in ratings if len(given) > 1]
    return Raters[RatingRates](
        recordings=len(several),
        answers=sum(map(len, several)) / len(several),
        alpha=interval_alpha(several),
        one_rater=against_the_rest(np.array(checked)),
        model=against_the_rest(card.table.predicted[entries]),
    )
