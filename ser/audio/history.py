"""The recent past of one channel, addressed in the detector's frames from the recording's start."""

import numpy as np

from ser.audio import HOP, RATE
from ser.audio.bands import STEP
from ser.audio.speech import levels
from ser.runtime.arrays import Array
from ser.runtime.jit import kernel

_SYLLABLE_FRAMES = 8


class History:
    """Holds a channel's samples, and each frame's level and log odds, until they are forgotten."""

    def __init__(self) -> None:
        self.first_frame = 0
        self._samples = np.zeros(0, np.float32)
        self._levels_db = np.zeros(0, np.float32)
        self._log_odds = np.zeros(0, np.float32)

    @property
    def end_seconds(self) -> float:
        """The length of the recording so far."""
        return (self.first_frame * STEP + len(self._samples)) / RATE

    def add_samples(self, samples: Array) -> None:
        self._samples = np.concatenate([self._samples, samples])
        self._measure(self._unmeasured_samples())

    def measure_beyond_end(self, frames: int) -> None:
        """Give levels to the last samples and to some more frames, as if silence followed."""
        self._measure(np.pad(self._unmeasured_samples(), (0, frames * STEP)))

    def add_log_odds(self, log_odds: Array) -> None:
        self._log_odds = np.concatenate([self._log_odds, log_odds])

    def mark_as_non_speech(self, frames: int | Array) -> None:
        self._log_odds[frames - self.first_frame] = -np.inf

    def forget_before(self, frame: int) -> None:
        count = max(0, frame - self.first_frame)
        self._samples = self._samples[count * STEP :]
        self._levels_db = self._levels_db[count:]
        self._log_odds = self._log_odds[count:]
        self.first_frame += count

    def samples(self, start: int, stop: int) -> Array:
        return self._samples[(start - self.first_frame) * STEP : (stop - self.first_frame) * STEP]

    def levels_db(self, start: int, stop: int) -> Array:
        return self._levels_db[start - self.first_frame : stop - self.first_frame]

    def peaks_db(self, start: int, stop: int) -> Array:
        """For each frame, the highest level within about a syllable of it."""
        first = max(start - _SYLLABLE_FRAMES, self.first_frame)
        levels_db = self.levels_db(first, stop + _SYLLABLE_FRAMES)
        return _highest_nearby(levels_db, start - first, stop - first)

    def log_odds(self, start: int, stop: int) -> Array:
        """The detector's log odds of speech, or minus infinity where marked as non-speech."""
        return self._log_odds[start - self.first_frame : stop - self.first_frame]

    def _unmeasured_samples(self) -> Array:
        return self._samples[len(self._levels_db) * STEP :]

    def _measure(self, samples: Array) -> None:
        """Add the level of each whole frame, which is that of its louder half."""
        full_band_db, _ = levels(samples[: len(samples) // STEP * STEP])
        frame_levels_db = full_band_db.reshape(-1, STEP // HOP).max(axis=1)
        self._levels_db = np.concatenate([self._levels_db, frame_levels_db])


@kernel
def _highest_nearby(levels_db: Array, start: int, stop: int) -> Array:
    peaks_db = np.full(stop - start, -np.inf, np.float32)
    for frame in range(start, stop):
        for level_db in levels_db[max(0, frame - _SYLLABLE_FRAMES) : frame + _SYLLABLE_FRAMES + 1]:
            peaks_db[frame - start] = max(peaks_db[frame - start], level_db)
    return peaks_db
