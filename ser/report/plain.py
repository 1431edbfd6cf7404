"""Text and tables in 80 columns. Nothing is cut off: text folds and wide tables continue below."""

import math
from collections.abc import Iterator, Sequence

import rich.box
import rich.table
from rich.columns import Columns
from rich.console import Console, RenderableType
from rich.text import Text

from ser.report.table import Table
from ser.runtime.text import printable

WIDTH = 80

_WIDEST_TEXT = 28  # of one column
_LONGEST_LIST = 24  # rows, beyond which a narrow table is set in several columns
_GUTTER = 5
_RULED_HEAD = rich.box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)

_console = Console(width=WIDTH)  # it looks up sys.stdout at each write


def say(text: str = "", *, bold: bool = False, bullet: str = "") -> None:
    """Print a paragraph. Bold shows only in a terminal."""
    lines = Text(printable(text)).wrap(_console, WIDTH - len(bullet), overflow="fold")
    for i, line in enumerate(lines):
        margin = " " * len(bullet) if i else bullet
        _console.out(margin + line.plain.rstrip(), style="bold" if bold else None, highlight=False)


def show(table: Table, subtitle: str = "") -> None:
    say()
    say(table.title, bold=True)
    if subtitle:
        say(subtitle)
    for columns in _panels(table):
        say()
        _print(_abreast(table, columns))
    if table.notes:
        say()
    for note in table.notes:
        say(note)
    if table.commands:
        say()
    for command in table.commands:
        _console.out(f"  {printable(command)}", highlight=False)


def _print(renderable: RenderableType) -> None:
    for line in _console.render_lines(renderable, pad=False):
        _console.out("".join(part.text for part in line).rstrip(), highlight=False)


def _panels(table: Table) -> Iterator[list[int]]:
    """As many columns at a time as fit, each time beside the names of the rows."""
    texts = next((n for n, column in enumerate(table.columns) if n and column.show), 1)
    names = list(range(1 if table.numbered or texts > 2 else texts))
    columns = names
    for _, members in table.spans[len(names) :]:
        wide = _width(_laid_out(table, columns + members, table.cells)) > WIDTH
        if wide and columns != names:
            yield columns
            columns = names
        columns = columns + members
    yield columns


def _abreast(table: Table, columns: Sequence[int]) -> RenderableType:
    cells = table.cells
    whole = _laid_out(table, columns, cells)
    room = (WIDTH + _GUTTER) // (_width(whole) + _GUTTER)
    if len(cells) <= _LONGEST_LIST or room < 2:
        return whole
    height = math.ceil(len(cells) / room)
    parts = (cells[first : first + height] for first in range(0, len(cells), height))
    return Columns([_laid_out(table, columns, part) for part in parts], padding=(0, _GUTTER))


def _laid_out(table: Table, columns: Sequence[int], cells: list[list[str]]) -> rich.table.Table:
    """Groups of columns are tables side by side, each under its heading."""
    cells = [_level(row, columns) for row in cells]
    if not table.grouped:
        return _ruled(table, columns, cells)
    grid = rich.table.Table.grid(padding=(0, 2, 0, 0))
    spans = (span for span in table.spans if span[1][0] in columns)
    grid.add_row(*(_ruled(table, members, cells, group or " ") for group, members in spans))
    return grid


def _level(row: list[str], columns: Sequence[int]) -> list[str]:
    """Folded, with equally many lines in each cell, so that tables side by side stay in step."""
    folded = {
        i: Text(printable(row[i])).wrap(_console, _WIDEST_TEXT, overflow="fold") for i in columns
    }
    height = max(map(len, folded.values()))
    lines = ([line.plain.rstrip() for line in folded.get(i, ())] for i in range(len(row)))
    return ["\n".join(own + [""] * (height - len(own))) for own in lines]


def _ruled(
    table: Table, columns: Sequence[int], cells: list[list[str]], title: str = ""
) -> rich.table.Table:
    made = rich.table.Table(
        title=title,
        min_width=len(title),
        box=_RULED_HEAD,
        show_edge=False,
        padding=(0, 1, 0, 0),
        pad_edge=False,
    )
    for column in (table.columns[i] for i in columns):
        made.add_column(
            Text(printable(column.heading)),
            justify="right" if column.show else "left",
            overflow="fold",
            max_width=_WIDEST_TEXT,
        )
    for row in cells:
        made.add_row(*(Text(row[i]) for i in columns))
    return made


def _width(table: rich.table.Table) -> int:
    return _console.measure(table, options=_console.options.update_width(10_000)).maximum
