"""A fixed split into train, dev and test sets, from a table or from folders."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from ser.corpora.labels import identity
from ser.corpora.manifest import Manifest, Utterance
from ser.runtime.errors import SerError, some_of

TRAIN, DEV = "train", "dev"  # any other name is a test set's
NO_SPLIT = "in no part of the split"

_NAME = re.compile(
    r"(?:(?P<train>train(?:ing)?|trn)|(?P<dev>dev(?:el(?:opment)?)?|val(?:id(?:ation)?)?)"
    r"|(?P<test>test(?:ing)?|tst|h[oe]ld[ _-]?out)|(?P<eval>eval(?:uation)?))"
    r"(?:set|data|[a-c]|\d+|[ _.-].+)?"
)


def is_split(names: Collection[str]) -> bool:
    """Whether these name a training set, and a set to hold out."""
    parts = set(map(_part, names)) - {None}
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
        return _placed(manifest, {one.id: one.split for one in usable})
    if is_split({one.fold for one in usable if one.fold}):
        unfolded = tuple(replace(one, fold=None) for one in manifest.utterances)
        return _placed(replace(manifest, utterances=unfolded), {u.id: u.fold for u in usable})
    folders = {one.id: next(filter(_part, one.file.split("/")[:-1]), None) for one in usable}
    names = sorted({name for name in folders.values() if name})
    if any(one.fold for one in usable) or not is_split(names):
        return manifest
    if None in folders.values():
        why = "some recordings are in none of them"
    elif shared := _shared_speakers(_placed(manifest, folders).usable):
        why = f"they share speakers ({some_of(shared, 3)}), who are held out instead"
    else:
        return _placed(manifest, folders)
    pooled = f"The folders {some_of(names)} are pooled, since {why}."
    return replace(manifest, caveats=(*manifest.caveats, pooled))


def _part(name: str) -> str | None:
    found = _NAME.fullmatch(identity(name))
    return found and found.lastgroup


def _placed(manifest: Manifest, typed: Mapping[str, str | None]) -> Manifest:
    """`typed` has each usable utterance's part, by its id."""
    parts = {name: _part(name) for name in set(typed.values()) if name}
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
