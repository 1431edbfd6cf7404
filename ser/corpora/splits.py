"""Find a corpus's own split into train, dev and test sets, in its table or its folders."""

import functools
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from ser.corpora.labels import identity
from ser.corpora.manifest import Manifest, Utterance
from ser.corpora.unpack import is_packed
from ser.runtime.errors import SerError, some_of

TRAIN, DEV = "train", "dev"  # any other name is a test set's
NO_SPLIT = "in no part of the split"

_BETWEEN_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W\d_]+")
_SET_WORDS = re.compile(
    r"\b(?:(?P<train>train(?:ing|val|dev)?|trn)|(?P<dev>dev(?:el(?:opment)?)?|val(?:id(?:ation)?)?)"
    r"|(?P<test>(?:dev)?test(?:ing)?|tst|h[oe]ld ?out)|(?P<eval>eval(?:uation)?))"
    r"(?:set|data|[a-c])?\b"
)


def is_split(names: Collection[str]) -> bool:
    """Whether these name a training set, and a set to hold out."""
    parts = set(map(part_of, names)) - {None}
    return TRAIN in parts and len(parts) > 1


def with_split(manifest: Manifest) -> Manifest:
    """Give each utterance its set of the corpus's split, if the corpus has one.

    The split comes from the table's split column, or else its fold column, or else the folders.
    """
    usable = manifest.usable
    if any(utterance.split for utterance in usable):
        return _from_split_column(manifest)
    folds = {utterance.fold for utterance in usable if utterance.fold}
    if is_split(folds):
        return _from_fold_column(manifest)
    if not folds:
        folders = set(filter(None, map(_split_folder, usable)))
        if is_split(folders):
            return _from_folders(manifest, sorted(folders))
    return _noting_unused_column(manifest)


def _from_split_column(manifest: Manifest) -> Manifest:
    corpora = {utterance.corpus for utterance in manifest.usable}
    lacking = corpora - {utterance.corpus for utterance in manifest.usable if utterance.split}
    if lacking:
        return _without_split(manifest, f"{some_of(sorted(map(str, lacking)))} has none")
    placed = _placed(manifest, lambda utterance: utterance.split)
    if {utterance.split for utterance in placed.usable} == {TRAIN}:
        return _without_split(placed, "only its training set has usable recordings")
    return placed


def _without_split(manifest: Manifest, why: str) -> Manifest:
    utterances = tuple(replace(utterance, split=None) for utterance in manifest.utterances)
    caveat = f"No split is used, since {why}."
    return replace(manifest, utterances=utterances, caveats=(*manifest.caveats, caveat))


def _from_fold_column(manifest: Manifest) -> Manifest:
    placed = _placed(manifest, lambda utterance: utterance.fold)
    utterances = tuple(replace(utterance, fold=None) for utterance in placed.utterances)
    return replace(placed, utterances=utterances)


def _from_folders(manifest: Manifest, folders: Sequence[str]) -> Manifest:
    """Follow the folders only if they hold every usable recording and keep the speakers apart."""
    if all(map(_split_folder, manifest.usable)):
        placed = _placed(manifest, _split_folder)
        shared = _shared_speakers(placed.usable)
        if not shared:
            return placed
        why = f"they share speakers ({some_of(shared, 3)})"
    else:
        why = "some recordings are in none of them"
    caveat = f"The folders {some_of(folders)} are pooled, since {why}."
    return replace(manifest, caveats=(*manifest.caveats, caveat))


def _noting_unused_column(manifest: Manifest) -> Manifest:
    """Add a caveat if a column is called a split but names none."""
    usable = manifest.usable
    if not usable:
        return manifest
    headers = [header for header in usable[0].columns if "split" in header.lower()]
    if not headers:
        return manifest
    caveat = f"The column '{headers[0]}' is not used: it does not name train, and dev or test."
    return replace(manifest, caveats=(*manifest.caveats, caveat))


def _split_folder(utterance: Utterance) -> str | None:
    """Return the outermost of its folders that names a set, if any does."""
    if is_packed(utterance.file):  # a Parquet shard gives its set as a column instead
        return None
    folders = utterance.file.split("/")[:-1]
    return next(filter(part_of, folders), None)


@functools.cache
def part_of(name: str) -> str | None:
    """Return "train", "dev", "test" or "eval" if the words of `name` mean one, and else None.

    `PublicTest` and `dev_test` are tests, and `train-test-split` is nothing.
    """
    words = _BETWEEN_WORDS.sub(" ", name).lower()
    parts = {match.lastgroup for match in _SET_WORDS.finditer(words)}
    if TRAIN in parts and "test" in parts:
        return None
    for part in (TRAIN, "test", DEV, "eval"):
        if part in parts:
            return part
    return None


def _placed(manifest: Manifest, name_of: Callable[[Utterance], str | None]) -> Manifest:
    """Put each utterance into the set that `name_of` gives, and leave out those that have none."""
    usable_names = set(filter(None, map(name_of, manifest.usable)))
    if odd := sorted(name for name in usable_names if not part_of(name)):
        raise SerError(
            f"The split has '{odd[0]}', which is none of train, dev and test. Rename it, as in "
            f"test-{odd[0]}, or leave its cells empty to leave those recordings out."
        )
    parts = set(map(part_of, usable_names))
    eval_is_dev = "test" in parts and DEV not in parts  # then eval is the middle one

    def placed(utterance: Utterance) -> Utterance:
        if not utterance.usable_but_for_label:
            return replace(utterance, split=None)
        split = _set_called(name_of(utterance) or "", eval_is_dev)
        if split is None:
            return replace(utterance, split=None, left_out=NO_SPLIT)
        return replace(utterance, split=split)

    return replace(manifest, utterances=tuple(map(placed, manifest.utterances)))


@functools.cache
def _set_called(name: str, eval_is_dev: bool) -> str | None:
    """Return `TRAIN`, `DEV`, the `identity` of a test set's name, or None if it names no set."""
    part = part_of(name)
    if part == "eval" and eval_is_dev:
        return DEV
    if part in ("test", "eval"):
        return identity(name)
    return part


def _shared_speakers(utterances: Collection[Utterance]) -> list[str]:
    """Return the speakers who are in both a set that is learnt from and one that is scored."""
    has_test_set = any(utterance.split not in (TRAIN, DEV) for utterance in utterances)
    learnt_sets = {TRAIN, DEV} if has_test_set else {TRAIN}
    learnt = {}  # each speaker's name, by its identity
    scored = set()
    for utterance in utterances:
        if not utterance.speaker:
            continue
        if utterance.split in learnt_sets:
            learnt[identity(utterance.speaker)] = utterance.speaker
        else:
            scored.add(identity(utterance.speaker))
    return sorted(learnt[speaker] for speaker in learnt.keys() & scored)
