"""A sheet is a header and rows of text. Here it comes from a CSV, TSV or XLSX file."""

import csv
import io
import itertools
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ser.corpora.files import EXTENSIONS, extension
from ser.corpora.tables.columns import Columns
from ser.corpora.tables.headers import best_for
from ser.corpora.tables.table_text import check_rows, check_size
from ser.runtime import limits
from ser.runtime.errors import SerError, some_of
from ser.runtime.text import unguard_cell

Row = tuple[int, list[str]]  # the line number, and the cells

MOST_COLUMNS = 16_384  # as in a spreadsheet
UNCOMPUTED = "#FORMULA"  # stands for one whose value was never stored

_COLUMNS_READ = 256  # of a worksheet, where one far cell costs a whole row of empty ones
_DELIMITERS = "\t;,| "
_TITLE_ROWS = 50


@dataclass(frozen=True)
class Sheet:
    path: Path
    header: list[str]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    folder: str = ""  # where its files' paths start, within the folder that it was found in
    roles: dict[str, str] = field(default_factory=dict)  # headers that its format gives a role
    first_channel: int | None = None  # if its format says how they are counted

    def noting(self, notes: Sequence[str]) -> "Sheet":
        return replace(self, notes=[*notes, *self.notes])


class _UnreadableRow(SerError):
    """The text does not parse with this delimiter."""


def delimited_sheet(path: Path, text: str, columns: Columns) -> Sheet:
    """By the first delimiter that gives a header."""
    return _with_header(path, [_filled(_delimited(path, text, m)) for m in _DELIMITERS], columns)


def workbook_sheet(path: Path, content: bytes, columns: Columns) -> Sheet:
    """The first visible worksheet that has a header."""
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
    """Where none has the columns that are needed, the likeliest header, and what follows."""
    tops: list[tuple[list[Row], Iterator[Row]]] = []
    failures = []
    for rows in readings:
        top: list[Row] = []
        try:
            for row in itertools.islice(rows, _TITLE_ROWS):
                if found := len(row[1]) > 1 and not columns.by_number and columns.is_header(row[1]):
                    break
                top.append(row)
            else:
                found = False
        except _UnreadableRow as error:
            failures.append(error)
            continue
        if found:
            return Sheet(path, row[1], list(rows))
        if top:
            tops.append((top, rows))
    if not tops:
        raise failures[0] if failures else SerError(f"{path} is empty.")

    for top, rows in tops:  # two columns, the first of them files, need no header
        if all(len(row) == 2 and extension(row[0]) in EXTENSIONS for _, row in top):
            return Sheet(path, ["file", "label"], [*top, *rows])
    divided = [(top, rest) for top, rest in tops if any(len(row) > 1 for _, row in top)] or tops
    top, rest = max(divided, key=lambda reading: any(_names_a_role(row) for _, row in reading[0]))
    if columns.by_number:
        top += rest
        return Sheet(path, [str(n + 1) for n in range(max(len(row) for _, row in top))], top)

    header = max(top, key=lambda row: (_names_a_role(row[1]), len(row[1])))
    try:
        return Sheet(path, header[1], [*top[top.index(header) + 1 :], *rest])
    except _UnreadableRow:  # the missing columns are the first thing to mend
        return Sheet(path, header[1], [])


def _names_a_role(cells: Sequence[str]) -> bool:
    endings = [cell.rpartition(".")[2] for cell in cells]  # of nested names
    named = best_for("file", cells) or best_for("label", [*cells, *endings])
    return len(cells) > 1 and bool(named)


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    for line, cells in rows:
        if any(cells := [cell.strip() for cell in cells]):
            yield line, cells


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
    import zipfile

    import openpyxl

    sheets, rows_read = [], 0
    try:
        check_size(path, sum(m.file_size for m in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles that openpyxl drops
            books = (
                openpyxl.load_workbook(io.BytesIO(content), True, data_only=values).worksheets
                for values in (True, False)
            )
            for sheet, typed in (
                pair for pair in zip(*books, strict=True) if pair[0].sheet_state == "visible"
            ):
                sheet.reset_dimensions()  # the stated size is often wrong, and may be vast
                typed.reset_dimensions()
                rows = []
                for line, (stored, formulas) in enumerate(
                    zip(sheet.rows, typed.rows, strict=True), 1
                ):
                    check_rows(path, rows_read := rows_read + 1)
                    rows.append((line, _texts(map(_value, stored[:_COLUMNS_READ], formulas))))
                sheets.append((sheet.title, rows))
    except SerError:
        raise
    except Exception as error:  # openpyxl lets its parsers' errors through, of every type
        raise SerError(f"{path} is not a readable XLSX file. Save it again, or as CSV.") from error
    return sheets


def _value(stored: Any, typed: Any) -> object:
    """A formula that gave empty text has that type stored. One that never ran has none."""
    uncomputed = typed.data_type == "f" and stored.value is None and stored.data_type == "n"
    return UNCOMPUTED if uncomputed else stored.value


def _texts(values: Iterable[object]) -> list[str]:
    texts = ["" if value is None else unguard_cell(str(value)) for value in values]
    while texts and not texts[-1]:
        texts.pop()
    return texts


def _check_width(path: Path, line: str, delimiter: str) -> str:
    if len(line) > MOST_COLUMNS and re.sub(r'"[^"]*"', "", line).count(delimiter) > MOST_COLUMNS:
        raise _UnreadableRow(
            f"{path} has more than {MOST_COLUMNS:,} columns, the limit for a table."
        )
    return line
