"""Open any audio or video file as a `Sound`."""

import io
import itertools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO, cast

import soundfile

from ser.audio.containers import is_plain
from ser.audio.ffmpeg import open_with_ffmpeg
from ser.audio.pcm import PADDED_24
from ser.audio.sequential import Source, read_header, read_samples
from ser.audio.signatures import HEAD_BYTES, container_of
from ser.audio.sound import Sound, block_frames, in_blocks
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
_ENDS_EARLY = "cut short: the sound ends before the header says it does"
_UNKNOWN_FRAMES = 2**63 - 1
_FLAC_BLOCK_FRAMES = 4_608  # the most that usual encoders put in one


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
        head = file.read(HEAD_BYTES)
        suffix = ""
        if isinstance(source, Path) and head and not container_of(head):
            suffix = source.suffix.lower()
        if suffix in _NO_RATE:
            raise AudioError(f"no header: its rate is not known; {_NO_RATE[suffix]}")
        with _with_its_decoder(file, opened, suffix) as sound:
            yield sound


def _with_its_decoder(
    file: BinaryIO, opened: Callable[[], BinaryIO], suffix: str
) -> AbstractContextManager[Sound]:
    if suffix in HEADERLESS:
        return open_with_ffmpeg(opened, HEADERLESS[suffix])
    file.seek(0)
    plain = is_plain(file)
    if sound := _as_a_stream(file, plain=plain):
        return nullcontext(sound)
    file.seek(0)
    return _with_libsndfile(file, opened) if plain else open_with_ffmpeg(opened, to_the_end=True)


def _as_a_stream(file: BinaryIO, *, plain: bool) -> Sound | None:
    """Open an uncompressed WAV or AU whose length or samples the libraries would get wrong."""
    file.seek(0)
    source = Source(cast(io.BufferedIOBase, file))
    try:
        header = read_header(source)
    except AudioError:  # it is compressed, or the libraries will say what is wrong with it
        return None
    if header is None:
        return None
    if plain and header.form.subtype != PADDED_24:
        return None
    rate, channels = header.form.rate, header.form.channels
    blocks = in_blocks(read_samples(source, header), block_frames(rate, channels))
    return Sound(rate, channels, blocks)


class _Nameless:
    """libsndfile's wrapper would take a file's format from its name."""

    def __init__(self, file: BinaryIO) -> None:
        self.seek, self.tell, self.readinto = file.seek, file.tell, file.readinto  # type: ignore[attr-defined]


@contextmanager
def _with_libsndfile(file: BinaryIO, opened: Callable[[], BinaryIO]) -> Iterator[Sound]:
    """Open a lossless file with libsndfile, which is exact and quick."""

    def blocks(source: soundfile.SoundFile) -> Iterator[Array]:
        size, left = block_frames(source.samplerate, source.channels), source.frames
        while left:
            try:
                block = source.read(min(size, left), dtype="float32", always_2d=True)
            except soundfile.LibsndfileError as error:
                if source.format != "FLAC":
                    raise AudioError(f"cut short or damaged: {error.error_string}") from error
                yield from _rest_of_flac(opened, (source.frames - left) // size, left)
                return
            if not len(block):
                raise AudioError(_ENDS_EARLY)
            left -= len(block)
            yield block

    with suppress(soundfile.LibsndfileError), soundfile.SoundFile(_Nameless(file)) as source:
        if source.frames != _UNKNOWN_FRAMES:
            yield Sound(source.samplerate, source.channels, blocks(source))
            return
    # An unusual codec in a usual container, or a FLAC written to a pipe.
    with open_with_ffmpeg(opened) as sound:
        yield sound


def _rest_of_flac(
    opened: Callable[[], BinaryIO], blocks_read: int, frames_left: int
) -> Iterator[Array]:
    """The remaining blocks from FFmpeg, which goes on past damage where libsndfile stops."""
    try:
        with open_with_ffmpeg(opened) as sound:
            for block in itertools.islice(sound.blocks, blocks_read, None):
                frames_left -= len(block)
                yield block
    except AudioError as error:
        raise AudioError(f"cut short or damaged: {str(error).partition(': ')[2]}") from error
    if frames_left > _FLAC_BLOCK_FRAMES:
        raise AudioError(_ENDS_EARLY)
