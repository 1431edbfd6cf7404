"""What a corpus is to the rest of the program."""

from dataclasses import dataclass
from pathlib import Path

STRAY = "does not follow the naming"  # a reason for leaving a file out that every layout has


@dataclass(frozen=True, slots=True)
class Recording:
    """One utterance: a file, or the part of it from `start` to `end` seconds."""

    file: str  # relative to the corpus's root, with forward slashes
    label: str | None = None
    speaker: str | None = None
    fold: str | None = None
    start: float | None = None
    end: float | None = None
    left_out: str | None = None  # the reason, if it is not to be used


@dataclass(frozen=True)
class Corpus:
    """Every recording found, used or not, sorted by file and start."""

    root: Path
    layout: str  # the name of the rule that gave the labels
    recordings: tuple[Recording, ...]
    known_as: str | None = None  # the public corpus that the names follow, even under a table
    notes: tuple[str, ...] = ()  # what the user should hear about how it was read
    why_unlabelled: str | None = None  # cause and fix, when no recording has a label
