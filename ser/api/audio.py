"""Audio as the API takes it: a path, a file's content, or samples with their rate."""

import os
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO, TypeAlias, cast

from ser.audio.decode import open_sound
from ser.audio.sound import sound_from_array
from ser.inference.recordings import Recording, expand
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError, SerError

StrPath: TypeAlias = str | os.PathLike[str]
Audio: TypeAlias = StrPath | bytes | BinaryIO | Array

# What stands for a path in rows and messages.
_CONTENT = Path("the file's content")
SAMPLES = Path("the audio")


def recording_of(audio: Audio, rate: int | None) -> Recording:
    """Audio in any of those forms, for the chain."""
    if isinstance(audio, str | os.PathLike):
        path, source = Path(audio), cast(Path | bytes, Path(audio))
    elif isinstance(audio, bytes | bytearray | memoryview):
        path, source = _CONTENT, bytes(audio)
    elif hasattr(audio, "read"):
        path, source = _CONTENT, bytes(audio.read())
    elif rate is None:
        raise SerError("Samples need their rate, such as rate=16000.")
    else:
        return Recording(SAMPLES, lambda: nullcontext(sound_from_array(audio, rate)))
    if rate is not None:
        raise SerError("A file states its own rate. Give `rate` only with an array.")
    return Recording(path, lambda: open_sound(source))


def failure(path: Path, cause: object) -> AudioError:
    """The error for a recording that cannot be used. It names any file."""
    return AudioError(str(cause) if path == SAMPLES else f"{path}: {cause}")


def recordings_in(audio: Audio | Iterable[Audio], rate: int | None) -> list[Recording]:
    """For one recording, a folder, or several of either."""
    several = isinstance(audio, list | tuple | Iterator) and not hasattr(audio, "read")
    recordings: list[Recording] = []
    for item in cast(Iterable[Audio], audio if several else [audio]):
        if isinstance(item, str | os.PathLike) and Path(item).is_dir() and rate is None:
            recordings += map(Recording.of_file, expand([Path(item)]))
        else:
            recordings.append(recording_of(item, rate))
    return recordings
