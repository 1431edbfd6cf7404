"""A label table as entries: find the header, name the columns, and read the cells."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from pathlib import Path

from ser.corpora.files import EXTENSIONS, extension
from ser.corpora.labels import identity
from ser.corpora.manifest import Utterance
from ser.corpora.sheets import Row, UnreadableRow, readings
from ser.corpora.splits import is_split
from ser.runtime.errors import SerError, some_of

# The headers of each column, best first, without case, spaces or punctuation.
_HEADERS = {
    "file": """file path filepath filename audiofile audiopath audiofilename audiofilepath wavfile
        wavpath wavname relativepath files audio wav recording clip datei dateiname fichier archivo
        arquivo 文件 文件名 路径 utterance utteranceid uttid fileid name id""",
    "label": """label emotion emotionlabel labels emotions emo class category emotionclass target
        sentiment mood gefühl émotion emoción emoção emozione etiqueta 情感 情绪 标签""",
    "speaker": """speaker speakerid speakername speakerno speakers spk spkid spkr spkrid actor
        actorid subject subjectid participant participantid talker person sprecher locuteur
        hablante 说话人""",
    "fold": "fold foldid foldno cvfold kfold",
    "split": "split splitset datasplit partition subset set dataset",
    "corpus": "corpus",
    "channel": "channel",
    "start": "start starttime begin begintime onset tmin",
    "end": "end endtime stop stoptime offset tmax",
}
_UNITS = {"": 1, "s": 1, "sec": 1, "secs": 1, "seconds": 1, "ms": 1000, "milliseconds": 1000}
_MANIFEST = ["file", "label", "speaker", "duration", "status"]
_BLANKS = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})
_FORMULA_ERRORS = frozenset({"#DIV/0!", "#NAME?", "#NUM!", "#REF!", "#VALUE!"})
_CHANNELS = {"mix": None, "left": 1, "right": 2}
_TITLE_ROWS = 50
_TIME = re.compile(
    r"(?:(?:(\d{1,4}):)?(\d{1,4}):)?((?:\d{1,9}(?:\.\d*)?|\.\d+)(?:e[+-]?\d\d?)?) ?(?:s|sec)?"
)
_GROUPING = re.compile(r"(?<=\d)[ ,.'](?=\d{3}[.,]\d+\Z)")  # the first mark in 1,234.5 or 1.234,5
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Table:
    """A table's rows by line number, each with its file as typed."""

    path: Path
    rows: dict[int, Utterance]
    notes: tuple[str, ...]


def read_table(path: Path) -> Table:
    header, rows, notes = _find_header(path)
    columns = _name_columns(path, header)
    body = {line: row for line, row in rows if row != header}  # joined tables repeat their header
    cells = {line: _cells(path, line, row, len(header), columns) for line, row in body.items()}
    if nameless := [str(line) for line, row in cells.items() if row and "file" not in row]:
        notes.append(f"{path.name} names no file on line {some_of(nameless)}.")
    if not (cells := {line: row for line, row in cells.items() if "file" in row}):
        raise SerError(f"{path} has a header but no rows that name a file.")

    starts, ends = (
        _times(path, cells, role, header[columns[role]]) if role in columns else {}
        for role in ("start", "end")
    )
    if (channels := _channels(cells)) is None:
        del columns["channel"]
    if not is_split({row["split"] for row in cells.values() if "split" in row}):
        columns.pop("split", None)
    first_other = len(_MANIFEST) if "status" in columns else 0
    others = {
        name: index
        for index, name in enumerate(header)
        if name and index >= first_other and index not in columns.values()
    }
    if others and "status" not in columns:
        used = ", ".join(header[index] for index in columns.values())
        notes.append(f"{path.name}: read the columns {used}, and not {some_of(others, 8)}.")

    utterances = {}
    for line, row in cells.items():
        start, end = starts.get(line), ends.get(line)
        if end is not None and end <= (start or 0):
            raise SerError(f"{path}, line {line}: the end '{row['end']}' is not after the start.")
        utterances[line] = Utterance(
            *(row["file"], row.get("label"), row.get("speaker"), row.get("fold"), start, end),
            left_out=None if row.get("status") == "ok" else row.get("status"),
            channel=(channels or {}).get(line),
            corpus=row.get("corpus"),
            split=row.get("split") if "split" in columns else None,
            columns={name: body[line][i] for name, i in others.items() if i < len(body[line])},
        )
    return Table(path, utterances, tuple(notes))


def _channels(cells: Mapping[int, Mapping[str, str]]) -> dict[int, int | None] | None:
    """By line, counted from 1. None if the column holds something else, such as `phone`."""
    typed = {line: identity(row["channel"]) for line, row in cells.items() if "channel" in row}
    if not all(text in _CHANNELS or re.fullmatch(r"[0-9]{1,2}", text) for text in typed.values()):
        return None
    from_zero = "0" in typed.values()
    return {
        line: _CHANNELS[text] if text in _CHANNELS else int(text) + from_zero
        for line, text in typed.items()
    }


