"""`ser predict --output FILE`: which recordings are done already, and which are still to read.

The output is always written from its start, from the journal first, so it ends as an undisturbed
run's would. A recording's finished rows give way only to new rows for that same place.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, replace
from functools import cached_property
from pathlib import Path

from ser.audio.turns import Turn
from ser.batch.journal import Entry, Journal
from ser.inference.chain import Chain, Event
from ser.inference.listening import End
from ser.inference.recordings import Recording
from ser.inference.timeline import timelines
from ser.pipeline.prediction import Prediction
from ser.runtime.digests import digest, file_digest
from ser.runtime.errors import SerError, counted
from ser.runtime.progress import log


class _File:
    """A file that the command names, as it is now."""

    def __init__(self, recording: Recording, home: Path) -> None:
        self.recording = recording
        self.path = path = recording.path
        whole = path.parent.resolve() / path.name
        self.place = str(whole.relative_to(home) if whole.is_relative_to(home) else whole)
        self._turns = _turns_text(recording.turns)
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


def resumed(journal: Journal, chain: Chain, recordings: Sequence[Recording]) -> Iterator[Event]:
    """The events of the recordings that are no longer named, and then those of `recordings`."""
    finished = journal.finished()
    files = _files(recordings, journal.folder, finished)
    known = _known(files, finished, journal.folder)
    named = {file.place for file in files} | {entry.place for entry in known.values()}
    earlier = [entry for entry in finished.values() if entry.place not in named]
    names = _distinct_names([*earlier, *files])

    for entry in earlier:
        yield from _kept(entry, replace(entry, path=names[entry.place]), journal)

    # Under a per-speaker model, a file's rows depend on the other files, so all are read again.
    done = {file for file in known if file.gone or not chain.model.per_speaker}
    if done:
        log.info(f"Resuming: {len(done):,} of {counted(len(files), 'file')} are done.")
    fresh = timelines(chain.label([file.recording for file in files if file not in done]))
    for file in files:
        name, before = names[file.place], known.get(file)
        if before and file.gone:
            yield from _kept(before, replace(before, path=name), journal)
        elif before and file in done:
            yield from _kept(before, _entry(file, name, before.rows, before.end, before), journal)
        else:
            timeline = next(fresh)
            now = _entry(file, name, timeline.rows, End(timeline.duration, timeline.error), before)
            before = before or finished.get(file.place)
            if before and timeline.error:  # what was read of it once is not lost for that
                yield from before.events
                now = replace(now, rows=[], moved_from=None)
            journal.add(now)
            yield from now.events


def _files(recordings: Sequence[Recording], home: Path, finished: Iterable[str]) -> list[_File]:
    """One for each place. A folder whose recordings were all done and taken away is no error."""
    emptied = {str(folder) for place in finished for folder in Path(place).parents}
    by_place: dict[str, _File] = {}
    for recording in recordings:
        file = _File(recording, home)
        if not (file.gone and file.place in emptied):
            by_place.setdefault(file.place, file)
    return list(by_place.values())


def _known(files: Sequence[_File], finished: Mapping[str, Entry], home: Path) -> dict[_File, Entry]:
    """Those whose rows the journal has: they are unchanged, have gone, or have only moved."""
    named = {file.place for file in files}
    vanished: dict[str, list[Entry]] = defaultdict(list)  # by stamp
    for place, entry in finished.items():
        if place not in named and not (home / place).exists():
            vanished[entry.stamp].append(entry)

    known = {}
    for file in files:
        if here := finished.get(file.place):
            if file.gone or file.is_unchanged_since(here):
                known[file] = here
        elif moved := next(filter(file.has_moved_from, vanished[file.stamp]), None):
            vanished[file.stamp].remove(moved)
            known[file] = moved
    return known


def _distinct_names(files: Sequence[Entry | _File]) -> dict[str, Path]:
    """By place. Two that were given one name, each from within its folder, go by their places."""
    uses = Counter(file.path for file in files)
    return {r.place: r.path if uses[r.path] == 1 else Path(r.place) for r in files}


def _entry(
    file: _File, name: Path, rows: list[Prediction], end: End, before: Entry | None
) -> Entry:
    """`before` is the entry that the same audio had, if it had one."""
    untouched = before is not None and file.is_untouched_since(before)
    return Entry(
        path=name,
        place=file.place,
        stamp=file.stamp,
        rows=rows,
        end=end,
        content=before.content if before and untouched else file.content,
        ctime_ns=file.ctime_ns,
        moved_from=before.place if before and before.place != file.place else None,
    )


def _kept(before: Entry, now: Entry, journal: Journal) -> list[Event]:
    """The events of rows that are used again. The journal learns of any new name or place."""
    if now != before:
        journal.add(now)
    return now.events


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
