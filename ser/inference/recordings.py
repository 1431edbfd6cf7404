"""What the chain listens to: a file, standard input, or any other source of sound."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import NoReturn, cast

from ser.audio.decode import BARE, open_sound
from ser.audio.live import RawFormat, open_stream
from ser.audio.rttm import assign_turns
from ser.audio.sound import Sound
from ser.audio.turns import Turn
from ser.corpora import find_audio, speaker_from_name
from ser.runtime.errors import AudioError

STDIN = Path("-")
GROUPINGS = ("one", "folder", "file")  # which recordings are one speaker's


@dataclass(frozen=True)
class Recording:
    path: Path  # what rows and messages call it
    open: Callable[[], AbstractContextManager[Sound]]  # a failure is an `AudioError`
    turns: Sequence[Turn] | None = None  # who speaks when, if that is known beforehand
    speaker: str | None = None  # for a per-speaker model: recordings that share it are one person's
    live: bool = False  # whether it is heard as it happens, and so cannot be read again

    @classmethod
    def of_file(cls, path: Path, raw: RawFormat | None = None) -> "Recording":
        """A file, or `STDIN`. `raw` is the format of samples that have no header."""
        return cls(path, partial(_open_file, path, raw), live=path == STDIN)


@contextmanager
def _open_file(path: Path, raw: RawFormat | None) -> Iterator[Sound]:
    if path == STDIN:
        yield open_stream(cast(BufferedIOBase, sys.stdin.buffer), raw)
    elif path.is_dir():
        raise AudioError("no audio files in this folder")
    elif raw and is_bare(path) and os.access(path, os.R_OK):
        with path.open("rb") as file:
            yield open_stream(file, raw)
    else:
        with open_sound(path) as sound:
            yield sound


def with_turns(recordings: Sequence[Recording], rttm: Path) -> list[Recording]:
    """Each with its turns from the file. One that it does not name will fail to open."""

    def unnamed() -> NoReturn:
        raise AudioError("no turns: the RTTM file does not name it")

    turns = assign_turns([recording.path for recording in recordings], rttm)
    return [
        replace(recording, turns=turns[recording.path])
        if recording.path in turns
        else replace(recording, open=unnamed)
        for recording in recordings
    ]


def with_speakers(recordings: Sequence[Recording], grouping: str | None) -> list[Recording]:
    """For a per-speaker model. `grouping` is one of `GROUPINGS`; without it, their names tell."""

    def speaker(path: Path) -> str | None:
        match grouping:
            case "one":
                return "all inputs"
            case "folder":
                return str(path.resolve().parent)
            case "file":
                return str(path)
        return speaker_from_name(path)

    return [replace(recording, speaker=speaker(recording.path)) for recording in recordings]


def is_bare(path: Path) -> bool:
    """Whether it may be samples with no word of their rate."""
    return path == STDIN or path.suffix.lower() in BARE


def expand(inputs: Iterable[Path]) -> list[Path]:
    """The files in these files and folders, each once.

    A folder without audio stands for itself, so that it is reported in its turn.
    """
    files: list[Path] = []
    for path in inputs:
        is_folder = path != STDIN and path.is_dir()
        files += (is_folder and find_audio(path)) or [path]
    return list(dict.fromkeys(files))
