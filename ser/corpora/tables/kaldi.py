"""A Kaldi data folder as a sheet: `wav.scp`, any `segments`, and a column for each `utt2NAME`."""

import re
from pathlib import Path
from typing import NamedTuple

from ser.corpora.files import extension
from ser.corpora.tables.sheets import Row, Sheet
from ser.corpora.tables.table_text import check_rows, decoded, read_bytes
from ser.runtime.errors import SerError

SCRIPT = "wav.scp"

_SIDES = {"A": "1", "1": "1", "B": "2", "2": "2"}


class _Entry(NamedTuple):
    """A line of one of Kaldi's files."""

    line: int
    text: str  # after its first word


Entries = dict[str, _Entry]  # by the first word


def kaldi_sheet(folder: Path, encoding: str | None, labels: str = "") -> Sheet:
    """Read a Kaldi folder. `labels` is the name of the file that was given for them, if one was."""
    notes: list[str] = []

    def read(name: str) -> Entries:
        if not (path := folder / name).exists():
            return {}
        text, more = decoded(path, read_bytes(path), encoding)
        notes.extend(more)
        return _entries(path, text)

    recordings = read(SCRIPT)
    sides = read("reco2file_and_channel")
    segments = read("segments")
    for line, file in recordings.values():
        if file.endswith("|"):
            where = f"{folder / SCRIPT}, line {line}"
            raise SerError(f"{where} is a command, and ser runs none. Give a path.")
    listing = folder / ("segments" if segments else SCRIPT)
    if not segments:  # each recording is one utterance, without times
        segments = {key: _Entry(entry.line, f"{key} - -1") for key, entry in recordings.items()}
    rows: dict[str, Row] = {}
    for key, (line, text) in segments.items():
        rows[key] = line, _segment_cells(f"{listing}, line {line}", text, recordings, sides)

    header = ["file", "start", "end", "channel"]  # with these, an `utt2dur` cuts nothing
    names = sorted(path.name for path in folder.glob("utt2*") if not extension(path.name))
    renamed = {"utt2label": "utt2label", labels: "label"} if labels else {}
    for name in names:
        column = read(name)
        if stray := column.keys() - rows.keys():
            notes.append(f"{name} has {len(stray):,} utterances that {listing.name} lacks.")
        header.append(renamed.get(name, name.removeprefix("utt2")))
        for key, (_, cells) in rows.items():
            cells.append(column[key].text if key in column else "")
    return Sheet(listing, header, list(rows.values()), notes, first_channel=1)


def _segment_cells(where: str, text: str, recordings: Entries, sides: Entries) -> list[str]:
    """The file, start, end and channel that a line of `segments` gives."""
    parts = text.split()
    if len(parts) not in (3, 4) or parts[0] not in recordings:
        raise SerError(f"{where} needs a recording of {SCRIPT} and two times.")
    recording = parts[0]
    start, end = ("" if time in ("-", "-1") else time for time in parts[1:3])
    channel = ""
    if len(parts) == 4:
        if not re.fullmatch("[0-9]{1,2}", parts[3]):
            raise SerError(f"{where}: '{parts[3]}' is no channel, such as 0.")
        channel = str(int(parts[3]) + 1)  # here Kaldi counts from 0
    elif recording in sides:
        channel = _SIDES.get(sides[recording].text[-1:], "")
    return [recordings[recording].text, start, end, channel]


def _entries(path: Path, text: str) -> Entries:
    lines = text.splitlines()
    check_rows(path, len(lines))
    found: Entries = {}
    for line, content in enumerate(lines, 1):
        words = content.strip().split(maxsplit=1)
        if not words:
            continue
        key = words[0]
        rest = words[1] if len(words) > 1 else ""
        first = found.setdefault(key, _Entry(line, rest))
        if first.text != rest:
            raise SerError(f"{path}, lines {first.line} and {line} disagree about '{key}'.")
    return found
