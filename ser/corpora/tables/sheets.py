"""A sheet is a header and rows of text. Here it comes from a CSV, TSV or XLSX file."""

import csv
import io
import itertools
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from ser.corpora.files import EXTENSIONS, extension
from ser.corpora.tables.columns import Columns
from ser.corpora.tables.headers import best_for
from ser.corpora.tables.table_text import check_rows, check_size
from ser.runtime import limits
from ser.runtime.errors import SerError, some_of
from ser.runtime.text import unguard_cell

Row = tuple[int, list[str]]  # the line number, and the cells

MAX_COLUMNS = 16_384  # as in a spreadsheet
UNCOMPUTED = "#FORMULA"  # stands for a formula whose value was never stored

_COLUMNS_READ = 256  # of a worksheet, where one far cell costs a whole row of empty ones
_DELIMITERS = "\t;,| "
_TITLE_ROWS = 50


@dataclass(frozen=True)
class Sheet:
    """A header and rows of text, whatever format they came from."""

    path: Path
    header: list[str]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    folder: str = ""  # where its files' paths start, within the folder that it was found in
    roles: dict[str, str] = field(default_factory=dict)  # headers that its format gives a role
    first_channel: int | None = None  # if its format says how they are counted

    def noting(self, notes: Sequence[str]) -> "Sheet":
        """The sheet with these notes before those that it has."""
        return replace(self, notes=[*notes, *self.notes])


class _Headless(NamedTuple):
    """The rows by one delimiter, or of one worksheet, in which no header was found."""

    top: list[Row]  # those that were searched
    rest: Iterator[Row]


class _UnreadableRow(SerError):
    """The text does not parse with this delimiter."""


def delimited_sheet(path: Path, text: str, columns: Columns) -> Sheet:
    """Read CSV or the like, by the first delimiter that gives a header."""
    readings = [_filled(_delimited(path, text, delimiter)) for delimiter in _DELIMITERS]
    return _with_header(path, readings, columns)


def workbook_sheet(path: Path, content: bytes, columns: Columns) -> Sheet:
    """Read the first visible worksheet that has a header."""
    sheets = {title: list(_filled(rows)) for title, rows in _worksheets(path, content)}
    headed = [
        f"'{title}'"
        for title, rows in sheets.items()
        if any(columns.is_header(cells) for _, cells in rows[:_TITLE_ROWS])
    ]
    notes = []
    if len(headed) > 1:
        notes.append(f"{path.name}: the sheet {headed[0]} was read, and not {some_of(headed[1:])}.")
    return _with_header(path, list(map(iter, sheets.values())), columns).noting(notes)


def _with_header(path: Path, readings: Sequence[Iterator[Row]], columns: Columns) -> Sheet:
    """The sheet from the first reading that has the needed headers, or else from the likeliest."""
    headless = []
    failures = []
    for rows in readings:
        try:
            top, header = _read_to_header(rows, columns)
        except _UnreadableRow as error:
            failures.append(error)
            continue
        if header:
            return Sheet(path, header, list(rows))
        if top:
            headless.append(_Headless(top, rows))
    if headless:
        return _likeliest_sheet(path, headless, columns)
    if failures:
        raise failures[0]
    raise SerError(f"{path} is empty.")


def _read_to_header(rows: Iterator[Row], columns: Columns) -> tuple[list[Row], list[str] | None]:
    """Consume the first rows. Return those above the header, and the header if there is one."""
    top: list[Row] = []
    for line, cells in itertools.islice(rows, _TITLE_ROWS):
        if len(cells) > 1 and not columns.by_number and columns.is_header(cells):
            return top, cells
        top.append((line, cells))
    return top, None