def _cells(
    path: Path, line: int, row: Sequence[str], width: int, columns: Mapping[str, int]
) -> dict[str, str]:
    """The cells of one row that hold something, by column."""
    if extra := next(filter(None, row[width:]), None):
        raise SerError(
            f"{path}, line {line}: '{extra}' is beyond the last column. "
            "Give it a header, or put its whole cell in quotation marks."
        )
    cells = {role: row[index] for role, index in columns.items() if index < len(row)}
    if broken := _FORMULA_ERRORS.intersection(cells.values()):
        raise SerError(f"{path}, line {line}: {min(broken)} is a failed formula. Correct it.")
    return {
        role: cell
        for role, cell in cells.items()
        if cell not in _BLANKS or (role, cell) == ("speaker", "NA")  # someone's initials
    }


def _times(
    path: Path, cells: Mapping[int, Mapping[str, str]], role: str, header: str
) -> dict[int, float]:
    """The start or the end in seconds, by line."""
    _, per_second = _ranks(role)[_plain(header)]
    typed = (row.get(column, "") for row in cells.values() for column in ("start", "end"))
    decimal_commas = any("," in text and not _THOUSANDS.fullmatch(text) for text in typed)
    times = {}
    for line, text in ((line, row[role]) for line, row in cells.items() if role in row):
        where = f"{path}, line {line}: the {role} '{text}'"
        if _THOUSANDS.fullmatch(text) and not decimal_commas:
            either = f"{text.replace(',', '.')} or {text.replace(',', '')}"
            raise SerError(f"{where} could mean {either}. Write it as one of those.")
        plain = _GROUPING.sub("", unicodedata.normalize("NFKC", text)).replace(",", ".")
        if not (match := _TIME.fullmatch(plain.lower())):
            raise SerError(f"{where} is not a time. Write seconds, as in 62.5 or 1:02.5.")
        hours, minutes, seconds = map(float, match.groups("0"))
        times[line] = (3600 * hours + 60 * minutes + seconds) / per_second
    return times


def _plain(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold())


@cache
def _ranks(role: str) -> dict[str, tuple[int, int]]:
    """Each header of a column, with its rank and its units per second."""
    units = _UNITS if role in ("start", "end") else {"": 1}
    return {
        name + unit: (rank, per_second)
        for rank, name in enumerate(_HEADERS[role].split())
        for unit, per_second in units.items()
    }


def _is_header(cells: Sequence[str]) -> bool:
    plain = set(map(_plain, cells))
    return not (plain.isdisjoint(_ranks("file")) or plain.isdisjoint(_ranks("label")))


def _find_header(path: Path) -> tuple[list[str], Iterator[Row], list[str]]:
    """The header, the rows below it, and notes, from the first reading that has one."""
    found: list[tuple[str | None, list[str], Iterator[Row]]] = []
    tops: list[tuple[list[Row], Iterator[Row]]] = []
    failures = []
    candidates, notes = readings(path)
    for sheet, rows in candidates:
        try:
            top = []
            for row in islice(rows, _TITLE_ROWS):
                if _is_header(row[1]):
                    found.append((sheet, row[1], rows))
                    break
                top.append(row)
            tops.append((top, rows))
        except UnreadableRow as error:
            failures.append(error)
        if found and sheet is None:
            break
    if found:
        (sheet, header, rows), others = found[0], [f"'{other[0]}'" for other in found[1:]]
        note = f"{path.name}: the sheet '{sheet}' was read, and not {some_of(others)}."
        return header, rows, [note] if others else notes

    for top, rows in tops:  # two columns, the first of them files, need no header
        if top and all(len(row) == 2 and extension(row[0]) in EXTENSIONS for _, row in top):
            return ["file", "label"], chain(top, rows), notes
    if not any(top for top, _ in tops):
        raise failures[0] if failures else SerError(f"{path} is empty.")
    line, cells = _likely_header([top for top, _ in tops if top])
    raise SerError(
        f"{path} needs a header with the columns file and label (and optionally speaker, fold, "
        f"start, end), but line {line} has: {some_of((cell[:40] for cell in cells), 8)}."
    )


def _likely_header(tops: Sequence[list[Row]]) -> Row:
    """The widest row under the first delimiter that splits anything."""
    widest = [max(top, key=lambda row: len(row[1])) for top in tops]
    return next((row for row in widest if len(row[1]) > 1), widest[0])


def _name_columns(path: Path, header: Sequence[str]) -> dict[str, int]:
    """The position of each column that means something."""
    plain, columns = list(map(_plain, header)), {}
    for role in _HEADERS:
        if names := [name for name in plain if name in _ranks(role)]:
            best = min(names, key=_ranks(role).__getitem__)
            columns[role] = plain.index(best)
            if names.count(best) > 1:
                raise SerError(
                    f"{path} has two columns called '{header[columns[role]]}'. Rename one."
                )
    if plain[: len(_MANIFEST)] == _MANIFEST:  # what was left out then stays out
        columns["status"] = _MANIFEST.index("status")
    return columns
