"""One spelling for each label and speaker, and the user's choice among the labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ser.corpora.recording import Recording
from ser.runtime.errors import SerError, suggest

DROPPED = "label not kept"


def identity(name: str) -> str:
    """What `Happy ` shares with `happy`, and `03` with `3` and a spreadsheet's `3.0`."""
    plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")
    return re.sub(r"\A(-?)0*(\d+)(?:[.,]0+)?\Z", r"\1\2", plain)


def respell(recordings: Sequence[Recording]) -> list[Recording]:
    """Give every label, speaker and fold its most common spelling."""
    label = _usual(r.label for r in recordings)
    speaker = _usual(r.speaker for r in recordings)
    fold = _usual(r.fold for r in recordings)
    return [
        r
        if (label[r.label], speaker[r.speaker], fold[r.fold]) == (r.label, r.speaker, r.fold)
        else replace(r, label=label[r.label], speaker=speaker[r.speaker], fold=fold[r.fold])
        for r in recordings
    ]


def _usual(names: Iterable[str | None]) -> dict[str | None, str | None]:
    counts = Counter(filter(None, names))
    # Ties go to `happy` over `Happy` and to `03` over `3`, whatever the order of the rows.
    ranked = sorted(counts, key=lambda n: (counts[n], n == n.strip(), n.isdigit(), len(n), n))
    usual = {identity(name): unicodedata.normalize("NFC", name.strip()) for name in ranked}
    return {None: None} | {name: usual[identity(name)] for name in counts}


def choose_labels(
    recordings: Sequence[Recording],
    *,
    keep: Sequence[str],
    drop: Sequence[str],
    merge: Mapping[str, Sequence[str]],
) -> list[Recording]:
    """Merge labels, then leave out the recordings whose label is dropped or not kept."""
    labels = sorted({r.label for r in recordings if r.label})
    spelled = {identity(label): label for label in labels}
    merged: dict[str, str] = {}
    for new, olds in merge.items():
        if not new.strip() or not olds:
            raise SerError("corpus.merge takes a new label and its old ones: {happy: [joy, glad]}.")
        for old in _resolve(olds, labels, "corpus.merge"):
            if merged.setdefault(old, new) != new:
                raise SerError(f"corpus.merge puts '{old}' into both '{merged[old]}' and '{new}'.")
    for new in merge:  # merging into a label that exists joins it, however that is spelled
        merged.setdefault(spelled.get(identity(new), new), new)

    labels = sorted({merged.get(label, label) for label in labels})
    kept = _resolve(keep, labels, "corpus.keep")
    dropped = _resolve(drop, labels, "corpus.drop")
    if both := kept & dropped:
        raise SerError(f"'{min(both)}' is in both corpus.keep and corpus.drop. Remove it from one.")
    if not (wanted := (kept or set(labels)) - dropped):
        raise SerError("corpus.drop names every label, which leaves no recordings.")

    def choose(r: Recording) -> Recording:
        label = r.label and merged.get(r.label, r.label)
        return replace(
            r, label=label, left_out=r.left_out or (None if label in wanted else DROPPED)
        )

    return [choose(r) for r in recordings]


def _resolve(names: Sequence[str], labels: Sequence[str], key: str) -> set[str]:
    spelled = {identity(label): label for label in labels}
    for name in names:
        if identity(name) not in spelled:
            raise SerError(f"{key}: no recording has the label '{name}'. {suggest(name, labels)}")
    return {spelled[identity(name)] for name in names}
