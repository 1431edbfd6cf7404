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
    """The columns of one table that hold votes or ratings, by index."""

    header: Sequence[str]
    voters: Sequence[int]  # each holds one rater's label
    counts: Sequence[int]  # each holds the votes for the label in its header
    ratings: Mapping[str, Sequence[int]]  # by target
    notes: Sequence[str]
    is_missing: Callable[[str], bool]

    @property
    def indices(self) -> set[int]:
        rated = {index for indices in self.ratings.values() for index in indices}
        return {*self.voters, *self.counts, *rated}

    @property
    def setting(self) -> str:
        """The setting that asks for them, for a message."""
        if self.counts:
            return "corpus.votes"
        if self.voters:
            return "corpus.raters"
        return "corpus.target"

    def displace(self, label_columns: Collection[int]) -> bool:
        """Whether these answers take the place of the label in those columns."""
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
        """The numbers in these columns of the row, as answers about `name`."""
        cells = []
        for index in indices:
            text = row[index] if index < len(row) else ""
            column = self.header[index]
            if text in BLANKS or self.is_missing(text):
                continue
            value = number(text)
            if value is not None:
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
        if stray := self.raters.keys() - set(self.targets or [LABEL]):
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
        """Whether these headers have the columns of votes or ratings that are asked for."""
        try:
            return bool(self.find(header, "", labelled=False).indices)
        except SerError:
            return False

    def is_answer(self, header: str) -> bool:
        """Whether a column of this name would be read as votes or ratings, in any table."""
        usual = [_VOTER] + [_rater_pattern(target) for target in self.targets]
        if re.fullmatch("|".join(usual), _words(header)):
            return True
        of_raters = [name for names in self.raters.values() for name in names]
        return any(
            _fits(header, name) for name in _split([*self.targets, *self.counts, *of_raters])
        )

    def find(self, header: Sequence[str], where: str, *, labelled: bool) -> Answers:
        """Find the columns of answers. Unless the table is `labelled`, `rater1` holds votes."""
        notes: list[str] = []
        ratings = {}
        for target in self.targets:
            ratings[target] = self._columns_of(target, header, where, notes)
            if not ratings[target]:
                raise _no_target(target, header, where)
        counts = _matching(self.counts, header, f"corpus.votes: {where}")
        voters = []
        if not self.targets and not self.counts and (self.raters or not labelled):
            voters = self._columns_of(LABEL, header, where, notes)
        return Answers(
            header,
            voters=voters,
            counts=counts,
            ratings=ratings,
            notes=notes,
            is_missing=self.is_missing,
        )

    def _columns_of(
        self, name: str, header: Sequence[str], where: str, notes: list[str]
    ) -> list[int]:
        """The indices of a target's or the label's columns. A guess is added to `notes`."""
        if name in self.raters:
            return _matching(self.raters[name], header, f"corpus.raters.{name}: {where}")
        if self.targets and plain(name) in map(plain, header):
            return [index_of(name, header, where)]
        usual = _rater_pattern(name) if self.targets else _VOTER
        found = [index for index, text in enumerate(header) if re.fullmatch(usual, _words(text))]
        if len(found) < 2:
            return []
        names = some_of(header[index] for index in found)
        notes.append(f"{names} are taken for each rater's {name}.")
        return found


def _no_target(target: str, header: Sequence[str], where: str) -> SerError:
    near = [name for name in header if plain(target) in plain(name)]
    hint = f"It has {some_of(near, 8)}." if near else suggest(target, filter(None, header))
    return SerError(f"corpus.target: {where} has no column '{target}'. {hint}")


def number(text: str) -> float | None:
    """The number, with a decimal point or comma. None if it is none, or not finite."""
    typed = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").replace(",", ".")
    try:
        value = float(typed)
    except ValueError:
        return None
    return value if abs(value) < 1e30 and "_" not in typed else None


def _value(text: str) -> str | float:
    """The form in which cells are compared: 9 and 9.0 are the same."""
    value = number(text)
    return identity(text) if value is None else value


def _words(header: str) -> str:
    """The header as words in lower case: `Rater1_arousal` is `rater 1 arousal`."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", header)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.casefold()))


def _rater_pattern(target: str) -> str:
    """The pattern of one rater's column."""
    return f"{_words(target)} {_SHORT}|{_SHORT} {_words(target)}"


def _split(given: Iterable[str]) -> list[str]:
    """The names in settings that may each list several, between commas."""
    return [part.strip() for text in given for part in text.split(",")]


def _fits(header: str, name: str) -> bool:
    """Whether the header fits `name`, which may be a pattern with * and ?."""
    if {"*", "?"} & set(name):
        return fnmatch.fnmatch(header.casefold(), name.casefold())
    return plain(header) == plain(name)


def _matching(given: Sequence[str], header: Sequence[str], where: str) -> list[int]:
    """The indices of the columns that these names or patterns select."""
    found = []
    for name in _split(given):
        indices = [index_of(text, header, where) for text in header if text and _fits(text, name)]
        if not indices:
            raise SerError(f"{where} has no column '{name}'. {suggest(name, filter(None, header))}")
        found += indices
    return list(dict.fromkeys(found))
