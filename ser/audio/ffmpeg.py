"""Compressed audio and the sound of videos, through PyAV."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

import numpy as np

from ser.audio.sound import Sound, block_frames, in_blocks
from ser.audio.timing import timed
from ser.audio.track import Track
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError
from ser.runtime.progress import log

_MAX_TRACKS = 16


@contextmanager
def open_with_ffmpeg(
    opened: Callable[[], BinaryIO], raw: tuple[str, int] | None = None, *, to_the_end: bool = False
) -> Iterator[Sound]:
    """Open a file. Several sound tracks become a channel each.

    `raw` is the format and rate of a file without a header. `to_the_end` disregards a WAV's length.
    """
    import av

    # No protocols: a playlist named like a recording must not open anything else.
    options = {"protocol_whitelist": "none", "ignore_length": str(int(to_the_end))}
    options |= {"sample_rate": str(raw[1])} if raw else {}
    # Before version 19, PyAV fails on a tag that is not UTF-8 unless told otherwise.
    lenient: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
    with ExitStack() as stack:

        def container() -> Any:  # one for each track, so that none waits in memory for another
            file = stack.enter_context(opened())
            return stack.enter_context(av.open(file, "r", raw and raw[0], options, **lenient))

        with _explained():
            first = container()
            first_frames, tracks = [], []
            for number in _decodable(first.streams.audio):
                frames = Track(first if number == 0 else container(), number, opened).frames()
                if frame := next(frames, None):
                    first_frames.append(frame)
                    tracks.append(itertools.chain([frame], frames))
        if not tracks:
            raise AudioError("empty: the file has no samples")
        rate = max(frame.sample_rate for frame in first_frames)
        layout = first_frames[0].layout if len(tracks) == 1 else av.AudioLayout("mono")
        channels = layout.nb_channels * len(tracks)
        start_seconds = (first.start_time or 0) / 1e6

        def blocks(frames: Iterator[Any]) -> Iterator[Array]:
            with _explained():
                pieces = timed(frames, rate, layout, start_seconds)
                yield from in_blocks(pieces, block_frames(rate, channels))

        if len(tracks) == 1:
            yield Sound(rate, channels, blocks(tracks[0]))
        else:
            yield Sound(rate, channels, _abreast([blocks(frames) for frames in tracks]))


@contextmanager
def _explained() -> Iterator[None]:
    import av

    try:
        yield
    except (av.FFmpegError, ValueError, OSError, ArithmeticError) as error:
        raise AudioError(f"unreadable: {getattr(error, 'strerror', None) or error}") from error


def _decodable(tracks: Sequence[Any]) -> list[int]:
    """Phones add a spatial copy of the first track, in a codec of their own, which is left."""
    if not tracks:
        raise AudioError("unreadable: the file has no sound track")
    if len(tracks) > _MAX_TRACKS:
        raise AudioError(f"unreadable: it has more than {_MAX_TRACKS} sound tracks")
    if tracks[0].codec_context is None:
        raise AudioError("unreadable: FFmpeg has no decoder for its sound")
    if len(numbers := [n for n, track in enumerate(tracks) if track.codec_context]) < len(tracks):
        log.warning(f"Skipped a sound track of {tracks[0].container.name}: FFmpeg has no decoder.")
    return numbers


def _abreast(tracks: Sequence[Iterator[Array]]) -> Iterator[Array]:
    """Mono tracks as channels. One that ends sooner goes on in silence."""
    for blocks in itertools.zip_longest(*tracks, fillvalue=np.zeros((0, 1), np.float32)):
        size = max(map(len, blocks))
        yield np.hstack([np.pad(block, [(0, size - len(block)), (0, 0)]) for block in blocks])
