"""A file of features as a grid of numbers: CSV, as openSMILE saves it, or NPZ."""

import csv
import io
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ser.corpora.tables.answers import number
from ser.corpora.tables.headers import best_for, plain
from ser.corpora.tables.numerals import AmbiguousNumber, decimal_marks, with_decimal_point
from ser.corpora.tables.table_text import BLANKS, decoded
from ser.runtime import limits
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError, some_of
from ser.runtime.text import unguard_cell

_TITLE_LINES = 50  # searched for the header

# The keys that an NPZ file may give its arrays.
_MATRIX_KEYS = ("x", "features", "embeddings", "data", "values")
_FILES_KEYS = ("files", "file", "filenames", "paths", "ids", "names")
_NAMES_KEYS = ("names", "featurenames", "columns")
_NEEDS_ARRAYS = "needs the arrays X (recordings x features) and files, or a vector for each file"


@dataclass(frozen=True)
class Grid:
    """All the columns of a file, before the features are chosen among them."""

    header: list[str]
    X: Array  # lines x header, with NaN for what is missing or is text
    cells: dict[str, dict[str, str]]  # by line, those that say which recording it is
    texts: Mapping[int, str]  # for each column that has any, its first text and where that is


def read_grid(path: Path) -> Grid:
    """Read a CSV or NPZ file, whichever its first bytes say that it is."""
    try:
        _check_size(path, path.stat().st_size)
        content = path.read_bytes()
    except OSError as error:
        raise SerError(f"Cannot read the features {path}: {error.strerror}.") from None
    if content.startswith((b"PK", b"\x93NUMPY")):
        return _from_arrays(path, content)
    return _from_text(path, content)


def place_headers(header: Sequence[str]) -> dict[str, str]:
    """By role, the headers that say which recording a row is."""
    found = {role: best_for(role, header) for role in ("file", "start", "end", "channel")}
    return {role: name for role, name in found.items() if name}


def _check_size(path: Path, size: int) -> None:
    if size > limits.FEATURE_BYTES:
        megabytes = limits.FEATURE_BYTES // limits.MEGABYTE
        raise SerError(f"{path} holds more than {megabytes:,} MB, the limit for features.")


def _from_text(path: Path, content: bytes) -> Grid:
    text, _ = decoded(path, content, encoding=None)
    lines = text.splitlines()
    header, rows = _with_header(path, lines)
    places = {role: header.index(name) for role, name in place_headers(header).items()}
    places.setdefault("file", 0)
    marks = _decimal_marks(path, lines, skipped=set(places.values()))
    X = np.empty((len(lines), len(header)), np.float32)
    texts: dict[int, str] = {}
    cells: dict[str, dict[str, str]] = {}
    for line, row in rows:
        repeats_header = [cell.strip() for cell in row[:3]] == header[:3]
        if not any(row) or repeats_header:
            continue
        if len(row) < len(header) or any(row[len(header) :]):
            raise SerError(f"{path}, line {line} has {len(row):,} cells, not {len(header):,}.")
        place = {role: row[index].strip() for role, index in places.items()}
        row = row[: len(header)]
        for index in places.values():
            row[index] = "nan"
        if marks is not None:
            row = _with_decimal_points(row, marks, f"{path}, line {line}")
        with np.errstate(over="ignore"):
            X[len(cells)] = _numbers(row, line, texts)
        cells[str(line)] = place
    return Grid(header, X[: len(cells)], cells, texts)


def _decimal_marks(path: Path, lines: list[str], skipped: set[int]) -> set[str] | None:
    """The table's decimal marks, or None in the usual case that no cell holds a comma."""

    def rows() -> Iterator[list[str]]:
        return (row for _, row in _with_header(path, lines)[1])

    if not any("," in "".join(row) for row in rows()):
        return None
    return decimal_marks(cell for row in rows() for n, cell in enumerate(row) if n not in skipped)


def _with_decimal_points(row: list[str], marks: set[str], where: str) -> list[str]:
    try:
        return [with_decimal_point(cell, marks) for cell in row]
    except AmbiguousNumber as error:
        raise SerError(
            f"{where}: {error}, and the other cells don't settle it. Save the table with decimal "
            "points, and without marks between thousands."
        ) from None


