"""A CSV, TSV or XLSX file as numbered rows of text."""

import csv
import io
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from ser.runtime import limits
from ser.runtime.errors import SerError
from ser.runtime.text import unguard_cell

Row = tuple[int, list[str]]  # the line number, and the cells

_MOST_COLUMNS = 16_384  # as in a spreadsheet
_COLUMNS_READ = 256  # of a worksheet, where one far cell costs a whole row of empty ones
_DELIMITERS = "\t;,| "
# On a few accented words, a choice among every code page is a lottery.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "gb18030", "cp1251"]


class UnreadableRow(SerError):
    """The text does not parse with this delimiter."""


def readings(path: Path) -> tuple[list[tuple[str | None, Iterator[Row]]], list[str]]:
    """Each way to read the file (one per named worksheet, or one per delimiter), and notes."""
    try:
        _check_size(path, path.stat().st_size)
        with path.open("rb") as file:
            content = file.read(limits.TABLE_BYTES + 1)  # a pipe has no size
    except OSError as error:
        raise SerError(f"Cannot read the table {path}: {error.strerror}.") from None
    _check_size(path, len(content))
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise SerError(f"{path} is an XLS file or has a password. Save it as CSV or plain XLSX.")
    if content.startswith(b"PK\x03\x04"):
        return [(title, _filled(rows)) for title, rows in _worksheets(path, content)], []

    from charset_normalizer import from_bytes

    _check_rows(path, max(content.count(b"\n"), content.count(b"\r")))
    # Tables look like noise beside prose, so no reading is rejected for that, least of all UTF-8.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=10.0)
    if (decoded := min(matches, key=lambda match: match.encoding != "utf_8", default=None)) is None:
        raise SerError(f"{path} is not a table that ser can read. Save it as CSV UTF-8 or as XLSX.")
    text = str(decoded).lstrip("\ufeff")
    guess = f"{path.name} was read as {decoded.encoding}. If it looks garbled, save it as UTF-8."
    notes = [] if decoded.encoding.startswith(("utf", "ascii")) else [guess]
    return [(None, _filled(_delimited(path, text, mark))) for mark in _DELIMITERS], notes


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    for line, cells in rows:
        if any(cells := [cell.strip() for cell in cells]):
            yield line, cells


def _delimited(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    lines = (_check_width(path, line, delimiter) for line in io.StringIO(text, newline=None))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, list(map(unguard_cell, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise UnreadableRow(f"{path}, line {line}: {error}. Check its quotation marks.") from None


def _worksheets(path: Path, content: bytes) -> list[tuple[str, list[Row]]]:
    import zipfile

    import openpyxl

    sheets, rows_read = [], 0
    try:
        _check_size(path, sum(m.file_size for m in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles that openpyxl drops
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
                sheet.reset_dimensions()  # the stated size is often wrong, and may be vast
                rows = []
                for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
                    _check_rows(path, rows_read := rows_read + 1)
                    rows.append((line, _texts(values[:_COLUMNS_READ])))
                sheets.append((sheet.title, rows))
    except SerError:
        raise
    except Exception as error:  # openpyxl lets its parsers' errors through, of every type
        raise SerError(f"{path} is not a readable XLSX file. Save it again, or as CSV.") from error
    return sheets


def _texts(values: Iterable[object]) -> list[str]:
    texts = ["" if value is None else unguard_cell(str(value)) for value in values]
    while texts and not texts[-1]:
        texts.pop()
    return texts


def _check_size(path: Path, size: int) -> None:
    if size > limits.TABLE_BYTES:
        most = limits.TABLE_BYTES // limits.MEGABYTE
        raise SerError(f"{path} holds more than {most} MB, the limit for a table.")


def _check_rows(path: Path, rows: int) -> None:
    if rows > limits.TABLE_ROWS + 1:
        raise SerError(f"{path} has more than {limits.TABLE_ROWS:,} rows, the limit for a table.")


def _check_width(path: Path, line: str, delimiter: str) -> str:
    if line.count(delimiter) > _MOST_COLUMNS:
        raise UnreadableRow(
            f"{path} has more than {_MOST_COLUMNS:,} columns, the limit for a table."
        )
    return line
