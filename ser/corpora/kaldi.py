"""A Kaldi data folder as a sheet: `wav.scp`, any `segments`, and a column for each `utt2NAME`."""

from pathlib import Path

from ser.corpora.files import extension
from ser.corpora.sheets import Sheet
from ser.corpora.text import check_rows, decoded, read_bytes
from ser.runtime.errors import SerError

SCRIPT = "wav.scp"

_SIDES = {"A": "1", "1": "1", "B": "2", "2": "2"}


def kaldi_sheet(folder: Path, encoding: str | None, labels: str = "") -> Sheet:
    """`labels` is the name of the file that was given for them, if one was."""
    notes: list[str] = []

    def entries(path: Path) -> dict[str, tuple[int, str]]:
        text, more = decoded(path, read_bytes(path), encoding)
        check_rows(path, len(lines := text.splitlines()))
        notes.extend(more)
        found: dict[str, tuple[int, str]] = {}
        for line, (key, *rest) in (
            (n, t.split(None, 1)) for n, t in enumerate(lines, 1) if t.strip()
        ):
            if found.setdefault(key, (line, value := "".join(rest).strip()))[1] != value:
                raise SerError(f"{path}, lines {found[key][0]} and {line} disagree about '{key}'.")
        return found

    recordings = entries(listing := folder / SCRIPT)
    if commands := [line for line, file in recordings.values() if file.endswith("|")]:
        raise SerError(
            f"{listing}, line {commands[0]} is a command, and ser runs none. Give a path."
        )
    sides = folder / "reco2file_and_channel"
    channels = (
        {key: _SIDES.get(text[-1:], "") for key, (_, text) in entries(sides).items()}
        if sides.exists()
        else {}
    )
    rows = {
        key: (line, [file, "", "", channels.get(key, "")])
        for key, (line, file) in recordings.items()
    }
    if (folder / "segments").exists():
        rows, listing = {}, folder / "segments"
        for key, (line, text) in entries(listing).items():
            if len(parts := text.split()) != 3 or parts[0] not in recordings:
                raise SerError(
                    f"{listing}, line {line} needs a recording of {SCRIPT} and two times."
                )
            recording, start, end = parts
            rows[key] = (
                line,
                [
                    recordings[recording][1],
                    start,
                    "" if end == "-1" else end,
                    channels.get(recording, ""),
                ],
            )

    header = ["file", "start", "end", "channel"]  # with these, an `utt2dur` cuts nothing
    for path in sorted(path for path in folder.glob("utt2*") if not extension(path.name)):
        column = entries(path)
        if stray := [key for key in column if key not in rows]:
            notes.append(f"{path.name} has {len(stray):,} utterances that {listing.name} lacks.")
        name = path.name.removeprefix("utt2")
        header.append(
            "label" if path.name == labels else path.name if labels and name == "label" else name
        )
        for key, (_, cells) in rows.items():
            cells.append(column.get(key, (0, ""))[1])
    return Sheet(listing, header, list(rows.values()), notes)
