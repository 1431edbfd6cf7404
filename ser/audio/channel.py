"""One channel's speech: where its utterances start and end, and the pieces that they make."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from ser.audio import RATE
from ser.audio.detector import HORIZON, STEP, STEPS_PER_SECOND, Detector
from ser.audio.pieces import Lengths, cuts
from ser.audio.speech import levels, prepare
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError

# In the detector's frames of 20 ms:
_GAP = 25  # no piece spans a longer stretch without speech, whatever the pause
_CONTEXT = 15  # of quiet at each end, where weak consonants may lie
_LEEWAY = 1  # of any sound at each end
_MARGIN = 3  # at each end of the times that are given
_FEWEST_SURE = 8

_SURE = 1.5  # log odds
_FAINTEST_DB = -70  # of full scale: a piece that peaks below it comes from another room
_QUIET_DB = 25  # below a piece's peak
_SILENCE_DB = 40  # below the recent peak
_PEAK_DECAY_DB = 0.1  # for each frame of speech
_NON_SPEECH_DB = 15  # by which a frame counts as quieter, for cutting, if it is surely no speech
_CROSSTALK_RATIO = 30  # in power: 15 dB


@dataclass(frozen=True)
class Segment:
    """A piece of speech. Without `speech`: all of a voice that has none, or an utterance's end."""

    channel: int | None  # from 1; None for the mix
    start: float  # seconds
    end: float
    speech: Array | None = None  # prepared
    source: tuple[float, float] = (0, 0)  # the seconds that it was prepared from
    last: bool = True  # whether a pause follows
    speaker: str | None = None


