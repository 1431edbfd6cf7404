"""A Kaldi data folder as a sheet: `wav.scp`, any `segments`, and a column for each `utt2NAME`."""

import re
from pathlib import Path

from ser.corpora.files import extension
from ser.corpora.tables.sheets import Sheet
from ser.corpora.tables.table_text import check_rows, decoded, read_bytes
from ser.runtime.errors import SerError

SCRIPT = "wav.scp"

_SIDES = {"A": "1", "1": "1", "B": "2", "2": "2"}

Entries = dict[str, tuple[int, str]]  # by a line's first word: its number, and the rest of it


def kaldi_sheet(folder: Path, encoding: str | None, labels: str = "") -> Sheet:
    """`labels` is the name of the file that was given for them, if one was."""
    notes: list[str] = []

    def read(name: str) -> Entries:
        if not (path := folder / name).exists():
            return {}
        text, more = decoded(path, read_bytes(path), encoding)
        notes.extend(more)
        return _entries(path, text)

    recordings, sides, segments = read(SCRIPT), read("reco2file_and_channel"), read("segments")
    if commands := [line for line, file in recordings.values() if file.endswith("|")]:
        where = f"{folder / SCRIPT}, line {commands[0]}"
        raise SerError(f"{where} is a command, and ser runs none. Give a path.")
    listing = folder / ("segments" if segments else SCRIPT)
    wholes = {key: (line, f"{key} - -1") for key, (line, _) in recordings.items()}
    rows = {}
    for key, (line, text) in (segments or wholes).items():
        parts = text.split()
        if len(parts) not in (3, 4) or parts[0] not in recordings:
            raise SerError(f"{listing}, line {line} needs a recording of {SCRIPT} and two times.")
        times = ("" if time in ("-", "-1") else time for time in parts[1:3])
        channel = _SIDES.get(sides.get(parts[0], (0, ""))[1][-1:], "")
        if len(parts) == 4:
            if not re.fullmatch("[0-9]{1,2}", parts[3]):
                raise SerError(f"{listing}, line {line}: '{parts[3]}' is no channel, such as 0.")
            channel = str(int(parts[3]) + 1)  # here Kaldi counts from 0
        rows[key] = line, [recordings[parts[0]][1], *times, channel]

    header = ["file", "start", "end", "channel"]  # with these, an `utt2dur` cuts nothing
    names = sorted(path.name for path in folder.glob("utt2*") if not extension(path.name))
    renamed = {"utt2label": "utt2label", labels: "label"} if labels else {}
    for name in names:
        column = read(name)
        if stray := column.keys() - rows.keys():
            notes.append(f"{name} has {len(stray):,} utterances that {listing.name} lacks.")
        header.append(renamed.get(name, name.removeprefix("utt2")))
        for key, (_, cells) in rows.items():
            cells.append(column.get(key, (0, ""))[1])
    return Sheet(listing, header, list(rows.values()), notes, first_channel=1)


def _entries(path: Path, text: str) -> Entries:
    check_rows(path, len(lines := text.splitlines()))
    found: Entries = {}
    for line, content in enumerate(lines, 1):
        key, rest = [*content.strip().split(None, 1), "", ""][:2]
        if key and found.setdefault(key, (line, rest))[1] != rest:
            raise SerError(f"{path}, lines {found[key][0]} and {line} disagree about '{key}'.")
    return found
