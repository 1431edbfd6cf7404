"""From each method's predicted labels, fold by fold, to its figures."""

import statistics
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np

from ser.evaluation import metrics
from ser.evaluation.contenders import Contender
from ser.evaluation.detection import PredictCommand, detection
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
from ser.evaluation.scorecard import LabelCard, Truth, paired_tests
from ser.runtime.arrays import Array


def summarise_labels(
    contenders: Mapping[str, Contender],
    outcomes: Mapping[str, Sequence[Outcome]],
    folds: Sequence[HeldOut],
    truth: Truth,
    *,
    seed: int,
    false_alarms: float,
    predict_command: PredictCommand | None = None,
    unfamiliar_percent: float | None = None,
) -> dict[str, MethodResults]:
    """Each method's figures, from its outcome on each fold. The first method is the primary one."""
    primary = next(iter(contenders))
    cards = {name: LabelCard(Predictions.of(folds, outcomes[name]), truth) for name in contenders}
    tests = _test_fields(contenders, cards, seed)
    methods = {}
    for name, contender in contenders.items():
        fields = contender.chosen_fields(outcomes[name]) | tests[name]
        fields |= _rate_fields(cards[name], seed)
        fields |= _dimension_fields(outcomes[name], folds, truth)
        if name == primary:
            fields |= _confidence_fields(cards[name], outcomes[name], false_alarms, predict_command)
            if unfamiliar_percent is not None:
                fields["unfamiliar"] = unfamiliar_percent
        methods[name] = MethodResults(**fields)
    return methods


def label_group(card: LabelCard, seed: int) -> CorpusRates:
    """The rates of one group of utterances, such as a corpus."""
    fields = card.rates_with_intervals(seed)
    if card.table.limited.any():
        fields["ua_among_all"] = card.rates(card.table.among_all)["ua"]
    return CorpusRates(
        **fields,
        recordings=card.utterances,
        speakers=len(card.speakers),
        labels=card.labels,
        chance=card.chance,
    )


def _test_fields(
    contenders: Mapping[str, Contender], cards: Mapping[str, LabelCard], seed: int
) -> dict[str, dict[str, Any]]:
    """By method, its test against the primary one and, for an ablation, against its full one."""
    primary, *others = contenders
    random = np.random.default_rng(seed)
    fields: dict[str, dict[str, Any]] = {name: {} for name in contenders}
    for name, test in paired_tests(cards, dict.fromkeys(others, primary), random).items():
        fields[name].update(ua_difference=test.difference, p=test.p, p_holm=test.p_holm)
    full_methods = {name: c.ablation.of for name, c in contenders.items() if c.ablation}
    for name, test in paired_tests(cards, full_methods, random).items():
        fields[name].update(
            ua_difference_from_full=test.difference,
            p_from_full=test.p,
            p_holm_from_full=test.p_holm,
        )
    return fields


def _rate_fields(card: LabelCard, seed: int) -> dict[str, Any]:
    """The rates overall, and for each label, speaker, corpus and set of a split."""
    by_unit = card.sums(card.unit)
    confusion = by_unit.sum(axis=0)
    fields = card.rates_with_intervals(seed)
    fields["confusion"] = confusion.astype(int).tolist()
    fields["per_label"] = _per_label(confusion, card)
    if card.by_speaker:
        fields["per_speaker"] = {
            speaker: SpeakerRates(
                recordings=by_unit[unit].sum() // card.repeats,
                wa=float(metrics.weighted_accuracy(by_unit[unit])),
                ua=float(metrics.unweighted_accuracy(by_unit[unit])),
            )
            for unit, speaker in enumerate(card.speakers)
        }
    for field, parts in card.corpora_and_splits().items():
        fields[field] = {name: label_group(part, seed) for name, part in parts.items()}
    return fields


def _per_label(confusion: Array, card: LabelCard) -> dict[str, LabelRates]:
    counts = confusion.sum(axis=1) // card.repeats
    recalls = metrics.recalls(confusion)
    precisions = metrics.precisions(confusion)
    f1_scores = metrics.f1_scores(confusion)
    return {
        label: LabelRates(
            recordings=counts[n], recall=recalls[n], precision=precisions[n], f1=f1_scores[n]
        )
        for n, label in enumerate(card.labels)
    }


def _confidence_fields(
    card: LabelCard,
    outcomes: Sequence[Outcome],
    false_alarms: float,
    predict_command: PredictCommand | None,
) -> dict[str, Any]:
    """The figures for what `ser predict` would say."""
    labels, probabilities = probability_table(outcomes)
    said = np.concatenate([outcome.said or [] for outcome in outcomes])
    confidence = probabilities[np.arange(len(said)), np.searchsorted(labels, said)]
    right = said == card.true

    bins = [
        Bin(predictions=count, confidence=100 * mean_confidence, right=100 * share_right)
        for count, mean_confidence, share_right in zip(
            *metrics.reliability(confidence, right), strict=True
        )
    ]
    detections = {}
    for label, p in zip(labels, probabilities.T, strict=True):
        true = card.true == label
        if true.any() and not true.all():
            options = partial(predict_command.options, label) if predict_command else None
            detections[label] = detection(p, true, said == label, false_alarms, options)
    fields: dict[str, Any] = {
        "calibration_error": metrics.calibration_error(confidence, right),
        "reliability": bins,
        "detection": detections,
    }
    if (said != card.table.predicted).any():
        fields["as_predicted"] = Rates(**card.rates(said))
    return fields


def _dimension_fields(
    outcomes: Sequence[Outcome], folds: Sequence[HeldOut], truth: Truth
) -> dict[str, Any]:
    """The curves against the dimension, where the method has them."""
    fields: dict[str, Any] = {}
    if outcomes[0].sweep:
        fields["sweep"] = _sweep(outcomes, folds, truth)
    curves = [outcome.contribution for outcome in outcomes if outcome.contribution is not None]
    if curves:
        by_component = zip_longest(*curves, fillvalue=1)
        fields["contribution"] = [100 * statistics.fmean(shares) for shares in by_component]
    return fields


def _sweep(outcomes: Sequence[Outcome], folds: Sequence[HeldOut], truth: Truth) -> list[SweepPoint]:
    """The rates at each dimension of the sweep."""
    points: dict[float, SweepPoint] = {}  # a method with few dimensions repeats its last
    for by_fold in zip(*(outcome.sweep for outcome in outcomes), strict=True):
        # A share of the contribution takes another dimension in each fold.
        dimension = statistics.mean(outcome.dimension for outcome in by_fold)
        rates = LabelCard(Predictions.of(folds, by_fold), truth).rates()
        points[dimension] = SweepPoint(dimension=dimension, **rates)
    return [points[dimension] for dimension in sorted(points)]
