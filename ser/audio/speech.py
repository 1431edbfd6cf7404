"""Trim an utterance to its speech, and bring that to a standard level."""

import numpy as np

from ser.audio import FRAMES_PER_SECOND, HOP
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError
from ser.runtime.jit import kernel

LEVEL = 0.05  # root mean square of prepared speech
SILENCE_DB = -90.0  # relative to full scale: one step of 16-bit audio

_SHORTEST_FRAMES = 10
_VOWEL_RANGE_DB = 25.0  # below the loudest frame, in the low band
_CONSONANT_RANGE_DB = 35.0  # below the loudest frame, in the full band
_ABOVE_NOISE_DB = 6.0
_MIN_RANGE_DB = 12
_PEAK_FRAMES = 5  # so that a knock on the microphone doesn't set the peak
_STEADY_FRAMES = 30
_STEADY_RANGE_DB = 7.0
_LONGEST_CONSONANTS_FRAMES = 30  # before the first vowel and after the last
_LONGEST_CLOSURE_FRAMES = 8  # of quiet inside them, as before the burst of a stop


def prepare(signal: Array) -> Array:
    """`signal` trimmed to its speech and scaled to `LEVEL`: what every feature set analyses."""
    speech = signal[find_speech(signal)]
    speech = speech - speech.mean()
    return speech * np.float32(LEVEL / np.sqrt(speech @ speech / len(speech)))


def find_speech(signal: Array) -> slice:
    """The samples from the first vowel to the last, with the consonants that adjoin them.

    Growing outwards from the vowels makes the result independent of any padding beyond them.
    """
    if len(signal) < _SHORTEST_FRAMES * HOP:
        raise AudioError(f"too short: under {_SHORTEST_FRAMES / FRAMES_PER_SECOND} s")
    full, low = levels(signal)
    if full.max() < SILENCE_DB:
        raise AudioError("silent")
    lively = ~_background(full)
    vowels = np.flatnonzero(lively & (low >= _threshold(low[lively], _VOWEL_RANGE_DB)))
    audible = lively & (full >= _threshold(full[lively], _CONSONANT_RANGE_DB))
    first = vowels[0] - _reach(audible[: vowels[0]][::-1])
    last = vowels[-1] + 1 + _reach(audible[vowels[-1] + 1 :])
    if last - first < _SHORTEST_FRAMES or not audible[first:last].any():
        raise AudioError("too short: only a click")
    return slice(first * HOP, last * HOP)


@kernel
def _background(level: Array) -> Array:
    """The frames of stretches that are both steady and well below the peak."""
    background = np.zeros(len(level), np.bool_)
    peak = -np.inf
    for value in level:
        peak = max(peak, value)
    for start in range(len(level) - _STEADY_FRAMES + 1):
        least = most = level[start]
        for frame in range(start, start + _STEADY_FRAMES):
            least, most = min(least, level[frame]), max(most, level[frame])
        if most - least < _STEADY_RANGE_DB and most < peak - _STEADY_RANGE_DB:
            for frame in range(start, start + _STEADY_FRAMES):
                background[frame] = True
    return background


def _threshold(levels_db: Array, range_db: float) -> float:
    """A level within `range_db` of the peak and clear of the noise, but never above the speech."""
    ranked = np.sort(levels_db)
    noise_db = ranked[len(ranked) // 20]
    peak_db = ranked[-min(_PEAK_FRAMES, len(ranked))]
    return min(max(peak_db - range_db, noise_db + _ABOVE_NOISE_DB), peak_db - _MIN_RANGE_DB)


def _reach(audible: Array) -> int:
    """How many frames the sound carries on for, across short gaps."""
    reach = 0
    for frame in np.flatnonzero(audible[:_LONGEST_CONSONANTS_FRAMES]).tolist():
        if frame - reach > _LONGEST_CLOSURE_FRAMES:
            break
        reach = frame + 1
    return reach


def levels(signal: Array) -> Array:
    """Decibels every 10 ms, in two rows: the full band, and below about 900 Hz."""
    return 10 * np.log10(_band_powers(np.ascontiguousarray(signal)) + 1e-12)


@kernel
def _band_powers(signal: Array) -> Array:
    powers = np.empty((2, len(signal) // HOP))
    for frame in range(powers.shape[1]):
        samples = signal[frame * HOP : (frame + 1) * HOP]
        total = np.float32(0)
        for i in range(HOP):
            total += samples[i]
        mean = total / np.float32(HOP)
        full = low = np.float32(0)
        for i in range(HOP):
            full += (samples[i] - mean) ** 2
        for i in range(0, HOP, 8):  # the mean of 8 samples is a cheap low-pass filter
            run = np.float32(0)
            for j in range(8):
                run += samples[i + j]
            low += (run / np.float32(8) - mean) ** 2
        powers[0, frame] = full / HOP
        powers[1, frame] = low / (HOP // 8)
    return powers
