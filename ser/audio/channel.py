"""One channel's speech, as segments. Positions are the detector's frames of 20 ms."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ser.audio.bands import STEPS_PER_SECOND
from ser.audio.chatter import ChatterCeiling
from ser.audio.detector import DELAY, Detector
from ser.audio.echo import EchoFinder
from ser.audio.endpointer import Endpointer
from ser.audio.history import History
from ser.audio.lengths import Lengths
from ser.audio.spans import Span, is_surely_speech, piece_spans
from ser.audio.speech import prepare
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError

# A segment takes frames at each end: of quiet, where weak consonants may lie, and of any sound.
_QUIET_CONTEXT_FRAMES = 15
_LOUD_CONTEXT_FRAMES = 1
_QUIET_BELOW_PEAK_DB = 25
_TIME_MARGIN_FRAMES = 3

_FAINTEST_PEAK_DBFS = -70  # what is fainter comes from another room


@dataclass(frozen=True)
class Segment:
    """A few seconds of speech. One without `speech` ends an utterance, or has `never_spoke`."""

    channel: int | None  # from 1; None for the mix
    start: float  # seconds
    end: float
    speech: Array | None = None  # prepared
    source: tuple[float, float] = (0, 0)  # the seconds that it was prepared from
    last: bool = True  # whether a pause follows
    speaker: str | None = None
    never_spoke: bool = False  # whether it stands for all of a voice that has no speech


class Found(NamedTuple):
    """A segment, and the frame at which it became known."""

    frame: int
    segment: Segment


class Channel:
    """Finds the segments of one channel as its samples arrive."""

    def __init__(self, name: int | None, lengths: Lengths, pause_frames: int) -> None:
        self._name = name
        self._lengths = lengths
        self._pause_frames = pause_frames
        self._detector = Detector()
        self._echo_finder = EchoFinder()
        self._chatter_ceiling = ChatterCeiling()
        self._chatter_db = -np.inf  # the ceiling, as of the last frame that was followed
        self._answers_to_skip = DELAY  # they are for frames before the first
        self._endpointer = Endpointer(pause_frames)
        self._history = History()
        self._maker = _SegmentMaker(name, self._history)
        self._mid_utterance = False  # whether its first segments are given out, and not its end
        self._has_spoken = False

    def add_samples(self, samples: Array) -> None:
        self._history.add_samples(samples)

    def add_silence(self) -> None:
        """Take it that silence follows the last samples."""
        self._history.measure_beyond_end(_QUIET_CONTEXT_FRAMES + 1)

    def follow(self, power: Array, others_power: Array | None) -> list[Found]:
        """The segments that the next frames complete. Their samples must have been added.

        `power` is this channel's and `others_power` the sum of any others', as frames x bands.
        """
        detected = self._detector.push(power)
        if others_power is not None:
            detected[self._echo_finder.push(power, others_power), 0] = -np.inf
        skipped = min(self._answers_to_skip, len(detected))
        self._answers_to_skip -= skipped
        found = self._follow(detected[skipped:])

        first_needed = self._endpointer.speech_start
        if first_needed is None:
            first_needed = self._endpointer.next_frame
        self._history.forget_before(first_needed - _QUIET_CONTEXT_FRAMES)
        return found

    def finish(self) -> list[Found]:
        """The remaining segments, or an empty one for the whole channel if it never spoke."""
        found = self._end_utterance()
        if self._has_spoken:
            return found
        silence = Segment(self._name, 0.0, self._history.end_seconds, never_spoke=True)
        return [Found(self._endpointer.next_frame + 1, silence)]

    def _follow(self, detected: Array) -> list[Found]:
        """Go through the detector's answers for the next frames."""
        first = self._endpointer.next_frame
        frames = range(first, first + len(detected))
        levels_db = self._history.levels_db(frames.start, frames.stop)
        ceilings_db = self._chatter_ceiling.push(levels_db, detected[:, 0])
        detected[self._history.peaks_db(frames.start, frames.stop) < ceilings_db, 0] = -np.inf
        self._history.add_log_odds(detected[:, 0])

        found = []
        for frame, (log_odds, log_odds_ahead), level_db, ceiling_db in zip(
            frames, detected.tolist(), levels_db.tolist(), ceilings_db.tolist(), strict=True
        ):
            self._chatter_db = ceiling_db
            if self._endpointer.hear(log_odds, level_db):
                found += self._shorten_held_speech()
                continue
            self._history.mark_as_non_speech(frame)
            if self._endpointer.is_over(log_odds_ahead):
                found += self._end_utterance()
        return found

    def _shorten_held_speech(self) -> list[Found]:
        """Give out all but the last segment of speech that has gone on for long without a pause."""
        start, end = self._endpointer.speech_start, self._endpointer.speech_end
        if start is None or end - start <= 2 * self._lengths.longest_frames:
            return []
        spans = self._piece_spans(Span(start, end))
        next_start = spans[-1].start if spans else end - 1
        self._endpointer.speech_start = next_start
        return self._give_out(spans[:-1], next_start, ends_utterance=False)

    def _end_utterance(self) -> list[Found]:
        start, end = self._endpointer.speech_start, self._endpointer.speech_end
        found = []
        if start is not None:
            spans = self._piece_spans(Span(start, end))
            self._endpointer.end_utterance()
            next_start = end + min(_QUIET_CONTEXT_FRAMES, self._pause_frames)
            found = self._give_out(spans, next_start, ends_utterance=True)
        if self._mid_utterance:  # its last segments were refused, but its row must not wait
            self._mid_utterance = False
            seconds = end / STEPS_PER_SECOND
            found.append(Found(self._endpointer.next_frame, Segment(self._name, seconds, seconds)))
        return found

    def _piece_spans(self, speech: Span) -> list[Span]:
        # A voice in the foreground may have shown what came before it to be chatter.
        is_chatter = self._history.peaks_db(*speech) < self._chatter_db
        self._history.mark_as_non_speech(speech.start + np.flatnonzero(is_chatter))
        return piece_spans(self._history, speech, self._lengths, alone=not self._mid_utterance)

    def _give_out(self, spans: list[Span], next_start: int, *, ends_utterance: bool) -> list[Found]:
        """The segments of these spans. `next_start` is where whatever follows them may start."""
        segments = self._maker.segments(spans, next_start)
        if not segments:
            return []
        self._has_spoken = True
        self._mid_utterance = not ends_utterance
        if ends_utterance:
            segments[-1] = replace(segments[-1], last=True)
        return [Found(self._endpointer.next_frame, segment) for segment in segments]


