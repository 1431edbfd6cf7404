"""Compressed audio and the sound of videos, through PyAV."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np

from ser.audio.sound import Sound, block_frames
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError


@contextmanager
def open_with_ffmpeg(file: BinaryIO, *, to_the_end: bool = False) -> Iterator[Sound]:
    """`to_the_end` disregards the length in a WAV's header."""
    import av

    # No protocols: a playlist named like a recording must not open anything else.
    options = {"protocol_whitelist": "none", "ignore_length": str(int(to_the_end))}
    # Before version 19, PyAV fails on a tag that is not UTF-8 unless told otherwise.
    lenient: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
    try:
        with av.open(file, "r", options=options, **lenient) as container:
            if not container.streams.audio:
                raise AudioError("unreadable: the file has no sound track")
            frames = _frames(container)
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


def _frames(container: Any) -> Iterator[Any]:
    """The first sound track. Padding, a tag or a splice makes a bad packet, so a few may be."""
    import av

    track = container.streams.audio[0]
    track.codec_context.thread_count = 1
    good = bad = 0
    seconds = 0.0
    for packet in container.demux(track):
        try:
            decoded = packet.decode()
        except av.InvalidDataError:
            bad += 1
            continue
        for frame in decoded:
            good, seconds = good + 1, seconds + frame.samples / frame.sample_rate
            yield frame
    if bad > (2 + good / 100 if good else 0):
        raise AudioError(f"damaged: {bad:,} of its {good + bad:,} packets cannot be decoded")
    if seconds < 0.9 * (stated := _stated_seconds(container)) - 0.1:
        raise AudioError(f"cut short: {seconds:.1f} of {stated:.1f} s are there")


def _stated_seconds(container: Any) -> float:
    """The sound's length where the file states it. Elsewhere FFmpeg only guesses, so 0."""
    if container.format.name == "mp3":
        stated = bool(container.start_time)  # set by the same optional header as the length
    else:
        stated = len(container.streams) == 1 and container.format.name.startswith(
            ("matroska", "mov")
        )
    return ((container.duration or 0) - (container.start_time or 0)) / 1e6 if stated else 0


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
