"""A finished run as `ser compare` sees it: its results, and its primary method's predictions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ser.corpora.files import from_shared_folder, loose_path
from ser.evaluation.results import AnyResults
from ser.evaluation.scoring import LabelOrRatings
from ser.runtime.digests import digest


@dataclass(frozen=True)
class Entry:
    """One test of one utterance, from a run's `predictions.csv`."""

    file: str
    part: str  # its span and channel, as they end its id
    source: str  # a digest of its source recording; empty in 0.1.0
    speaker: str
    repeat: int
    fold: str
    true: LabelOrRatings
    predicted: LabelOrRatings

    @property
    def name(self) -> str:
        return self.file + self.part


@dataclass(frozen=True, eq=False)
class Run:
    name: str
    results: AnyResults
    entries: Sequence[Entry]  # of its primary method

    @property
    def targets(self) -> list[str]:
        return sorted(self.results.targets)

    @cached_property
    def sources(self) -> set[str]:
        """The digests of its source recordings, if it has them."""
        if not self.results.config["corpus.path"]:
            return set()  # without audio they are of features, which no other run would share
        return {entry.source for entry in self.entries if entry.source}

    @cached_property
    def loose_names(self) -> dict[str, str]:
        """For each file, a name that does not depend on where the corpus lay, or on its format."""
        files = sorted({entry.file for entry in self.entries})
        return dict(zip(files, map(loose_path, from_shared_folder(files)), strict=True))

    def canonical(self, *, by_digest: bool) -> list[Entry]:
        """Its entries, in terms that any run on the same recordings shares.

        A source goes by its digest or else by its loose name, and a speaker by what they said.
        """
        entries = self.entries
        if not by_digest:
            entries = [replace(entry, source=self.loose_names[entry.file]) for entry in entries]
        said = defaultdict(set)
        for entry in entries:
            said[entry.speaker].add((entry.source, entry.part))
        voices = {speaker: digest(sorted(parts)) for speaker, parts in said.items() if speaker}
        return [replace(entry, speaker=voices.get(entry.speaker, "")) for entry in entries]
