"""Cut a stretch of speech into pieces of the lengths that a model knows, at its quietest moments.

Many features grow with an utterance's length, so a model takes a longer one for another emotion.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ser.audio.bands import STEPS_PER_SECOND
from ser.runtime.arrays import Array

_MOMENT_FRAMES = 6  # 120 ms
_CLEAR_PAUSE_BELOW_PEAK_DB = 40


@dataclass(frozen=True)
class Lengths:
    """In seconds. No cut leaves less than `shortest`, and none leaves more than `longest`."""

    shortest: float = 1.3
    longest: float = 4.0

    @classmethod
    def like(cls, seconds: Sequence[float]) -> "Lengths":
        """The lengths of all but the most unusual of these utterances."""
        low, high = np.quantile(seconds, [0.05, 0.95])
        shortest = min(max(low, 0.4), 2)
        return cls(round(float(shortest), 2), round(float(max(high, 2.5 * shortest)), 2))

    @property
    def longest_whole(self) -> float:
        """The limit for a lone utterance: a little too long is better than cut in half."""
        return 1.25 * self.longest

    @property
    def shortest_frames(self) -> int:
        return round(self.shortest * STEPS_PER_SECOND)

    @property
    def longest_frames(self) -> int:
        return round(self.longest * STEPS_PER_SECOND)


def cuts(levels_db: Array, lengths: Lengths) -> list[int]:
    """The frames at which to cut, given the level of each.

    What is short enough already is still cut at a clear pause, where a new turn may start.
    """
    shortest = lengths.shortest_frames
    if len(levels_db) <= 2 * shortest:
        return []
    moments_db = np.convolve(levels_db, np.full(_MOMENT_FRAMES, 1 / _MOMENT_FRAMES), "same")
    candidates_db = moments_db[shortest:-shortest]
    has_clear_pause = candidates_db.min() <= candidates_db.max() - _CLEAR_PAUSE_BELOW_PEAK_DB
    if len(levels_db) <= lengths.longest_frames and not has_clear_pause:
        return []
    cut = shortest + int(candidates_db.argmin())
    earlier = cuts(levels_db[:cut], lengths)
    later = [cut + frame for frame in cuts(levels_db[cut:], lengths)]
    return [*earlier, cut, *later]
