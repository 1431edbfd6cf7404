"""The run folder: its lock, and all-or-nothing updates of its files.

Outputs are first written under `.ser/staging`, then published by renaming. So a full disk or a
crash leaves the earlier results in place, and no result stands beside other settings than its own.
"""

import itertools
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from ser import __version__
from ser.runtime.atomic import move, write_atomically
from ser.runtime.digests import file_digest
from ser.runtime.errors import SerError, some_of
from ser.runtime.locks import locked
from ser.runtime.progress import log
from ser.store.database import Database
from ser.store.state import StageRecord, read_state, state_file, write_state

CONFIG = "config.yaml"

Content: TypeAlias = str | bytes | Callable[[BinaryIO], object]


class RunFolder:
    """The published files, and what is known about them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.state = read_state(path)
        self.scratch = path.resolve() / ".ser" / "staging"  # emptied before and after a command
        self.folds = Database(path / ".ser" / "folds", private=False)

    def edited(self, name: str) -> bool:
        """Whether the user has changed a file that ser wrote."""
        known, path = self.state.written.get(name), self.path / name
        return known is not None and path.is_file() and file_digest(path) not in known

    def foreign(self, name: str) -> bool:
        """Whether something of this name is in the folder, and ser did not write it."""
        return name not in self.state.written and os.path.lexists(self.path / name)

    def refuse_foreign(self, names: Iterable[str]) -> None:
        """Raise if writing these files would overwrite one that is not ser's."""
        for name in names:
            if self.foreign(name):
                raise SerError(
                    f"{self.path / name} was not written by ser, which will not overwrite it. "
                    "Move it, or choose another run folder with -o."
                )

    def intact(self, stage: str, key: str) -> StageRecord | None:
        """The stage's record, if it is for `key` and its files are all there, as written."""
        record = self.state.stages.get(stage)
        if record is None or record.key != key:
            return None
        for name, digest in record.files.items():
            path = self.path / name
            if not path.is_file() or file_digest(path) != digest:
                return None
        return record


@dataclass(frozen=True)
class Settings:
    """What a command's results are made under. Published results with other keys are outdated."""

    keys: Mapping[str, str]  # by stage
    config: str  # the text of config.yaml
    memory: dict[str, Any]


