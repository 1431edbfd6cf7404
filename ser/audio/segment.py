"""The one segmenter, for files and streams alike: samples in, pieces of speech out.

It holds only the speech that it has not yet cut, and its answers do not depend on how the samples
are divided up.
"""

from dataclasses import replace

from ser.audio import RATE
from ser.audio.channel import Channel, Segment
from ser.audio.detector import STEPS_PER_SECOND
from ser.audio.pieces import Lengths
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
        self._channels = [Channel(name, lengths, round(pause * STEPS_PER_SECOND)) for name in names]

    def push(self, block: Array) -> list[Segment]:
        """The pieces that these samples complete, in the order in which they became known."""
        total = block.sum(axis=1) if block.shape[1] > 1 else None
        found = [
            pair
            for own, channel in zip(block.T, self._channels, strict=True)
            for pair in channel.push(own, None if total is None else total - own)
        ]
        return _in_order(found)

    def flush(self) -> list[Segment]:
        """The rest, at the end of the recording."""
        return _in_order([pair for channel in self._channels for pair in channel.flush()])


def check_pause(seconds: float) -> None:
    if not 0.1 <= seconds <= 10:
        raise SerError(f"The pause must be from 0.1 to 10 seconds, not {seconds}.")


def _in_order(found: list[tuple[int, Segment]]) -> list[Segment]:
    return [segment for _, segment in sorted(found, key=lambda pair: pair[0])]


def as_one_utterance(signal: Array, lengths: Lengths) -> list[Segment]:
    """A mono signal's speech: in one piece, pauses and all, if that is not too long for it."""
    segmenter = Segmenter(lengths)
    pieces = segmenter.push(signal[:, None]) + segmenter.flush()
    pieces = [one for one in pieces if one.speech is not None] or pieces
    (start, _), (_, end) = pieces[0].source, pieces[-1].source
    if len(pieces) > 1:
        speech = prepare(signal[round(start * RATE) : round(end * RATE)])
        if len(speech) <= lengths.longest_whole * RATE:
            return [replace(pieces[0], end=pieces[-1].end, speech=speech, source=(start, end))]
    return pieces