def _likeliest_sheet(path: Path, readings: Sequence[_Headless], columns: Columns) -> Sheet:
    """A sheet that needs no header, or else the one under the likeliest header."""
    for top, rest in readings:  # two columns, the first of them files, need no header
        if all(len(cells) == 2 and extension(cells[0]) in EXTENSIONS for _, cells in top):
            return Sheet(path, ["file", "label"], [*top, *rest])
    divided = [reading for reading in readings if any(len(cells) > 1 for _, cells in reading.top)]
    top, rest = max(
        divided or readings,
        key=lambda reading: any(_names_a_role(cells) for _, cells in reading.top),
    )
    if columns.by_number:
        rows = [*top, *rest]
        width = max(len(cells) for _, cells in rows)
        return Sheet(path, [str(n + 1) for n in range(width)], rows)

    line, header = max(top, key=lambda row: (_names_a_role(row[1]), len(row[1])))
    below = top[top.index((line, header)) + 1 :]
    try:
        return Sheet(path, header, [*below, *rest])
    except _UnreadableRow:  # the missing columns are the first thing to mend
        return Sheet(path, header, [])


def _names_a_role(cells: Sequence[str]) -> bool:
    """Whether it has several cells, and one is a usual header of files or labels."""
    endings = [cell.rpartition(".")[2] for cell in cells]  # of nested names
    named = best_for("file", cells) or best_for("label", [*cells, *endings])
    return len(cells) > 1 and bool(named)


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    """Yield the rows that are not blank, with their cells stripped."""
    for line, cells in rows:
        stripped = [cell.strip() for cell in cells]
        if any(stripped):
            yield line, stripped


def _delimited(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    lines = (_check_width(path, line, delimiter) for line in io.StringIO(text, newline=None))
    csv.field_size_limit(max(csv.field_size_limit(), limits.TABLE_BYTES))  # regions fill one cell
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, list(map(unguard_cell, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise _UnreadableRow(f"{path}, line {line}: {error}. Check its quotation marks.") from None


def _worksheets(path: Path, content: bytes) -> list[tuple[str, list[Row]]]:
    """The title and rows of each visible worksheet."""
    import zipfile

    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        check_size(path, sum(member.file_size for member in members))
        with warnings.catch_warnings(action="ignore"):  # about styles that openpyxl drops
            return list(_visible_worksheets(path, content))
    except SerError:
        raise
    except Exception as error:  # openpyxl lets its parsers' errors through, of every type
        raise SerError(f"{path} is not a readable XLSX file. Save it again, or as CSV.") from error


def _visible_worksheets(path: Path, content: bytes) -> Iterator[tuple[str, list[Row]]]:
    import openpyxl

    # openpyxl gives either the stored values or the formulas, so the workbook is read twice.
    stored_book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    typed_book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=False)
    rows_read = 0
    for stored, typed in zip(stored_book.worksheets, typed_book.worksheets, strict=True):
        if stored.sheet_state != "visible":
            continue
        stored.reset_dimensions()  # the stated size is often wrong, and may be vast
        typed.reset_dimensions()
        rows = []
        for line, (values, formulas) in enumerate(zip(stored.rows, typed.rows, strict=True), 1):
            rows_read += 1
            check_rows(path, rows_read)
            rows.append((line, _texts(map(_value, values[:_COLUMNS_READ], formulas))))
        yield stored.title, rows


def _value(stored: Any, typed: Any) -> object:
    """A cell's stored value, or UNCOMPUTED.

    A formula that gave empty text has that type stored. One that never ran has none.
    """
    uncomputed = typed.data_type == "f" and stored.value is None and stored.data_type == "n"
    return UNCOMPUTED if uncomputed else stored.value


def _texts(values: Iterable[object]) -> list[str]:
    texts = ["" if value is None else unguard_cell(str(value)) for value in values]
    while texts and not texts[-1]:
        texts.pop()
    return texts


def _check_width(path: Path, line: str, delimiter: str) -> str:
    if len(line) > MAX_COLUMNS and re.sub(r'"[^"]*"', "", line).count(delimiter) > MAX_COLUMNS:
        raise _UnreadableRow(
            f"{path} has more than {MAX_COLUMNS:,} columns, the limit for a table."
        )
    return line
