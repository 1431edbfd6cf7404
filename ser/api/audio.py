"""Audio as the API takes it: a path, or samples with their rate."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from ser.audio.decode import open_sound
from ser.audio.sound import Sound, sound_from_array
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError, SerError

StrPath: TypeAlias = str | os.PathLike[str]
Audio: TypeAlias = StrPath | Array


@contextmanager
def open_audio(audio: Audio, rate: int | None) -> Iterator[Sound]:
    if not isinstance(audio, str | os.PathLike):
        if rate is None:
            raise SerError("Samples need their rate, such as rate=16000.")
        yield sound_from_array(audio, rate)
        return
    if rate is not None:
        raise SerError("A file states its own rate. Give `rate` only with an array.")
    try:
        with open_sound(Path(audio)) as sound:
            yield sound
    except AudioError as error:
        raise AudioError(f"{os.fspath(audio)}: {error}") from error
