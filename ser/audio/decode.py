"""Open any audio or video file as a `Sound`."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import soundfile

from ser.audio.containers import is_plain
from ser.audio.ffmpeg import open_with_ffmpeg
from ser.audio.sound import Sound, block_frames
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError

# Telephone systems write no header: the extension stands for FFmpeg's format and the rate.
HEADERLESS: dict[str, tuple[str, int]] = {
    **dict.fromkeys((".ulaw", ".ul", ".mulaw", ".pcmu"), ("mulaw", 8_000)),
    **dict.fromkeys((".alaw", ".al", ".pcma"), ("alaw", 8_000)),
    ".sln": ("s16le", 8_000),
    **{f".sln{n}": ("s16le", 1_000 * n) for n in (8, 12, 16, 24, 32, 48)},
    ".gsm": ("gsm", 8_000),
    ".g722": ("g722", 16_000),
    ".g729": ("g729", 8_000),
}
BARE = (".pcm", ".raw")  # these say nothing, not even that

_NO_RATE = {
    **dict.fromkeys(BARE, "give --rate to `ser predict`, or convert it to WAV"),
    ".vox": "convert it to WAV",
}
_MAGIC = (b"RIFF", b"RF64", b"fLaC", b"FORM", b".snd", b"NIST", b"OggS", b"caff")
_UNKNOWN_FRAMES = 2**63 - 1


@contextmanager
def open_sound(source: Path | bytes) -> Iterator[Sound]:
    """Open a file, or its content. Whatever goes wrong, now or in reading, is an `AudioError`."""

    def opened() -> BinaryIO:
        try:
            return io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
        except OSError as error:
            raise AudioError(f"unreadable: {error.strerror}") from error

    with opened() as file:
        if not file.seekable():
            raise AudioError("unreadable: it is a pipe, not a file")
        named = isinstance(source, Path) and file.read(4) not in (*_MAGIC, b"")
        suffix = source.suffix.lower() if named and isinstance(source, Path) else ""
        if suffix in _NO_RATE:
            raise AudioError(f"no header: its rate is not known; {_NO_RATE[suffix]}")
        file.seek(0)
        plain = suffix not in HEADERLESS and is_plain(file)
        file.seek(0)
        with (
            _with_libsndfile(file, opened)
            if plain
            else open_with_ffmpeg(opened, HEADERLESS.get(suffix), to_the_end=True)
        ) as sound:
            yield sound


class _Nameless:
    """libsndfile's wrapper would take a file's format from its name."""

    def __init__(self, file: BinaryIO) -> None:
        self.seek, self.tell, self.readinto = file.seek, file.tell, file.readinto  # type: ignore[attr-defined]


@contextmanager
def _with_libsndfile(file: BinaryIO, opened: Callable[[], BinaryIO]) -> Iterator[Sound]:
    """It is exact and quick on what is lossless."""

    def blocks(source: soundfile.SoundFile) -> Iterator[Array]:
        size, left = block_frames(source.samplerate, source.channels), source.frames
        while left:
            try:
                block = source.read(min(size, left), dtype="float32", always_2d=True)
            except soundfile.LibsndfileError as error:
                raise AudioError(f"cut short or damaged: {error.error_string}") from error
            if not len(block):
                raise AudioError("cut short: the sound ends before the header says it does")
            left -= len(block)
            yield block

    with suppress(soundfile.LibsndfileError), soundfile.SoundFile(_Nameless(file)) as source:
        if source.frames != _UNKNOWN_FRAMES:
            yield Sound(source.samplerate, source.channels, blocks(source))
            return
    # An unusual codec in a usual container, or a FLAC written to a pipe.
    with open_with_ffmpeg(opened) as sound:
        yield sound
