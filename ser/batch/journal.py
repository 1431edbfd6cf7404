"""The hidden file beside an `--output`, which gets each recording's rows before the output does.

It is JSON Lines: a header, and then entries, which are only ever added. docs/formats.md has the
keys.
"""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ser.inference.chain import Event
from ser.inference.listening import End
from ser.pipeline.prediction import Prediction
from ser.runtime.atomic import write_atomically
from ser.runtime.errors import SerError
from ser.runtime.locks import locked

FORMAT = 2


@dataclass(frozen=True)
class Entry:
    """One recording's rows, and what is needed to know the recording again."""

    path: Path  # as the output names it
    place: str  # from the output's folder, so that both can move
    stamp: str  # a digest of its size, its time of modification and its turns
    rows: list[Prediction]
    end: End
    # Format 1 has none of these:
    content: str | None = None  # a digest of its bytes and its turns
    ctime_ns: int | None = None  # while this and the stamp stay the same, so does the content
    moved_from: str | None = None  # the place of the entry that this one replaces

    @property
    def events(self) -> list[Event]:
        return [*((self.path, row) for row in self.rows), (self.path, self.end)]

    def has_audio_of(self, other: "Entry") -> bool:
        if self.content and other.content:
            return self.content == other.content
        return self.stamp == other.stamp


class Journal:
    def __init__(self, path: Path, entries: list[Entry]) -> None:
        self._path = path
        self._entries = entries

    @property
    def folder(self) -> Path:
        """Where the entries' places start."""
        return self._path.parent.resolve()

    def history(self) -> Iterator[Event]:
        """Everything that the output may hold."""
        for entry in self._entries:
            yield from entry.events

    def finished(self) -> dict[str, Entry]:
        """By place, the latest entry of each recording that was read to its end."""
        finished: dict[str, Entry] = {}
        for entry in self._entries:
            if entry.moved_from:
                finished.pop(entry.moved_from, None)
            if not entry.end.failure:
                finished[entry.place] = replace(entry, moved_from=None)
        return finished

    def replaced(self) -> list[Entry]:
        """The entries whose place another recording has taken, or a changed one."""
        latest: dict[str, Entry] = {}
        replaced = []
        for entry in self._entries:
            if entry.moved_from:
                latest.pop(entry.moved_from, None)
            if entry.end.failure:
                continue
            before = latest.get(entry.place)
            if before and not before.has_audio_of(entry):
                replaced.append(before)
            latest[entry.place] = entry
        return replaced

    def add(self, entry: Entry) -> None:
        self._entries.append(entry)
        fields = asdict(entry)
        fields["path"] = str(entry.path)
        for row in fields["rows"]:
            del row["embedding"]  # it is large, and no output has it
        with self._path.open("ab") as file:
            file.write(_line(fields))


def journal_of(output: Path) -> Path:
    return output.with_name(f".{output.name}.ser-journal")


@contextmanager
def open_journal(output: Path, key: Callable[[int], str]) -> Iterator[Journal]:
    """The output's journal, for this command alone.

    `key` digests the model and the options, as a given format of the journal does.
    """
    path = journal_of(output)
    output.parent.mkdir(parents=True, exist_ok=True)
    with locked(Path(f"{path}.lock"), output, wait_seconds=0):
        yield Journal(path, _carry_on(path, output, key))


def _carry_on(path: Path, output: Path, key: Callable[[int], str]) -> list[Entry]:
    """Make the journal ready for more entries, and return those that it has."""
    header = _line({"format": FORMAT, "key": key(FORMAT)})
    lines = _whole_lines(path) if output.exists() else []  # deleting the output starts afresh
    if len(lines) < 2:
        if not lines and output.exists() and output.stat().st_size:
            raise SerError(f"{output} exists, and ser will not overwrite it. Name another.")
        write_atomically(path, header)
        return []
    try:
        stored = json.loads(lines[0])
        if stored["format"] > FORMAT:
            raise SerError(f"{output} was begun by a newer ser. Upgrade ser, or name another.")
        if stored["key"] != key(stored["format"]):
            raise SerError(
                f"{output} was made with another model or other options, and ser will not "
                "overwrite it. Name another."
            )
        entries = [_entry(line) for line in lines[1:]]
    except (ValueError, LookupError, TypeError) as error:
        raise SerError(
            f"{path} is damaged, so there is no resuming. Name another output."
        ) from error
    if lines[0] != header:
        write_atomically(path, b"".join([header, *lines[1:]]))
    return entries


def _whole_lines(path: Path) -> list[bytes]:
    """A last line that a kill has torn is cut off the file."""
    if not path.exists():
        return []
    lines = path.read_bytes().splitlines(keepends=True)
    if lines and not lines[-1].endswith(b"\n"):
        del lines[-1]
        os.truncate(path, sum(map(len, lines)))
    return lines


def _line(fields: dict[str, object]) -> bytes:
    return json.dumps(fields).encode() + b"\n"


def _entry(line: bytes) -> Entry:
    fields = json.loads(line)
    fields["path"] = Path(fields["path"])
    fields["rows"] = [Prediction(**row) for row in fields["rows"]]
    fields["end"] = End(**fields["end"])
    return Entry(**fields)
