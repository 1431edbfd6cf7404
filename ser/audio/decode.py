"""Any audio or video file as blocks of samples, at its own rate and channel count."""

import itertools
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile

from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError

# libsndfile is exact and quick on these. FFmpeg reads the rest.
_LOSSLESS_MAGIC = (b"fLaC", b"FORM", b".snd", b"NIST")
_WAV_BYTE_ORDER = {b"RIFF": "<", b"RF64": "<", b"RIFX": ">"}
# What programs that write to a pipe put in place of a length they cannot know.
_UNKNOWN_WAV_LENGTHS = {0, 0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF}
_UNKNOWN_FRAMES = 2**63 - 1


@dataclass(frozen=True)
class Sound:
    """An open file. Blocks are float32, frames x channels, the same size in any container."""

    rate: int
    channels: int
    blocks: Iterator[Array]


def block_frames(rate: int, channels: int) -> int:
    return max(1, min(30 * rate, 2**20 // channels))


@contextmanager
def open_sound(path: Path) -> Iterator[Sound]:
    """Open `path`. Whatever goes wrong, here or while reading blocks, is an `AudioError`."""
    try:
        file = path.open("rb", buffering=0)
    except OSError as error:
        raise AudioError(f"unreadable: {error.strerror}") from error
    with file:
        head = file.read(12)
        if not head:
            raise AudioError("empty: the file has no bytes")
        if head[:4] in _WAV_BYTE_ORDER and head[8:] == b"WAVE":
            lossless = _wav_states_its_length(file, head[:4])
        else:
            lossless = head[:4] in _LOSSLESS_MAGIC
        file.seek(0)
        with (_with_libsndfile if lossless else _with_ffmpeg)(file) as sound:
            yield sound


def _wav_states_its_length(file: BinaryIO, magic: bytes) -> bool:
    """Check the header against the file, since decoders read a damaged WAV without a word."""
    long_length = 0
    while len(header := file.read(8)) == 8:
        name, length = struct.unpack(_WAV_BYTE_ORDER[magic] + "4sI", header)
        start = file.tell()
        if name == b"ds64":
            long_length = int.from_bytes(file.read(16)[8:], "little")
        if name == b"data":
            length = long_length or length
            present = file.seek(0, 2) - start
            if length in _UNKNOWN_WAV_LENGTHS:
                return present == 0
            if present < length:
                raise AudioError(f"cut short: {present:,} of {length:,} bytes of sound are there")
            return True
        if name == bytes(4):
            break
        file.seek(start + length + length % 2)
    raise AudioError("cut short: the WAV ends before its sound starts")


@contextmanager
def _with_libsndfile(file: BinaryIO) -> Iterator[Sound]:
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

    with suppress(soundfile.LibsndfileError), soundfile.SoundFile(os.dup(file.fileno())) as source:
        if source.frames != _UNKNOWN_FRAMES:
            yield Sound(source.samplerate, source.channels, blocks(source))
            return
    file.seek(0)  # an unusual codec in a usual container, or a FLAC written to a pipe
    with _with_ffmpeg(file) as sound:
        yield sound


@contextmanager
def _with_ffmpeg(file: BinaryIO) -> Iterator[Sound]:
    import av

    try:
        # No protocols: a playlist named like a recording must not open anything else.
        options = {"protocol_whitelist": "none"}
        with av.open(file, "r", options=options, metadata_errors="replace") as container:
            if not container.streams.audio:
                raise AudioError("unreadable: the file has no sound track")
            container.streams.audio[0].codec_context.thread_count = 1
            frames = container.decode(audio=0)
            if (first := next(frames, None)) is None:
                raise AudioError("empty: the file has no samples")
            rate, channels = first.sample_rate, first.layout.nb_channels

            def pieces() -> Iterator[Array]:
                to_float = av.AudioResampler(format="flt")
                for frame in itertools.chain([first], frames):
                    if (frame.sample_rate, frame.layout.nb_channels) != (rate, channels):
                        raise AudioError("unreadable: the rate or channel count changes midway")
                    for piece in to_float.resample(frame):
                        yield piece.to_ndarray().reshape(-1, channels)

            yield Sound(rate, channels, _in_blocks(pieces(), block_frames(rate, channels)))
    except av.FFmpegError as error:
        raise AudioError(f"unreadable: {error.strerror}") from error


def _in_blocks(pieces: Iterator[Array], size: int) -> Iterator[Array]:
    held: list[Array] = []
    length = 0
    for piece in pieces:
        held.append(piece)
        length += len(piece)
        while length >= size:
            joined = np.concatenate(held)
            yield joined[:size]
            held, length = [joined[size:]], length - size
    if length:
        yield np.concatenate(held)