def _numbers(row: list[str], line: int, texts: dict[int, str]) -> list[float]:
    """The row's numbers, NaN for gaps and text. Each column's first text is added to `texts`."""
    try:
        return list(map(float, row))
    except ValueError:
        values = list(map(number, row))
    for index, (cell, value) in enumerate(zip(row, values, strict=True)):
        gap = cell.strip() in BLANKS or cell.strip(" +-").lower() in ("?", "inf", "nan")
        if value is None and not gap:
            texts.setdefault(index, f"line {line}: '{cell[:40]}'")
    return [np.nan if value is None else value for value in values]


def _with_header(path: Path, lines: list[str]) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The header, and the rows below it with their line numbers.

    It is the first line that names the files' column, or whose first cell is blank as from pandas.
    """

    def rows_from(first: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True)
        try:
            for row in reader:
                yield first + reader.line_num, row
        except csv.Error as error:
            raise SerError(f"{path}, line {first + reader.line_num}: {error}.") from None

    for first, line in enumerate(lines[:_TITLE_LINES]):
        if line.lower().startswith("@relation"):
            raise SerError(f"{path} is ARFF. Have SMILExtract write CSV, with -csvoutput.")
        rows = rows_from(first, delimiter=max("\t;,", key=line.count))
        _, cells = next(rows)
        header = [unguard_cell(cell.strip()) for cell in cells]
        while header and not header[-1]:
            header.pop()
        if len(header) > 1 and (best_for("file", header) or (not header[0] and all(header[1:]))):
            return header, rows
    raise SerError(f"{path} needs a header, with a column called file or name for the recordings.")


def _from_arrays(path: Path, content: bytes) -> Grid:
    """Read a matrix and its files' names, as in `features.npz`, or a vector for each file."""
    arrays = _load_arrays(path, content)
    by_name = {plain(name): array for name, array in arrays.items()}
    X = _pop_first(by_name, _MATRIX_KEYS)
    files = _pop_first(by_name, _FILES_KEYS)
    names = _pop_first(by_name, _NAMES_KEYS)
    if files is None and len({array.squeeze().shape for array in arrays.values()}) == 1:
        X = np.array([array.squeeze() for array in arrays.values()])
        files = np.array(list(arrays))
    if (
        X is None
        or files is None
        or X.ndim != 2
        or X.dtype.kind not in "fiub"
        or files.shape != X.shape[:1]
    ):
        shapes = some_of(f"{name} {array.shape}" for name, array in arrays.items())
        raise SerError(f"{path} {_NEEDS_ARRAYS}. It has: {shapes}.")
    if names is not None and names.shape != X.shape[1:]:
        raise SerError(f"{path} has {names.size:,} names for {X.shape[1]:,} features.")
    header = [f"x{n + 1}" for n in range(X.shape[1])] if names is None else _texts(names)

    places = {"file": _texts(files)}
    for role in ("start", "end", "channel"):
        if role in by_name and by_name[role].shape == files.shape:
            places[role] = _texts(by_name[role])
    cells = {
        str(row + 1): {role: column[row] for role, column in places.items()}
        for row in range(len(files))
    }
    with np.errstate(over="ignore"):
        return Grid(header, X.astype(np.float32), cells, texts={})


def _load_arrays(path: Path, content: bytes) -> dict[str, Array]:
    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        _check_size(path, sum(member.file_size for member in members))
        with np.load(io.BytesIO(content)) as stored:
            arrays = {name: np.asarray(stored[name]) for name in stored}
    except (ValueError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise SerError(
            f"{path} {_NEEDS_ARRAYS}, but it is no NPZ file, is damaged, or holds pickled objects. "
            "Save names as np.array(names, dtype=str)."
        ) from error
    if "[Content_Types].xml" in arrays:
        raise SerError(f"{path} is a workbook. Save its features as CSV.")
    return arrays


def _pop_first(arrays: dict[str, Array], keys: Sequence[str]) -> Array | None:
    """Remove and return the array under the first of these keys that is there."""
    for key in keys:
        if key in arrays:
            return arrays.pop(key)
    return None


def _texts(array: Array) -> list[str]:
    return [v.decode(errors="replace") if isinstance(v, bytes) else str(v) for v in array.tolist()]
