"""Open any audio or video file as a `Sound`, and notice when it is not all there."""

import io
import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import soundfile

from ser.audio.ffmpeg import open_with_ffmpeg
from ser.audio.sound import Sound, block_frames
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError

# libsndfile is exact and quick on these. FFmpeg reads the rest.
_LOSSLESS_MAGIC = (b"fLaC", b"FORM", b".snd", b"NIST")
_WAV_BYTE_ORDER = {b"RIFF": "<", b"RF64": "<", b"RIFX": ">"}
# What programs that write to a pipe put in place of a length they cannot know.
UNKNOWN_WAV_LENGTHS = {0, 0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF}
_UNKNOWN_FRAMES = 2**63 - 1


@contextmanager
def open_sound(source: Path | bytes) -> Iterator[Sound]:
    """Open a file, or its content. Whatever goes wrong, now or in reading, is an `AudioError`."""
    try:
        file: BinaryIO = io.BytesIO(source) if isinstance(source, bytes) else source.open("rb", 0)
    except OSError as error:
        raise AudioError(f"unreadable: {error.strerror}") from error
    with file:
        if not file.seekable():
            raise AudioError("unreadable: it is a pipe, not a file")
        head = file.read(12)
        if not head:
            raise AudioError("empty: the file has no bytes")
        if head[:4] in _WAV_BYTE_ORDER and head[8:] == b"WAVE":
            lossless = _wav_states_its_length(file, head[:4])
        else:
            lossless = head[:4] in _LOSSLESS_MAGIC
        if head[:4] == b"FORM" and int.from_bytes(head[4:8]) > file.seek(0, 2):
            raise AudioError("cut short: the AIFF is smaller than its header says")
        file.seek(0)
        with (
            _with_libsndfile(file) if lossless else open_with_ffmpeg(file, to_the_end=True) as sound
        ):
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
            if length in UNKNOWN_WAV_LENGTHS:
                return present == 0
            if present < length:
                raise AudioError(f"cut short: {present:,} of {length:,} bytes of sound are there")
            # A recorder that stopped abruptly leaves sound, not a chunk, after the stated length.
            file.seek(start + length + length % 2)
            return present - length < 1_024 or bool(re.match(rb"[\w ]{4}|ID3|TAG", file.read(4)))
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

    handle = file if isinstance(file, io.BytesIO) else os.dup(file.fileno())
    with suppress(soundfile.LibsndfileError), soundfile.SoundFile(handle) as source:
        if source.frames != _UNKNOWN_FRAMES:
            yield Sound(source.samplerate, source.channels, blocks(source))
            return
    file.seek(0)  # an unusual codec in a usual container, or a FLAC written to a pipe
    with open_with_ffmpeg(file) as sound:
        yield sound
