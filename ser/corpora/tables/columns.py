"""Which of a table's columns means what: by the usual headers, or as `corpus.columns` says."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ser.corpora.files import EXTENSIONS, extension
from ser.corpora.tables.answers import Questions
from ser.corpora.tables.headers import HEADERS, best_for, index_of, plain, ranks_of
from ser.runtime.errors import SerError, some_of, suggest

_TIMES = ("start", "end", "offset", "duration")
# Roles that may be the last part of a name, as in custom.emotion.
_NESTED = (*_TIMES, "label", "speaker")
_ROWS_SAMPLED = 100
_MILLISECONDS = re.compile(
    r"(?<!ss\.)(?:\b|_|(?<=time|tart)|(?<=end)|(?=M))(?i:ms|msec|milliseconds)\W*\Z"
)
_FIELD = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True)
class Column:
    """Where a role's text comes from: one cell, or a template over several."""

    name: str
    indices: tuple[int, ...]
    template: str | None = None  # with {} for each index

    def read(self, row: Sequence[str]) -> str:
        """The row's text. A template gives none unless all its cells are filled."""
        cells = [row[index] if index < len(row) else "" for index in self.indices]
        if self.template is None:
            return cells[0]
        return self.template.format(*cells) if all(cells) else ""

    @property
    def per_second(self) -> int:
        """How many of its units make a second, going by its header."""
        return 1000 if _MILLISECONDS.search(self.name) else 1


@dataclass(frozen=True)
class Columns:
    """The user's choices by role: a header, a template such as `{a}_{b}`, or None for no column."""

    named: Mapping[str, str | None] = field(default_factory=dict)
    questions: Questions = field(default_factory=Questions)
    needed: tuple[str, ...] = ("file", "label")
    first_channel: int | None = None

    @property
    def given(self) -> bool:
        """Whether the user has said anything about them."""
        return bool(self.named) or self.questions.given

    def is_header(self, cells: Sequence[str]) -> bool:
        """Whether these name the columns that are needed. Raters' answers do for a label."""
        names = set(map(plain, cells))

        def has(role: str) -> bool:
            if role in self.named:
                return names.issuperset(map(plain, _fields(self.named[role])))
            return not names.isdisjoint(ranks_of(role))

        for role in self.needed:
            if not has(role) and not (role == "label" and self.questions.answered_in(cells)):
                return False
        return True

    @property
    def by_number(self) -> bool:
        """Whether they are counted from 1, as in a table without a header."""
        names = [name for text in self.named.values() for name in _fields(text)]
        labelled = "label" in self.named or self.questions.given
        names = names or self.questions.columns_named
        return "file" in self.named and labelled and bool(names) and all(map(str.isdigit, names))

    def find(self, header: Sequence[str], where: str) -> dict[str, Column]:
        """The column of each role that has one."""
        found = {
            role: _named(role, text, header, where) for role, text in self.named.items() if text
        }
        taken = {column.indices[0] for column in found.values() if column.template is None}
        free = [name for index, name in enumerate(header) if index not in taken]
        for role in HEADERS:
            if role in self.named:
                continue
            if name := best_for(role, free) or _nested(role, free):
                index = index_of(name, header, where)
                found[role] = Column(header[index], (index,))
        self._settle_offset(found, where)
        self._settle_duration(found)
        frames = [name for name in header if plain(name).startswith("begintime")]
        if frames and "start" not in found and "start" not in self.named:
            raise SerError(f"{where}: '{frames[0]}' is no unit of time. Export seconds or msec.")
        return found

    def _settle_offset(self, found: dict[str, Column], where: str) -> None:
        """Make an offset the end if there is a start, and otherwise the start."""
        offset = found.pop("offset", None)
        if offset is None:
            return
        if "start" in found:
            if "end" not in self.named:
                found.setdefault("end", offset)
        elif "start" not in self.named:
            if "duration" not in found and "end" not in found:
                raise SerError(
                    f"{where}: '{offset.name}' could be the start or the end. Say which, as in "
                    f"--set corpus.columns.start={offset.name}."
                )
            found["start"] = offset

    def _settle_duration(self, found: dict[str, Column]) -> None:
        """Keep a duration if the user named it, or if it gives a missing start or end."""
        if self.named.get("duration"):
            if "start" in found and "end" not in self.named:
                found.pop("end", None)
        elif ("start" in found) == ("end" in found):
            found.pop("duration", None)  # it only describes the recording


def file_column(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Column | None:
    """The one column that is filled with the names of recordings, whatever it is called."""
    found = []
    for index, name in enumerate(header):
        column = Column(name, (index,))
        cells = [cell for cell in map(column.read, rows[:_ROWS_SAMPLED]) if cell and cell != name]
        endings = {extension(cell.partition("?")[0]) for cell in cells}  # without a URL's query
        if endings and endings <= EXTENSIONS and extension(name) not in EXTENSIONS:
            found.append(column)
    return found[0] if len(found) == 1 else None


def _nested(role: str, names: Sequence[str]) -> str | None:
    """The name whose last part has that role. Of several labels or speakers, none is chosen."""
    if role not in _NESTED:
        return None
    endings = {name: name.rpartition(".")[2] for name in names}
    fitting = {name: ending for name, ending in endings.items() if best_for(role, [ending])}
    if not fitting or (len(fitting) > 1 and role not in _TIMES):
        return None
    return min(fitting, key=lambda name: ranks_of(role)[plain(fitting[name])])


def advice(header: Sequence[str], role: str) -> str:
    """The end of a refusal: the columns found, and the setting to type."""
    example = {
        "file": ", or build it from several, as in 'corpus.columns.file={a}_{b}'",
        "label": ". For ratings, set corpus.target=NAME; for a column of each rater, "
        "corpus.raters.label=A,B,C; for counts of votes, corpus.votes=A,B,C",
    }
    return (
        f"Its columns are: {some_of((name[:40] for name in header if name), 30)}. "
        f"Name the right one with --set corpus.columns.{role}=NAME{example.get(role, '')}. "
        "Without a header, give the numbers of the file's and the label's columns."
    )


def _fields(text: str | None) -> list[str]:
    """The headers that a setting uses. A recording's own name is a template without any."""
    if not text or ("{" not in text and extension(text) in EXTENSIONS):
        return []
    return _FIELD.findall(text) or [text]


def _named(role: str, text: str, header: Sequence[str], where: str) -> Column:
    """The column that a setting names, by a header or a template."""
    fields = _fields(text)
    for name in fields:
        if plain(name) not in map(plain, header):
            raise SerError(
                f"corpus.columns.{role}: {where} has no column '{name}'. "
                f"{suggest(name, filter(None, header))}"
            )
    indices = tuple(index_of(name, header, where) for name in fields)
    if fields == [text]:
        return Column(text, indices)
    literals = (part.replace("{", "{{").replace("}", "}}") for part in _FIELD.split(text)[::2])
    return Column(text, indices, "{}".join(literals))
