"""A Parquet file as a sheet, with Hugging Face's names for its classes."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ser.corpora.splits import is_split, part_of
from ser.corpora.tables.headers import best_for, plain
from ser.corpora.tables.sheets import Row, Sheet
from ser.corpora.tables.table_text import check_size
from ser.corpora.unpack import audio_columns, features_of, open_parquet, unpack
from ser.runtime.errors import SerError

_BATCH_ROWS = 256
_NO_CLASS = -1
_SHARD_ENDING = re.compile(r"(?i)(?:[-_]\d+-of-\d+.*|[-_]\d{3,})?\.parquet\Z")


def parquet_sheet(path: Path, shard: str) -> Sheet:
    """Read a Parquet file. An audio column holds its recordings' names, starting with `shard`."""
    with open_parquet(path) as parquet:
        schema = parquet.schema_arrow
        audio = audio_columns(schema)
        features = features_of(schema)
        classes = {name: _class_names(features.get(name)) for name in schema.names}
        wanted = [
            column.name
            for column in schema
            if column.name not in audio and (classes[column.name] or _is_text(column.type))
        ]
        cells: dict[str, list[str]] = {}
        size = 0
        for batch in parquet.iter_batches(_BATCH_ROWS, columns=wanted, use_threads=False):
            for name, values in _leaves(batch.schema.names, batch.columns):
                texts = _texts(f"{path}: {name}", values, classes.get(name))
                size += sum(map(len, texts))
                check_size(path, size)
                cells.setdefault(name, []).extend(texts)

    roles = {}
    if audio:
        unpacked = unpack(path)
        for column, names in unpacked.names.items():
            cells[column] = [f"{shard}/{n}" if n in unpacked.stored else n for n in names]
        roles["file"] = best_for("file", audio) or audio[0]
    header = [*audio, *(name for name in cells if name not in audio)]
    table = zip(*(cells[name] for name in header), strict=True)
    rows: list[Row] = [(number, list(row)) for number, row in enumerate(table, 1)]
    return Sheet(path, header, rows, roles=roles)


def dataset_sheets(root: Path, shards: Sequence[str]) -> list[Sheet]:
    """A sheet for each shard, with a column for the split if their names give one."""
    sheets = [parquet_sheet(root / shard, shard) for shard in shards]
    splits = [_split_of(shard) for shard in shards]
    if not is_split(splits) or any("split" in map(plain, sheet.header) for sheet in sheets):
        return sheets
    return [
        replace(
            sheet,
            header=[*sheet.header, "split"],
            rows=[(number, [*cells, split]) for number, cells in sheet.rows],
        )
        for sheet, split in zip(sheets, splits, strict=True)
    ]


def _split_of(shard: str) -> str:
    """The split in a shard's path: `test` for `data/test-00000-of-00002.parquet`.

    It may also be a folder, as in `test/0000.parquet`.
    """
    names = _SHARD_ENDING.sub("", shard).split("/")
    return next(filter(part_of, reversed(names)), "")


def _class_names(feature: Any) -> list[str] | None:
    """The names of a `ClassLabel`, or of a list of them. None for another feature."""
    if isinstance(feature, list) and feature:
        feature = feature[0]
    if not isinstance(feature, dict):
        return None
    if isinstance(feature.get("names"), list):
        return [str(name) for name in feature["names"]]
    return _class_names(feature.get("feature"))


def _is_text(kind: Any) -> bool:
    """Whether a value of this type fits in a cell, unlike bytes or a list of samples."""
    from pyarrow import types

    if types.is_struct(kind):
        return all(_is_text(part.type) for part in kind)
    if types.is_list(kind) or types.is_large_list(kind):
        return "string" in str(kind.value_type) and not kind.value_type.num_fields
    return not kind.num_fields and not re.search("binary|extension", str(kind))


def _leaves(names: Sequence[str], columns: Sequence[Any]) -> Iterator[tuple[str, Any]]:
    """Yield each column that is not a struct, with nested names joined by dots."""
    from pyarrow import types

    for name, values in zip(names, columns, strict=True):
        if types.is_struct(values.type):
            yield from _leaves([f"{name}.{part.name}" for part in values.type], values.flatten())
        else:
            yield name, values


def _texts(where: str, values: Any, classes: Sequence[str] | None) -> list[str]:
    """The values as cells, with a class's name in place of its number."""
    import pyarrow

    def text(value: Any) -> str:
        if isinstance(value, list):
            items = list(filter(None, map(text, value)))
            return json.dumps(items) if len(items) > 1 else "".join(items)
        if classes is None or not isinstance(value, int):
            return "" if value is None else str(value).strip()
        if not _NO_CLASS <= value < len(classes):
            raise SerError(f"{where} has the class {value}, but names only {len(classes)}.")
        return "" if value == _NO_CLASS else classes[value]

    if pyarrow.types.is_duration(values.type):
        values = values.cast(pyarrow.duration("us"), safe=False)
    elif classes is None and not values.type.num_fields:
        values = values.cast(pyarrow.string())  # which spells a float32 as it was typed
    return [text(value) for value in values.to_pylist()]
