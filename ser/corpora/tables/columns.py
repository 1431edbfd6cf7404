"""Which of a table's columns means what: by the usual headers, or as `corpus.columns` says."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ser.corpora.files import EXTENSIONS, extension
from ser.corpora.tables.answers import Questions
from ser.corpora.tables.headers import HEADERS, best_for, index_of, plain, ranks_of
from ser.runtime.errors import SerError, some_of, suggest

_TIMES = ("start", "end", "offset", "duration")
_NESTED = (
    *_TIMES,
    "label",
    "speaker",
)  # which may be the last part of a name, as in custom.emotion
_ROWS_SAMPLED = 100
_FIELD = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True)
class Column:
    """Where a role's text comes from: one cell, or a template over several."""

    name: str
    indices: tuple[int, ...]
    template: str | None = None  # with {} for each index

    def read(self, row: Sequence[str]) -> str:
        cells = [row[index] if index < len(row) else "" for index in self.indices]
        if self.template is None:
            return cells[0]
        return self.template.format(*cells) if all(cells) else ""

    @property
    def per_second(self) -> int:
        unit = r"(?<!ss\.)(?:\b|_|(?<=time|tart)|(?<=end)|(?=M))(?i:ms|msec|milliseconds)\W*\Z"
        return 1000 if re.search(unit, self.name) else 1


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

        return all(
            has(r) or (r == "label" and self.questions.answered_in(cells)) for r in self.needed
        )

    @property
    def by_number(self) -> bool:
        """Whether they are counted from 1, as in a table without a header."""
        names = [name for text in self.named.values() for name in _fields(text)]
        labelled = "label" in self.named or self.questions.given
        names = names or self.questions.columns_named
        return "file" in self.named and labelled and bool(names) and all(map(str.isdigit, names))

    def find(self, header: Sequence[str], where: str) -> dict[str, Column]:
        """By role, for those that have one."""
        found = {
            role: _named(role, text, header, where) for role, text in self.named.items() if text
        }
        taken = {column.indices[0] for column in found.values() if column.template is None}
        free = [name for index, name in enumerate(header) if index not in taken]
        for role in HEADERS:
            if role not in self.named and (name := best_for(role, free) or _nested(role, free)):
                index = index_of(name, header, where)
                found[role] = Column(header[index], (index,))
        offset = found.pop("offset", None)
        if offset and "start" in found and "end" not in self.named:
            found.setdefault("end", offset)
        elif offset and "start" not in {*self.named, *found}:
            if found.keys().isdisjoint({"duration", "end"}):
                raise SerError(
                    f"{where}: '{offset.name}' could be the start or the end. Say which, as in "
                    f"--set corpus.columns.start={offset.name}."
                )
            found["start"] = offset
        if self.named.get("duration") and "start" in found and "end" not in self.named:
            found.pop("end", None)
        if ("start" in found) == ("end" in found) and not self.named.get("duration"):
            found.pop("duration", None)  # it only describes the recording
        frames = [name for name in header if plain(name).startswith("begintime")]
        if frames and "start" not in {*found, *self.named}:
            raise SerError(f"{where}: '{frames[0]}' is no unit of time. Export seconds or msec.")
        return found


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
    by_ending = [(name.rpartition(".")[2], name) for name in names if role in _NESTED]
    fitting = {name: ending for ending, name in by_ending if best_for(role, [ending])}
    if not fitting or (len(fitting) > 1 and role not in _TIMES):
        return None
    return min(fitting, key=lambda name: ranks_of(role)[plain(fitting[name])])


def advice(header: Sequence[str], role: str) -> str:
    """For a refusal: the columns found, and the setting to type."""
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
    for name in _fields(text):
        if plain(name) not in map(plain, header):
            raise SerError(
                f"corpus.columns.{role}: {where} has no column '{name}'. "
                f"{suggest(name, filter(None, header))}"
            )
    indices = tuple(index_of(name, header, where) for name in _fields(text))
    if _fields(text) == [text]:
        return Column(text, indices)
    literals = (part.replace("{", "{{").replace("}", "}}") for part in _FIELD.split(text)[::2])
    return Column(text, indices, "{}".join(literals))
