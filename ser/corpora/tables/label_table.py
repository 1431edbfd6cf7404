"""Sheets as utterances: find the columns, and read the cells."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ser.corpora.labels import identity
from ser.corpora.manifest import Utterance
from ser.corpora.splits import is_split
from ser.corpora.tables.answers import Answers, Questions
from ser.corpora.tables.channels import channel_of, first_channel, is_channel
from ser.corpora.tables.classes import look_like_transcripts, with_classes
from ser.corpora.tables.columns import Column, Columns, advice, file_column
from ser.corpora.tables.headers import plain
from ser.corpora.tables.rejections import REJECTED, rejection_marks
from ser.corpora.tables.row_cells import TIME_ROLES, Cells, filled_cells, span_of
from ser.corpora.tables.shapes import refuse_traces
from ser.corpora.tables.sheets import Sheet
from ser.corpora.tables.studio import regions_in
from ser.corpora.tables.times import has_decimal_commas
from ser.runtime.errors import SerError, counted, some_of

_MANIFEST_HEADER = ["file", "label", "speaker", "duration", "status"]
_MAX_NOTES = 8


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
        """The different texts in the role's column."""
        if role not in self.columns:
            return set()
        return {cells[role] for cells, _ in self.rows.values() if role in cells}

    def without(self, role: str) -> "_Reading":
        """The reading as if no column had this role."""
        columns = {other: column for other, column in self.columns.items() if other != role}
        return replace(self, columns=columns)


def read_table(path: Path, sheets: Sequence[Sheet], choices: Columns) -> Table:
    """Read the sheets as one table.

    What depends on other rows, such as how channels are counted, is decided for all sheets.
    """
    readings = [_reading(sheet, choices) for sheet in sheets]
    if not is_split({split for reading in readings for split in reading.cells("split")}):
        if choices.named.get("split"):
            raise SerError(
                f"corpus.columns.split: {path} should have train, and dev or test there."
            )
        readings = [reading.without("split") for reading in readings]
    first, notes = _numbering(path, readings, choices.first_channel)
    rows, raters = _rows_and_raters(path, readings, 1 if first is None else first)
    if not rows:
        raise SerError(f"{path} has a header but no rows that name a file.")

    if rejected := sum(row.left_out == REJECTED for row in rows.values()):
        notes.append(f"{path.name}: skipped {counted(rejected, 'rejected answer')}.")
    rows, about_classes = with_classes(path, rows, choices.questions)
    _refuse_transcripts(path, readings[0], rows, choices)
    notes += about_classes
    notes += _about_sheets(readings)
    return Table(
        path,
        rows,
        notes=tuple(dict.fromkeys(notes))[:_MAX_NOTES],
        header=sheets[0].header,
        raters=raters,
        questions=choices.questions,
        channels_unclear=first is None,
    )


def _rows_and_raters(
    path: Path, readings: Sequence[_Reading], first: int
) -> tuple[dict[str, Utterance], dict[str, str]]:
    """The rows of all sheets, and the raters of those that name one, by where each row is."""
    rows = {}
    raters = {}
    for reading in readings:
        suffix = _line_suffix(path, reading.sheet.path)
        for line, utterance in _utterances(reading, first):
            rows[line + suffix] = utterance
            cells, _ = reading.rows[line]
            if rater := cells.get("rater"):
                raters[line + suffix] = rater
    return rows, raters


def _line_suffix(table: Path, sheet: Path) -> str:
    """What follows a line's number to say which sheet it is in."""
    if sheet == table:
        return ""
    if sheet.is_relative_to(table):
        return f" of {sheet.relative_to(table).as_posix()}"
    return f" of {sheet.name}"


def _about_sheets(readings: Sequence[_Reading]) -> list[str]:
    """Each sheet's notes, and one about the columns for each different header."""
    notes = []
    headers = set()
    for reading in readings:
        notes += reading.sheet.notes + reading.notes
        header = tuple(reading.sheet.header)
        if header not in headers:
            headers.add(header)
            notes += _about_columns(reading)
    return notes


