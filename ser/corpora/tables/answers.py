"""Ratings, and several raters' votes: which columns hold them, and what a row says."""

import fnmatch
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ser.corpora.labels import identity, is_placeholder
from ser.corpora.manifest import Cell
from ser.corpora.tables.headers import HEADERS, index_of, plain
from ser.corpora.tables.table_text import BLANKS
from ser.runtime.errors import SerError, some_of, suggest

LABEL, VOTES = "label", "votes"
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
    is_missing: Callable[[str], bool]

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
        self, where: str, row: Sequence[str], rater: str
    ) -> tuple[dict[str, float], dict[str, tuple[float, ...]], tuple[Cell, ...]]:
        """The row's votes and ratings, and the cells of its numbers."""
        said = (row[index] for index in self.voters if index < len(row))
        votes: dict[str, float] = dict(Counter(text for text in said if text not in BLANKS))
        cells = self._numbers(where, row, VOTES, self.counts, rater)
        for cell in cells:
            if cell.value < 0:
                raise _no_number(where, f"{cell.value:g}", cell.column, "count of votes")
            if cell.value:
                votes[cell.column] = cell.value
        ratings = {}
        for target, indices in self.ratings.items():
            if answers := self._numbers(where, row, target, indices, rater):
                ratings[target] = tuple(cell.value for cell in answers)
                cells += answers
        return votes, ratings, tuple(cells)

    def _numbers(
        self, where: str, row: Sequence[str], name: str, indices: Sequence[int], rater: str
    ) -> list[Cell]:
        cells = []
        for index in indices:
            text, column = row[index] if index < len(row) else "", self.header[index]
            if text in BLANKS or self.is_missing(text):
                continue
            if (value := number(text)) is not None:
                whose = column if len(indices) > 1 else rater
                cells.append(Cell(where, column, name, value, whose))
            elif not is_placeholder(text) and text != "None":
                raise _no_number(where, text, column, "count of votes" if self.counts else "number")
        return cells


def _no_number(where: str, text: str, column: str, kind: str) -> SerError:
    return SerError(
        f"{where}: '{text[:40]}' under {column} is not a {kind}. If it stands for no answer, add "
        f"--set 'corpus.missing={text[:40]}'."
    )


@dataclass(frozen=True)
class Questions:
    """What the `corpus` settings say about the answers in a table."""

    targets: tuple[str, ...] = ()
    raters: Mapping[str, Sequence[str]] = field(default_factory=dict)
    counts: tuple[str, ...] = ()
    consensus: str | None = None
    missing: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()  # the labels that corpus.keep, drop and merge name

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

    def is_missing(self, text: str) -> bool:
        """Whether `corpus.missing` lists it, in any spelling."""
        return bool(self.missing) and _value(text) in self._missing_values

    @cached_property
    def _missing_values(self) -> set[str | float]:
        return set(map(_value, self.missing))

    def is_class(self, text: str) -> bool:
        """Whether the user has called it a label."""
        return identity(text) in map(identity, self.classes)

    @property
    def columns_named(self) -> list[str]:
        """The headers, numbers or patterns that the settings give."""
        of_raters = [name for names in self.raters.values() for name in names]
        targets = [target for target in self.targets if target not in self.raters]
        return _split([*targets, *self.counts, *of_raters])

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
        voters = columns(LABEL, _VOTER) if voted else []
        return Answers(header, voters, counts, ratings, notes, self.is_missing)


def number(text: str) -> float | None:
    """With a decimal point or comma. None if it is no number, or not a finite one."""
    typed = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").replace(",", ".")
    try:
        return float(typed) if abs(float(typed)) < 1e30 and "_" not in typed else None
    except ValueError:
        return None


def _value(text: str) -> str | float:
    value = number(text)
    return identity(text) if value is None else value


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
