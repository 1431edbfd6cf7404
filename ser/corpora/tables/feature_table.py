"""A table of features from another program: CSV, as openSMILE saves it, or NPZ."""

import csv
import fnmatch
import io
import itertools
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ser.corpora.manifest import Utterance
from ser.corpora.tables.answers import number
from ser.corpora.tables.columns import Columns
from ser.corpora.tables.headers import best_for, plain
from ser.corpora.tables.numerals import AmbiguousNumber, decimal_marks, with_decimal_point
from ser.corpora.tables.table_text import BLANKS, decoded
from ser.corpora.tables.times import seconds
from ser.runtime import limits
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError, counted, some_of, suggest
from ser.runtime.text import unguard_cell

# Columns that say which recording a row is, or that would give its label away.
_ROLES = ("file", "label", "speaker", "rater", "fold", "split", "corpus", "channel", "start", "end")
_NO_FEATURES = re.compile(
    r"|unnamed\d+|index|idx|row(no|number|id)?|no|nr|frame(time|index)|numericlabel"
    r"|.*(arousal|valence|dominance).*|activation"
)
_MIN_NUMBERED_ROWS = 12  # fewer whole numbers may well rise or lie close together by chance
_ARRAYS = {  # the names that an NPZ file may give them
    "X": ("x", "features", "embeddings", "data", "values"),
    "files": ("files", "file", "filenames", "paths", "ids", "names"),
    "names": ("names", "featurenames", "columns"),
}


