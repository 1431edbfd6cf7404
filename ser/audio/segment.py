"""Split a stream into utterances at its pauses, holding about a minute at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ser.audio import FRAMES_PER_SECOND, HOP, RATE
from ser.audio.read import stream, utterance
from ser.audio.sound import Sound
from ser.audio.speech import active_frames, levels
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError

LONGEST_SECONDS = 15  # anything longer is not one utterance
PAUSE_SECONDS = 0.5

_HELD_SECONDS = 60
_MARGIN_FRAMES = 10
_CROSSTALK_RATIO = 30  # in power: 15 dB


@dataclass(frozen=True)
class Segment:
    channel: int | None  # from 1; None for the mix
    start: float
    end: float
    signal: Array
    whole: bool = False  # all of a short recording, speech or not


def unsplit(sound: Sound) -> Segment:
    signal = utterance(sound)
    return Segment(None, 0.0, len(signal) / RATE, signal, whole=True)


def segments(sound: Sound, *, per_channel: bool, pause: float) -> Iterator[Segment]:
    """Each channel's utterances in order of time, then a last, `whole` segment for the channel.

    That one spans the recording. Its signal is empty if the recording was long enough to split.
    """
    if not 0.1 <= pause <= 10:
        raise SerError(f"The pause must be from 0.1 to 10 seconds, not {pause}.")
    channels = range(1, sound.channels + 1) if per_channel else [None]
    splitters = [_Splitter(channel, round(pause * FRAMES_PER_SECOND)) for channel in channels]
    for block in stream(sound, mix=not per_channel):
        found = [segment for splitter in splitters for segment in splitter.add(block)]
        yield from sorted(found, key=lambda segment: segment.start)
    found = [segment for splitter in splitters for segment in splitter.finish()]
    yield from sorted(found, key=lambda segment: (segment.whole, segment.start))


class _Splitter:
    def __init__(self, channel: int | None, pause: int) -> None:
        self._channel, self._pause = channel, pause
        self._held = self._others = np.zeros(0, np.float32)
        self._origin = 0  # the frame at which the held samples start
        self._done = 0  # frames of them that were already given out, kept to judge the noise by

    def add(self, block: Array) -> list[Segment]:
        own = block[:, (self._channel or 1) - 1]
        self._held = np.concatenate([self._held, own])
        if block.shape[1] > 1:
            self._others = np.concatenate(
                [self._others, block @ np.ones(block.shape[1], np.float32) - own]
            )
        return self._cut(final=False) if len(self._held) > _HELD_SECONDS * RATE else []

    def finish(self) -> Iterator[Segment]:
        seconds = (self._origin * HOP + len(self._held)) / RATE
        if seconds > LONGEST_SECONDS:
            yield from self._cut(final=True)
        as_one = seconds <= LONGEST_SECONDS and not self._is_crosstalk(slice(None))
        signal = self._held if as_one else self._held[:0]
        yield Segment(self._channel, 0.0, seconds, signal, whole=True)

    def _cut(self, *, final: bool) -> list[Segment]:
        level = levels(self._held)[0]
        active = active_frames(level)
        active[: self._done] = False
        spans = [part for span in _spans(active, self._pause) for part in _shortened(span, level)]
        settled = len(level)
        if not final and spans and spans[-1][1] + self._pause > len(level):
            settled = spans.pop()[0]  # it may go on in the next block
        spans = [(max(first, self._done), last) for first, last in spans]
        found = [
            Segment(
                self._channel,
                (self._origin + first) / FRAMES_PER_SECOND,
                (self._origin + last) / FRAMES_PER_SECOND,
                self._held[first * HOP : last * HOP].copy(),
            )
            for first, last in spans
            if not self._is_crosstalk(slice(first * HOP, last * HOP))
        ]
        keep_from = max(0, min(settled, len(level) - 10 * FRAMES_PER_SECOND))
        self._done = max(0, spans[-1][1] - keep_from) if spans else 0
        self._held, self._origin = self._held[keep_from * HOP :], self._origin + keep_from
        self._others = self._others[keep_from * HOP :]
        return found

    def _is_crosstalk(self, span: slice) -> bool:
        """Whether this is only a faint copy of the other channels, rising and falling with them."""
        own, others = self._held[span], self._others[span]
        if others @ others <= _CROSSTALK_RATIO * (own @ own):
            return False
        ours, theirs = (10 ** (levels(signal)[0] / 20) for signal in (own, others))
        return bool(ours @ theirs > 0.9 * np.linalg.norm(ours) * np.linalg.norm(theirs))


def _spans(active: Array, pause: int) -> list[tuple[int, int]]:
    """Runs of active frames, joined across gaps shorter than `pause`, with a margin."""
    frames = np.flatnonzero(active)
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > pause) + 1) if len(frames) else []
    margin = min(_MARGIN_FRAMES, pause // 2)
    return [(max(0, int(r[0]) - margin), min(len(active), int(r[-1]) + 1 + margin)) for r in runs]


def _shortened(span: tuple[int, int], level: Array) -> Iterator[tuple[int, int]]:
    """Speech without a pause is cut at its quietest moments."""
    first, last = span
    longest = LONGEST_SECONDS * FRAMES_PER_SECOND
    while last - first > longest:
        earliest, latest = first + longest // 4, min(first + longest, last - longest // 4)
        cut = (
            earliest + 10 + int(np.convolve(level[earliest:latest], np.ones(20), "valid").argmin())
        )
        yield first, cut
        first = cut
    yield first, last
