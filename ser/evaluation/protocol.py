"""Decide which recordings are held out together, and say so in plain words."""

from dataclasses import dataclass

import numpy as np

from ser.config.schema import EvaluationSettings
from ser.learning.splits import deal
from ser.model.dataset import Dataset
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError, some_of
from ser.runtime.progress import log

_MOST_SPEAKERS_FOR_LOSO = 12
_USUAL_FOLDS = 5


@dataclass(frozen=True)
class Fold:
    repeat: int  # from 1
    name: str
    test: Array  # recordings' indices; all the others train


@dataclass(frozen=True)
class Protocol:
    name: str
    description: str
    speakers_held_out: bool
    folds: tuple[Fold, ...]


def make_protocol(
    data: Dataset, column: Array | None, settings: EvaluationSettings, seed: int
) -> Protocol:
    """`column` is the label table's fold for each recording, if it has one."""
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
    if drawn and name in ("loso", "table"):
        raise SerError(
            f"evaluation.folds and evaluation.repeats don't apply to the {name} protocol, whose "
            "folds are fixed. Remove them, or set evaluation.protocol=speakers."
        )

    if name == "table":
        return _from_column(data, column)
    if name == "stratified":
        folds, shape = _drawn(data, data.sounds, "recordings", settings, seed)
        why = "may be" if speakers == 0 else "are"
        words = f"Speaker-dependent: {shape}, stratified; test speakers {why} heard in training"
        return Protocol(name, words, False, folds)
    if data.speakers is None or speakers < 2:
        raise SerError(
            f"evaluation.protocol={name} needs two or more known speakers. "
            "Add a speaker column to --labels, or set evaluation.protocol=stratified."
        )
    if name == "loso":
        words = f"Speaker-independent: leave-one-speaker-out over {speakers} speakers"
        return Protocol(name, words, True, _by_value(data.speakers))
    folds, shape = _drawn(data, data.speakers, "speakers", settings, seed)
    return Protocol(name, f"Speaker-independent: {shape}, speaker-disjoint", True, folds)


def _from_column(data: Dataset, column: Array | None) -> Protocol:
    if column is None or len(folds := _by_value(column)) < 2:
        raise SerError("Folds from the label table need a fold column with two or more values.")
    shape = f"the label table's {len(folds)} folds"
    if data.speakers is None:
        words = f"Speaker-dependent for all that is known: {shape}, with no speakers given"
        return Protocol("table", words, False, folds)
    names, counts = np.unique(
        np.concatenate([np.unique(data.speakers[fold.test]) for fold in folds]), return_counts=True
    )
    if (counts > 1).any():
        words = (
            f"Speaker-dependent: {shape}, which share speakers ({some_of(names[counts > 1], 3)})"
        )
        return Protocol("table", words, False, folds)
    return Protocol("table", f"Speaker-independent: {shape}, speaker-disjoint", True, folds)


def _by_value(values: Array) -> tuple[Fold, ...]:
    names = sorted(np.unique(values).tolist(), key=lambda name: (len(name), name))
    return tuple(Fold(1, name, np.flatnonzero(values == name)) for name in names)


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
        number = deal(groups, data.y, count, random)
        folds += [Fold(repeat, str(k + 1), np.flatnonzero(number == k)) for k in range(count)]
    repeated = f" repeated {settings.repeats} times" if settings.repeats > 1 else ""
    return tuple(folds), f"{count} folds{repeated}"
