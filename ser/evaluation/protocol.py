"""Decide which utterances are held out together, and say so in plain words."""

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

_MAX_SPEAKERS_FOR_LOSO = 12
_USUAL_FOLDS = 5
_INDEPENDENT = "Speaker-independent"
DEPENDENT = "Speaker-dependent"
_UNKNOWN_SPEAKERS_NOTE = (
    "Recordings whose speaker is unknown could be anyone's, so they are on neither side of a fold. "
    "`ser train` does learn from them."
)


@dataclass(frozen=True)
class HeldOut:
    """The test side of a fold."""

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
    """The folds of an evaluation, and the words that say what they are."""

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
    """The folds of a dataset that has a row for each utterance."""
    name = _chosen_name(data, settings)
    if "fold" in data.groups and name != "table":
        log.warning(f"The table's fold column is not used by the {name} protocol.")
    if settings.drawn and name not in ("speakers", "stratified"):
        raise SerError(
            f"evaluation.folds and evaluation.repeats don't apply to the {name} protocol, whose "
            "folds are fixed. Remove them, or set evaluation.protocol=speakers."
        )
    if name == "split":
        protocol = _from_split(data)
    elif name == "table":
        protocol = _from_table(data)
    elif name == "corpora":
        protocol = _by_corpus(data)
    elif name == "stratified":
        protocol = _stratified(data, settings, seed)
    else:
        protocol = _by_speaker(name, data, settings, seed)
    return _without_testing_ties(protocol, data)


def _chosen_name(data: Dataset, settings: EvaluationSettings) -> str:
    """The protocol that the settings ask for or, under `auto`, that suits the corpus."""
    name = settings.protocol
    has_fold_column = "fold" in data.groups
    if "split" in data.groups and (name == "auto" or (name == "table" and not has_fold_column)):
        return "split"
    if name != "auto":
        return name
    if has_fold_column and not settings.drawn:
        return "table"
    speakers = len(_known(data.speakers))
    if speakers < 2:
        return "stratified"
    return "speakers" if settings.drawn or speakers > _MAX_SPEAKERS_FOR_LOSO else "loso"


def _without_testing_ties(protocol: Protocol[Fold], data: Dataset) -> Protocol[Fold]:
    """Take ties off the test sides: they can be learnt from, but have no label to score."""
    decided = data.strata() != TIED
    trimmed = [replace(fold, test=fold.test[decided[fold.test]]) for fold in protocol.folds]
    folds = tuple(fold for fold in trimmed if len(fold.test))
    if not folds:
        raise SerError("Every recording that could be tested has tied votes.")
    return replace(protocol, folds=folds)


def _by_speaker(
    name: str, data: Dataset, settings: EvaluationSettings, seed: int
) -> Protocol[Fold]:
    """Hold out whole speakers: one at a time for `loso`, and otherwise in drawn folds."""
    count = len(_known(data.speakers))
    if data.speakers is None or count < 2:
        raise SerError(
            f"evaluation.protocol={name} needs two or more known speakers. "
            "Add a speaker column to --labels, or set evaluation.protocol=stratified."
        )
    rows = np.flatnonzero(data.speakers != UNKNOWN)
    if name == "loso":
        folds = _by_value(data.speakers[rows])
        details = f"leave-one-speaker-out over {count} speakers"
    else:
        folds, shape = _drawn(data.strata()[rows], data.speakers[rows], "speakers", settings, seed)
        details = f"{shape}, speaker-disjoint"
    folds = tuple(replace(fold, test=rows[fold.test], train=rows[fold.train]) for fold in folds)
    notes = (_UNKNOWN_SPEAKERS_NOTE,) if len(rows) < len(data.y) else ()
    return Protocol(name, _INDEPENDENT, details, speakers_held_out=True, folds=folds, notes=notes)


def _stratified(data: Dataset, settings: EvaluationSettings, seed: int) -> Protocol[Fold]:
    """Hold out source recordings or, if there is only one, stretches of it."""
    heard = f"test speakers {'are' if len(_known(data.speakers)) else 'may be'} heard in training"
    if len(np.unique(data.sources)) > 1:
        folds, shape = _drawn(data.strata(), data.sources, "source recordings", settings, seed)
        details = f"{shape}, stratified, with each source recording in one fold; {heard}"
    else:
        # A duplicate goes where its first occurrence does.
        _, first_rows, which = np.unique(data.digests, return_index=True, return_inverse=True)
        stretches = first_rows[which] * (settings.folds or _USUAL_FOLDS) // len(data.y)
        folds, shape = _drawn(data.strata(), stretches, "stretches", settings, seed)
        details = f"{shape}, each a stretch of the one source recording; {heard}"
    return Protocol("stratified", DEPENDENT, details, speakers_held_out=False, folds=folds)