@dataclass
class Update:
    """Files on their way into a run folder. Without `settings`, its own stay as they are."""

    folder: RunFolder
    settings: Settings | None = None
    written: list[str] = field(default_factory=list)  # the files published so far
    _staged: dict[str, StageRecord] = field(default_factory=dict)
    _displaced: set[str] = field(default_factory=set)

    def stage(
        self, stage: str, key: str, files: Mapping[str, Content], *, precious: bool = False
    ) -> None:
        """Write a stage's files under `scratch`, to be published later.

        Its earlier files will then be kept in `previous/` if they are `precious` and had other
        settings, or if another release wrote them and they differ.
        """
        self.folder.refuse_foreign(files)
        digests = {name: self._write(name, content) for name, content in files.items()}
        self._staged[stage] = StageRecord(key=key, release=__version__, files=digests)
        earlier = self.folder.state.stages.get(stage)
        if earlier is None:
            return
        altered = any(digests.get(name) != earlier.files[name] for name in _visible(earlier.files))
        if (precious and earlier.key != key) or (altered and earlier.release != __version__):
            self._displaced |= earlier.files.keys()

    def deliver(self, stage: str, files: Mapping[str, Content], *, precious: bool = False) -> None:
        """Publish a stage's files now or, if that would displace other results, at the end."""
        assert self.settings
        self.stage(stage, self.settings.keys[stage], files, precious=precious)
        if not self._outdated():
            self.publish()

    def locate(self, name: str) -> Path:
        """Where to read an output, published or not."""
        staged = self.folder.scratch / name
        return staged if staged.exists() else self.folder.path / name

    def publish(self) -> None:
        """Put the staged files in place. Those that they outdate move to `previous/`."""
        state = self.folder.state
        new: dict[str, str] = {}  # each file's digest
        for record in self._staged.values():
            new |= record.files
        if self.settings:
            new[CONFIG] = self._write(CONFIG, self.settings.config)
        self.folder.refuse_foreign(new)
        leaving = {*self._outdated(), *self._staged} & state.stages.keys()
        orphans = {name for stage in leaving for name in state.stages[stage].files} - new.keys()
        edited = {name for name in new if self.folder.edited(name)}

        self._set_aside(orphans | self._displaced | edited)
        self._rename(new)
        self._record(new, leaving, orphans)
        self.written += [name for name in _visible(new) if name != CONFIG]
        self._staged, self._displaced = {}, set()

    def _outdated(self) -> list[str]:
        """The stages whose published files don't match the settings and have no replacement."""
        if not self.settings:
            return []
        keys = self.settings.keys
        return [
            stage
            for stage, record in self.folder.state.stages.items()
            if stage in keys and keys[stage] != record.key and stage not in self._staged
        ]

    def _set_aside(self, names: set[str]) -> None:
        """Move these files to `previous/`, beside their config. ser's hidden ones are deleted."""
        root = self.folder.path
        for name in names.difference(_visible(names)):
            (root / name).unlink(missing_ok=True)
        names = {name for name in names if (root / name).exists()}
        if not names:
            return
        places = (root / "previous" / str(number) for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        if self.folder.state.config:
            write_atomically(place / CONFIG, self.folder.state.config.encode())
        for name in names:
            target = place / ("config.edited.yaml" if name == CONFIG else name)
            target.parent.mkdir(parents=True, exist_ok=True)
            move(root / name, target)
        moved = sorted({name.partition("/")[0] for name in names})
        log.info(f"Kept the earlier {some_of(moved)} in {place}.")

    def _rename(self, new: Mapping[str, str]) -> None:
        # Claimed first, so that a crash midway leaves no file looking foreign.
        for name, digest in new.items():
            self.folder.state.written.setdefault(name, []).append(digest)
        write_state(self.folder.path, self.folder.state)
        for name in new:
            (self.folder.path / name).parent.mkdir(parents=True, exist_ok=True)
            move(self.folder.scratch / name, self.folder.path / name)

    def _record(self, new: Mapping[str, str], leaving: set[str], orphans: set[str]) -> None:
        """Bring the state up to date with the `new` files, and the stages and files that left."""
        state = self.folder.state
        for stage in leaving:
            del state.stages[stage]
        state.stages |= self._staged
        for name in orphans:
            state.written.pop(name, None)
        state.written |= {name: [digest] for name, digest in new.items()}
        if self.settings:
            state.config = self.settings.config
            state.memory = self.settings.memory
        write_state(self.folder.path, state)

    def _write(self, name: str, content: Content) -> str:
        """Write a file under `scratch`, and return its digest."""
        if isinstance(content, str):
            content = content.encode(errors="backslashreplace")
        path = self.folder.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            if callable(content):
                content(file)
            else:
                file.write(content)
            file.flush()
            os.fsync(file.fileno())
        return file_digest(path)


def _visible(names: Iterable[str]) -> list[str]:
    """The names of the user's results, without ser's own working files."""
    return [name for name in names if not name.startswith(".")]


@contextmanager
def open_folder(path: Path) -> Iterator[RunFolder]:
    """Yield the run folder, locked for this process. Another command on it waits its turn."""
    if path.exists() and not path.is_dir():
        raise SerError(f"{path} is a file. -o takes a folder.")
    (path / ".ser").mkdir(parents=True, exist_ok=True)
    with locked(path / ".ser" / "lock", path), ExitStack() as cleanup:
        folder = RunFolder(path)
        cleanup.callback(shutil.rmtree, folder.scratch, ignore_errors=True)
        shutil.rmtree(folder.scratch, ignore_errors=True)
        folder.scratch.mkdir(exist_ok=True)
        yield folder


def is_run_folder(path: Path) -> bool:
    return state_file(path).is_file()
