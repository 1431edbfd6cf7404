"""JSON and JSON Lines as a sheet."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ser.corpora.files import EXTENSIONS, extension
from ser.corpora.tables.columns import Columns
from ser.corpora.tables.sheets import MOST_COLUMNS, Sheet
from ser.corpora.tables.studio import is_task, task_rows
from ser.corpora.tables.table_text import check_rows
from ser.runtime.errors import SerError

_SPACE = re.compile(r"[\s\x1a]*")


def json_sheet(path: Path, text: str, columns: Columns) -> Sheet:
    """Each object is a row. Nested keys are joined by dots."""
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
    if len(header) > MOST_COLUMNS:
        raise SerError(f"{path} has more than {MOST_COLUMNS:,} keys, the limit for a table.")
    filled = [(number, [row.get(key, "") for key in header]) for number, row in rows]
    return Sheet(path, header, filled, roles=roles)


def _values(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    """One after another, each with its line. Numbers stay as they were typed."""

    def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
            raise SerError(f"{path} has the key '{key}' twice in one object. Keep one.")
        return found

    as_typed: dict[str, Any] = dict.fromkeys(("parse_int", "parse_float", "parse_constant"), str)
    decoder, line, start, end = json.JSONDecoder(object_pairs_hook=distinct, **as_typed), 1, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line, start = line + text.count("\n", start, space.end()), space.end()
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
        if not all(isinstance(one, dict | list) for one in inner):
            return None
        cells = [one if isinstance(one, dict) else dict(enumerate(one)) for one in inner]
        rows = dict.fromkeys(row for column in cells for row in column)  # by column, as from pandas
        return [{key: own.get(row) for key, own in zip(value, cells, strict=True)} for row in rows]
    lists = [one for one in inner if isinstance(one, list) and one and isinstance(one[0], dict)]
    if len(lists) == 1:
        return lists[0]
    if all(isinstance(one, dict) for one in inner):
        name = "file" if all(extension(key) in EXTENSIONS for key in value) else "id"
        return [{name: key} | one | {"id": key} for key, one in value.items()]
    if all(isinstance(one, str) for one in inner) and all("." in key for key in value):
        return [{"file": key, "label": one} for key, one in value.items()]
    return None


def _cells(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
            value = value[0]
        if isinstance(value, dict):
            yield from _cells(value, f"{prefix}{key}.")
        elif value not in (None, []):
            text = value.strip() if isinstance(value, str) else json.dumps(value)
            yield (prefix + key).strip(), text
