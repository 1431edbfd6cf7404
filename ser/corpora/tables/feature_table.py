"""A table of features from another program: which columns are features, and whose each row is."""

import fnmatch
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ser.corpora.manifest import Utterance
from ser.corpora.tables.columns import Columns
from ser.corpora.tables.feature_grid import Grid, place_headers, read_grid
from ser.corpora.tables.headers import best_for, plain
from ser.corpora.tables.table_text import BLANKS
from ser.corpora.tables.times import seconds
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


@dataclass(frozen=True)
class FeatureTable:
    """The features that another program gave each recording, or each stretch of one."""

    path: Path
    rows: Mapping[str, Utterance]  # by line, each with its file as typed, and its values
    names: tuple[str, ...]
    notes: tuple[str, ...]


def read_features(path: Path, wanted: Sequence[str], labels: Columns | None = None) -> FeatureTable:
    """Read the `wanted` columns, or all that are features. Those that `labels` names never are."""
    grid = read_grid(path)
    if not grid.cells:
        raise SerError(f"{path} has no rows of features.")
    columns = _feature_columns(path, grid, wanted, labels or Columns())
    notes = []
    if not any(_is_request(name, grid.header) for name in wanted):
        notes += _about_unused(path, grid.header, columns)
    X = np.ascontiguousarray(grid.X[:, columns])
    X[~(np.abs(X) < 1e30)] = np.nan
    has_values = ~np.isnan(X).all(axis=1)
    if gaps := np.isnan(X[has_values]).sum():
        notes.append(
            f"{path.name} lacks {counted(gaps, 'value')}; training means are used instead."
        )
    rows = {
        line: _utterance(f"{path}, line {line}", cells, values)
        for (line, cells), values in zip(grid.cells.items(), X, strict=True)
    }
    names = tuple(grid.header[index] for index in columns)
    return FeatureTable(path, rows, names, tuple(notes))


def _feature_columns(path: Path, grid: Grid, wanted: Sequence[str], labels: Columns) -> list[int]:
    """The indices of the columns to read, each of which holds only numbers."""
    header = grid.header
    indices = {name: index for index, name in enumerate(header)}
    taken = {plain(name) for role, name in labels.named.items() if name and role != "duration"}
    columns = [
        indices[name]
        for name in _selected(path, grid, wanted)
        if plain(name) not in taken and not labels.questions.is_answer(name)
    ]
    if not columns:
        raise SerError(f"{path} has no columns of numbers. It has: {some_of(header, 12)}.")
    for index in columns:
        if index in grid.texts:
            raise SerError(f"{path}, {grid.texts[index]} under {header[index]} is not a number.")
    uses = Counter(header)
    for index in columns:
        if uses[header[index]] > 1:
            raise SerError(f"{path} has two columns called '{header[index]}'. Rename one.")
    return columns


def _selected(path: Path, grid: Grid, wanted: Sequence[str]) -> list[str]:
    """The headers that `wanted` selects. It holds names, patterns, and exclusions after a `!`."""
    is_empty = np.asarray(np.isnan(grid.X).all(axis=0))
    usual = [
        name
        for index, name in enumerate(grid.header)
        if not is_empty[index] and _is_feature(name) and not _numbers_the_rows(grid.X[:, index])
    ]
    exclusions = [name[1:] for name in wanted if name.startswith("!")]
    for unwanted in exclusions:
        usual = [name for name in usual if name != unwanted and not fnmatch.fnmatch(name, unwanted)]

    headers = set(grid.header)
    requests = [name for name in wanted if _is_request(name, headers)]
    if not requests:
        return list(dict.fromkeys(usual))
    selected = []
    for name in requests:
        matches = [name] if name in headers else fnmatch.filter(usual, name)
        if not matches:
            raise SerError(f"{path} has no feature '{name}'. {suggest(name, grid.header)}")
        selected += matches
    return list(dict.fromkeys(selected))


def _is_request(name: str, header: Collection[str]) -> bool:
    """Whether it asks for columns, and does not only exclude some."""
    return not name.startswith("!") or name in header


def _about_unused(path: Path, header: Sequence[str], columns: Sequence[int]) -> list[str]:
    """A note on the columns that are neither features nor a row's place, if there are any."""
    indices = {name: index for index, name in enumerate(header)}
    places = place_headers(header).values()
    others = [header[index] for index in sorted(set(indices.values()) - set(columns))]
    unused = [name for name in others if name and name not in places]
    if not unused:
        return []
    return [f"{path.name}: not taken for features: {some_of(unused, 8)}."]


def _is_feature(name: str) -> bool:
    return not _NO_FEATURES.fullmatch(plain(name)) and not any(
        best_for(role, [name]) for role in _ROLES
    )


def _numbers_the_rows(column: Array) -> bool:
    """Whether it gives each row a whole number of its own: in order, or with few left out."""
    values = column[np.isfinite(column)]
    if len(values) < _MIN_NUMBERED_ROWS or (values % 1).any():
        return False
    steps = np.diff(values)
    if (steps > 0).all() or (steps < 0).all():
        return True
    return len(np.unique(values)) == len(values) and np.ptp(values) < 1.5 * len(values)


def _utterance(where: str, cells: Mapping[str, str], values: Array) -> Utterance:
    file = unguard_cell(cells["file"]).strip("'")
    if not file or file == "unknown":
        raise SerError(f"{where} names no recording. SMILExtract takes the name with -instname.")
    numbers = {}
    for role in ("start", "end", "channel"):
        text = cells.get(role, "")
        if text in BLANKS:
            continue
        try:
            numbers[role] = seconds(text, per_second=1, decimal_commas=True)
        except ValueError as error:
            raise SerError(f"{where}: its start, end or channel {error}") from None
    return Utterance(
        file,
        start=numbers.get("start"),
        end=numbers.get("end"),
        channel=int(numbers["channel"]) if "channel" in numbers else None,
        imported=None if np.isnan(values).all() else values.tobytes(),
    )
