"""Audio as the API takes it: a path, a file's content, or samples with their rate."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

from ser.audio.decode import open_sound
from ser.audio.sound import Sound, sound_from_array
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError, SerError

StrPath: TypeAlias = str | os.PathLike[str]
Audio: TypeAlias = StrPath | bytes | BinaryIO | Array


def name_of(audio: Audio) -> str:
    """What messages call it."""
    return os.fspath(audio) if isinstance(audio, str | os.PathLike) else "the audio"


@contextmanager
def open_audio(audio: Audio, rate: int | None) -> Iterator[Sound]:
    source: Path | bytes
    if isinstance(audio, str | os.PathLike):
        source, name = Path(audio), os.fspath(audio)
    elif isinstance(audio, bytes | bytearray | memoryview) or hasattr(audio, "read"):
        source, name = (
            bytes(audio.read() if hasattr(audio, "read") else audio),
            "the file's content",
        )
    elif rate is None:
        raise SerError("Samples need their rate, such as rate=16000.")
    else:
        yield sound_from_array(audio, rate)
        return
    if rate is not None:
        raise SerError("A file states its own rate. Give `rate` only with an array.")
    try:
        with open_sound(source) as sound:
            yield sound
    except AudioError as error:
        raise AudioError(f"{name}: {error}") from error
