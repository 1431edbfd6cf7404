"""`ser predict --output FILE`: a batch that goes on where it stopped.

A hidden journal beside the file gets each recording's predictions before the file does. The file
is always written from the start, from the journal first, so it ends as an undisturbed run's would.
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import filelock

from ser.commands.predict import Event, FileEnd
from ser.pipeline.prediction import Prediction
from ser.runtime.errors import SerError, counted
from ser.runtime.progress import log

FORMAT = 1


@dataclass(frozen=True)
class _Entry:
    path: Path  # as it was named
    place: str  # from the output's folder, so that both can move
    stamp: str
    rows: list[Prediction]
    end: FileEnd

    @property
    def events(self) -> list[Event]:
        return [*((self.path, row) for row in self.rows), (self.path, self.end)]

    def to_line(self) -> bytes:
        return json.dumps(asdict(self) | {"path": str(self.path)}).encode() + b"\n"

    @classmethod
    def from_line(cls, line: bytes) -> "_Entry":
        stored = json.loads(line)
        rows = [Prediction(**row) for row in stored["rows"]]
        return cls(
            Path(stored["path"]), stored["place"], stored["stamp"], rows, FileEnd(**stored["end"])
        )


class Journal:
    def __init__(self, path: Path, entries: list[_Entry]) -> None:
        self._path, self._entries = path, entries

    @property
    def history(self) -> Iterator[Event]:
        """Everything that the output may hold."""
        return (event for entry in self._entries for event in entry.events)

    def resumed(
        self,
        stamps: Mapping[Path, str],
        predict: Callable[[Sequence[Path]], Iterable[Event]],
        *,
        separable: bool,
    ) -> Iterator[Event]:
        """The events of the files in `stamps`, after those of files that are not named again.

        Unless they are `separable`, a file's predictions depend on the others, so all are redone.
        """
        latest = {entry.place: entry for entry in self._entries}
        done = {place: entry for place, entry in latest.items() if not entry.end.failure}
        places = {path: self._place(path) for path in stamps}
        unchanged = {(entry.path, entry.stamp): entry for entry in done.values()}
        kept = {path: unchanged[path, s] for path, s in stamps.items() if (path, s) in unchanged}
        named = {*places.values(), *(entry.place for entry in kept.values())}
        kept = kept if separable else {}
        if kept:
            log.info(f"Resuming: {len(kept):,} of {counted(len(stamps), 'file')} are done.")
        for place in (place for place in done if place not in named):
            yield from done[place].events

        fresh = iter(predict([path for path in stamps if path not in kept]))
        with self._path.open("ab") as journal:
            for path, stamp in stamps.items():
                if (entry := kept.get(path)) is None:
                    entry = _Entry(path, places[path], stamp, *_next_file(fresh))
                    journal.write(entry.to_line())
                    journal.flush()
                yield from entry.events

    def _place(self, path: Path) -> str:
        whole, home = path.parent.resolve() / path.name, self._path.parent.resolve()
        return str(whole.relative_to(home) if whole.is_relative_to(home) else whole)


def _next_file(events: Iterator[Event]) -> tuple[list[Prediction], FileEnd]:
    rows = []
    while not isinstance(event := next(events)[1], FileEnd):
        rows.append(event)
    return rows, event


@contextmanager
def open_journal(output: Path, key: str) -> Iterator[Journal]:
    """`key` digests the model and the options. One command at a time may have an output."""
    path = output.with_name(f".{output.name}.ser-journal")
    header = json.dumps({"format": FORMAT, "key": key}).encode() + b"\n"
    output.parent.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(f"{path}.lock", blocking=False):
            lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
            if output.exists() and output.stat().st_size and lines[:1] != [header]:
                why = "was made with another model or other options" if lines else "exists"
                raise SerError(f"{output} {why}, and ser will not overwrite it. Name another.")
            if not output.exists() or lines[:1] != [header]:
                path.write_bytes(header)
                lines = [header]
            if not lines[-1].endswith(b"\n"):  # a kill tore it
                os.truncate(path, sum(map(len, lines[:-1])))
                del lines[-1]
            yield Journal(path, _read(lines[1:], path))
    except filelock.Timeout:
        raise SerError(f"Another ser command is writing {output}.") from None


def _read(lines: Sequence[bytes], path: Path) -> list[_Entry]:
    try:
        return [_Entry.from_line(line) for line in lines]
    except (ValueError, LookupError, TypeError) as error:
        raise SerError(
            f"{path} is damaged, so there is no resuming. Name another output."
        ) from error


def refuse_edits(output: Path, expected: str) -> None:
    """Writing it again must lose nothing: each of its lines has to be in `expected`."""

    def plain(text: str) -> list[str]:  # a table's columns widen for a new speaker
        return [" ".join(line.removesuffix(",").split()) for line in text.split("\n")]

    ours = {*plain(expected), "]", "[]"}
    lines = plain(output.read_bytes().decode(errors="ignore") if output.exists() else "")
    for number, line in enumerate(lines, 1):
        torn = number == len(lines) and any(whole.startswith(line) for whole in ours)
        if line not in ours and not torn:
            raise SerError(
                f"{output} has been edited (line {number}), and ser will not overwrite it. "
                "Move it, or name another."
            )
