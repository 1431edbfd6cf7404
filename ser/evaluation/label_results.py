"""From each method's outcomes, fold by fold, to its figures."""

import statistics
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any, TypeVar

import numpy as np

from ser.evaluation import metrics
from ser.evaluation.detection import detection
from ser.evaluation.nested import Contender
from ser.evaluation.outcomes import Outcome, Predictions, probability_table
from ser.evaluation.protocol import HeldOut
from ser.evaluation.results import (
    Bin,
    CorpusRates,
    LabelRates,
    MethodResults,
    Rates,
    SpeakerRates,
    SweepPoint,
)
from ser.evaluation.scorecard import LabelCard, Scorecard, Truth
from ser.evaluation.significance import holm

Key = TypeVar("Key")


def summarise(
    contenders: Mapping[str, Contender],
    outcomes: Mapping[str, Sequence[Outcome]],
    tests: Sequence[HeldOut],
    truth: Truth,
    seed: int,
    false_alarms: float,
) -> dict[str, MethodResults]:
    """By method, from its outcome on each of `tests`. The others are tested against the first."""
    primary, *others = contenders
    cards = {name: LabelCard(Predictions.of(tests, outcomes[name]), truth) for name in contenders}
    methods = {}
    for name, contender in contenders.items():
        methods[name] = _describe(contender, outcomes[name], cards[name], seed)
        if outcomes[name][0].sweep:
            methods[name].sweep = _sweep(outcomes[name], tests, truth)
    _add_confidence(methods[primary], cards[primary], outcomes[primary], false_alarms)

    random = np.random.default_rng(seed)
    for name, tested in tested_pairs(cards, dict.fromkeys(others, primary), random).items():
        methods[name].ua_difference, methods[name].p, methods[name].p_holm = tested
    full = {name: one.ablation.of for name, one in contenders.items() if one.ablation}
    for name, tested in tested_pairs(cards, full, random).items():
        method = methods[name]
        method.ua_difference_from_full, method.p_from_full, method.p_holm_from_full = tested
    return methods


def tested_pairs(
    cards: Mapping[Key, Scorecard], rivals: Mapping[Key, Key], random: np.random.Generator
) -> dict[Key, tuple[float, float, float]]:
    """For each, its lead over its rival in the headline rate, the p-value, and Holm's."""
    headline = {key: card.rates()[card.HEADLINE] for key, card in cards.items()}
    raw = [cards[a].p_against(cards[b], random) for a, b in rivals.items()]
    return {
        a: (headline[a] - headline[b], p, adjusted)
        for (a, b), p, adjusted in zip(rivals.items(), raw, holm(raw), strict=True)
    }


def choices(contender: Contender, outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The fields of a `Chosen`."""
    return {
        "description": contender.description,
        "dimension": statistics.median_low(outcome.dimension for outcome in outcomes),
        "chosen": [outcome.chosen for outcome in outcomes],
    } | ({"ablation": contender.ablation} if contender.ablation else {})


def _add_confidence(
    method: MethodResults, card: LabelCard, outcomes: Sequence[Outcome], false_alarms: float
) -> None:
    """The figures for what `ser predict` would say."""
    labels, p = probability_table(outcomes)
    said = np.concatenate([outcome.said or [] for outcome in outcomes])
    confidence = p[np.arange(len(p)), np.searchsorted(labels, said)]
    method.calibration_error = metrics.calibration_error(confidence, said == card.true)
    method.reliability = [
        Bin(predictions=count, confidence=100 * sure, right=100 * right)
        for count, sure, right in zip(
            *metrics.reliability(confidence, said == card.true), strict=True
        )
    ]
    if (said != card.table.predicted).any():
        method.as_predicted = Rates(**card.rates(said))
    method.detection = {
        label: detection(own, card.true == label, said == label, false_alarms)
        for label, own in zip(labels, p.T, strict=True)
        if 0 < np.mean(card.true == label) < 1
    }


def _describe(
    contender: Contender, outcomes: Sequence[Outcome], card: LabelCard, seed: int
) -> MethodResults:
    by_unit = card.sums(card.unit)
    confusion = by_unit.sum(axis=0)
    per_label = zip(
        card.labels,
        confusion.sum(axis=1) // card.repeats,
        *(rate(confusion) for rate in (metrics.recalls, metrics.precisions, metrics.f1_scores)),
        strict=True,
    )
    method = MethodResults(
        **card.rates_with_intervals(seed),
        **choices(contender, outcomes),
        confusion=confusion.astype(int).tolist(),
        per_label={
            label: LabelRates(recordings=count, recall=recall, precision=precision, f1=f1)
            for label, count, recall, precision, f1 in per_label
        },
    )
    if card.by_speaker:
        method.per_speaker = {
            speaker: SpeakerRates(
                recordings=own.sum() // card.repeats,
                wa=float(metrics.weighted_accuracy(own)),
                ua=float(metrics.unweighted_accuracy(own)),
            )
            for speaker, own in zip(card.speakers, by_unit, strict=False)
        }
    if corpora := card.within("corpus"):
        method.per_corpus = {name: label_group(own, seed) for name, own in corpora.items()}
    if len(sets := card.within("split")) > 1:
        method.per_split = {name: label_group(own, seed) for name, own in sets.items()}
    if curves := [one.contribution for one in outcomes if one.contribution is not None]:
        shares = zip_longest(*curves, fillvalue=1)
        method.contribution = [100 * statistics.fmean(share) for share in shares]
    return method


def label_group(card: LabelCard, seed: int) -> CorpusRates:
    rates = CorpusRates(
        **card.rates_with_intervals(seed),
        recordings=card.recordings,
        speakers=len(card.speakers),
        labels=card.labels,
        chance=card.chance,
    )
    if card.table.limited.any():
        rates.ua_among_all = card.rates(card.table.among_all)["ua"]
    return rates


def _sweep(outcomes: Sequence[Outcome], tests: Sequence[HeldOut], truth: Truth) -> list[SweepPoint]:
    """A share of the contribution takes another dimension in each fold, so take their mean."""
    points: dict[float, SweepPoint] = {}  # a method with few dimensions repeats its last
    for point in zip(*(outcome.sweep for outcome in outcomes), strict=True):
        dimension = statistics.mean(outcome.dimension for outcome in point)
        rates = LabelCard(Predictions.of(tests, point), truth).rates()
        points[dimension] = SweepPoint(dimension=dimension, **rates)
    return [points[dimension] for dimension in sorted(points)]
