"""Which of a manifest's utterances can be learnt from and tested without a leak."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ser.corpora import Utterance
from ser.corpora.labels import leaders
from ser.corpora.splits import DEV, TRAIN
from ser.examples.base import Start
from ser.examples.duplicates import UNCHECKED, duplicate_groups, fingerprints, heard_by, speakers_of
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError, counted, some_of
from ser.runtime.progress import log
from ser.store.extraction import Extraction
from ser.store.traits import Traits, find_traits

_TEST_FIRST = {DEV: 1, TRAIN: 2}  # the order in which a split's sets may claim a recording


@dataclass(frozen=True)
class Usable:
    rows: list[int]  # among the utterances that were offered
    traits: list[Traits] | None  # this and the next: of each row
    duplicates: Array  # a number that it shares with its duplicates
    heard_speakers: set[str]  # who have recordings that the model to adapt learnt from
    notes: list[str]


def find_usable(
    utterances: Sequence[Utterance], extraction: Extraction, start: Start | None
) -> Usable:
    """Leave out what has no target, what the model to adapt knows, and misfiled duplicates."""
    rows, warnings = _with_a_target(utterances), []
    traits = find_traits(utterances, extraction.store, extraction.workers)
    if traits is None:
        warnings.append(UNCHECKED)

    heard_speakers = set()
    if start:
        heard = heard_by(start.model, utterances, traits)
        heard_speakers = speakers_of(utterances, heard)
        unheard = [row for row in rows if not heard[row]]
        if not unheard:
            raise SerError(
                f"{start.name} was trained on these very recordings. Adapt it to others."
            )
        if count := len(rows) - len(unheard):  # on those, it is too often right
            warnings.append(
                f"Left out {counted(count, 'recording')} that {start.name} learnt from."
            )
        rows = unheard

    groups = duplicate_groups(utterances, fingerprints(traits))
    rows, misfiled = _in_one_home(utterances, rows, groups)
    if misfiled:
        warnings.append(
            f"Left out {counted(len(misfiled), 'duplicate')} of recordings that are filed under "
            f"another speaker, fold, split or corpus: {some_of(misfiled, 3)}."
        )
    for warning in warnings:
        log.warning(warning)
    notes = list(warnings)
    if count := len(rows) - len(np.unique(groups[rows])):
        notes.append(
            f"Duplicates or overlaps of other recordings: {count:,}. Each is held out together "
            "with its original."
        )
    kept_traits = None if traits is None else [traits[row] for row in rows]
    return Usable(rows, kept_traits, groups[rows], heard_speakers, notes)


def _with_a_target(utterances: Sequence[Utterance]) -> list[int]:
    """The rows that teach something. A tie does, if it is between labels that win elsewhere."""
    labels = {utterance.label for utterance in utterances}
    return [
        row
        for row, utterance in enumerate(utterances)
        if utterance.ratings or (utterance.targets and labels.issuperset(leaders(utterance.votes)))
    ]


def _in_one_home(
    utterances: Sequence[Utterance], rows: Sequence[int], groups: Array
) -> tuple[list[int], list[str]]:
    """The rows to keep, and the files of the others.

    Duplicates stay only if they share their speaker, fold, corpus and side of a split, since no
    fold could hold them out together otherwise.
    """

    def side(row: int) -> int:
        return _TEST_FIRST.get(utterances[row].split or "", 0)

    def precedence(row: int) -> tuple[object, ...]:  # so that names decide as little as they can
        return side(row), utterances[row].sample_digest, str(utterances[row].truth)

    homes: dict[int, object] = {}
    kept, misfiled = [], []
    for row in sorted(rows, key=precedence):
        utterance = utterances[row]
        home = utterance.speaker, utterance.fold, utterance.corpus, side(row)
        if homes.setdefault(groups[row], home) == home:
            kept.append(row)
        else:
            misfiled.append(utterance.file)
    return sorted(kept), misfiled