class Channel:
    """Positions are frames from the start of the recording. It yields each piece with its time."""

    def __init__(self, name: int | None, lengths: Lengths, pause: int) -> None:
        self._name, self._lengths, self._pause = name, lengths, pause
        self._detector = Detector()
        self._samples = self._others = self._level = self._odds = np.zeros(0, np.float32)
        self._origin = 0  # of those four; the odds are minus infinity outside speech
        self._now = 0  # the next frame to be looked at
        self._used = 0  # where the last piece's samples end
        self._start: int | None = None  # of the speech that is held
        self._end = 0  # of that speech, so far
        self._peak = -np.inf  # its level
        self._continuing = False  # whether its beginning has been given out
        self._spoke = False

    def push(self, samples: Array, others: Array | None) -> list[tuple[int, Segment]]:
        self._samples = np.concatenate([self._samples, samples])
        if others is not None:
            self._others = np.concatenate([self._others, others])
        self._measure(self._samples[len(self._level) * STEP :])
        found = list(self._advance(self._detector.push(samples)))
        self._forget((self._now if self._start is None else self._start) - _CONTEXT)
        return found

    def flush(self) -> list[tuple[int, Segment]]:
        self._measure(np.pad(self._samples[len(self._level) * STEP :], (0, (_CONTEXT + 1) * STEP)))
        found = [*self._advance(self._detector.flush()), *self._close()]
        return found if self._spoke else [(self._now + 1, Segment(self._name, 0.0, self._seconds))]

    @property
    def _seconds(self) -> float:
        return (self._origin * STEP + len(self._samples)) / RATE

    def _measure(self, samples: Array) -> None:
        level = levels(samples[: len(samples) // STEP * STEP])[0].reshape(-1, 2).max(axis=1)
        self._level = np.concatenate([self._level, level])

    def _advance(self, odds: Array) -> Iterator[tuple[int, Segment]]:
        self._odds = np.concatenate([self._odds, odds[:, 0]])
        heard = self._levels(self._now, self._now + len(odds)).tolist()
        for (own, ahead), level in zip(odds.tolist(), heard, strict=True):
            # Speech goes on until it has surely stopped. The level finds the shortest pauses,
            # which the detector bridges.
            speaking = self._start is not None and self._end == self._now
            speech = own > -_SURE * speaking and level > self._peak - _SILENCE_DB
            if not speech:
                self._odds[self._now - self._origin] = -np.inf
            self._now += 1
            if speech:
                self._start = self._now - 1 if self._start is None else self._start
                self._peak = max(level, self._peak - _PEAK_DECAY_DB)
                self._end = self._now
                if self._end - self._start > 2 * self._lengths.steps[1]:
                    *complete, (self._start, _) = self._spans(self._start) or [(self._now - 1, 0)]
                    yield from self._segments(complete, self._start, last=False)
            elif self._start is not None:
                # Where the detector hears nothing ahead, the pause need not be waited out.
                quiet = self._now - self._end
                spare = quiet + HORIZON - self._pause  # frames that it has heard beyond the pause
                foreseen = spare >= 0 and ahead < -_SURE * (spare < _FEWEST_SURE)
                if quiet >= self._pause or (foreseen and quiet >= _MARGIN):
                    yield from self._close()

    def _close(self) -> Iterator[tuple[int, Segment]]:
        if self._start is not None:
            spans = self._spans(self._start)
            self._start, self._peak = None, -np.inf
            yield from self._segments(spans, self._end + min(_CONTEXT, self._pause), last=True)
        if self._continuing:  # its closing pieces were refused, but its row must not wait for more
            self._continuing, end = False, self._end / STEPS_PER_SECOND
            yield self._now, Segment(self._name, end, end)

    def _spans(self, start: int) -> list[tuple[int, int]]:
        """The held speech in pieces, each from its first frame of speech to its last."""
        odds = self._odds[start - self._origin : self._end - self._origin]
        # A flicker of the detector must not drag in the sound that lies between it and the speech.
        bursts = _runs(np.flatnonzero(np.isfinite(odds)), 1)
        real = [one for one in bursts if len(one) >= _FEWEST_SURE or odds[one].max() > _SURE]
        spans = []
        for run in _runs(start + np.concatenate(real), _GAP) if real else ():
            first, stop = int(run[0]), int(run[-1]) + 1
            doubt = _NON_SPEECH_DB * expit(-odds[first - start : stop - start])
            short = (stop - first) / STEPS_PER_SECOND <= self._lengths.longest_whole
            whole = short and not self._continuing
            found = [] if whole else cuts(self._levels(first, stop) - doubt, self._lengths)
            at = first + np.array(found, int)
            parts = np.split(run, np.searchsorted(run, at))
            spans += [(int(part[0]), int(part[-1]) + 1) for part in parts if len(part)]
        return spans

    def _segments(
        self, spans: list[tuple[int, int]], limit: int, *, last: bool
    ) -> Iterator[tuple[int, Segment]]:
        """`limit` is where whatever follows them starts."""
        followers = [*(start for start, _ in spans[1:]), limit]
        made = [
            self._segment(*span, following)
            for span, following in zip(spans, followers, strict=False)
        ]
        kept = [segment for segment in made if segment]
        self._spoke |= bool(kept)
        for n, segment in enumerate(kept, 1):
            self._continuing = not (last and n == len(kept))
            yield self._now, replace(segment, last=not self._continuing)

    def _segment(self, start: int, end: int, following: int) -> Segment | None:
        peak = self._levels(start, end).max()
        quiet = peak - _QUIET_DB
        before = self._levels(max(start - _CONTEXT, self._used, self._origin), start)[::-1]
        after = self._levels(end, min(end + _CONTEXT, following))
        first, stop = start - _quiet_for(before, quiet), end + _quiet_for(after, quiet)
        times = self._times(
            start - min(_MARGIN, len(before) // 2), end + min(_MARGIN, len(after) // 2)
        )
        self._used = end

        samples = slice((first - self._origin) * STEP, (stop - self._origin) * STEP)
        sure = (self._odds[start - self._origin : end - self._origin] > _SURE).sum()
        if sure < _FEWEST_SURE or peak < _FAINTEST_DB or self._is_crosstalk(samples):
            return None
        try:
            speech = prepare(self._samples[samples])
        except AudioError:
            return None
        source = first / STEPS_PER_SECOND, min(stop / STEPS_PER_SECOND, self._seconds)
        return Segment(self._name, *times, speech, source)

    def _times(self, start: int, end: int) -> tuple[float, float]:
        """Speech that all but reaches an end of the recording is said to reach it."""
        seconds = end / STEPS_PER_SECOND
        ends = self._seconds - seconds < _CONTEXT / STEPS_PER_SECOND
        return start / STEPS_PER_SECOND * (start >= _CONTEXT), self._seconds if ends else seconds

    def _levels(self, start: int, stop: int) -> Array:
        """In decibels."""
        return self._level[start - self._origin : stop - self._origin]

    def _is_crosstalk(self, samples: slice) -> bool:
        """Whether this is only a faint copy of the other channels, rising and falling with them."""
        own, others = self._samples[samples], self._others[samples]
        if others @ others <= _CROSSTALK_RATIO * (own @ own):
            return False
        ours, theirs = (10 ** (levels(signal)[0] / 20) for signal in (own, others))
        return bool(ours @ theirs > 0.9 * np.linalg.norm(ours) * np.linalg.norm(theirs))

    def _forget(self, before: int) -> None:
        drop = max(0, before - self._origin)
        self._samples, self._others = self._samples[drop * STEP :], self._others[drop * STEP :]
        self._level, self._odds = self._level[drop:], self._odds[drop:]
        self._origin += drop


def _runs(frames: Array, step: int) -> list[Array]:
    """Split wherever one frame is more than `step` after the last."""
    return np.split(frames, np.flatnonzero(np.diff(frames) > step) + 1)


def _quiet_for(level: Array, quiet: float) -> int:
    """How many frames pass before another sound starts."""
    loud = _LEEWAY + np.flatnonzero(level[_LEEWAY:] > quiet)
    return int(loud[0]) if len(loud) else len(level)
