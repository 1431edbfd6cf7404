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
    name: str  # of the rating that it gives, or else "label" or "votes"
    value: float
    rater: str = ""


@dataclass(frozen=True, slots=True)
class Utterance:
    """A row of the manifest: a recording, or the part of it from `start` to `end` seconds."""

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
    columns: Mapping[str, str] = field(default_factory=dict)  # the table's other cells, by header
    votes: Mapping[str, float] = field(default_factory=dict)  # how many raters chose each label
    ratings: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # by target, then rater
    root: Path = field(default=Path(), compare=False)
    unpacked: Path | None = field(default=None, compare=False)  # if it is inside a Parquet file
    cells: tuple[Cell, ...] = field(default=(), compare=False, repr=False)  # until they are checked

    # Known once the file has been read.
    file_digest: str | None = None  # of its bytes
    sample_digest: int | None = None  # of the decoded span: equal for duplicates
    duration: float | None = None  # seconds
    speech_seconds: float | None = None  # once it is trimmed
    imported: bytes | None = field(default=None, repr=False)  # its row of a feature table, float32

    @property
    def id(self) -> str:
        """Its unique name in a manifest, such as `a.wav` or `call.wav#channel=2&t=1.5,4.0`."""
        parts = [f"channel={self.channel}"] if self.channel else []
        if self.start or self.end is not None:
            end = "" if self.end is None else self.end
            parts.append(f"t={self.start or 0},{end}")
        return f"{self.file}#{'&'.join(parts)}" if parts else self.file

    @property
    def path(self) -> Path:
        """Where its audio can be read."""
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
        """The groups that it belongs to, by kind. Folds are made of these."""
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
            return {name: statistics.fmean(values) for name, values in self.ratings.items()}
        targets: dict[str, Any] = {}
        if self.label:
            targets["label"] = self.label
        if self.votes:
            targets["votes"] = self.votes
        return targets

    @property
    def truth(self) -> Hashable:
        """Its mean ratings or else its label, in a form that can be compared and put in a set."""
        return tuple(self.targets.values()) if self.ratings else self.label

    def relabelled(self, names: Mapping[Any, Any]) -> "Utterance":
        """Return it with its label and votes renamed. `names` maps old labels to new ones."""
        votes: dict[str, float] = defaultdict(float)
        for label, count in self.votes.items():
            votes[names.get(label, label)] += count
        label = names.get(self.label, self.label)
        if label == self.label and votes == self.votes:
            return self
        return replace(self, label=label, votes=dict(votes))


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
    has_audio: bool = True  # False where only a feature table names the recordings
    doubts: tuple[str, ...] = ()  # about its numbers; the first is also `why_unlabelled`
    scales: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # corpus.scale

    @property
    def usable(self) -> list[Utterance]:
        """The utterances that are not left out."""
        return [utterance for utterance in self.utterances if not utterance.left_out]

    @property
    def corpora(self) -> list[str]:
        """The names of the corpora in use, or none if there is only one."""
        return sorted({utterance.corpus for utterance in self.usable if utterance.corpus})

    @property
    def left_out(self) -> dict[str, list[str]]:
        """The files of the utterances that are left out, by reason."""
        files = defaultdict(list)
        for utterance in self.utterances:
            if utterance.left_out:
                reason = utterance.left_out.partition(":")[0]
                files[reason].append(utterance.file)
        return dict(files)


def by_source(utterances: Iterable[Utterance]) -> list[list[Utterance]]:
    """Group the utterances by recording and channel, each group in the order of their starts."""
    sources = defaultdict(list)
    for utterance in sorted(utterances, key=lambda utterance: utterance.start or 0):
        sources[utterance.root, utterance.file, utterance.channel].append(utterance)
    return list(sources.values())