@dataclass(frozen=True)
class FeatureTable:
    path: Path
    rows: Mapping[str, Utterance]  # by line, each with its file as typed, and its values
    names: tuple[str, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Grid:
    header: list[str]
    X: Array  # lines x header, with NaN for what is missing or is text
    cells: dict[str, dict[str, str]]  # by line, those that say which recording it is
    texts: Mapping[int, str]  # for each column that has any, its first text and where that is


def read_features(path: Path, wanted: Sequence[str], labels: Columns | None = None) -> FeatureTable:
    """With the `wanted` columns, or all that are features. Those that `labels` names never are."""
    try:
        if path.stat().st_size > limits.FEATURE_BYTES:
            raise SerError(_too_large(path))
        content = path.read_bytes()
    except OSError as error:
        raise SerError(f"Cannot read the features {path}: {error.strerror}.") from None
    grid = (_from_arrays if content.startswith((b"PK", b"\x93NUMPY")) else _from_text)(
        path, content
    )
    if not grid.cells:
        raise SerError(f"{path} has no rows of features.")
    columns, notes = _features(path, grid, wanted, labels or Columns())
    X = np.ascontiguousarray(grid.X[:, columns])
    X[~(np.abs(X) < 1e30)] = np.nan
    if gaps := np.isnan(X[~np.isnan(X).all(axis=1)]).sum():
        notes.append(
            f"{path.name} lacks {counted(gaps, 'value')}; training means are used instead."
        )
    rows = {
        line: _utterance(f"{path}, line {line}", cells, x)
        for (line, cells), x in zip(grid.cells.items(), X, strict=True)
    }
    return FeatureTable(path, rows, tuple(grid.header[n] for n in columns), tuple(notes))


def _too_large(path: Path) -> str:
    most = limits.FEATURE_BYTES // limits.MEGABYTE
    return f"{path} holds more than {most:,} MB, the limit for features."


def _features(
    path: Path, grid: _Grid, wanted: Sequence[str], labels: Columns
) -> tuple[list[int], list[str]]:
    header, empty = grid.header, np.asarray(np.isnan(grid.X).all(axis=0))
    index = {name: n for n, name in enumerate(header)}
    usual = [
        name
        for n, name in enumerate(header)
        if not empty[n] and _is_feature(name) and not _numbers_the_rows(grid.X[:, n])
    ]
    for unwanted in (name[1:] for name in wanted if name.startswith("!")):
        usual = [name for name in usual if name != unwanted and not fnmatch.fnmatch(name, unwanted)]
    wanted = [name for name in wanted if name in index or not name.startswith("!")]
    found = {name: [name] if name in index else fnmatch.filter(usual, name) for name in wanted}
    for name in (name for name, own in found.items() if not own):
        raise SerError(f"{path} has no feature '{name}'. {suggest(name, header)}")
    names = dict.fromkeys(itertools.chain(*found.values()) if wanted else usual)
    taken = {plain(name) for role, name in labels.named.items() if name and role != "duration"}
    columns = [
        index[n] for n in names if plain(n) not in taken and not labels.questions.is_answer(n)
    ]
    if not columns:
        raise SerError(f"{path} has no columns of numbers. It has: {some_of(header, 12)}.")
    for n in (n for n in columns if n in grid.texts):
        raise SerError(f"{path}, {grid.texts[n]} under {header[n]} is not a number.")
    uses = Counter(header)
    for name in (header[n] for n in columns if uses[header[n]] > 1):
        raise SerError(f"{path} has two columns called '{name}'. Rename one.")
    unused = [header[n] for n in sorted({*index.values()} - {*columns}) if header[n]]
    unused = [name for name in unused if name not in _places(header).values()]
    notes = [f"{path.name}: not taken for features: {some_of(unused, 8)}."]
    return columns, notes if unused and not wanted else []


def _is_feature(name: str) -> bool:
    return not _NO_FEATURES.fullmatch(plain(name)) and not any(best_for(r, [name]) for r in _ROLES)


def _numbers_the_rows(column: Array) -> bool:
    """Whether it gives each row a whole number of its own: in order, or with few left out."""
    values = column[np.isfinite(column)]
    if len(values) < _MIN_NUMBERED_ROWS or (values % 1).any():
        return False
    steps = np.diff(values)
    if (steps > 0).all() or (steps < 0).all():
        return True
    return len(np.unique(values)) == len(values) and np.ptp(values) < 1.5 * len(values)


def _places(header: Sequence[str]) -> dict[str, str]:
    """By role, the headers that say which recording a row is."""
    found = {role: best_for(role, header) for role in ("file", "start", "end", "channel")}
    return {role: name for role, name in found.items() if name}


def _utterance(where: str, cells: Mapping[str, str], values: Array) -> Utterance:
    if not (file := unguard_cell(cells["file"]).strip("'")) or file == "unknown":
        raise SerError(f"{where} names no recording. SMILExtract takes the name with -instname.")
    try:
        start, end, channel = (
            None
            if (text := cells.get(role, "")) in BLANKS
            else seconds(text, 1, decimal_commas=True)
            for role in ("start", "end", "channel")
        )
    except ValueError as error:
        raise SerError(f"{where}: its start, end or channel {error}") from None
    own = None if channel is None else int(channel)
    return Utterance(
        file,
        start=start,
        end=end,
        channel=own,
        imported=None if np.isnan(values).all() else values.tobytes(),
    )


def _from_text(path: Path, content: bytes) -> _Grid:
    lines = decoded(path, content, None)[0].splitlines()
    header, rows = _with_header(path, lines)
    places = {role: header.index(name) for role, name in _places(header).items()}
    places.setdefault("file", 0)
    marks = _decimal_marks(path, lines, skipped=set(places.values()))
    X, texts = np.empty((len(lines), len(header)), np.float32), dict[int, str]()
    cells: dict[str, dict[str, str]] = {}
    for line, row in rows:
        if not any(row) or [cell.strip() for cell in row[:3]] == header[:3]:
            continue
        if len(row) < len(header) or any(row[len(header) :]):
            raise SerError(f"{path}, line {line} has {len(row):,} cells, not {len(header):,}.")
        place, row = {role: row[n].strip() for role, n in places.items()}, row[: len(header)]
        for n in places.values():
            row[n] = "nan"
        if marks is not None:
            row = _with_decimal_points(row, marks, f"{path}, line {line}")
        with np.errstate(over="ignore"):
            X[len(cells)] = _numbers(row, line, texts)
        cells[str(line)] = place
    return _Grid(header, X[: len(cells)], cells, texts)


def _decimal_marks(path: Path, lines: list[str], skipped: set[int]) -> set[str] | None:
    """Those of the table's numbers, or None in the usual case that no cell holds a comma."""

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
    """With NaN for gaps and for text. Each column's first text is added to `texts`."""
    try:
        return list(map(float, row))
    except ValueError:
        values = list(map(number, row))
    for n, (cell, value) in enumerate(zip(row, values, strict=True)):
        gap = cell.strip() in BLANKS or cell.strip(" +-").lower() in ("?", "inf", "nan")
        if value is None and not gap:
            texts.setdefault(n, f"line {line}: '{cell[:40]}'")
    return [np.nan if value is None else value for value in values]


def _with_header(path: Path, lines: list[str]) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The first line that names the files' column, or whose first cell is blank as from pandas."""

    def rows(first: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True)
        try:
            yield from ((first + reader.line_num, row) for row in reader)
        except csv.Error as error:
            raise SerError(f"{path}, line {first + reader.line_num}: {error}.") from None

    for first, line in enumerate(lines[:50]):
        if line.lower().startswith("@relation"):
            raise SerError(f"{path} is ARFF. Have SMILExtract write CSV, with -csvoutput.")
        own = rows(first, max("\t;,", key=line.count))
        header = [unguard_cell(cell.strip()) for cell in next(own)[1]]
        while header and not header[-1]:
            header.pop()
        if len(header) > 1 and (best_for("file", header) or (not header[0] and all(header[1:]))):
            return header, own
    raise SerError(f"{path} needs a header, with a column called file or name for the recordings.")


def _from_arrays(path: Path, content: bytes) -> _Grid:
    """A matrix and its files' names, as in `features.npz`; or a vector under each file's name."""
    wanted = (
        f"{path} needs the arrays X (recordings x features) and files, or a vector for each file"
    )
    try:
        if (
            sum(m.file_size for m in zipfile.ZipFile(io.BytesIO(content)).infolist())
            > limits.FEATURE_BYTES
        ):
            raise SerError(_too_large(path))
        with np.load(io.BytesIO(content)) as stored:
            arrays = {name: np.asarray(stored[name]) for name in stored}
    except (ValueError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise SerError(
            f"{wanted}, but it is no NPZ file, is damaged, or holds pickled objects. Save names as "
            "np.array(names, dtype=str)."
        ) from error
    if "[Content_Types].xml" in arrays:
        raise SerError(f"{path} is a workbook. Save its features as CSV.")
    by_name = {plain(name): array for name, array in arrays.items()}
    X, files, names = (
        next((by_name.pop(name) for name in usual if name in by_name), None)
        for usual in _ARRAYS.values()
    )
    if files is None and len({array.squeeze().shape for array in arrays.values()}) == 1:
        X, files = np.array([array.squeeze() for array in arrays.values()]), np.array(list(arrays))
    if (
        X is None
        or files is None
        or X.ndim != 2
        or X.dtype.kind not in "fiub"
        or files.shape != X.shape[:1]
    ):
        shapes = some_of(f"{name} {array.shape}" for name, array in arrays.items())
        raise SerError(f"{wanted}. It has: {shapes}.")
    if names is not None and names.shape != X.shape[1:]:
        raise SerError(f"{path} has {names.size:,} names for {X.shape[1]:,} features.")
    header = [f"x{n + 1}" for n in range(X.shape[1])] if names is None else _texts(names)
    places = {"file": files} | {
        role: by_name[role]
        for role in ("start", "end", "channel")
        if role in by_name and by_name[role].shape == files.shape
    }
    columns = zip(*map(_texts, places.values()), strict=True)
    cells = {str(n): dict(zip(places, row, strict=True)) for n, row in enumerate(columns, 1)}
    with np.errstate(over="ignore"):
        return _Grid(header, X.astype(np.float32), cells, {})


def _texts(array: Array) -> list[str]:
    return [v.decode(errors="replace") if isinstance(v, bytes) else str(v) for v in array.tolist()]
