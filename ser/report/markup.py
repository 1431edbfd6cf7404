"""A table as Markdown or CSV."""

import html
import re
from collections.abc import Iterable, Sequence

from ser.report.table import Table
from ser.runtime.text import csv_text, printable

_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]|~$#]")


def markdown(table: Table, protocol: str) -> str:
    headings = [f"{c.group}: {c.heading}" if c.group else c.heading for c in table.columns]
    rule = "|" + "|".join(" ---: " if column.show else " :--- " for column in table.columns) + "|"
    grid = "\n".join([_row(headings), rule, *map(_row, table.cells)])
    paragraphs = [
        f"**{_escape(table.title)}**",
        _escape(protocol),
        grid,
        *map(_escape, table.notes),
    ]
    if table.commands:
        paragraphs.append("\n".join(f"    {printable(command)}" for command in table.commands))
    return "\n\n".join(paragraphs) + "\n"


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(map(_escape, cells)) + " |"


def _escape(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", html.escape(printable(text), quote=False))


def csv(table: Table, **context: str) -> str:
    """The table with one figure in each cell, so that an interval takes two.

    The `context` travels with every row.
    """
    header: list[str] = []
    columns: list[Sequence[object]] = []
    for column, values in zip(table.columns, zip(*table.rows, strict=True), strict=True):
        # A confusion matrix has counts under its labels, one of which may end so too.
        if column.key.endswith("_interval") and not isinstance(values[0], int):
            header += [f"{column.key}_low", f"{column.key}_high"]
            columns.append([bounds[0] if bounds else None for bounds in values])
            columns.append([bounds[1] if bounds else None for bounds in values])
        else:
            header.append(column.prefix + column.key)
            columns.append(values)
    rows = [[*map(_rounded, row), *context.values()] for row in zip(*columns, strict=True)]
    return csv_text([[*header, *context], *rows])


def _rounded(value: object) -> object:
    return round(value, 6) if isinstance(value, float) else value
