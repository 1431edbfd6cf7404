"""The one segmenter, for files and streams alike: samples in, segments of speech out.

It holds only the speech that it has not yet cut, and its answers do not depend on how the samples
are divided up.
"""

from dataclasses import replace
from operator import attrgetter

from ser.audio import RATE
from ser.audio.channel import Channel, Found, Segment
from ser.audio.detector import STEPS_PER_SECOND
from ser.audio.lengths import Lengths
from ser.audio.speech import prepare
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError

VERSION = 1  # raise it when the same audio is cut elsewhere, so that no stored cut is served
PAUSE_SECONDS = 0.5


class Segmenter:
    """Takes frames x `channels` at 16 kHz or, without `channels`, frames x 1 of their mix."""

    def __init__(
        self, lengths: Lengths, pause: float = PAUSE_SECONDS, channels: int | None = None
    ) -> None:
        check_pause(pause)
        names = range(1, channels + 1) if channels else [None]
        pause_frames = round(pause * STEPS_PER_SECOND)
        self._channels = [Channel(name, lengths, pause_frames) for name in names]

    def push(self, block: Array) -> list[Segment]:
        """The segments that these samples complete, in the order in which they became known."""
        total = block.sum(axis=1) if block.shape[1] > 1 else None
        found = []
        for samples, channel in zip(block.T, self._channels, strict=True):
            other_channels = None if total is None else total - samples
            found += channel.push(samples, other_channels)
        return _in_order(found)

    def flush(self) -> list[Segment]:
        """The remaining segments, at the end of the recording."""
        found = []
        for channel in self._channels:
            found += channel.flush()
        return _in_order(found)


def check_pause(seconds: float) -> None:
    if not 0.1 <= seconds <= 10:
        raise SerError(f"The pause must be from 0.1 to 10 seconds, not {seconds}.")


def _in_order(found: list[Found]) -> list[Segment]:
    return [segment for _, segment in sorted(found, key=attrgetter("frame"))]


def as_one_utterance(signal: Array, lengths: Lengths) -> list[Segment]:
    """A mono signal's speech: in one segment, pauses and all, if that is not too long for it."""
    segmenter = Segmenter(lengths)
    segments = segmenter.push(signal[:, None]) + segmenter.flush()
    spoken = [segment for segment in segments if segment.speech is not None]
    if not spoken:
        return segments
    if len(spoken) == 1:
        return spoken
    first, last = spoken[0], spoken[-1]
    start, end = first.source[0], last.source[1]
    speech = prepare(signal[round(start * RATE) : round(end * RATE)])
    if len(speech) > lengths.longest_whole * RATE:
        return spoken
    return [replace(first, end=last.end, speech=speech, source=(start, end))]
