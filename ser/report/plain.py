"""Text and tables in 80 columns. Nothing is cut off: text folds and wide tables continue below."""

import itertools
import math
from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from ser.report.table import Table
from ser.runtime.text import printable

WIDTH = 80

_WIDEST_TEXT = 28  # of one column
_LONGEST_LIST = 24  # rows, beyond which a narrow table is set in several columns
_GAP, _GUTTER = "  ", "     "

Block = list[str]  # lines of equal width

_console = Console(width=WIDTH)  # it looks up sys.stdout at each write


def say(text: str = "", *, bold: bool = False, bullet: str = "") -> None:
    """Print a paragraph. Bold shows only in a terminal."""
    for i, line in enumerate(_fold(text, WIDTH - len(bullet))):
        margin = " " * len(bullet) if i else bullet
        _console.out(margin + line, style="bold" if bold else None, highlight=False)


def show(table: Table, subtitle: str = "") -> None:
    say()
    say(table.title, bold=True)
    if subtitle:
        say(subtitle)
    for panel in _panels(table):
        _console.out("", *(line.rstrip() for line in panel), sep="\n", highlight=False)
    if table.notes:
        say()
    for note in table.notes:
        say(note)


def _fold(text: str, width: int) -> list[str]:
    text = printable(text)
    if cell_len(text) <= width:
        return [text]
    return [line.plain.rstrip() for line in Text(text).wrap(_console, width, overflow="fold")]


def _panels(table: Table) -> Iterator[Block]:
    """As many columns at a time as fit, each time beside the names of the rows."""
    texts = [[column.heading for column in table.columns], *table.cells]
    head, *body = [_lines(row) for row in texts]
    columns = list(zip(*head, *itertools.chain(*body), strict=True))
    blocks = []
    for group, members in table.spans:
        block = _beside([_aligned(columns[i], right=bool(table.columns[i].show)) for i in members])
        if table.grouped:
            width = max(cell_len(block[0]), len(group))
            block = _aligned([group.center(width), *block], right=True)
        top = len(head) + table.grouped
        blocks.append([*block[:top], "-" * cell_len(block[0]), *block[top:]])

    panel = names = blocks[0]
    for block in blocks[1:]:
        if cell_len(panel[0] + _GAP + block[0]) > WIDTH:
            yield panel
            panel = names
        panel = _beside([panel, block])
    # Rows that were folded must not be torn between two columns.
    single = panel[0] == _beside(blocks)[0] and all(len(lines) == 1 for lines in body)
    yield _abreast(panel[: top + 1], panel[top + 1 :]) if single else panel


def _lines(row: Sequence[str]) -> list[tuple[str, ...]]:
    return list(itertools.zip_longest(*(_fold(cell, _WIDEST_TEXT) for cell in row), fillvalue=""))


def _aligned(lines: Sequence[str], *, right: bool) -> Block:
    width = max(map(cell_len, lines))
    padded = ((line, " " * (width - cell_len(line))) for line in lines)
    return [pad + line if right else line + pad for line, pad in padded]


def _beside(blocks: Sequence[Block], gap: str = _GAP) -> Block:
    return [gap.join(parts) for parts in itertools.zip_longest(*blocks, fillvalue="")]


def _abreast(head: Block, body: Block) -> Block:
    room = (WIDTH + len(_GUTTER)) // cell_len(head[0] + _GUTTER)
    height = math.ceil(len(body) / room) if len(body) > _LONGEST_LIST else len(body)
    return _beside([head + body[i : i + height] for i in range(0, len(body), height)], _GUTTER)