class _SegmentMaker:
    """Gives each span its samples and its times, or refuses it."""

    def __init__(self, name: int | None, history: History) -> None:
        self._name = name
        self._history = history
        self._previous_stop = 0

    def segments(self, spans: list[Span], next_start: int) -> list[Segment]:
        """A segment for each span that is this channel's speech. None is marked as `last`."""
        segments = []
        for number, span in enumerate(spans, 1):
            following = spans[number].start if number < len(spans) else next_start
            if segment := self._segment(span, self._room_around(span, following)):
                segments.append(segment)
            self._previous_stop = span.stop
        return segments

    def _room_around(self, span: Span, following: int) -> Span:
        """The frames that a span may take as context without reaching into its neighbours."""
        start = max(
            span.start - _QUIET_CONTEXT_FRAMES, self._previous_stop, self._history.first_frame
        )
        return Span(start, min(span.stop + _QUIET_CONTEXT_FRAMES, following))

    def _segment(self, span: Span, room: Span) -> Segment | None:
        peak_db = self._history.levels_db(span.start, span.stop).max()
        if peak_db < _FAINTEST_PEAK_DBFS or not is_surely_speech(self._history, span):
            return None

        before_db = self._history.levels_db(room.start, span.start)[::-1]
        after_db = self._history.levels_db(span.stop, room.stop)
        quiet_db = peak_db - _QUIET_BELOW_PEAK_DB
        start = span.start - _frames_until_sound(before_db, quiet_db)
        stop = span.stop + _frames_until_sound(after_db, quiet_db)
        try:
            speech = prepare(self._history.samples(start, stop))
        except AudioError:
            return None

        margin_before = min(_TIME_MARGIN_FRAMES, len(before_db) // 2)
        margin_after = min(_TIME_MARGIN_FRAMES, len(after_db) // 2)
        source_end = min(stop / STEPS_PER_SECOND, self._history.end_seconds)
        return Segment(
            channel=self._name,
            start=self._start_seconds(span.start - margin_before),
            end=self._end_seconds(span.stop + margin_after),
            speech=speech,
            source=(start / STEPS_PER_SECOND, source_end),
            last=False,
        )

    def _start_seconds(self, frame: int) -> float:
        """The frame's time, or 0 for speech that all but starts with the recording."""
        return 0.0 if frame < _QUIET_CONTEXT_FRAMES else frame / STEPS_PER_SECOND

    def _end_seconds(self, frame: int) -> float:
        """The frame's time, or the recording's end for speech that all but reaches it."""
        seconds = frame / STEPS_PER_SECOND
        if self._history.end_seconds - seconds < _QUIET_CONTEXT_FRAMES / STEPS_PER_SECOND:
            return self._history.end_seconds
        return seconds


def _frames_until_sound(levels_db: Array, quiet_db: float) -> int:
    """How many frames pass before another sound starts."""
    loud_frames = _LOUD_CONTEXT_FRAMES + np.flatnonzero(levels_db[_LOUD_CONTEXT_FRAMES:] > quiet_db)
    return int(loud_frames[0]) if len(loud_frames) else len(levels_db)
