"""What a pipeline says about whole utterances, from the scores of their pieces."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ser.pipeline.prior import decide, under
from ser.runtime.arrays import Array

Pool: TypeAlias = Callable[[Array], Array]  # from pieces x columns to utterances x columns


@dataclass(frozen=True)
class LabelRules:
    """How a label is chosen. Ratings need none of this."""

    among: Sequence[str] | None = None  # the labels on offer, if not all
    prior: Mapping[str, float] | None = None  # the model's
    thresholds: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Decisions:
    """The answers for some utterances. Every list has an entry for each of them."""

    predicted: list[Any]  # a label, or a list of ratings
    confidence: list[float]
    among_all: list[str] | None = None  # if only some labels were on offer: the choice among all
    # What `ser predict` would give, if the model's prior is known:
    probabilities: dict[str, list[float]] | None = None
    said: list[str] | None = None


def decide_labels(
    labels: list[str],
    if_equally_common: Callable[[list[str]], Array],
    pool: Pool,
    rules: LabelRules,
) -> Decisions:
    """Choose one of `labels` for each utterance.

    The choice takes all labels to be equally common, since UA counts them so, but thresholds come
    first. `if_equally_common` gives the probabilities of some labels, pieces x those labels.
    """
    of_pieces = if_equally_common(labels)
    stated = pool(under(of_pieces, rules.prior.values()) if rules.prior else of_pieces)
    in_use = [dict(zip(labels, row, strict=True)) for row in stated.tolist()]

    predicted = _likeliest(labels, pool(of_pieces), in_use, rules.thresholds)
    among_all = None
    offered = [label for label in labels if rules.among is None or label in rules.among]
    if len(offered) < len(labels):
        among_all = predicted
        predicted = _likeliest(offered, pool(if_equally_common(offered)), in_use, rules.thresholds)

    confidence = [row[label] for row, label in zip(in_use, predicted, strict=True)]
    if not rules.prior:
        return Decisions(predicted, confidence, among_all)
    return Decisions(
        predicted,
        confidence,
        among_all,
        probabilities=dict(zip(labels, stated.T.tolist(), strict=True)),
        said=[decide(row, rules.thresholds) for row in in_use],
    )


def _likeliest(
    labels: list[str],
    if_equal: Array,
    in_use: Sequence[Mapping[str, float]],
    thresholds: Mapping[str, float],
) -> list[str]:
    """The likeliest labels by `if_equal`, but thresholds hold for the probabilities `in_use`."""
    chosen = []
    for row, stated in zip(if_equal.tolist(), in_use, strict=True):
        probabilities = dict(zip(labels, row, strict=True))
        probabilities |= {label: stated[label] for label in labels if label in thresholds}
        chosen.append(decide(probabilities, thresholds))
    return chosen
