"""Segment a recording whose turns are known: each one is a recording of its own."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ser.audio import RATE
from ser.audio.channel import Segment
from ser.audio.lengths import Lengths
from ser.audio.segment import Segmenter, check_pause
from ser.audio.shared_channels import SharedChannels
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError

_END_SLACK = 0.5  # seconds by which a diariser may overshoot
_ROUNDING_SECONDS = 0.002  # by which turns that only touch may seem to overlap


@dataclass(frozen=True, order=True)
class Turn:
    start: float  # seconds
    end: float
    speaker: str
    channel: int = 1


class TurnSegmenter:
    """Like `Segmenter`, but each segment has its speaker. Speakers may overlap."""

    def __init__(
        self, turns: Sequence[Turn], lengths: Lengths, pause: float, channels: int | None
    ) -> None:
        check_pause(pause)
        named = {turn.channel for turn in turns}
        if channels and (max(named, default=1) > channels or len(named) == 1 < channels):
            raise AudioError(
                f"channels don't match: it has {channels}, and its turns are on channel "
                f"{', '.join(map(str, sorted(named)))}. Leave out --per-channel"
            )
        self._lengths, self._pause = lengths, pause
        self._numbered, self._position = bool(channels), 0
        self._waiting = deque(self._without_overlaps(turns))
        self._silent = {self._voice(turn) for turn in turns}
        self._open: dict[Turn, Segmenter] = {}

    def push(self, block: Array) -> list[Segment]:
        origin, self._position = self._position, self._position + len(block)
        while self._waiting and self._waiting[0].start * RATE < self._position:
            self._open[self._waiting.popleft()] = Segmenter(self._lengths, self._pause)
        found = []
        for turn, segmenter in list(self._open.items()):
            first, stop = (max(0, round(time * RATE) - origin) for time in (turn.start, turn.end))
            column = turn.channel - 1 if self._numbered else 0
            segments = segmenter.push(block[first:stop, column : column + 1])
            if stop <= len(block):
                segments += self._open.pop(turn).flush()
            found += self._placed(segments, turn)
        return found

    def flush(self) -> list[Segment]:
        seconds = self._position / RATE
        if self._waiting and self._waiting[-1].start > seconds + _END_SLACK:
            raise AudioError(
                f"past the end: a turn starts at {self._waiting[-1].start:.2f} s, "
                f"but the file lasts {seconds:.2f} s"
            )
        found = []
        for turn, segmenter in self._open.items():
            found += self._placed(segmenter.flush(), turn)
        return found + [
            Segment(channel, 0.0, seconds, speaker=speaker, never_spoke=True)
            for speaker, channel in sorted(self._silent)
        ]

    def _without_overlaps(self, turns: Sequence[Turn]) -> list[Turn]:
        """In order of time. Turns of one voice that overlap become one, so none is heard twice."""
        by_voice: dict[tuple[str, int | None], list[Turn]] = defaultdict(list)
        for turn in sorted(turns):
            earlier = by_voice[self._voice(turn)]
            if earlier and turn.start < earlier[-1].end - _ROUNDING_SECONDS:
                earlier[-1] = replace(earlier[-1], end=max(earlier[-1].end, turn.end))
            else:
                earlier.append(turn)
        return sorted(turn for merged in by_voice.values() for turn in merged)

    def _voice(self, turn: Turn) -> tuple[str, int | None]:
        return turn.speaker, turn.channel if self._numbered else None

    def _placed(self, segments: list[Segment], turn: Turn) -> list[Segment]:
        """A turn's segments, with its speaker and at their times in the recording."""
        voice = self._voice(turn)
        speaker, channel = voice
        # What says that one turn has no speech is dropped; what ends an utterance is not.
        kept = [segment for segment in segments if not segment.never_spoke]
        if kept:
            self._silent.discard(voice)
        return [
            replace(
                segment,
                channel=channel,
                start=turn.start + segment.start,
                end=turn.start + segment.end,
                speaker=speaker,
            )
            for segment in kept
        ]


def make_segmenter(
    lengths: Lengths, pause: float, channels: int, turns: Sequence[Turn] | None, name: str
) -> Segmenter | SharedChannels | TurnSegmenter:
    """For blocks of this many `channels` from the recording `name`. A single one is the mix."""
    numbered = channels if channels > 1 else None
    if turns is not None:
        return TurnSegmenter(turns, lengths, pause, numbered)
    if numbered:
        return SharedChannels(Segmenter(lengths, pause, channels), channels, name)
    return Segmenter(lengths, pause)
