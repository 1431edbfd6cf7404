"""Restate a model's labels for the place where it is used: which occur, how often, from when.

`origin` is what the user called the request, such as `--only`. Errors start with it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from ser.corpora.labels import matching
from ser.pipeline.prior import restated
from ser.pipeline.recogniser import Recogniser
from ser.runtime.errors import SerError, suggest

EQUAL = "equal"

# By label, or as text: `anger=0.02,neutral=90%`.
Shares: TypeAlias = str | Mapping[str, float]


def with_only(model: Recogniser, names: Sequence[str], origin: str) -> Recogniser:
    """The model, choosing among these labels alone."""
    head = model.label_head(origin)
    wanted = set(_labels(names, head.labels, origin))
    if len(wanted) < 2:
        raise SerError(f"{origin} needs two or more labels to choose among, such as anger,neutral.")
    kept = {label: share for label, share in head.prior.items() if label in wanted}
    thresholds = {label: p for label, p in head.thresholds.items() if label in wanted}
    return model.with_head(replace(head, prior=restated(kept, {}, origin), thresholds=thresholds))


def with_prior(model: Recogniser, shares: Shares, origin: str) -> Recogniser:
    """The model, expecting the labels in these shares."""
    head = model.label_head(origin)
    return model.with_head(replace(head, prior=restate(head.prior, shares, origin)))


def restate(prior: Mapping[str, float], shares: Shares, origin: str) -> dict[str, float]:
    """The prior with these shares, which may also be `equal`."""
    if isinstance(shares, str) and shares.strip().lower() == EQUAL:
        shares = dict.fromkeys(prior, 1.0)
    return restated(prior, _by_label(shares, list(prior), origin), origin)


def with_thresholds(model: Recogniser, thresholds: Shares, origin: str) -> Recogniser:
    """The model, giving each of these labels exactly where it reaches its threshold."""
    head = model.label_head(origin)
    given = _by_label(thresholds, head.labels, origin)
    if wrong := [label for label, p in given.items() if not 0 < p <= 1]:
        raise SerError(f"{origin}: that of {wrong[0]} must be above 0, and at most 1.")
    if len(given) == len(head.labels):
        raise SerError(f"{origin} must leave a label without one, for speech that reaches none.")
    return model.with_head(replace(head, thresholds=given))


def _by_label(given: Shares, known: Sequence[str], origin: str) -> dict[str, float]:
    if isinstance(given, str):
        pairs = [_parse(part, origin) for part in given.split(",")]
    else:
        pairs = list(given.items())
    labels = _labels([name for name, _ in pairs], known, origin)
    if twice := [label for label in labels if labels.count(label) > 1]:
        raise SerError(f"{origin} gives {twice[0]} twice. Keep one.")
    return {label: number for label, (_, number) in zip(labels, pairs, strict=True)}


def _parse(text: str, origin: str) -> tuple[str, float]:
    """`anger=0.02` or `anger=2%`."""
    malformed = SerError(
        f"{origin}: '{text}' is not LABEL=NUMBER. Write numbers with a decimal point, "
        "such as anger=0.02,sadness=0.1."
    )
    name, _, number = (side.strip() for side in text.rpartition("="))
    if not name:
        raise malformed
    try:
        if number.endswith("%"):
            return name, float(number.removesuffix("%")) / 100
        return name, float(number)
    except ValueError:
        raise malformed from None


def _labels(names: Sequence[str], labels: Sequence[str], origin: str) -> list[str]:
    """The label that each name means."""
    found = []
    for name in map(str.strip, names):
        label = name if name in labels else matching([name], labels).get(name)
        if label is None:
            raise SerError(f"{origin}: '{name}' is not among the labels. {suggest(name, labels)}")
        found.append(label)
    return found
