"""The one segmenter, for files and streams alike: samples in, segments of speech out.

It holds only the speech that it has not yet cut, and its answers do not depend on how the samples
are divided up.
"""

from dataclasses import replace
from operator import attrgetter

import numpy as np

from ser.audio import RATE
from ser.audio.bands import STEPS_PER_SECOND, Spectrogram
from ser.audio.channel import Channel, Found, Segment
from ser.audio.detector import DELAY
from ser.audio.lengths import Lengths
from ser.audio.speech import prepare
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError

VERSION = 2  # raise it when the same audio is cut elsewhere, so that no stored cut is served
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
        self._spectrograms = [Spectrogram() for _ in names]

    def push(self, block: Array) -> list[Segment]:
        """The segments that these samples complete, in the order in which they became known."""
        powers = []
        for samples, channel, spectrogram in zip(
            block.T, self._channels, self._spectrograms, strict=True
        ):
            channel.add_samples(samples)
            powers.append(spectrogram.push(samples))
        return _in_order(self._follow(powers))

    def flush(self) -> list[Segment]:
        """The remaining segments, at the end of the recording."""
        for channel in self._channels:
            channel.add_silence()
        found = self._follow([spectrogram.flush(DELAY) for spectrogram in self._spectrograms])
        for channel in self._channels:
            found += channel.finish()
        return _in_order(found)

    def _follow(self, powers: list[Array]) -> list[Found]:
        """Give each channel its next frames, and the sum of the others'."""
        if not len(powers[0]):
            return []
        if len(powers) == 1:
            return self._channels[0].follow(powers[0], None)
        total = np.sum(powers, axis=0, dtype=np.float64)
        found = []
        for channel, power in zip(self._channels, powers, strict=True):
            found += channel.follow(power, (total - power).astype(np.float32))
        return found


def check_pause(seconds: float) -> None:
    if not 0.1 <= seconds <= 10:
        raise SerError(f"The pause must be from 0.1 to 10 seconds, not {seconds}.")


def _in_order(found: list[Found]) -> list[Segment]:
    return [segment for _, segment in sorted(found, key=attrgetter("frame"))]


def _segments_of(signal: Array, lengths: Lengths) -> list[Segment]:
    """All the segments of a mono signal."""
    segmenter = Segmenter(lengths)
    return segmenter.push(signal[:, None]) + segmenter.flush()


def detected_speech(signal: Array) -> slice:
    """A mono signal's samples from its first segment to its last, or all if it has none."""
    segments = _segments_of(signal, Lengths())
    sources = [segment.source for segment in segments if segment.speech is not None]
    if not sources:
        return slice(None)
    return slice(round(sources[0][0] * RATE), round(sources[-1][1] * RATE))


def as_one_utterance(signal: Array, lengths: Lengths) -> list[Segment]:
    """A mono signal's speech: in one segment, pauses and all, if that is not too long for it."""
    segments = _segments_of(signal, lengths)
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
