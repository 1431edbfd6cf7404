"""JSON and JSON Lines as a sheet."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ser.corpora.files import EXTENSIONS, extension
from ser.corpora.tables.columns import Columns
from ser.corpora.tables.sheets import MAX_COLUMNS, Sheet
from ser.corpora.tables.studio import is_task, task_rows
from ser.corpora.tables.table_text import check_rows
from ser.runtime.errors import SerError

_NOT_SPACE = re.compile(r"[^\s\x1a]")


def json_sheet(path: Path, text: str, columns: Columns) -> Sheet:
    """Read JSON or JSON Lines. Each object is a row, and nested keys are joined by dots."""
    try:
        values = list(_values(path, text))
        listed = _records(values[0][1], columns) if len(values) == 1 else None
        check_rows(path, len(listed or ()))
        numbered = values if listed is None else list(enumerate(listed, 1))
        if odd := [number for number, record in numbered if not isinstance(record, dict)]:
            raise SerError(f"{path}: entry {odd[0]} is not an object with a file and a label.")
        roles: dict[str, str] = {}
        if numbered and all(is_task(record) for _, record in numbered):
            numbered, roles = task_rows(path, numbered)
            check_rows(path, len(numbered))
        rows = [(number, dict(_cells(record))) for number, record in numbered]
    except json.JSONDecodeError as error:
        raise SerError(f"{path}, line {error.lineno} is not valid JSON: {error.msg}.") from None
    except RecursionError:
        raise SerError(f"{path} is nested too deeply to be a table.") from None
    header = list(dict.fromkeys(key for _, row in rows for key in row))
    if len(header) > MAX_COLUMNS:
        raise SerError(f"{path} has more than {MAX_COLUMNS:,} keys, the limit for a table.")
    filled = [(number, [row.get(key, "") for key in header]) for number, row in rows]
    return Sheet(path, header, filled, roles=roles)


def _values(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    """Yield each JSON value in the text, with its line. Numbers stay as they were typed."""

    def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            key, _ = Counter(key for key, _ in pairs).most_common(1)[0]
            raise SerError(f"{path} has the key '{key}' twice in one object. Keep one.")
        return found

    decoder = json.JSONDecoder(
        object_pairs_hook=distinct, parse_int=str, parse_float=str, parse_constant=str
    )
    line = 1
    start = end = 0  # of the last value
    while found := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        value, end = decoder.raw_decode(text, start)
        yield line, value


def _records(value: Any, columns: Columns) -> list[Any] | None:
    """The rows that one value holds, or None if it is a row itself."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else None
    if is_task(value):
        return None
    inner = list(value.values())
    if columns.is_header(list(value)):
        if all(isinstance(item, dict | list) for item in inner):
            return _from_columns(value)
        return None
    lists = [
        item for item in inner if isinstance(item, list) and item and isinstance(item[0], dict)
    ]
    if len(lists) == 1:  # the rows, beside some facts about them
        return lists[0]
    if all(isinstance(item, dict) for item in inner):  # a row under each file or id
        name = "file" if all(extension(key) in EXTENSIONS for key in value) else "id"
        return [{name: key} | record | {"id": key} for key, record in value.items()]
    if all(isinstance(item, str) for item in inner) and all("." in key for key in value):
        return [{"file": file, "label": label} for file, label in value.items()]
    return None


def _from_columns(table: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows of a table that is stored by column, as pandas does."""
    columns = {
        name: cells if isinstance(cells, dict) else dict(enumerate(cells))
        for name, cells in table.items()
    }
    row_keys = dict.fromkeys(key for cells in columns.values() for key in cells)
    return [{name: cells.get(key) for name, cells in columns.items()} for key in row_keys]


def _cells(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield the header and text of each value that is not empty."""
    for key, value in record.items():
        if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
            value = value[0]
        if isinstance(value, dict):
            yield from _cells(value, f"{prefix}{key}.")
        elif value not in (None, []):
            text = value.strip() if isinstance(value, str) else json.dumps(value)
            yield (prefix + key).strip(), text
