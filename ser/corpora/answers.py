"""Ratings, and several raters' votes: which columns hold them, and what a row says."""

import fnmatch
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ser.corpora.headers import HEADERS, index_of, plain
from ser.corpora.text import BLANKS
from ser.runtime.errors import SerError, some_of, suggest

LABEL = "label"
CONSENSUS = ("majority", "soft", "mean")

_RATER = f"(?:{HEADERS['rater'][0].replace(' ', '|')}) (?:\\d+|[a-z])"  # rater 1, annotator b
_SHORT = f"(?:{_RATER}|(?:[a-z] )?\\d+)"  # also r 1, or a bare number
_VOTE = "(?:label|vote|annotation)"
_CLASS = f"(?:{_VOTE}|emotion|emo|cat|category|class)"
# A bare number after "emotion" is as likely to rank one rater's answers.
_VOTER = f"{_RATER}|{_VOTE} \\d+|{_SHORT} {_CLASS}|{_CLASS} (?:{_RATER}|[a-z] \\d+)"


@dataclass(frozen=True)
class Answers:
    """The columns of one table, by index."""

    header: Sequence[str]
    voters: Sequence[int]  # each holds one rater's label
    counts: Sequence[int]  # each holds the votes for the label in its header
    ratings: Mapping[str, Sequence[int]]  # by target
    notes: Sequence[str]

    @property
    def indices(self) -> set[int]:
        return {*self.voters, *self.counts}.union(*self.ratings.values())

    @property
    def setting(self) -> str:
        return (
            "corpus.votes" if self.counts else "corpus.raters" if self.voters else "corpus.target"
        )

    def displace(self, label_columns: Collection[int]) -> bool:
        """Whether those are not to be read as the label."""
        return bool(self.voters or self.counts) or not self.indices.isdisjoint(label_columns)

    def read(
        self, where: str, row: Sequence[str]
    ) -> tuple[dict[str, float], dict[str, tuple[float, ...]]]:
        """The row's votes and ratings."""

        def filled(indices: Sequence[int]) -> list[int]:
            return [n for n in indices if n < len(row) and row[n] not in BLANKS]

        def value(n: int, least: float = -math.inf) -> float:
            if (found := number(row[n])) is None or found < least:
                kind = "count of votes" if least == 0 else "number"
                raise SerError(f"{where}: '{row[n][:40]}' under {self.header[n]} is not a {kind}.")
            return found

        votes: dict[str, float] = dict(Counter(row[n] for n in filled(self.voters)))
        votes |= {self.header[n]: count for n in filled(self.counts) if (count := value(n, 0))}
        ratings = {name: tuple(map(value, filled(own))) for name, own in self.ratings.items()}
        return votes, {name: own for name, own in ratings.items() if own}


@dataclass(frozen=True)
class Questions:
    """The settings `corpus.target`, `corpus.raters`, `corpus.votes` and `corpus.consensus`."""

    targets: tuple[str, ...] = ()
    raters: Mapping[str, Sequence[str]] = field(default_factory=dict)
    counts: tuple[str, ...] = ()
    consensus: str | None = None

    def __post_init__(self) -> None:
        if stray := self.raters.keys() - {*(self.targets or [LABEL])}:
            raise SerError(f"corpus.raters.{min(stray)} needs corpus.target={min(stray)}.")
        if self.counts and (self.targets or self.raters):
            other = "target" if self.targets else "raters"
            raise SerError(f"corpus.votes and corpus.{other} both say what is learnt. Remove one.")
        if self.consensus and (self.consensus == "mean") != bool(self.targets):
            raise SerError(
                "corpus.consensus is majority or soft for labels, and mean for the ratings that "
                "corpus.target names."
            )

    @property
    def given(self) -> bool:
        return bool(self.targets or self.raters or self.counts)

    def answered_in(self, header: Sequence[str]) -> bool:
        """Whether these are the headers of such a table."""
        try:
            return bool(self.find(header, "", labelled=False).indices)
        except SerError:
            return False

    def is_answer(self, header: str) -> bool:
        """Whether a column of this name would be read as one, in any table."""
        given = (*self.targets, *self.counts, *(n for own in self.raters.values() for n in own))
        usual = "|".join([_VOTER, *map(_rated, self.targets)])
        return bool(re.fullmatch(usual, _words(header))) or any(
            _is(header, n) for n in _split(given)
        )

    def find(self, header: Sequence[str], where: str, *, labelled: bool) -> Answers:
        """Unless the table is `labelled` otherwise, columns such as `rater1` hold votes."""
        notes = []

        def columns(name: str, usual: str) -> list[int]:
            if name in self.raters:
                return _matching(self.raters[name], header, f"corpus.raters.{name}: {where}")
            if self.targets and plain(name) in map(plain, header):
                return [index_of(name, header, where)]
            found = [n for n, own in enumerate(header) if re.fullmatch(usual, _words(own))]
            if len(found) < 2:
                return []
            notes.append(f"{some_of(header[n] for n in found)} are taken for each rater's {name}.")
            return found

        ratings = {}
        for name in self.targets:
            ratings[name] = columns(name, _rated(name))
            if not ratings[name]:
                near = [own for own in header if plain(name) in plain(own)]
                hint = (
                    f"It has {some_of(near, 8)}." if near else suggest(name, filter(None, header))
                )
                raise SerError(f"corpus.target: {where} has no column '{name}'. {hint}")
        voted = not self.targets and not self.counts and (self.raters or not labelled)
        counts = _matching(self.counts, header, f"corpus.votes: {where}")
        return Answers(header, columns(LABEL, _VOTER) if voted else [], counts, ratings, notes)


def number(text: str) -> float | None:
    """With a decimal point or comma. None if it is no number, or not a finite one."""
    typed = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").replace(",", ".")
    try:
        return float(typed) if abs(float(typed)) < 1e30 and "_" not in typed else None
    except ValueError:
        return None


def _words(header: str) -> str:
    """`Rater1_arousal` is `rater 1 arousal`."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", header)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.casefold()))


def _rated(target: str) -> str:
    """The pattern of one rater's column."""
    return f"{_words(target)} {_SHORT}|{_SHORT} {_words(target)}"


def _split(given: Iterable[str]) -> list[str]:
    return [part.strip() for text in given for part in text.split(",")]


def _is(header: str, name: str) -> bool:
    """`name` is a header, or a pattern with * and ?."""
    if {"*", "?"} & set(name):
        return fnmatch.fnmatch(header.casefold(), name.casefold())
    return plain(header) == plain(name)


def _matching(given: Sequence[str], header: Sequence[str], where: str) -> list[int]:
    found = []
    for name in _split(given):
        if not (own := [index_of(one, header, where) for one in header if one and _is(one, name)]):
            raise SerError(f"{where} has no column '{name}'. {suggest(name, filter(None, header))}")
        found += own
    return list(dict.fromkeys(found))
