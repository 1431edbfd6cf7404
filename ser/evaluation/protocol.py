"""Decide which recordings are held out together, and say so in plain words."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from ser.config.schema import EvaluationSettings
from ser.learning.folds import group_folds
from ser.pipeline.dataset import DEV, UNKNOWN, Dataset
from ser.pipeline.task import TIED
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError, counted, some_of
from ser.runtime.progress import log

_MOST_SPEAKERS_FOR_LOSO = 12
_USUAL_FOLDS = 5
_INDEPENDENT, DEPENDENT = "Speaker-independent", "Speaker-dependent"
_ANYONE = (
    "Recordings whose speaker is unknown could be anyone's, so they are on neither side of a fold. "
    "`ser train` does learn from them."
)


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
    notes: tuple[str, ...] = ()

    @property
    def description(self) -> str:
        return f"{self.kind}: {self.details}"


def make_protocol(data: Dataset, settings: EvaluationSettings, seed: int) -> Protocol[Fold]:
    """The folds of a dataset that has a row for each utterance.

    Soft labels are learnt from ties too, but a tie has no label to be tested against.
    """
    protocol, decided = _protocol(data, settings, seed), data.strata() != TIED
    folds = tuple(replace(f, test=f.test[decided[f.test]]) for f in protocol.folds)
    if not (folds := tuple(fold for fold in folds if len(fold.test))):
        raise SerError("Every recording that could be tested has tied votes.")
    return replace(protocol, folds=folds)


def _protocol(data: Dataset, settings: EvaluationSettings, seed: int) -> Protocol[Fold]:
    column, speakers = data.groups.get("fold"), len(_known(data.speakers))
    name, drawn = settings.protocol, settings.drawn
    if "split" in data.groups and (name == "auto" or (name == "table" and column is None)):
        name = "split"
    elif name == "auto":
        if column is not None and not drawn:
            name = "table"
        elif speakers < 2:
            name = "stratified"
        else:
            name = "speakers" if drawn or speakers > _MOST_SPEAKERS_FOR_LOSO else "loso"
    if column is not None and name != "table":
        log.warning(f"The table's fold column is not used by the {name} protocol.")
    if drawn and name not in ("speakers", "stratified"):
        raise SerError(
            f"evaluation.folds and evaluation.repeats don't apply to the {name} protocol, whose "
            "folds are fixed. Remove them, or set evaluation.protocol=speakers."
        )

    if name == "split":
        return _from_split(data)
    if name == "table":
        if column is None or len(folds := _by_value(column)) < 2:
            raise SerError("Folds from the label table need a fold column with two or more values.")
        return _as_given(data, "table", f"the label table's {len(folds)} folds", folds)
    if name == "corpora":
        return _by_corpus(data)
    if name == "stratified":
        return _stratified(data, settings, seed)
    if data.speakers is None or speakers < 2:
        raise SerError(
            f"evaluation.protocol={name} needs two or more known speakers. "
            "Add a speaker column to --labels, or set evaluation.protocol=stratified."
        )
    known = np.flatnonzero(data.speakers != UNKNOWN)
    if name == "loso":
        folds = _by_value(data.speakers[known])
        details = f"leave-one-speaker-out over {speakers} speakers"
    else:
        folds, shape = _drawn(
            data.strata()[known], data.speakers[known], "speakers", settings, seed
        )
        details = f"{shape}, speaker-disjoint"
    folds = tuple(replace(f, test=known[f.test], train=known[f.train]) for f in folds)
    notes = (_ANYONE,) * (len(known) < len(data.y))
    return Protocol(name, _INDEPENDENT, details, True, folds, notes)


def _known(speakers: Array | None) -> Array:
    return np.array([]) if speakers is None else np.unique(speakers[speakers != UNKNOWN])


def _stratified(data: Dataset, settings: EvaluationSettings, seed: int) -> Protocol[Fold]:
    heard = f"test speakers {'are' if len(_known(data.speakers)) else 'may be'} heard in training"
    if len(np.unique(data.sources)) > 1:
        folds, shape = _drawn(data.strata(), data.sources, "source recordings", settings, seed)
        details = f"{shape}, stratified, with each source recording in one fold; {heard}"
    else:
        _, first, utterance = np.unique(data.digests, return_index=True, return_inverse=True)
        stretches = first[utterance] * (settings.folds or _USUAL_FOLDS) // len(data.y)
        folds, shape = _drawn(data.strata(), stretches, "stretches", settings, seed)
        details = f"{shape}, each a stretch of the one source recording; {heard}"
    return Protocol("stratified", DEPENDENT, details, False, folds)


def _from_split(data: Dataset) -> Protocol[Fold]:
    if (split := data.groups.get("split")) is None:
        raise SerError(
            "evaluation.protocol=split needs a split: a table column of train, dev and test, or "
            "folders of those names that share no speaker."
        )
    fold = _holding_out(1, "test", ~np.isin(np.arange(len(split)), data.learnable_rows))
    learnt = (
        "searched on dev, fitted on train and dev"
        if DEV in split[fold.train]
        else "fitted on train"
    )
    shape = f"the corpus's own split, {learnt}, scored on {some_of(np.unique(split[fold.test]))}"
    return _as_given(data, "split", shape, (fold,))


def _as_given(data: Dataset, name: str, shape: str, folds: tuple[Fold, ...]) -> Protocol[Fold]:
    """The user's folds are followed, and called what they are."""

    def shared(groups: Array) -> Array:
        return np.unique(
            np.concatenate([np.intersect1d(groups[f.test], groups[f.train]) for f in folds])
        )

    if data.speakers is not None and len(both := _known(shared(data.speakers))):
        details = f"{shape}; the sides share speakers ({some_of(both, 3)})"
        return Protocol(name, DEPENDENT, details, False, folds)
    if data.speakers is not None and UNKNOWN not in data.speakers:
        return Protocol(name, _INDEPENDENT, f"{shape}, speaker-disjoint", True, folds)
    details = (
        f"{shape}, with {'no speakers given' if data.speakers is None else 'some speakers unknown'}"
    )
    if count := len(shared(data.sources)):
        details += f"; the sides share {counted(count, 'source recording')}"
    return Protocol(name, f"{DEPENDENT} for all that is known", details, False, folds)


