"""The chain's first step: one recording's samples go in, and its segments of speech come out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ser.audio import RATE
from ser.audio.channel import Segment
from ser.audio.lengths import Lengths
from ser.audio.read import SteadyConverter, utterance
from ser.audio.segment import PAUSE_SECONDS, as_one_utterance, check_pause
from ser.audio.sound import Sound, block_frames, in_blocks
from ser.audio.turns import Turn, make_segmenter
from ser.inference.recordings import Recording
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError


@dataclass(frozen=True)
class Options:
    """How recordings are divided into rows."""

    per_channel: bool = False  # whether each channel is taken by itself, and not their mix
    pause: float = PAUSE_SECONDS  # the seconds without speech that end an utterance
    whole: bool = False  # whether each recording is one utterance, with one row

    def __post_init__(self) -> None:
        check_pause(self.pause)


class Listener:
    """Takes frames x channels at their own rate. How they are divided up changes no segment."""

    def __init__(
        self,
        rate: int,
        channels: int,
        lengths: Lengths,
        options: Options,
        name: str,
        turns: Sequence[Turn] | None = None,
    ) -> None:
        self._converter = SteadyConverter(rate, channels, mix=not options.per_channel)
        heard = self._converter.channels
        self._segmenter = make_segmenter(lengths, options.pause, heard, turns, name)
        self._samples = 0

    @property
    def seconds(self) -> float:
        """How much it has heard."""
        return self._samples / RATE

    def push(self, block: Array) -> list[Segment]:
        """The segments that these samples complete. Call `check` once they have been used."""
        return self._segment(self._converter.push(block))

    def check(self) -> None:
        """Raise an `AudioError` if too many of the samples so far were not sound."""
        self._converter.check()

    def flush(self) -> list[Segment]:
        """The rest, at the end of the recording."""
        return self._segment(self._converter.flush()) + self._segmenter.flush()

    def _segment(self, samples: Array) -> list[Segment]:
        self._samples += len(samples)
        return self._segmenter.push(samples) if len(samples) else []


@dataclass(frozen=True)
class End:
    """Follows all else of a recording. After a `failure`, its rows may be only some of them."""

    duration: float = 0.0  # seconds
    failure: str | None = None


def listen(
    recording: Recording, sound: Sound, lengths: Lengths, options: Options
) -> Iterator[Segment | End]:
    """An open recording's segments, each as soon as it is known, and then its end."""
    if options.whole:
        blocks = in_blocks(sound.blocks, block_frames(sound.rate, sound.channels))  # as a file's
        signal = utterance(Sound(sound.rate, sound.channels, blocks))
        yield from as_one_utterance(signal, lengths)
        yield End(len(signal) / RATE)
        return

    name = str(recording.path)
    listener = Listener(sound.rate, sound.channels, lengths, options, name, recording.turns)
    empty = True
    try:
        for block in sound.blocks:
            empty = False
            yield from listener.push(block)
            listener.check()
    except AudioError:
        if recording.live:  # there is no second try, so the speech that was heard is kept
            yield from (segment for segment in listener.flush() if segment.speech is not None)
        raise
    if empty:
        raise AudioError("empty: the file has no samples")
    yield from listener.flush()
    yield End(listener.seconds)
