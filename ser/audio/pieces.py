"""Cut a stretch of speech into pieces of the lengths that a model knows, at its quietest moments.

Many features grow with an utterance's length, so a model takes a longer one for another emotion.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ser.audio.detector import STEPS_PER_SECOND
from ser.runtime.arrays import Array

_QUIET_STEPS = 6  # a moment lasts 120 ms
_CLEAR_PAUSE_DB = 40  # below the loudest moment


@dataclass(frozen=True)
class Lengths:
    """In seconds. No cut leaves less than `shortest`, and none leaves more than `longest`."""

    shortest: float = 1.3
    longest: float = 4.0

    @classmethod
    def like(cls, seconds: Sequence[float]) -> "Lengths":
        """Those of all but the most unusual of these utterances."""
        low, high = np.quantile(seconds, [0.05, 0.95])
        shortest = min(max(low, 0.4), 2)
        return cls(round(float(shortest), 2), round(float(max(high, 2.5 * shortest)), 2))

    @property
    def longest_whole(self) -> float:
        """Of an utterance that stands alone: a little too long is better than cut in half."""
        return 1.25 * self.longest

    @property
    def steps(self) -> tuple[int, int]:
        return round(self.shortest * STEPS_PER_SECOND), round(self.longest * STEPS_PER_SECOND)


def cuts(level: Array, lengths: Lengths) -> list[int]:
    """The frames at which to cut, given the level of each in decibels.

    What is short enough already is still cut at a clear pause, where a new turn may start.
    """
    shortest, longest = lengths.steps
    if len(level) <= 2 * shortest:
        return []
    moments = np.convolve(level, np.full(_QUIET_STEPS, 1 / _QUIET_STEPS), "same")
    cut = shortest + int(moments[shortest:-shortest].argmin())
    if len(level) <= longest and moments[cut] > moments[shortest:-shortest].max() - _CLEAR_PAUSE_DB:
        return []
    return [*cuts(level[:cut], lengths), cut, *(cut + n for n in cuts(level[cut:], lengths))]
