"""Decide which recordings are held out together, and say so in plain words."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from ser.config.schema import EvaluationSettings
from ser.learning.splits import group_folds
from ser.pipeline.dataset import Dataset
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError, some_of
from ser.runtime.progress import log

_MOST_SPEAKERS_FOR_LOSO = 12
_USUAL_FOLDS = 5
_INDEPENDENT, _DEPENDENT = "Speaker-independent", "Speaker-dependent"


@dataclass(frozen=True)
class HeldOut:
    repeat: int  # from 1
    name: str
    test: Array  # utterances' indices


@dataclass(frozen=True)
class Fold(HeldOut):
    train: Array
    classes: Array | None = None  # those to choose among, if not all


Folds = TypeVar("Folds", bound=HeldOut, covariant=True)


@dataclass(frozen=True)
class Protocol(Generic[Folds]):
    name: str
    kind: str  # what a figure must never be quoted without
    details: str
    speakers_held_out: bool | None  # None if it is not known
    folds: tuple[Folds, ...]

    @property
    def description(self) -> str:
        return f"{self.kind}: {self.details}"


def make_protocol(data: Dataset, settings: EvaluationSettings, seed: int) -> Protocol[Fold]:
    column = data.groups.get("fold")
    speakers = 0 if data.speakers is None else len(np.unique(data.speakers))
    drawn = settings.folds is not None or settings.repeats > 1
    name = settings.protocol
    if name == "auto":
        if column is not None and not drawn:
            name = "table"
        elif speakers < 2:
            name = "stratified"
        else:
            name = "speakers" if drawn or speakers > _MOST_SPEAKERS_FOR_LOSO else "loso"
    if column is not None and name != "table":
        log.warning("The table's fold column is not used: the evaluation settings ask for others.")
    if drawn and name in ("loso", "table", "corpora"):
        raise SerError(
            f"evaluation.folds and evaluation.repeats don't apply to the {name} protocol, whose "
            "folds are fixed. Remove them, or set evaluation.protocol=speakers."
        )

    if name == "table":
        return _from_column(data, column)
    if name == "corpora":
        return _by_corpus(data)
    if name == "stratified":
        folds, shape = _drawn(data, data.digests, "recordings", settings, seed)
        why = "may be" if speakers == 0 else "are"
        details = f"{shape}, stratified; test speakers {why} heard in training"
        return Protocol(name, _DEPENDENT, details, False, folds)
    if data.speakers is None or speakers < 2:
        raise SerError(
            f"evaluation.protocol={name} needs two or more known speakers. "
            "Add a speaker column to --labels, or set evaluation.protocol=stratified."
        )
    if name == "loso":
        details = f"leave-one-speaker-out over {speakers} speakers"
        return Protocol(name, _INDEPENDENT, details, True, _by_value(data.speakers))
    folds, shape = _drawn(data, data.speakers, "speakers", settings, seed)
    return Protocol(name, _INDEPENDENT, f"{shape}, speaker-disjoint", True, folds)


def _from_column(data: Dataset, column: Array | None) -> Protocol[Fold]:
    if column is None or len(folds := _by_value(column)) < 2:
        raise SerError("Folds from the label table need a fold column with two or more values.")
    shape = f"the label table's {len(folds)} folds"
    if data.speakers is None:
        kind = f"{_DEPENDENT} for all that is known"
        return Protocol("table", kind, f"{shape}, with no speakers given", False, folds)
    if shared := _in_several(data.speakers, column):
        details = f"{shape}, which share speakers ({some_of(shared, 3)})"
        return Protocol("table", _DEPENDENT, details, False, folds)
    return Protocol("table", _INDEPENDENT, f"{shape}, speaker-disjoint", True, folds)


def _by_corpus(data: Dataset) -> Protocol[Fold]:
    """Each corpus is scored as `ser evaluate --model` would score it under the others' model."""
    if "corpus" not in data.groups:
        raise SerError(
            "evaluation.protocol=corpora needs two or more corpora. Name several folders, or add "
            "a corpus column to --labels."
        )
    folds = []
    for fold in _by_value(data.groups["corpus"]):
        shared = np.intersect1d(data.y[fold.train], data.y[fold.test])
        if len(shared) < 2:
            own = some_of(data.task.decode(np.unique(data.y[fold.test])), 12)
            raise SerError(
                f"{fold.name} shares fewer than two of its labels ({own}) with the other corpora. "
                "corpus.merge can rename labels."
            )
        scored = fold.test[np.isin(data.y[fold.test], shared)]
        folds.append(replace(fold, test=scored, classes=shared))
    details = (
        f"each of {len(folds)} corpora held out in turn, choosing among the labels that it shares "
        "with the others"
    )
    if data.speakers is None:
        return Protocol("corpora", "Cross-corpus", details, None, tuple(folds))
    if shared_speakers := _in_several(data.speakers, data.groups["corpus"]):
        details += f"; the corpora share speakers ({some_of(shared_speakers, 3)})"
        return Protocol("corpora", "Cross-corpus, speaker-dependent", details, False, tuple(folds))
    return Protocol("corpora", "Cross-corpus", details, True, tuple(folds))


def _in_several(speakers: Array, groups: Array) -> list[str]:
    counts = Counter(speaker for speaker, _ in set(zip(speakers.tolist(), groups, strict=True)))
    return sorted(speaker for speaker, count in counts.items() if count > 1)


def _by_value(values: Array) -> tuple[Fold, ...]:
    names = sorted(np.unique(values).tolist(), key=lambda name: (len(name), name))
    return tuple(_holding_out(1, name, values == name) for name in names)


def _holding_out(repeat: int, name: str, held: Array) -> Fold:
    return Fold(repeat, name, test=np.flatnonzero(held), train=np.flatnonzero(~held))


def _drawn(
    data: Dataset, groups: Array, noun: str, settings: EvaluationSettings, seed: int
) -> tuple[tuple[Fold, ...], str]:
    available = len(np.unique(groups))
    count = settings.folds or min(_USUAL_FOLDS, available)
    if count > available:
        raise SerError(f"evaluation.folds is {count}, but there are only {available} {noun}.")
    random = np.random.default_rng(seed)
    folds = []
    for repeat in range(1, settings.repeats + 1):
        number = group_folds(groups, data.y, count, random)
        folds += [_holding_out(repeat, str(k + 1), number == k) for k in range(count)]
    repeated = f" repeated {settings.repeats} times" if settings.repeats > 1 else ""
    return tuple(folds), f"{count} folds{repeated}"
