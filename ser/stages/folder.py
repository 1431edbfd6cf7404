"""The run folder: its lock, its record of what ser wrote, and all-or-nothing updates.

Outputs are first written under `.ser/staging`, then published by renaming. So a full disk or a
crash leaves the earlier results in place, and no result stands beside other settings than its own.
"""

import itertools
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import filelock

from ser.runtime.atomic import write_atomically
from ser.runtime.errors import SerError, some_of
from ser.runtime.progress import log
from ser.stages.cache import Cache, file_digest

FORMAT = 1
CONFIG = "config.yaml"

Content: TypeAlias = str | bytes | Callable[[BinaryIO], object]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.cache = Cache(path.resolve() / ".ser" / "cache.sqlite")
        self._staging = path / ".ser" / "staging"
        self._state = _read_state(path)
        self._pending: dict[str, dict[str, Any]] = {}
        self._displaced: list[str] = []

    @property
    def memory(self) -> dict[str, Any]:
        """What the last command left for the next one."""
        return self._state["memory"]

    def edited(self, name: str) -> bool:
        """Whether the user has changed a file that ser wrote."""
        known, path = self._state["written"].get(name), self.path / name
        return known is not None and path.is_file() and file_digest(path) not in known

    def foreign(self, name: str) -> bool:
        return name not in self._state["written"] and os.path.lexists(self.path / name)

    def refuse_foreign(self, names: Iterable[str]) -> None:
        for name in names:
            if self.foreign(name):
                raise SerError(
                    f"{self.path / name} was not written by ser, which will not overwrite it. "
                    "Move it, or choose another run folder with -o."
                )

    def fresh(self, stage: str, key: str, including: Iterable[str] = ()) -> bool:
        """Whether the stage's files are all there, as written, and made from what `key` digests."""
        if stage in self._pending:
            return True
        record = self._state["stages"].get(stage)
        return (
            record is not None
            and record["key"] == key
            and set(including) <= set(record["files"])
            and all(
                (self.path / name).is_file() and file_digest(self.path / name) == written
                for name, written in record["files"].items()
            )
        )

    def locate(self, name: str) -> Path:
        """Where to read an output, published or not."""
        return self._staging / name if (self._staging / name).exists() else self.path / name

    def stage(
        self, stage: str, key: str, files: Mapping[str, Content], *, precious: bool = False
    ) -> None:
        """If `precious`, files from another `key` will be set aside rather than replaced."""
        self.refuse_foreign(files)
        if precious and self._state["stages"].get(stage, {"key": key})["key"] != key:
            self._displaced += self._state["stages"][stage]["files"]
        digests = {name: self._write(name, content) for name, content in files.items()}
        self._pending[stage] = {"key": key, "files": digests}

    def outdated(self, keys: Mapping[str, str]) -> list[str]:
        """The stages whose published files don't match `keys` and have no replacement yet."""
        return [
            stage
            for stage, record in self._state["stages"].items()
            if keys.get(stage, record["key"]) != record["key"] and stage not in self._pending
        ]

    def publish(
        self, keys: Mapping[str, str], config: str | None, memory: dict[str, Any]
    ) -> list[str]:
        """Put the staged files in place, and return their names."""
        stages, written = self._state["stages"], self._state["written"]
        new = {name: d for record in self._pending.values() for name, d in record["files"].items()}
        if config is not None:
            new[CONFIG] = self._write(CONFIG, config)
        self.refuse_foreign(new)
        leaving = {*self.outdated(keys), *self._pending} & stages.keys()
        orphans = [name for stage in leaving for name in stages[stage]["files"] if name not in new]
        self._set_aside({*orphans, *self._displaced, *filter(self.edited, new)})

        # Claimed before the renaming, so that a crash midway leaves no file looking foreign.
        self._save(written=written | {name: [*written.get(name, []), d] for name, d in new.items()})
        for name in new:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self._staging / name).replace(self.path / name)
        self._save(
            memory=memory,
            config=config or self._state["config"],
            stages={s: record for s, record in stages.items() if s not in leaving} | self._pending,
            written={name: d for name, d in written.items() if name not in orphans}
            | {name: [d] for name, d in new.items()},
        )
        self._pending, self._displaced = {}, []
        return [name for name in new if name != CONFIG and not name.startswith(".")]

    def _set_aside(self, names: set[str]) -> None:
        """Outdated results and the user's edits move to `previous/`, beside their own config."""
        if not (names := {n for n in names if (self.path / n).exists() and not n.startswith(".")}):
            return
        places = (self.path / "previous" / str(number) for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        if self._state["config"]:
            write_atomically(place / CONFIG, self._state["config"].encode())
        for name in names:
            target = place / ("config.edited.yaml" if name == CONFIG else name)
            target.parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).replace(target)
        moved = sorted({name.partition("/")[0] for name in names})
        log.info(f"Kept the earlier {some_of(moved)} in {place}.")

    def _write(self, name: str, content: Content) -> str:
        if isinstance(content, str):
            content = content.encode(errors="backslashreplace")
        path = self._staging / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            if callable(content):
                content(file)
            else:
                file.write(content)
            file.flush()
            os.fsync(file.fileno())
        return file_digest(path)

    def _save(self, **changes: Any) -> None:
        self._state = self._state | changes
        write_atomically(_state_file(self.path), json.dumps(self._state, indent=1).encode())

    def clear_staging(self) -> None:
        shutil.rmtree(self._staging, ignore_errors=True)


@contextmanager
def open_folder(path: Path) -> Iterator[RunFolder]:
    """The folder, to this process alone. Another command on it waits its turn."""
    if path.exists() and not path.is_dir():
        raise SerError(f"{path} is a file. -o takes a folder.")
    (path / ".ser").mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path / ".ser" / "lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        log.warning(f"Waiting for another ser command to finish with {path}.")
        lock.acquire()
    with ExitStack() as cleanup:
        cleanup.callback(lock.release)
        folder = RunFolder(path)
        cleanup.callback(folder.cache.close)
        cleanup.callback(folder.clear_staging)
        folder.clear_staging()
        yield folder


def is_run_folder(path: Path) -> bool:
    return _state_file(path).is_file()


def _state_file(folder: Path) -> Path:
    return folder / ".ser" / "state.json"


def _read_state(folder: Path) -> dict[str, Any]:
    if not is_run_folder(folder):
        return {"format": FORMAT, "config": "", "memory": {}, "stages": {}, "written": {}}
    try:
        state = json.loads(_state_file(folder).read_bytes())
        if state["format"] > FORMAT:
            raise SerError(f"{folder} was written by a newer ser. Upgrade ser, or use another -o.")
        return {key: state[key] for key in ("format", "config", "memory", "stages", "written")}
    except (ValueError, KeyError, TypeError) as error:
        raise SerError(f"{_state_file(folder)} is damaged. Use another run folder (-o).") from error
