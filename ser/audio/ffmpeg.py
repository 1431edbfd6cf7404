"""Compressed audio and the sound of videos, through PyAV."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

import numpy as np

from ser.audio.sound import Sound, block_frames
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError
from ser.runtime.progress import log

# In seconds, of a jump in the timestamps: less is their jitter, and more is another clock.
_SHORTEST_GAP, _LONGEST_GAP = 0.1, 6 * 3_600
_MOST_TRACKS = 16


@contextmanager
def open_with_ffmpeg(
    opened: Callable[[], BinaryIO], raw: tuple[str, int] | None = None, *, to_the_end: bool = False
) -> Iterator[Sound]:
    """Several sound tracks become a channel each, and times are those that a player shows.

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
            numbers = _decodable(first.streams.audio)
            tracks = [_frames(container() if n else first, n) for n in numbers]
            heard = [(frame, own) for own in tracks if (frame := next(own, None))]
        if not heard:
            raise AudioError("empty: the file has no samples")
        rate, origin = max(frame.sample_rate for frame, _ in heard), (first.start_time or 0) / 1e6
        layout = heard[0][0].layout if len(heard) == 1 else av.AudioLayout("mono")
        channels = layout.nb_channels * len(heard)
        pieces = (_timed(itertools.chain([one], own), rate, layout, origin) for one, own in heard)
        blocks = [_in_blocks(own, block_frames(rate, channels)) for own in pieces]
        yield Sound(rate, channels, _abreast(blocks) if blocks[1:] else blocks[0])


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
    if len(tracks) > _MOST_TRACKS:
        raise AudioError(f"unreadable: it has more than {_MOST_TRACKS} sound tracks")
    if tracks[0].codec_context is None:
        raise AudioError("unreadable: FFmpeg has no decoder for its sound")
    if len(numbers := [n for n, track in enumerate(tracks) if track.codec_context]) < len(tracks):
        log.warning(f"Skipped a sound track of {tracks[0].container.name}: FFmpeg has no decoder.")
    return numbers


def _frames(container: Any, number: int) -> Iterator[Any]:
    """Of one track. Padding, a tag or a splice makes a bad packet, so a few may be."""
    import av

    track = container.streams.audio[number]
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
            if container.format.name == "avi":  # it has no timestamps, and FFmpeg's guess skips
                frame.pts = None
            yield frame
    if bad > (2 + good / 100 if good else 0):
        raise AudioError(f"damaged: {bad:,} of its {good + bad:,} packets cannot be decoded")
    # An MP3's optional header sets its start along with its length. Otherwise FFmpeg only guesses.
    if container.format.name == "mp3" and container.start_time:
        stated = ((container.duration or 0) - container.start_time) / 1e6
        if seconds < 0.9 * stated - 0.1:
            raise AudioError(f"cut short: {seconds:.1f} of {stated:.1f} s are there")


def _timed(frames: Iterator[Any], rate: int, layout: Any, origin: float) -> Iterator[Array]:
    """Samples x channels, at one rate throughout, with silence where the timestamps skip."""
    import av

    def form(frame: Any) -> tuple[int, str, str]:
        return frame.sample_rate, frame.layout.name, frame.format.name

    channels, clock = layout.nb_channels, origin
    with _explained():
        for (own_rate, *_), run in itertools.groupby(frames, form):
            resampler = av.AudioResampler("flt", layout, rate)
            for frame in itertools.chain(run, [None]):
                if frame is not None:
                    gap = 0 if frame.time is None else frame.time - clock
                    missing = round(gap * rate) * (_SHORTEST_GAP < gap < _LONGEST_GAP)
                    for done in range(0, missing, rate):
                        yield np.zeros((min(rate, missing - done), channels), np.float32)
                    clock += frame.samples / own_rate + gap * (abs(gap) > _SHORTEST_GAP)
                    frame.pts = None
                for piece in resampler.resample(frame):
                    yield piece.to_ndarray().reshape(-1, channels)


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


def _abreast(tracks: Sequence[Iterator[Array]]) -> Iterator[Array]:
    """Mono tracks as channels. One that ends sooner goes on in silence."""
    for blocks in itertools.zip_longest(*tracks, fillvalue=np.zeros((0, 1), np.float32)):
        size = max(map(len, blocks))
        yield np.hstack([np.pad(block, [(0, size - len(block)), (0, 0)]) for block in blocks])
