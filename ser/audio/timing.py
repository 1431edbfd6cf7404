"""Put a track's frames at the times that a player shows, and at one rate."""

import itertools
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from ser.runtime.arrays import Array

# Of a jump in the timestamps: less is their jitter, and more is another clock.
_SHORTEST_GAP_SECONDS = 0.1
_LONGEST_GAP_SECONDS = 6 * 3_600
_HELD_FRAMES = 512  # more than a Matroska cluster of 5 s, whose frames share a timestamp


def timed(frames: Iterator[Any], rate: int, layout: Any, start_seconds: float) -> Iterator[Array]:
    """Samples x channels, at one rate throughout, with silence where the timestamps skip."""
    import av

    channels, clock = layout.nb_channels, start_seconds
    for _, alike in itertools.groupby(_without_false_jumps(frames), _form):
        resampler = av.AudioResampler("flt", layout, rate)
        for frame in alike:
            gap = 0 if frame.time is None else frame.time - clock
            if _SHORTEST_GAP_SECONDS < gap < _LONGEST_GAP_SECONDS:
                missing = round(gap * rate)
                for done in range(0, missing, rate):
                    yield np.zeros((min(rate, missing - done), channels), np.float32)
            if abs(gap) > _SHORTEST_GAP_SECONDS:
                clock += gap
            clock += frame.samples / frame.sample_rate
            frame.pts = None
            for piece in resampler.resample(frame):
                yield piece.to_ndarray().reshape(-1, channels)
        for piece in resampler.resample(None):
            yield piece.to_ndarray().reshape(-1, channels)


def _form(frame: Any) -> tuple[int, str, str]:
    return frame.sample_rate, frame.layout.name, frame.format.name


def _without_false_jumps(frames: Iterator[Any]) -> Iterator[Any]:
    """Drop the timestamps that jump away and soon come back, as only damaged ones do."""
    held: deque[tuple[Any, float]] = deque()  # each frame, and how far its timestamp is ahead
    seconds = lead = 0.0
    for frame in frames:
        if frame.time is not None:
            previous_lead, lead = lead, frame.time - seconds
            if abs(lead - previous_lead) > _SHORTEST_GAP_SECONDS:
                for strayed in _since_lead(held, lead):
                    strayed.pts = None
        held.append((frame, lead))
        seconds += frame.samples / frame.sample_rate
        if len(held) > _HELD_FRAMES:
            yield held.popleft()[0]
    for frame, _ in held:
        yield frame


def _since_lead(held: deque[tuple[Any, float]], lead: float) -> list[Any]:
    """The frames after the last one that had this lead. There are none if no frame had it."""
    later: list[Any] = []
    for frame, earlier_lead in reversed(held):
        if abs(earlier_lead - lead) <= _SHORTEST_GAP_SECONDS:
            return later
        later.append(frame)
    return []
