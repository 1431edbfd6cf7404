"""Tell chatter, which goes on well behind the foreground voices, from a quiet speaker.

Chatter never stops, so it is itself the background. A quiet speaker's turns stand out from that.
"""

import numpy as np

from ser.runtime.arrays import Array
from ser.runtime.jit import kernel

_BEHIND_FOREGROUND_DB = 16
_ABOVE_BACKGROUND_DB = 15

_FAINTEST_FOREGROUND_DBFS = -45  # that is presumed, until a louder voice is heard
_FOREGROUND_LOG_ODDS = 1.5
_FOREGROUND_DECAY_DB_PER_FRAME = 0.001  # 3 dB a minute
_BACKGROUND_SHARE = 0.1  # of the recent frames, which lie below the background's level
_BACKGROUND_MEMORY = 0.998  # about ten seconds
_LOWEST_DB = -120


class ChatterCeiling:
    """Follows one channel, and gives the level in dBFS under which its speech is chatter."""

    def __init__(self) -> None:
        self._foreground_db = np.full(1, _LOWEST_DB, np.float64)
        self._frames_by_level = np.zeros(-_LOWEST_DB + 1)

    def push(self, levels_db: Array, log_odds: Array) -> Array:
        """The ceiling as of each of these frames."""
        spoken_db = np.where(log_odds > _FOREGROUND_LOG_ODDS, levels_db, np.float32(_LOWEST_DB))
        foreground_db = _fading_peaks(spoken_db, self._foreground_db)
        foreground_db = foreground_db.clip(min=_FAINTEST_FOREGROUND_DBFS)
        background_db = _background_levels(levels_db, self._frames_by_level)
        return np.minimum(
            foreground_db - _BEHIND_FOREGROUND_DB, background_db + _ABOVE_BACKGROUND_DB
        )


@kernel
def _fading_peaks(levels_db: Array, peak_db: Array) -> Array:
    peaks_db = np.empty(len(levels_db))
    for frame, level_db in enumerate(levels_db):
        peaks_db[frame] = peak_db[0] = max(level_db, peak_db[0] - _FOREGROUND_DECAY_DB_PER_FRAME)
    return peaks_db


@kernel
def _background_levels(levels_db: Array, frames_by_level: Array) -> Array:
    """A low quantile of the levels so far. `frames_by_level` counts them by the decibel."""
    background_db = np.empty(len(levels_db))
    for frame, level_db in enumerate(levels_db):
        frames_by_level[min(max(int(level_db), _LOWEST_DB), 0) - _LOWEST_DB] += 1
        total = 0.0
        for level in range(len(frames_by_level)):
            frames_by_level[level] = _BACKGROUND_MEMORY * frames_by_level[level] + 1e-20
            total += frames_by_level[level]
        level, below = 0, frames_by_level[0]
        while below < _BACKGROUND_SHARE * total:
            level += 1
            below += frames_by_level[level]
        background_db[frame] = _LOWEST_DB + level
    return background_db
