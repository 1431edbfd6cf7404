"""The manifest: what every reader produces, and all that the rest of the program knows of it."""

import statistics
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

# Reasons for leaving an utterance out that several readers share.
STRAY = "does not follow the naming"
NO_FILE = "row without a file"
TIE = "a tie between labels"
DROPPED = "label not kept"


class Cell(NamedTuple):
    """A number in a table, with its place, for a message about it."""

    where: str  # the table and the line
    column: str
    name: str  # of what it gives: a target, or else label or votes
    value: float
    rater: str = ""


@dataclass(frozen=True, slots=True)
class Utterance:
    """A file, or the part of it from `start` to `end` seconds, with what is known about it."""

    file: str  # from `root`, with forward slashes
    label: str | None = None
    speaker: str | None = None
    fold: str | None = None
    start: float | None = None
    end: float | None = None
    left_out: str | None = None  # if it is not to be used: "reason", or "reason: details"
    channel: int | None = None  # from 1; None for all channels mixed
    corpus: str | None = None  # only where there are several
    split: str | None = None  # train, dev, or the name of a test set
    columns: Mapping[str, str] = field(default_factory=dict)  # the table's others, by header
    votes: Mapping[str, float] = field(default_factory=dict)  # how many raters chose each label
    ratings: Mapping[str, tuple[float, ...]] = field(
        default_factory=dict
    )  # each rater's, by target
    root: Path = field(default=Path(), compare=False)
    unpacked: Path | None = field(default=None, compare=False)  # if it is inside a Parquet file
    cells: tuple[Cell, ...] = field(default=(), compare=False, repr=False)  # until they are checked

    # Known once the file has been read.
    file_digest: str | None = None  # of its bytes
    sample_digest: int | None = None  # of the decoded span: equal for identical recordings
    duration: float | None = None  # seconds
    speech_seconds: float | None = None  # once it is trimmed
    imported: bytes | None = field(default=None, repr=False)  # its row of a feature table, float32

    @property
    def id(self) -> str:
        """Unique in a manifest, such as `a.wav` or `call.wav#channel=2&t=1.5,4.0`."""
        parts = [f"channel={self.channel}"] if self.channel else []
        if self.start or self.end is not None:
            parts.append(f"t={self.start or 0},{'' if self.end is None else self.end}")
        return f"{self.file}#{'&'.join(parts)}" if parts else self.file

    @property
    def path(self) -> Path:
        return self.unpacked or self.root / self.file

    @property
    def span(self) -> tuple[float | None, float | None]:
        return self.start, self.end

    @property
    def usable_but_for_label(self) -> bool:
        """Whether it is usable, or is left out only for a tie or for a label that is not kept.

        Raters are compared on those too, so they are placed and filtered like the usable ones.
        """
        return not self.left_out or self.left_out in (TIE, DROPPED)

    @property
    def groups(self) -> dict[str, str | None]:
        """What it shares with other utterances. Folds are made of these."""
        return {
            "corpus": self.corpus,
            "speaker": self.speaker,
            "recording": self.file,
            "fold": self.fold,
            "split": self.split,
        }

    @property
    def targets(self) -> dict[str, Any]:
        """What can be learnt from it, by name: its mean ratings, or else its label and votes."""
        if self.ratings:
            return {name: statistics.fmean(own) for name, own in self.ratings.items()}
        return {name: it for name, it in (("label", self.label), ("votes", self.votes)) if it}

    @property
    def truth(self) -> Hashable:
        """Its mean ratings or else its label, for telling whether two are alike in that."""
        return tuple(self.targets.values()) if self.ratings else self.label

    def relabelled(self, names: Mapping[Any, Any]) -> "Utterance":
        """With other names for some labels, in its votes too."""
        votes: dict[str, float] = defaultdict(float)
        for label, count in self.votes.items():
            votes[names.get(label, label)] += count
        label = names.get(self.label, self.label)
        same = (label, votes) == (self.label, self.votes)
        return self if same else replace(self, label=label, votes=dict(votes))


@dataclass(frozen=True)
class Manifest:
    """Every utterance found, used or not, sorted by file and start."""

    root: Path  # the folder of the recordings; of several, the one that holds them all
    layout: str  # the name of the rule that gave the labels
    utterances: tuple[Utterance, ...]
    known_as: str | None = None  # the one public corpus that the names follow, even under a table
    notes: tuple[str, ...] = ()  # what the user should hear about how it was read
    why_unlabelled: str | None = None  # cause and fix, when a corpus has no labels
    caveats: tuple[str, ...] = ()  # notes that also go with any result
    speakers_from: str | None = None  # such as "the label table"
    speakers_guessed: bool = False
    has_audio: bool = True  # or a feature table names the recordings
    doubts: tuple[str, ...] = ()  # about its numbers; the first is also `why_unlabelled`
    scales: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # corpus.scale

    @property
    def usable(self) -> list[Utterance]:
        return [one for one in self.utterances if not one.left_out]

    @property
    def corpora(self) -> list[str]:
        """Their names, where there are several."""
        return sorted({one.corpus for one in self.usable if one.corpus})

    @property
    def left_out(self) -> dict[str, list[str]]:
        """The files of the other utterances, by reason."""
        files = defaultdict(list)
        for one in self.utterances:
            if one.left_out:
                files[one.left_out.partition(":")[0]].append(one.file)
        return dict(files)


def by_source(utterances: Iterable[Utterance]) -> list[list[Utterance]]:
    """Those of each file and channel, in the order in which one pass through it meets them."""
    sources = defaultdict(list)
    for one in sorted(utterances, key=lambda one: one.start or 0):
        sources[one.root, one.file, one.channel].append(one)
    return list(sources.values())
