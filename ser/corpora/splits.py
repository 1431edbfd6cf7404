"""A fixed split into train, dev and test sets, from a table or from folders."""

import functools
import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from ser.corpora.labels import identity
from ser.corpora.manifest import Manifest, Utterance
from ser.corpora.unpack import is_packed
from ser.runtime.errors import SerError, some_of

TRAIN, DEV = "train", "dev"  # any other name is a test set's
NO_SPLIT = "in no part of the split"

_WORDS = re.compile(
    r"\b(?:(?P<train>train(?:ing|val|dev)?|trn)|(?P<dev>dev(?:el(?:opment)?)?|val(?:id(?:ation)?)?)"
    r"|(?P<test>(?:dev)?test(?:ing)?|tst|h[oe]ld ?out)|(?P<eval>eval(?:uation)?))"
    r"(?:set|data|[a-c])?\b"
)


def is_split(names: Collection[str]) -> bool:
    """Whether these name a training set, and a set to hold out."""
    parts = set(map(part_of, names)) - {None}
    return TRAIN in parts and len(parts) > 1


def with_split(manifest: Manifest) -> Manifest:
    """The table's split column or else its fold column, or else the folders, if they name one."""
    usable = manifest.usable
    if any(one.split for one in usable):
        lacking = {one.corpus for one in usable} - {one.corpus for one in usable if one.split}
        if lacking:
            whole = tuple(replace(one, split=None) for one in manifest.utterances)
            note = f"No split is used, since {some_of(sorted(map(str, lacking)))} has none."
            return replace(manifest, utterances=whole, caveats=(*manifest.caveats, note))
        placed = _placed(manifest, {one.id: one.split for one in usable})
        if {utterance.split for utterance in placed.usable} != {TRAIN}:
            return placed
        whole = tuple(replace(utterance, split=None) for utterance in placed.utterances)
        note = "No split is used, since only its training set has usable recordings."
        return replace(placed, utterances=whole, caveats=(*manifest.caveats, note))
    if is_split({one.fold for one in usable if one.fold}):
        unfolded = tuple(replace(one, fold=None) for one in manifest.utterances)
        return _placed(replace(manifest, utterances=unfolded), {u.id: u.fold for u in usable})
    folders = {utterance.id: _split_folder(utterance.file) for utterance in usable}
    names = sorted({name for name in folders.values() if name})
    if any(one.fold for one in usable) or not is_split(names):
        if usable and (
            header := next((h for h in usable[0].columns if "split" in h.lower()), None)
        ):
            note = f"The column '{header}' is not used: it does not name train, and dev or test."
            return replace(manifest, caveats=(*manifest.caveats, note))
        return manifest
    if None in folders.values():
        why = "some recordings are in none of them"
    elif shared := _shared_speakers(_placed(manifest, folders).usable):
        why = f"they share speakers ({some_of(shared, 3)})"
    else:
        return _placed(manifest, folders)
    pooled = f"The folders {some_of(names)} are pooled, since {why}."
    return replace(manifest, caveats=(*manifest.caveats, pooled))


def _split_folder(file: str) -> str | None:
    """The folder that names its part. A Parquet shard gives that as a column instead."""
    return None if is_packed(file) else next(filter(part_of, file.split("/")[:-1]), None)


@functools.cache
def part_of(name: str) -> str | None:
    """By its words: `PublicTest` and `dev_test` are tests, and `train-test-split` is nothing."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W\d_]+", " ", name).lower()
    parts = {found.lastgroup for found in _WORDS.finditer(words)}
    if {TRAIN, "test"} <= parts:
        return None
    return next((part for part in (TRAIN, "test", DEV, "eval") if part in parts), None)


def _placed(manifest: Manifest, typed: Mapping[str, str | None]) -> Manifest:
    """`typed` has each usable utterance's part, by its id."""
    parts = {name: part_of(name) for name in set(typed.values()) if name}
    if odd := sorted(name for name, part in parts.items() if not part):
        raise SerError(
            f"The split has '{odd[0]}', which is none of train, dev and test. Rename it, as in "
            f"test-{odd[0]}, or leave its cells empty to leave those recordings out."
        )
    if "test" in parts.values() and DEV not in parts.values():  # then eval is the middle one
        parts = {name: DEV if part == "eval" else part for name, part in parts.items()}
    names = {n: part if part in (TRAIN, DEV) else identity(n) for n, part in parts.items()}

    def placed(one: Utterance) -> Utterance:
        split = names.get(typed.get(one.id) or "")
        return replace(one, split=split, left_out=one.left_out or (None if split else NO_SPLIT))

    return replace(manifest, utterances=tuple(map(placed, manifest.utterances)))


def _shared_speakers(utterances: Collection[Utterance]) -> list[str]:
    """Between the sets that are learnt from and those that are scored."""
    parts = {one.split for one in utterances}
    learnt = {TRAIN, DEV} if parts - {TRAIN, DEV} else {TRAIN}
    sides = (
        {
            identity(u.speaker): u.speaker
            for u in utterances
            if u.speaker and (u.split in learnt) == s
        }
        for s in (True, False)
    )
    first, second = sides
    return sorted(first[name] for name in first.keys() & second.keys())
