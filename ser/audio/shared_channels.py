"""Speech that every channel holds alike, as in a mono call that was saved as stereo."""

from dataclasses import replace

import numpy as np

from ser.audio.bands import STEP, STEPS_PER_SECOND
from ser.audio.channel import Segment
from ser.audio.segment import Segmenter
from ser.runtime.arrays import Array
from ser.runtime.progress import log

_MIN_CORRELATION = 0.98  # a lossy codec leaves the copies a little unlike
_MAX_POWER_RATIO = 5  # 7 dB; speech that is much louder on one channel belongs to that channel
_HISTORY_FRAMES = 120 * STEPS_PER_SECOND  # far more than a segmenter holds back


class SharedChannels:
    """A `Segmenter` of several channels, but for such speech, which it gives once, as the mix's.

    The channels say nothing of who spoke it. `name` is the recording's, for the warning.
    """

    def __init__(self, segmenter: Segmenter, channels: int, name: str) -> None:
        self._segmenter = segmenter
        self._name = name
        self._likeness = _Likeness(channels)
        self._unfinished: dict[int | None, Segment] = {}  # by channel: a piece that others follow
        self._warned = False

    def push(self, block: Array) -> list[Segment]:
        self._likeness.push(block)
        return self._sorted_out(self._segmenter.push(block))

    def flush(self) -> list[Segment]:
        return self._sorted_out(self._segmenter.flush())

    def _sorted_out(self, segments: list[Segment]) -> list[Segment]:
        kept = []
        for segment in segments:
            piece = self._attributed(segment)
            before = self._unfinished.pop(segment.channel, None)
            if before and (piece is None or piece.channel != before.channel):
                kept.append(Segment(before.channel, before.end, before.end))  # it ends that row
            if piece:
                kept.append(piece)
                if not piece.last:
                    self._unfinished[segment.channel] = piece
        return kept

    def _attributed(self, segment: Segment) -> Segment | None:
        """The segment under its true channel, or None if another channel's stands for it."""
        if segment.speech is None:
            return segment
        powers = self._likeness.powers_if_alike(*segment.source)
        if powers is None:
            return segment
        if powers.max() > _MAX_POWER_RATIO * powers.min():
            loudest = int(powers.argmax()) + 1
            return segment if segment.channel == loudest else None
        if not self._warned:
            self._warned = True
            log.warning(
                f"{self._name}: its channels hold the same speech, so they cannot tell the "
                "speakers apart. Such speech is labelled once, as the mix."
            )
        return replace(segment, channel=None) if segment.channel == 1 else None


class _Likeness:
    """For each recent frame: each channel's power, and its product with the first channel."""

    def __init__(self, channels: int) -> None:
        self._rest = np.zeros((0, channels), np.float32)  # less than a frame
        self._powers = np.zeros((0, channels))
        self._products = np.zeros((0, channels))
        self._first_frame = 0

    def push(self, block: Array) -> None:
        samples = np.concatenate([self._rest, block])
        whole = len(samples) // STEP * STEP
        self._rest = samples[whole:]
        frames = samples[:whole].reshape(-1, STEP, samples.shape[1])
        products = np.einsum("fsc,fsd->fcd", frames, frames, optimize=True)
        forgotten = max(0, len(self._powers) - _HISTORY_FRAMES)
        self._first_frame += forgotten
        self._powers = np.vstack([self._powers[forgotten:], products.diagonal(axis1=1, axis2=2)])
        self._products = np.vstack([self._products[forgotten:], products[:, 0]])

    def powers_if_alike(self, start: float, end: float) -> Array | None:
        """Each channel's power, if all hold the same sound, at any gain, between these seconds."""
        first, stop = (round(time * STEPS_PER_SECOND) - self._first_frame for time in (start, end))
        frames = slice(max(first, 0), stop)
        powers, products = self._powers[frames].sum(axis=0), self._products[frames].sum(axis=0)
        correlated = np.abs(products) > _MIN_CORRELATION * np.sqrt(powers * powers[0])
        return powers if correlated.all() else None
