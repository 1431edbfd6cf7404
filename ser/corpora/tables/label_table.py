"""Sheets as utterances: find the columns, and read the cells."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from ser.corpora.labels import identity
from ser.corpora.manifest import Utterance
from ser.corpora.splits import is_split
from ser.corpora.tables.answers import Answers, Questions
from ser.corpora.tables.channels import channel_of, first_channel, is_channel
from ser.corpora.tables.classes import look_like_transcripts, with_classes
from ser.corpora.tables.columns import Column, Columns, advice, file_column
from ser.corpora.tables.headers import plain
from ser.corpora.tables.rejections import REJECTED, rejection_marks
from ser.corpora.tables.shapes import refuse_traces
from ser.corpora.tables.sheets import UNCOMPUTED, Sheet
from ser.corpora.tables.studio import regions_in
from ser.corpora.tables.table_text import BLANKS
from ser.corpora.tables.times import has_decimal_commas, seconds
from ser.runtime.errors import SerError, counted, some_of

_MANIFEST = ["file", "label", "speaker", "duration", "status"]
_FORMULA_ERRORS = frozenset({"#DIV/0!", "#NAME?", "#NUM!", "#REF!", "#VALUE!"})
_TIMES = ("start", "end", "duration")
_MOST_NOTES = 8

Cells: TypeAlias = dict[str, str]  # those of one row that hold something, by role


@dataclass(frozen=True)
class Table:
    """Rows, each with its file as typed, by where they are: `12`, or `12 of a.txt`."""

    path: Path
    rows: dict[str, Utterance]
    notes: tuple[str, ...]
    header: Sequence[str]
    raters: Mapping[str, str]  # of the rows that name theirs
    questions: Questions
    channels_unclear: bool = False  # they are all 1, which may be the first or the second


@dataclass(frozen=True)
class _Reading:
    """A sheet whose columns have been found."""

    sheet: Sheet
    columns: dict[str, Column]  # by role
    answers: Answers
    rows: dict[str, tuple[Cells, list[str]]]  # by line: its cells by role, and all of them
    notes: list[str]

    def cells(self, role: str) -> set[str]:
        if role not in self.columns:
            return set()
        return {cells[role] for cells, _ in self.rows.values() if role in cells}

    def without(self, role: str) -> "_Reading":
        return replace(self, columns={r: c for r, c in self.columns.items() if r != role})


def read_table(path: Path, sheets: Sequence[Sheet], named: Columns) -> Table:
    """What depends on other rows, such as how channels are counted, is decided for all sheets."""
    readings = [_reading(sheet, named) for sheet in sheets]
    if not is_split({split for reading in readings for split in reading.cells("split")}):
        if named.named.get("split"):
            raise SerError(
                f"corpus.columns.split: {path} should have train, and dev or test there."
            )
        readings = [reading.without("split") for reading in readings]
    first, notes = _numbering(path, readings, named.first_channel)

    rows: dict[str, Utterance] = {}
    raters: dict[str, str] = {}
    for reading in readings:
        sheet = reading.sheet
        inside = sheet.path.is_relative_to(path)
        name = sheet.path.relative_to(path).as_posix() if inside else sheet.path.name
        suffix = "" if sheet.path == path else f" of {name}"
        for line, utterance in _utterances(reading, 1 if first is None else first):
            rows[line + suffix] = utterance
            if rater := reading.rows[line][0].get("rater"):
                raters[line + suffix] = rater
    if not rows:
        raise SerError(f"{path} has a header but no rows that name a file.")

    if rejected := sum(row.left_out == REJECTED for row in rows.values()):
        notes.append(f"{path.name}: skipped {counted(rejected, 'rejected answer')}.")
    rows, about_classes = with_classes(path, rows, named.questions)
    _refuse_transcripts(path, readings[0], rows, named)
    notes += about_classes
    headers = set()
    for reading in readings:
        notes += [*reading.sheet.notes, *reading.notes]
        if tuple(reading.sheet.header) not in headers:
            headers.add(tuple(reading.sheet.header))
            notes += _about_columns(reading)
    return Table(
        path,
        rows,
        notes=tuple(dict.fromkeys(notes))[:_MOST_NOTES],
        header=sheets[0].header,
        raters=raters,
        questions=named.questions,
        channels_unclear=first is None,
    )


def _reading(sheet: Sheet, named: Columns) -> _Reading:
    path, header = sheet.path, sheet.header
    refuse_traces(sheet)
    columns, answers = _columns(sheet, named)
    rows, nameless, seen = {}, [], Counter[int]()
    for number, texts in sheet.rows:
        if texts == header:  # joined tables repeat theirs
            continue
        seen[number] += 1
        line = str(number) if seen[number] == 1 else f"{number} (entry {seen[number]})"
        cells = _cells(f"{path}, line {line}", texts, header, columns)
        if "file" not in cells:
            if cells:
                nameless.append(line)
        elif regions := regions_in(f"{path}, line {line}", cells.get("label", "")):
            for place, region in enumerate(regions, 1):
                rows[f"{line}, region {place}"] = cells | region, texts
        else:
            rows[line] = cells, texts
    notes = [f"{path.name}: {note}" for note in answers.notes]
    if nameless:
        notes.append(f"{path.name} names no file on line {some_of(nameless)}.")

    if _is_manifest(header):
        sheet = replace(sheet, first_channel=1)
    reading = _Reading(sheet, columns, answers, rows, notes)
    if all(is_channel(identity(cell)) for cell in reading.cells("channel")):
        return reading
    if named.named.get("channel"):
        raise SerError(f"corpus.columns.channel: {path} should have 1, 2, left or right there.")
    return reading.without("channel")


def _is_manifest(header: Sequence[str]) -> bool:
    return list(map(plain, header[: len(_MANIFEST)])) == _MANIFEST


def _columns(sheet: Sheet, named: Columns) -> tuple[dict[str, Column], Answers]:
    """The columns by role, and those that hold votes or ratings."""
    path, header = sheet.path, sheet.header
    columns = replace(named, named={**sheet.roles, **named.named}).find(header, str(path))
    if "file" not in columns:
        if not (found := file_column(header, [cells for _, cells in sheet.rows])):
            raise SerError(f"{path} has no column of files. {advice(header, 'file')}")
        columns["file"] = found
    labelled = "label" in columns or "label" in named.named
    answers = named.questions.find(header, str(path), labelled=labelled)
    if not labelled and not answers.indices:
        raise SerError(f"{path} has no column of labels. {advice(header, 'label')}")
    if (label := columns.get("label")) and answers.displace(label.indices):
        if named.named.get("label"):
            raise SerError(
                f"corpus.columns.label cannot stand beside {answers.setting}. Remove it."
            )
        del columns["label"]
    if _is_manifest(header):  # what was left out then stays out
        columns["status"] = Column("status", (_MANIFEST.index("status"),))
        columns.pop("duration", None)
    return columns, answers


def _numbering(
    path: Path, readings: Sequence[_Reading], stated: int | None
) -> tuple[int | None, list[str]]:
    """The number of the first channel, or None if that is unclear; and a note."""
    numbers = {}
    for reading in readings:
        used = {int(cell) for cell in map(identity, reading.cells("channel")) if cell.isdigit()}
        if used and reading.sheet.first_channel is None:
            numbers[reading.sheet.path] = used
    if stated is not None:
        return stated, [] if numbers else [f"corpus.first_channel has no effect on {path.name}."]
    if not numbers:
        return 1, []
    if (first := first_channel(numbers)) is None:
        return None, []
    return first, [f"{path.name}: channels count from {first}. If not, set corpus.first_channel."]


def _other_columns(reading: _Reading) -> dict[str, int]:
    """Those that are only copied to the manifest, by header."""
    used = reading.answers.indices | {
        column.indices[0]
        for role, column in reading.columns.items()
        if column.template is None and role != "rater"
    }
    first = len(_MANIFEST) if "status" in reading.columns else 0
    numbered = enumerate(reading.sheet.header)
    return {
        name: index for index, name in numbered if name and index >= first and index not in used
    }


def _about_columns(reading: _Reading) -> list[str]:
    read = [column.name for column in reading.columns.values()]
    read += [reading.sheet.header[index] for index in sorted(reading.answers.indices)]
    unread = [name for name in _other_columns(reading) if name not in read]
    if not unread or "status" in reading.columns:
        return []
    name = reading.sheet.path.name
    return [f"{name}: read the columns {some_of(read, 16)}, and not {some_of(unread, 8)}."]


def _utterances(reading: _Reading, first: int) -> Iterator[tuple[str, Utterance]]:
    """Each row by its line. `first` is the number of the first channel."""
    sheet, columns, others = reading.sheet, reading.columns, _other_columns(reading)
    if sheet.first_channel is not None:
        first = sheet.first_channel
    times = (cells.get(role, "") for cells, _ in reading.rows.values() for role in _TIMES)
    commas = has_decimal_commas(times)
    marks = rejection_marks(others, has_raters="rater" in columns)
    for line, (cells, texts) in reading.rows.items():
        where = f"{sheet.path}, line {line}"
        start, end = _span(where, cells, columns, decimal_commas=commas)
        channel = identity(cells.get("channel", "mix")) if "channel" in columns else "mix"
        utterance = Utterance(
            file=posixpath.join(sheet.folder, cells["file"]),
            speaker=cells.get("speaker"),
            fold=cells.get("fold"),
            start=start,
            end=end,
            left_out=None if cells.get("status") == "ok" else cells.get("status"),
            channel=channel_of(where, channel, first),
            corpus=cells.get("corpus"),
            split=cells.get("split") if "split" in columns else None,
            columns={name: texts[index] for name, index in others.items() if index < len(texts)},
        )
        if any(mark.fullmatch(utterance.columns.get(name, "")) for name, mark in marks.items()):
            yield line, replace(utterance, left_out=REJECTED)
            continue
        votes, ratings, numbers = reading.answers.read(where, texts, cells.get("rater", ""))
        label = cells.get("label") or next(iter(votes), None)
        yield line, replace(utterance, label=label, votes=votes, ratings=ratings, cells=numbers)


def _refuse_transcripts(
    path: Path, reading: _Reading, rows: Mapping[str, Utterance], named: Columns
) -> None:
    """Unless the user has said that they are the classes."""
    questions, column = named.questions, reading.columns.get("label")
    if not column or "label" in named.named or questions.targets or questions.classes:
        return
    labels = [row.label for row in rows.values() if row.label]
    if look_like_transcripts(labels):
        raise SerError(
            f"{path}: '{column.name}' holds transcripts or names, such as '{labels[0][:40]}', and "
            f"not classes. {advice(reading.sheet.header, 'label')} If these are the classes, "
            f"name '{column.name}' in that way."
        )


def _cells(
    where: str, row: Sequence[str], header: Sequence[str], columns: Mapping[str, Column]
) -> Cells:
    if extra := next(filter(None, row[len(header) :]), None):
        raise SerError(
            f"{where}: '{extra}' is beyond the last column. "
            "Give it a header, or put its whole cell in quotation marks."
        )
    used = {row[n] for column in columns.values() for n in column.indices if n < len(row)}
    if UNCOMPUTED in used:
        raise SerError(f"{where}: a formula has no stored value. Open the file, and save it again.")
    if broken := _FORMULA_ERRORS & used:
        raise SerError(f"{where}: {min(broken)} is a failed formula. Correct it.")
    cells = ((role, column.read(row)) for role, column in columns.items())
    # NA may be someone's initials.
    return {
        role: cell
        for role, cell in cells
        if cell not in BLANKS or (role, cell) == ("speaker", "NA")
    }


def _span(
    where: str, row: Cells, columns: Mapping[str, Column], *, decimal_commas: bool
) -> tuple[float | None, float | None]:
    times = {}
    for role in (role for role in _TIMES if role in row):
        unit = columns[role].per_second if role in columns else 1
        try:
            times[role] = seconds(row[role], unit, decimal_commas=decimal_commas)
        except ValueError as error:
            other = f"If that column is no {role}, add --set corpus.columns.{role}=null."
            raise SerError(f"{where}: the {role} '{row[role]}' {error} {other}") from None
    start, end = times.get("start"), times.get("end")
    if "duration" in times and end is not None:
        start = max(0, round(end - times["duration"], 9)) if start is None else start
    elif "duration" in times:
        end = round((start or 0) + times["duration"], 9)
    if end is not None and end <= (start or 0):
        raise SerError(f"{where}: the end '{row.get('end', end)}' is not after the start.")
    return start, end