def _by_corpus(data: Dataset) -> Protocol[Fold]:
    """Each corpus is scored as `ser evaluate --model` would score it under the others' model."""
    if "corpus" not in data.groups:
        raise SerError(
            "evaluation.protocol=corpora needs two or more corpora. Name several folders, or add "
            "a corpus column to --labels."
        )
    folds = _by_value(data.groups["corpus"])
    details = f"each of {len(folds)} corpora held out in turn"
    if data.task.labels:
        folds = tuple(_on_shared_labels(data, fold) for fold in folds)
        details += ", choosing among the labels that it shares with the others"
    if data.speakers is None:
        return Protocol("corpora", "Cross-corpus", details, None, folds)
    if shared_speakers := _in_several(data.speakers, data.groups["corpus"]):
        details += f"; the corpora share speakers ({some_of(shared_speakers, 3)})"
        return Protocol("corpora", "Cross-corpus, speaker-dependent", details, False, folds)
    return Protocol("corpora", "Cross-corpus", details, True, folds)


def _on_shared_labels(data: Dataset, fold: Fold) -> Fold:
    y = data.strata()
    shared = np.setdiff1d(np.intersect1d(y[fold.train], y[fold.test]), TIED)
    if len(shared) < 2:
        own = some_of(filter(None, data.task.decode(np.unique(y[fold.test]))), 12)
        raise SerError(
            f"{fold.name} shares fewer than two of its labels ({own}) with the other corpora. "
            "corpus.merge can rename labels."
        )
    return replace(fold, test=fold.test[np.isin(y[fold.test], shared)], classes=shared)


def _in_several(speakers: Array, groups: Array) -> list[str]:
    counts = Counter(speaker for speaker, _ in set(zip(speakers.tolist(), groups, strict=True)))
    return sorted(speaker for speaker, count in counts.items() if count > 1 and speaker != UNKNOWN)


def _by_value(values: Array) -> tuple[Fold, ...]:
    names = sorted(np.unique(values).tolist(), key=lambda name: (len(name), name))
    return tuple(_holding_out(1, name, values == name) for name in names)


def _holding_out(repeat: int, name: str, held: Array) -> Fold:
    return Fold(repeat, name, test=np.flatnonzero(held), train=np.flatnonzero(~held))


def _drawn(
    y: Array, groups: Array, noun: str, settings: EvaluationSettings, seed: int
) -> tuple[tuple[Fold, ...], str]:
    available = len(np.unique(groups))
    count = settings.folds or min(_USUAL_FOLDS, available)
    if count > available:
        raise SerError(f"evaluation.folds is {count}, but there are only {available} {noun}.")
    random = np.random.default_rng(seed)
    folds = []
    for repeat in range(1, settings.repeats + 1):
        number = group_folds(groups, y, count, random)
        folds += [_holding_out(repeat, str(k + 1), number == k) for k in range(count)]
    repeated = f" repeated {settings.repeats} times" if settings.repeats > 1 else ""
    return tuple(folds), f"{count} folds{repeated}"
