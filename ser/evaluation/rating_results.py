"""From each method's predicted ratings, fold by fold, to its figures."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ser.evaluation.contenders import Contender
from ser.evaluation.outcomes import Outcome, Predictions
from ser.evaluation.protocol import HeldOut
from ser.evaluation.results import (
    Concordance,
    RatingGroup,
    RatingMethod,
    RatingRates,
    SpeakerRatings,
)
from ser.evaluation.scorecard import RatingCard, Truth, paired_tests
from ser.runtime.arrays import Array


def summarise_ratings(
    contenders: Mapping[str, Contender],
    outcomes: Mapping[str, Sequence[Outcome]],
    folds: Sequence[HeldOut],
    truth: Truth,
    *,
    targets: Sequence[str],
    seed: int,
    unfamiliar_percent: float | None = None,
) -> dict[str, RatingMethod]:
    """Each method's figures, from its outcome on each fold. The first method is the primary one."""
    primary, *others = contenders
    cards = {name: RatingCard(Predictions.of(folds, outcomes[name]), truth) for name in contenders}
    tests = paired_tests(cards, dict.fromkeys(others, primary), np.random.default_rng(seed))
    methods = {}
    for name, contender in contenders.items():
        fields = contender.chosen_fields(outcomes[name]) | _rate_fields(cards[name], targets, seed)
        if name == primary:
            fields |= _group_fields(cards[name], targets, seed)
            if unfamiliar_percent is not None:
                fields["unfamiliar"] = unfamiliar_percent
        else:
            test = tests[name]
            fields.update(ccc_difference=test.difference, p=test.p, p_holm=test.p_holm)
        methods[name] = RatingMethod(**fields)
    return methods


def rating_group(card: RatingCard, targets: Sequence[str], seed: int) -> RatingGroup:
    """The rates of one group of utterances, such as a corpus."""
    return RatingGroup(
        **_rate_fields(card, targets, seed), recordings=card.utterances, speakers=len(card.speakers)
    )


def _rate_fields(card: RatingCard, targets: Sequence[str], seed: int) -> dict[str, Any]:
    """The fields of `TargetRates`."""
    overall = card.rates_with_intervals(seed)
    per_target = {}
    for column, target in enumerate(targets):
        rates = overall if len(targets) == 1 else card.of_target(column).rates_with_intervals(seed)
        per_target[target] = RatingRates(**rates)
    return overall | {"per_target": per_target}


def _group_fields(card: RatingCard, targets: Sequence[str], seed: int) -> dict[str, Any]:
    """The rates for each speaker, corpus and set of a split."""
    fields: dict[str, Any] = {}
    if card.by_speaker:
        by_unit = card.sums(card.unit)
        fields["per_speaker"] = {
            speaker: _of_speaker(by_unit[unit], targets, card.repeats)
            for unit, speaker in enumerate(card.speakers)
        }
    for field, parts in card.corpora_and_splits().items():
        fields[field] = {name: rating_group(part, targets, seed) for name, part in parts.items()}
    return fields


def _of_speaker(moments: Array, targets: Sequence[str], repeats: int) -> SpeakerRatings:
    """One speaker's rates, from their `concordance.moments`: targets x 6."""
    per_target = {}
    for target, sums in zip(targets, moments, strict=True):
        rates = {name: float(rate(sums[None])) for name, rate in RatingCard.RATES.items()}
        per_target[target] = Concordance(**rates)
    return SpeakerRatings(recordings=moments[0, 0] // repeats, per_target=per_target)
