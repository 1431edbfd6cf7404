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

LINE_CHARACTERS = 80

_MAX_CELL_CHARACTERS = 28
_MAX_ROWS_IN_ONE_BLOCK = 24  # a longer table that is narrow is set in blocks side by side
_GUTTER_CHARACTERS = 5
_RULED_HEAD = rich.box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)

_console = Console(width=LINE_CHARACTERS)  # it looks up sys.stdout at each write


def say(text: str = "", *, bold: bool = False, bullet: str = "") -> None:
    """Print a paragraph. Bold shows only in a terminal."""
    lines = Text(printable(text)).wrap(_console, LINE_CHARACTERS - len(bullet), overflow="fold")
    for i, line in enumerate(lines):
        margin = " " * len(bullet) if i else bullet
        _console.out(margin + line.plain.rstrip(), style="bold" if bold else None, highlight=False)


def show(table: Table, subtitle: str = "") -> None:
    """Print a table with its title, notes and commands."""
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
    """The indices of as many columns at a time as fit, each time with those that name the rows."""
    naming = _naming_columns(table)
    panel = naming
    for _, members in table.spans[len(naming) :]:
        too_wide = _width(_laid_out(table, panel + members, table.cells)) > LINE_CHARACTERS
        if too_wide and panel != naming:
            yield panel
            panel = naming
        panel = panel + members
    yield panel


def _naming_columns(table: Table) -> list[int]:
    """The columns that name the rows: the first, and a second of text before the figures."""
    is_figure = [column.show is not None for column in table.columns]
    if not table.numbered and is_figure[1:3] == [False, True]:
        return [0, 1]
    return [0]


def _abreast(table: Table, columns: Sequence[int]) -> RenderableType:
    """These columns in one block or, if they are long and narrow, in several side by side."""
    cells = table.cells
    whole = _laid_out(table, columns, cells)
    room = (LINE_CHARACTERS + _GUTTER_CHARACTERS) // (_width(whole) + _GUTTER_CHARACTERS)
    if len(cells) <= _MAX_ROWS_IN_ONE_BLOCK or room < 2:
        return whole
    height = math.ceil(len(cells) / room)
    parts = (cells[first : first + height] for first in range(0, len(cells), height))
    return Columns(
        [_laid_out(table, columns, part) for part in parts], padding=(0, _GUTTER_CHARACTERS)
    )


def _laid_out(table: Table, columns: Sequence[int], cells: list[list[str]]) -> rich.table.Table:
    """These columns as Rich's table. Groups are tables side by side, each under its heading."""
    cells = [_level(row, columns) for row in cells]
    if not table.grouped:
        return _ruled(table, columns, cells)
    grid = rich.table.Table.grid(padding=(0, 2, 0, 0))
    groups = [
        _ruled(table, members, cells, title=group or " ")
        for group, members in table.spans
        if members[0] in columns
    ]
    grid.add_row(*groups)
    return grid


def _level(row: list[str], columns: Sequence[int]) -> list[str]:
    """Fold these cells of a row to equally many lines, so that tables side by side stay in step."""
    folded: list[list[str]] = [[] for _ in row]
    for index in columns:
        lines = Text(printable(row[index])).wrap(_console, _MAX_CELL_CHARACTERS, overflow="fold")
        folded[index] = [line.plain.rstrip() for line in lines]
    height = max(map(len, folded))
    return ["\n".join(cell + [""] * (height - len(cell))) for cell in folded]


def _ruled(
    table: Table, columns: Sequence[int], cells: list[list[str]], title: str = ""
) -> rich.table.Table:
    """These columns, with a rule under their headings."""
    ruled = rich.table.Table(
        title=title,
        min_width=len(title),
        box=_RULED_HEAD,
        show_edge=False,
        padding=(0, 1, 0, 0),
        pad_edge=False,
    )
    for index in columns:
        column = table.columns[index]
        ruled.add_column(
            Text(printable(column.heading)),
            justify="right" if column.show else "left",
            overflow="fold",
            max_width=_MAX_CELL_CHARACTERS,
        )
    for row in cells:
        ruled.add_row(*(Text(row[i]) for i in columns))
    return ruled


def _width(table: rich.table.Table) -> int:
    return _console.measure(table, options=_console.options.update_width(10_000)).maximum
