"""Finished runs side by side: which were tested on the same recordings, and how they differ."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ser.corpora.files import from_shared_folder, loose_path
from ser.evaluation.label_results import tested_pairs
from ser.evaluation.outcomes import Predictions
from ser.evaluation.results import AnyResults, RatingResults
from ser.evaluation.scorecard import Scorecard, Truth, scorecard
from ser.evaluation.significance import holm, least_p
from ser.runtime.digests import digest
from ser.runtime.errors import SerError, counted, some_of


@dataclass(frozen=True)
class Entry:
    """One test of one utterance, from a run's `predictions.csv`."""

    file: str
    part: str  # its span and channel, as they end its id
    source: str  # a digest of its source recording; empty in 0.1.0
    speaker: str
    repeat: int
    fold: str
    true: str | tuple[float, ...]
    predicted: str | tuple[float, ...]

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
        return sorted(self.results.targets) if isinstance(self.results, RatingResults) else []

    @cached_property
    def sources(self) -> set[str]:
        """Without audio, they are digests of features, which no other run would share."""
        heard = self.results.config["corpus.path"]
        return {entry.source for entry in self.entries if heard} - {""}

    @cached_property
    def files(self) -> dict[str, str]:
        """Each one's name, wherever the corpus lay and whatever its format."""
        own = sorted({entry.file for entry in self.entries})
        return dict(zip(own, map(loose_path, from_shared_folder(own)), strict=True))

    def canonical(self, *, digested: bool) -> list[Entry]:
        """Its entries in terms that any run on the same recordings shares: a source goes by its
        samples or else by its name, and a speaker by what they said."""
        entries = [e if digested else replace(e, source=self.files[e.file]) for e in self.entries]
        said = defaultdict(set)
        for entry in entries:
            said[entry.speaker].add((entry.source, entry.part))
        voices = {speaker: speaker and digest(sorted(own)) for speaker, own in said.items()}
        return [replace(entry, speaker=voices[entry.speaker]) for entry in entries]


@dataclass(frozen=True)
class Comparison:
    corpora: list[list[Run]]  # each one's runs; the first is tested against
    tests: Mapping[Run, tuple[float, float, float]]  # the lead over it, p, and Holm's p
    notes: list[str]


def compare(runs: Sequence[Run], *, paired: bool) -> Comparison:
    """Holm's correction is over all the tests, in every corpus."""
    corpora: list[list[Run]] = []
    for run in runs:
        if home := next((own for own in corpora if any(_overlap(run, o) for o in own)), None):
            home.append(run)
        else:
            corpora.append([run])
    cards: dict[Run, Scorecard] = {}
    rivals: dict[Run, Run] = {}
    for first, *others in corpora if paired else ():
        digested = all(run.sources for run in (first, *others))
        for run in others:
            if found := next(_differences(first, run, digested=digested), None):
                raise SerError(
                    f"{first.name} and {run.name} cannot be paired: {found} Evaluate them alike, "
                    "or add --unpaired to show them without a test."
                )
        cards |= {run: _card(run, digested=digested) for run in (first, *others)}
        rivals |= dict.fromkeys(others, first)
    tests = tested_pairs(cards, rivals, np.random.default_rng(0))
    least = max(holm([least_p(cards[run].units, 1) for run in rivals]), default=0)
    notes = [f"With so few speakers, some p cannot fall below {least:.3f}."] * (least >= 0.05)
    return Comparison(corpora, tests, notes)


def _overlap(a: Run, b: Run) -> bool:
    """Whether they are about one corpus. A run of several is not about any one of them."""
    ours, theirs = a.results.corpus, b.results.corpus
    if a.targets != b.targets or len(ours.names) != len(theirs.names):
        return False
    if ours.path == theirs.path and ours.names == theirs.names:
        return True
    if a.sources and b.sources:
        return not a.sources.isdisjoint(b.sources)
    if ours.known_as or theirs.known_as:
        return ours.known_as == theirs.known_as
    first, second = ({(run.files[e.file], e.true) for e in run.entries} for run in (a, b))
    return len(first & second) > 0.9 * min(len(first), len(second))


def _differences(a: Run, b: Run, *, digested: bool) -> Iterator[str]:
    """Sentences."""
    entries = {run: run.canonical(digested=digested) for run in (a, b)}

    def only(first: Run, second: Run, fact: Callable[[Entry], Hashable]) -> list[Entry]:
        """The entries of the first that have no counterpart in the second."""
        left, found = Counter((e.source, e.part, fact(e)) for e in entries[second]), []
        exact = {(e.name, fact(e)) for e in entries[second]}
        for entry in sorted(entries[first], key=lambda e: (e.name, fact(e)) not in exact):
            left[own := (entry.source, entry.part, fact(entry))] -= 1
            found += [entry] * (left[own] < 0)
        return found

    def listed(some: Sequence[Entry]) -> str:
        names = dict.fromkeys(entry.name for entry in some)
        return f"{counted(len(names), 'recording')} ({some_of(names, 3)})"

    ours, theirs = a.results.protocol, b.results.protocol
    folds = f"their folds differ. {a.name}: {ours.description} {b.name}: {theirs.description}"
    if ours.repeats != theirs.repeats:
        yield folds
    sides = [(x.name, own) for x, y in ((a, b), (b, a)) if (own := only(x, y, lambda e: e.repeat))]
    if len(sides) == 2 and {e.name for e in sides[0][1]} == {e.name for e in sides[1][1]}:
        yield f"their recordings differ, with other audio under the names of {listed(sides[0][1])}."
    if sides:
        parts = (f"{name} alone has {listed(own)}" for name, own in sides)
        yield f"their recordings differ. {'; '.join(parts)}. corpus.exclude leaves some out."
    if unlike := only(a, b, lambda e: e.true):
        yield f"the {'ratings' if a.targets else 'labels'} of {listed(unlike)} differ."
    if unlike := only(a, b, lambda e: e.speaker):
        yield f"the speakers of {listed(unlike)} differ."

    def partition(run: Run) -> Counter[Hashable]:
        members = defaultdict(list)
        for entry in entries[run]:
            members[entry.repeat, entry.fold].append((entry.source, entry.part))
        return Counter(tuple(sorted(own)) for own in members.values())

    if partition(a) != partition(b):
        seeds = f" Their seeds are {a.results.seed} and {b.results.seed}."
        yield folds + seeds * (a.results.seed != b.results.seed)


def _card(run: Run, *, digested: bool) -> Scorecard:
    """Its units come in the same order as those of any run that it can be paired with."""
    entries, count = run.canonical(digested=digested), len(run.entries)
    predicted = np.array([entry.predicted for entry in entries])
    table = Predictions(
        np.arange(count),
        np.array([entry.repeat for entry in entries]),
        np.array([entry.fold for entry in entries]),
        *(predicted, np.zeros(count), np.zeros(count, bool), predicted),
    )
    groups = {
        "speaker": np.array([entry.speaker for entry in entries]),
        "source": np.unique([entry.source for entry in entries], return_inverse=True)[1],
    }
    return scorecard(table, Truth(np.array([entry.true for entry in entries]), groups))
