"""Tell chatter, which goes on well behind the foreground voices, from a quiet speaker.

Chatter never stops, so it is itself the background, and makes that restless. A quiet speaker's
turns stand out from a background that is steady.
"""

import numpy as np

from ser.runtime.arrays import Array
from ser.runtime.jit import kernel

_BEHIND_FOREGROUND_DB = 16
_MOST_ABOVE_BACKGROUND_DB = 16
_PEAKS_PER_SPREAD = 12  # how far a background's peaks lie above it, in its spreads
_STEADY_SPREAD_DB = 1  # that of plain noise

_FAINTEST_FOREGROUND_DBFS = -45  # that is presumed, until a louder voice is heard
_FOREGROUND_LOG_ODDS = 1.5
_FOREGROUND_DECAY_DB_PER_FRAME = 0.001  # 3 dB a minute
_BACKGROUND_SHARES = np.array([0.02, 0.1])  # the quantiles of the level that give its spread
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
        low_db, high_db = _quantiles(levels_db, self._frames_by_level, _BACKGROUND_SHARES).T
        restlessness_db = _PEAKS_PER_SPREAD * (high_db - low_db - _STEADY_SPREAD_DB)
        peaks_db = (low_db + high_db) / 2 + restlessness_db.clip(max=_MOST_ABOVE_BACKGROUND_DB)
        return np.minimum(foreground_db - _BEHIND_FOREGROUND_DB, peaks_db)


@kernel
def _fading_peaks(levels_db: Array, peak_db: Array) -> Array:
    peaks_db = np.empty(len(levels_db))
    for frame, level_db in enumerate(levels_db):
        peaks_db[frame] = peak_db[0] = max(level_db, peak_db[0] - _FOREGROUND_DECAY_DB_PER_FRAME)
    return peaks_db


@kernel
def _quantiles(levels_db: Array, frames_by_level: Array, shares: Array) -> Array:
    """Frames x shares, of the recent levels. `frames_by_level` counts those by the decibel."""
    quantiles_db = np.empty((len(levels_db), len(shares)))
    for frame, level_db in enumerate(levels_db):
        frames_by_level[min(max(int(level_db), _LOWEST_DB), 0) - _LOWEST_DB] += 1
        total = 0.0
        for level in range(len(frames_by_level)):
            frames_by_level[level] = _BACKGROUND_MEMORY * frames_by_level[level] + 1e-20
            total += frames_by_level[level]
        level, below = 0, frames_by_level[0]
        for n, share in enumerate(shares):
            while below < share * total:
                level += 1
                below += frames_by_level[level]
            excess = (below - share * total) / frames_by_level[level]
            quantiles_db[frame, n] = _LOWEST_DB + level - excess
    return quantiles_db