def _reading(sheet: Sheet, choices: Columns) -> _Reading:
    """Find the sheet's columns, and pick out each row's cells."""
    path, header = sheet.path, sheet.header
    refuse_traces(sheet)
    columns, answers = _columns(sheet, choices)
    rows = {}
    nameless = []
    seen = Counter[int]()  # one line of JSON may hold several entries
    for number, texts in sheet.rows:
        if texts == header:  # joined tables repeat theirs
            continue
        seen[number] += 1
        line = str(number) if seen[number] == 1 else f"{number} (entry {seen[number]})"
        cells = filled_cells(f"{path}, line {line}", texts, header, columns)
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
    if choices.named.get("channel"):
        raise SerError(f"corpus.columns.channel: {path} should have 1, 2, left or right there.")
    return reading.without("channel")


def _is_manifest(header: Sequence[str]) -> bool:
    """Whether the table is a manifest.csv that ser wrote."""
    return list(map(plain, header[: len(_MANIFEST_HEADER)])) == _MANIFEST_HEADER


def _columns(sheet: Sheet, choices: Columns) -> tuple[dict[str, Column], Answers]:
    """The columns by role, and those that hold votes or ratings."""
    path, header = sheet.path, sheet.header
    columns = replace(choices, named={**sheet.roles, **choices.named}).find(header, str(path))
    if "file" not in columns:
        found = file_column(header, [cells for _, cells in sheet.rows])
        if not found:
            raise SerError(f"{path} has no column of files. {advice(header, 'file')}")
        columns["file"] = found
    labelled = "label" in columns or "label" in choices.named
    answers = choices.questions.find(header, str(path), labelled=labelled)
    if not labelled and not answers.indices:
        raise SerError(f"{path} has no column of labels. {advice(header, 'label')}")
    if "label" in columns and answers.displace(columns["label"].indices):
        if choices.named.get("label"):
            raise SerError(
                f"corpus.columns.label cannot stand beside {answers.setting}. Remove it."
            )
        del columns["label"]
    if _is_manifest(header):  # what was left out then stays out
        columns["status"] = Column("status", (_MANIFEST_HEADER.index("status"),))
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
        if not numbers:
            return stated, [f"corpus.first_channel has no effect on {path.name}."]
        return stated, []
    if not numbers:
        return 1, []
    first = first_channel(numbers)
    if first is None:
        return None, []
    return first, [f"{path.name}: channels count from {first}. If not, set corpus.first_channel."]


def _other_columns(reading: _Reading) -> dict[str, int]:
    """The index of each column that is only copied to the manifest, by header."""
    used = reading.answers.indices | {
        column.indices[0]
        for role, column in reading.columns.items()
        if column.template is None and role != "rater"
    }
    first = len(_MANIFEST_HEADER) if "status" in reading.columns else 0
    numbered = enumerate(reading.sheet.header)
    return {
        name: index for index, name in numbered if name and index >= first and index not in used
    }


def _about_columns(reading: _Reading) -> list[str]:
    """A note on which columns were read, if some were not."""
    read = [column.name for column in reading.columns.values()]
    read += [reading.sheet.header[index] for index in sorted(reading.answers.indices)]
    unread = [name for name in _other_columns(reading) if name not in read]
    if not unread or "status" in reading.columns:
        return []
    name = reading.sheet.path.name
    return [f"{name}: read the columns {some_of(read, 16)}, and not {some_of(unread, 8)}."]


def _utterances(reading: _Reading, first: int) -> Iterator[tuple[str, Utterance]]:
    """Yield each row's line and utterance. `first` is the number of the first channel."""
    sheet = reading.sheet
    columns = reading.columns
    others = _other_columns(reading)
    if sheet.first_channel is not None:
        first = sheet.first_channel
    times = (cells.get(role, "") for cells, _ in reading.rows.values() for role in TIME_ROLES)
    commas = has_decimal_commas(times)
    marks = rejection_marks(others, has_raters="rater" in columns)
    for line, (cells, texts) in reading.rows.items():
        where = f"{sheet.path}, line {line}"
        start, end = span_of(where, cells, columns, decimal_commas=commas)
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
    path: Path, reading: _Reading, rows: Mapping[str, Utterance], choices: Columns
) -> None:
    """Refuse labels that look like transcripts, unless the user has said they are the classes."""
    questions = choices.questions
    column = reading.columns.get("label")
    if not column or "label" in choices.named or questions.targets or questions.classes:
        return
    labels = [row.label for row in rows.values() if row.label]
    if look_like_transcripts(labels):
        raise SerError(
            f"{path}: '{column.name}' holds transcripts or names, such as '{labels[0][:40]}', and "
            f"not classes. {advice(reading.sheet.header, 'label')} If these are the classes, "
            f"name '{column.name}' in that way."
        )
