"""Follow the chain's progress, and cancel its work."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ser.audio.sound import Sound
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError


class Cancelled(SerError):
    """The work was stopped, as its caller had asked."""


@dataclass(frozen=True)
class Progress:
    """How far the work has come.

    Attributes:
        path: the recording that is being read.
        seconds: how much of it has been read.
        done, total: how many recordings have been read to their end, and how many there are.
    """

    path: Path
    seconds: float
    done: int
    total: int


@dataclass(frozen=True)
class Watcher:
    on_progress: Callable[[Progress], None] | None = None
    cancel: threading.Event | None = None  # any thread may set it

    def check(self) -> None:
        """Raise `Cancelled` if that has been asked for."""
        if self.cancel and self.cancel.is_set():
            raise Cancelled("Cancelled.")

    def report(self, progress: Progress) -> None:
        if self.on_progress:
            self.on_progress(progress)

    def watched(self, sound: Sound, path: Path, done: int, total: int) -> Sound:
        """The same sound, which reports on each block once that has been used."""

        def blocks() -> Iterator[Array]:
            frames = 0
            for block in sound.blocks:
                self.check()
                yield block
                frames += len(block)
                self.report(Progress(path, frames / sound.rate, done, total))

        return Sound(sound.rate, sound.channels, blocks())
