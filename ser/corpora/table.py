"""Sheets as utterances: find the columns, and read the cells."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from ser.corpora.answers import Questions
from ser.corpora.columns import Column, Columns, advice
from ser.corpora.headers import plain
from ser.corpora.labels import identity
from ser.corpora.manifest import TIE, Utterance
from ser.corpora.sheets import UNCOMPUTED, Sheet
from ser.corpora.splits import is_split
from ser.corpora.text import BLANKS
from ser.corpora.times import has_decimal_commas, seconds
from ser.runtime.errors import SerError, some_of

_MANIFEST = ["file", "label", "speaker", "duration", "status"]
_FORMULA_ERRORS = frozenset({"#DIV/0!", "#NAME?", "#NUM!", "#REF!", "#VALUE!"})
_CHANNELS = {"mix": None, "left": 1, "right": 2}
_TIMES = ("start", "end", "duration")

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


def read_table(path: Path, sheets: Sequence[Sheet], named: Columns) -> Table:
    rows: dict[str, Utterance] = {}
    notes, raters = [], dict[str, str]()
    for sheet in sheets:
        own, whose, more = _utterances(sheet, named)
        suffix = (
            "" if sheet.path == path else f" of {posixpath.join(sheet.folder, sheet.path.name)}"
        )
        rows |= {f"{line}{suffix}": one for line, one in own.items()}
        raters |= {f"{line}{suffix}": rater for line, rater in whose.items()}
        notes += [*sheet.notes, *more]
    if not rows:
        raise SerError(f"{path} has a header but no rows that name a file.")
    shown = tuple(dict.fromkeys(notes))[:8]
    return Table(path, _without_ties(rows), shown, sheets[0].header, raters, named.questions)


def _utterances(
    sheet: Sheet, named: Columns
) -> tuple[dict[str, Utterance], dict[str, str], list[str]]:
    """By line; their raters; and notes."""
    path, header = sheet.path, sheet.header
    columns = named.find(header, str(path))
    if "file" not in columns:
        raise SerError(f"{path} has no column of files. {advice(header, 'file')}")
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
    notes = [f"{path.name}: {note}" for note in answers.notes]
    if list(map(plain, header[: len(_MANIFEST)])) == _MANIFEST:  # what was left out then stays out
        columns["status"] = Column("status", (_MANIFEST.index("status"),))
        columns.pop("duration", None)
    body, seen = {}, Counter[int]()
    for n, texts in (row for row in sheet.rows if row[1] != header):  # joined tables repeat theirs
        seen[n] += 1
        body[str(n) if seen[n] == 1 else f"{n} (entry {seen[n]})"] = texts
    cells = {
        line: _cells(f"{path}, line {line}", row, header, columns) for line, row in body.items()
    }
    if nameless := [line for line, row in cells.items() if row and "file" not in row]:
        notes.append(f"{path.name} names no file on line {some_of(nameless)}.")
    cells = dict(_regions(path, {line: row for line, row in cells.items() if "file" in row}))

    channels = _channels(cells)
    splits = {row["split"] for row in cells.values() if "split" in row}
    for role, fits in {"channel": channels is not None, "split": is_split(splits)}.items():
        if not fits and named.named.get(role):
            wanted = "1, 2, left or right" if role == "channel" else "train, and dev or test"
            raise SerError(f"corpus.columns.{role}: {path} should have {wanted} there.")
        if not fits:
            columns.pop(role, None)
    used = {c.indices[0] for role, c in columns.items() if c.template is None and role != "rater"}
    used |= answers.indices
    first = len(_MANIFEST) if "status" in columns else 0
    others = {name: n for n, name in enumerate(header) if name and n >= first and n not in used}
    read = [*(c.name for c in columns.values()), *(header[n] for n in sorted(answers.indices))]
    if (unread := [name for name in others if name not in read]) and "status" not in columns:
        notes.append(
            f"{path.name}: read the columns {some_of(read, 16)}, and not {some_of(unread, 8)}."
        )

    commas = has_decimal_commas(row.get(role, "") for row in cells.values() for role in _TIMES)
    utterances = {}
    for line, row in cells.items():
        whole = body[line.partition(",")[0]]
        start, end = _span(f"{path}, line {line}", row, columns, decimal_commas=commas)
        file = posixpath.join(sheet.folder, row["file"])
        votes, ratings = answers.read(f"{path}, line {line}", whole)
        utterances[line] = Utterance(
            *(
                file,
                row.get("label") or next(iter(votes), None),
                row.get("speaker"),
                row.get("fold"),
                start,
                end,
            ),
            left_out=None if row.get("status") == "ok" else row.get("status"),
            channel=(channels or {}).get(line),
            corpus=row.get("corpus"),
            split=row.get("split") if "split" in columns else None,
            columns={name: whole[n] for name, n in others.items() if n < len(whole)},
            votes=votes,
            ratings=ratings,
        )
    return utterances, {line: row["rater"] for line, row in cells.items() if "rater" in row}, notes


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


def _regions(path: Path, cells: Mapping[str, Cells]) -> Iterator[tuple[str, Cells]]:
    """Label Studio puts a recording's regions into its label, as JSON. Each becomes a row."""
    for line, row in cells.items():
        if alone := re.fullmatch(r"""\[(["']?)([^"',{}]+)\1\]""", row.get("label", "")):
            row = row | {"label": alone[2]}
        if not re.match(r"""\[\s*[{"'\d]|\[.*,.*\]\Z|\{\s*["']""", row.get("label", "")):
            yield line, row
            continue
        try:
            for n, region in enumerate(json.loads(row["label"]), 1):
                (label,), times = region["labels"], {key: str(region[key]) for key in _TIMES[:2]}
                yield f"{line}, region {n}", row | times | {"label": str(label)}
        except (ValueError, LookupError, TypeError, RecursionError):
            raise SerError(
                f"{path}, line {line}: the label {row['label'][:40]} is a list or JSON. Give one "
                "label, or regions that each have a start, an end and one label."
            ) from None


def _channels(cells: Mapping[str, Cells]) -> dict[str, int | None] | None:
    """By line, counted from 1. None if the column holds something else, such as `phone`."""
    typed = {line: identity(row["channel"]) for line, row in cells.items() if "channel" in row}
    if not all(text in _CHANNELS or re.fullmatch(r"[0-9]{1,2}", text) for text in typed.values()):
        return None
    from_zero = "0" in typed.values()
    return {
        line: _CHANNELS[text] if text in _CHANNELS else int(text) + from_zero
        for line, text in typed.items()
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


def _without_ties(rows: dict[str, Utterance]) -> dict[str, Utterance]:
    """`A:N` is no class of its own where `A` or `N` is one."""
    labels = {one.label for one in rows.values() if one.label}
    parts = {label: {part.strip() for part in re.split("[:;|]", label)} for label in labels}
    ties = {label for label, own in parts.items() if len(own) > 1 and own & labels}
    return {
        line: replace(one, label=None, left_out=one.left_out or TIE) if one.label in ties else one
        for line, one in rows.items()
    }
