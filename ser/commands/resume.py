"""`ser predict --output FILE`: which recordings are done already, and which are still to read.

The output is always written from its start, from the journal first, so it ends as an undisturbed
run's would. A recording's finished rows give way only to new rows for that same place.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, replace
from functools import cached_property
from pathlib import Path

from ser.audio.turns import Turn
from ser.commands.journal import Entry, Journal
from ser.commands.predict import Event, FileEnd
from ser.pipeline.prediction import Prediction
from ser.runtime.digests import digest, file_digest
from ser.runtime.errors import SerError, counted
from ser.runtime.progress import log


class Recording:
    """A file that the command names, as it is now."""

    def __init__(self, path: Path, turns: Sequence[Turn] | None, home: Path) -> None:
        self.path = path
        whole = path.parent.resolve() / path.name
        self.place = str(whole.relative_to(home) if whole.is_relative_to(home) else whole)
        self._turns = _turns_text(turns)
        try:
            status = path.stat()
        except OSError:
            self.stamp, self.ctime_ns = "", None
        else:
            self.stamp = digest(status.st_size, status.st_mtime_ns, self._turns)
            self.ctime_ns = status.st_ctime_ns

    @property
    def gone(self) -> bool:
        """Whether there is no file. A folder is named by itself only if it has no audio."""
        return not self.stamp or self.path.is_dir()

    @cached_property
    def content(self) -> str:
        try:
            return digest(file_digest(self.path), self._turns) if self.path.is_file() else ""
        except OSError:
            return ""

    def is_untouched_since(self, entry: Entry) -> bool:
        """Whether the file system vouches for the entry's content, which saves reading it."""
        return (entry.stamp, entry.ctime_ns) == (self.stamp, self.ctime_ns)

    def is_unchanged_since(self, entry: Entry) -> bool:
        """For the entry at its place."""
        if entry.content is None:
            return entry.stamp == self.stamp
        return self.is_untouched_since(entry) or entry.content == self.content

    def has_moved_from(self, entry: Entry) -> bool:
        """For an entry with its stamp, whose own file has gone."""
        if entry.content is None:
            return entry.path.name == self.path.name
        return entry.content == self.content


def _turns_text(turns: Sequence[Turn] | None) -> str:
    """As stamps have held them since format 1."""
    if turns is None:
        return "None"
    form = "Turn(start={!r}, end={!r}, speaker={!r}, channel={!r})"
    return f"[{', '.join(form.format(*astuple(turn)) for turn in turns)}]"


def resumed(
    journal: Journal,
    files: Sequence[Path],
    turns: Mapping[Path, list[Turn]],
    predict: Callable[[Sequence[Path]], Iterable[Event]],
    *,
    separable: bool,
) -> Iterator[Event]:
    """The events of the recordings that are no longer named, and then those of `files`.

    Unless they are `separable`, a file's predictions depend on the others, so all are redone.
    """
    finished = journal.finished()
    recordings = _recordings(files, turns, journal.folder, finished)
    known = _known(recordings, finished, journal.folder)
    named = {recording.place for recording in recordings}
    named.update(entry.place for entry in known.values())
    earlier = [entry for entry in finished.values() if entry.place not in named]
    names = _distinct_names([*earlier, *recordings])

    for entry in earlier:
        yield from _kept(entry, replace(entry, path=names[entry.place]), journal)

    done = {r for r in known if separable or r.gone}
    if done:
        log.info(f"Resuming: {len(done):,} of {counted(len(recordings), 'file')} are done.")
    fresh = iter(predict([r.path for r in recordings if r not in done]))
    for recording in recordings:
        name, before = names[recording.place], known.get(recording)
        if before and recording.gone:
            yield from _kept(before, replace(before, path=name), journal)
        elif before and recording in done:
            now = _entry(recording, name, before.rows, before.end, before)
            yield from _kept(before, now, journal)
        else:
            now = _entry(recording, name, *_next_file(fresh), before)
            before = before or finished.get(recording.place)
            if before and now.end.failure:  # what was read of it once is not lost for that
                yield from before.events
                now = replace(now, rows=[], moved_from=None)
            journal.add(now)
            yield from now.events


def _recordings(
    files: Sequence[Path], turns: Mapping[Path, list[Turn]], home: Path, finished: Iterable[str]
) -> list[Recording]:
    """One for each place. A folder whose recordings were all done and taken away is no error."""
    emptied = {str(folder) for place in finished for folder in Path(place).parents}
    by_place: dict[str, Recording] = {}
    for path in files:
        recording = Recording(path, turns.get(path), home)
        if not (recording.gone and recording.place in emptied):
            by_place.setdefault(recording.place, recording)
    return list(by_place.values())


def _known(
    recordings: Sequence[Recording], finished: Mapping[str, Entry], home: Path
) -> dict[Recording, Entry]:
    """Those whose rows the journal has: they are unchanged, have gone, or have only moved."""
    named = {recording.place for recording in recordings}
    vanished: dict[str, list[Entry]] = defaultdict(list)  # by stamp
    for place, entry in finished.items():
        if place not in named and not (home / place).exists():
            vanished[entry.stamp].append(entry)

    known = {}
    for recording in recordings:
        if here := finished.get(recording.place):
            if recording.gone or recording.is_unchanged_since(here):
                known[recording] = here
        elif moved := next(filter(recording.has_moved_from, vanished[recording.stamp]), None):
            vanished[recording.stamp].remove(moved)
            known[recording] = moved
    return known


def _distinct_names(recordings: Sequence[Entry | Recording]) -> dict[str, Path]:
    """By place. Two that were given one name, each from within its folder, go by their places."""
    uses = Counter(recording.path for recording in recordings)
    return {r.place: r.path if uses[r.path] == 1 else Path(r.place) for r in recordings}


def _entry(
    recording: Recording, name: Path, rows: list[Prediction], end: FileEnd, before: Entry | None
) -> Entry:
    """`before` is the entry that the same audio had, if it had one."""
    untouched = before is not None and recording.is_untouched_since(before)
    return Entry(
        path=name,
        place=recording.place,
        stamp=recording.stamp,
        rows=rows,
        end=end,
        content=before.content if before and untouched else recording.content,
        ctime_ns=recording.ctime_ns,
        moved_from=before.place if before and before.place != recording.place else None,
    )


def _kept(before: Entry, now: Entry, journal: Journal) -> list[Event]:
    """The events of rows that are used again. The journal learns of any new name or place."""
    if now != before:
        journal.add(now)
    return now.events


def _next_file(events: Iterator[Event]) -> tuple[list[Prediction], FileEnd]:
    rows = []
    while not isinstance(event := next(events)[1], FileEnd):
        rows.append(event)
    return rows, event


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