def _from_split(data: Dataset) -> Protocol[Fold]:
    """One fold, which tests the test sets of the corpus's split."""
    split = data.groups.get("split")
    if split is None:
        raise SerError(
            "evaluation.protocol=split needs a split: a table column of train, dev and test, or "
            "folders of those names that share no speaker."
        )
    fold = _holding_out(1, "test", ~np.isin(np.arange(len(split)), data.learnable_rows))
    if DEV in split[fold.train]:
        learnt = "searched on dev, fitted on train and dev"
    else:
        learnt = "fitted on train"
    shape = f"the corpus's own split, {learnt}, scored on {some_of(np.unique(split[fold.test]))}"
    return _as_given(data, "split", shape, (fold,))


def _from_table(data: Dataset) -> Protocol[Fold]:
    folds = _by_value(data.groups["fold"]) if "fold" in data.groups else ()
    if len(folds) < 2:
        raise SerError("Folds from the label table need a fold column with two or more values.")
    return _as_given(data, "table", f"the label table's {len(folds)} folds", folds)


def _as_given(data: Dataset, name: str, shape: str, folds: tuple[Fold, ...]) -> Protocol[Fold]:
    """Follow the user's folds, and call them what they are."""
    if data.speakers is None:
        details = f"{shape}, with no speakers given"
    else:
        shared = _known(_on_both_sides(data.speakers, folds))
        if len(shared):
            details = f"{shape}; the sides share speakers ({some_of(shared, 3)})"
            return Protocol(name, DEPENDENT, details, speakers_held_out=False, folds=folds)
        if UNKNOWN not in data.speakers:
            details = f"{shape}, speaker-disjoint"
            return Protocol(name, _INDEPENDENT, details, speakers_held_out=True, folds=folds)
        details = f"{shape}, with some speakers unknown"
    if count := len(_on_both_sides(data.sources, folds)):
        details += f"; the sides share {counted(count, 'source recording')}"
    kind = f"{DEPENDENT} for all that is known"
    return Protocol(name, kind, details, speakers_held_out=False, folds=folds)


def _by_corpus(data: Dataset) -> Protocol[Fold]:
    """Hold out each corpus, as `ser evaluate --model` would score it under the others' model."""
    if "corpus" not in data.groups:
        raise SerError(
            "evaluation.protocol=corpora needs two or more corpora. Name several folders, or add "
            "a corpus column to --labels."
        )
    whole_corpora = _by_value(data.groups["corpus"])
    folds = tuple(_on_what_is_shared(data, fold) for fold in whole_corpora)
    details = f"each of {len(folds)} corpora held out in turn"
    if any(fold.classes is not None for fold in folds):
        details += ", choosing among the labels that it shares with the others"
    if data.speakers is None:
        return Protocol("corpora", "Cross-corpus", details, speakers_held_out=None, folds=folds)
    shared = _known(_on_both_sides(data.speakers, whole_corpora))
    if len(shared):
        details += f"; the corpora share speakers ({some_of(shared, 3)})"
        kind = "Cross-corpus, speaker-dependent"
        return Protocol("corpora", kind, details, speakers_held_out=False, folds=folds)
    return Protocol("corpora", "Cross-corpus", details, speakers_held_out=True, folds=folds)


def _on_what_is_shared(data: Dataset, fold: Fold) -> Fold:
    """The fold, testing only what the other corpora can teach."""
    scored, classes = data.task.across_corpora(data.y[fold.train], data.y[fold.test], fold.name)
    return replace(fold, test=fold.test[scored], classes=classes)


def _known(speakers: Array | None) -> Array:
    """The distinct speakers that are known."""
    return np.array([]) if speakers is None else np.unique(speakers[speakers != UNKNOWN])


def _on_both_sides(groups: Array, folds: tuple[Fold, ...]) -> Array:
    """The groups that some fold both trains on and tests."""
    by_fold = [np.intersect1d(groups[fold.test], groups[fold.train]) for fold in folds]
    return np.unique(np.concatenate(by_fold))


def _by_value(values: Array) -> tuple[Fold, ...]:
    """A fold that holds out each value. Shorter names come first, so that 2 precedes 10."""
    names = sorted(np.unique(values).tolist(), key=lambda name: (len(name), name))
    return tuple(_holding_out(1, name, values == name) for name in names)


def _holding_out(repeat: int, name: str, held: Array) -> Fold:
    return Fold(repeat, name, test=np.flatnonzero(held), train=np.flatnonzero(~held))


def _drawn(
    strata: Array, groups: Array, noun: str, settings: EvaluationSettings, seed: int
) -> tuple[tuple[Fold, ...], str]:
    """Random folds that keep each group whole, and words for them. `noun` names the groups."""
    available = len(np.unique(groups))
    count = settings.folds or min(_USUAL_FOLDS, available)
    if count > available:
        raise SerError(f"evaluation.folds is {count}, but there are only {available} {noun}.")
    random = np.random.default_rng(seed)
    folds = []
    for repeat in range(1, settings.repeats + 1):
        number = group_folds(groups, strata, count, random)
        folds += [_holding_out(repeat, str(k + 1), number == k) for k in range(count)]
    repeated = f" repeated {settings.repeats} times" if settings.repeats > 1 else ""
    return tuple(folds), f"{count} folds{repeated}"
