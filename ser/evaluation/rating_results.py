"""From each method's predicted ratings to its figures."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ser.evaluation.label_results import choices, tested_pairs
from ser.evaluation.nested import Contender
from ser.evaluation.outcomes import Outcome, Predictions
from ser.evaluation.protocol import HeldOut
from ser.evaluation.results import (
    Concordance,
    RatingGroup,
    RatingMethod,
    RatingRates,
    SpeakerRatings,
)
from ser.evaluation.scorecard import RatingCard, Truth
from ser.runtime.arrays import Array


def summarise_ratings(
    contenders: Mapping[str, Contender],
    outcomes: Mapping[str, Sequence[Outcome]],
    tests: Sequence[HeldOut],
    truth: Truth,
    targets: Sequence[str],
    seed: int,
) -> dict[str, RatingMethod]:
    """By method, from its outcome on each of `tests`. The others are tested against the first."""
    primary, *others = contenders
    cards = {name: RatingCard(Predictions.of(tests, outcomes[name]), truth) for name in contenders}
    methods = {
        name: RatingMethod(
            **_rates(card, targets, seed), **choices(contenders[name], outcomes[name])
        )
        for name, card in cards.items()
    }
    rivals = dict.fromkeys(others, primary)
    for name, tested in tested_pairs(cards, rivals, np.random.default_rng(seed)).items():
        methods[name].ccc_difference, methods[name].p, methods[name].p_holm = tested
    card, method = cards[primary], methods[primary]
    if card.by_speaker:
        method.per_speaker = {
            speaker: _of_speaker(sums, targets, card.repeats)
            for speaker, sums in zip(card.speakers, card.sums(card.unit), strict=False)
        }
    if corpora := card.within("corpus"):
        method.per_corpus = {name: rating_group(c, targets, seed) for name, c in corpora.items()}
    if len(sets := card.within("split")) > 1:
        method.per_split = {name: rating_group(c, targets, seed) for name, c in sets.items()}
    return methods


def _of_speaker(sums: Array, targets: Sequence[str], repeats: int) -> SpeakerRatings:
    rates = ({name: rate(own[None]) for name, rate in RatingCard.RATES.items()} for own in sums)
    per_target = dict(zip(targets, map(Concordance.model_validate, rates), strict=True))
    return SpeakerRatings(recordings=sums[0, 0] // repeats, per_target=per_target)


def rating_group(card: RatingCard, targets: Sequence[str], seed: int) -> RatingGroup:
    size: dict[str, Any] = {"recordings": card.recordings, "speakers": len(card.speakers)}
    return RatingGroup(**_rates(card, targets, seed), **size)


def _rates(card: RatingCard, targets: Sequence[str], seed: int) -> dict[str, Any]:
    rates = card.rates_with_intervals(seed)
    each = (card.of_target(n).rates_with_intervals(seed) for n in range(len(targets)))
    own = each if len(targets) > 1 else [rates]
    return rates | {"per_target": {t: RatingRates(**r) for t, r in zip(targets, own, strict=True)}}
