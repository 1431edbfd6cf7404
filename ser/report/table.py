"""A table as data, which every format renders in its own way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

MISSING = "-"


@dataclass(frozen=True)
class Column:
    """A column of text or, if it has `show` to write them, of figures aligned on the right."""

    key: str  # the heading in CSV, after `prefix`
    heading: str
    show: Callable[[Any], str] | None = None
    group: str = ""  # a heading shared with its neighbours
    prefix: str = ""  # a warning that CSV would otherwise lose, having no groups or notes

    def text(self, value: Any) -> str:
        return MISSING if value is None else (self.show or str)(value)


@dataclass(frozen=True)
class Table:
    """Rows of values under columns, of which the first names the rows."""

    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Any]]
    notes: Sequence[str] = ()
    numbered: bool = False  # for when the headings refer to the rows by number
    commands: Sequence[str] = ()  # for the reader to type, so never folded

    @property
    def cells(self) -> list[list[str]]:
        """The rows as people read them."""
        cells = [
            [column.text(value) for column, value in zip(self.columns, row, strict=True)]
            for row in self.rows
        ]
        if self.numbered:
            return [[f"{n} {name}", *rest] for n, (name, *rest) in enumerate(cells, 1)]
        return cells

    @property
    def spans(self) -> list[tuple[str, list[int]]]:
        """Each group's heading and columns. A column outside any group stands by itself."""
        spans: list[tuple[str, list[int]]] = []
        for index, column in enumerate(self.columns):
            if column.group and index > 0 and self.columns[index - 1].group == column.group:
                _, members = spans[-1]
                members.append(index)
            else:
                spans.append((column.group, [index]))
        return spans

    @property
    def grouped(self) -> bool:
        return any(column.group for column in self.columns)
