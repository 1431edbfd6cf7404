"""Pitch and voicing by the autocorrelation method of Boersma (1993).

Each frame offers the peaks of its autocorrelation, divided by the window's own, and an unvoiced
candidate. The track is the best path through them. The costs are those that Praat documents.
"""

import functools

import numpy as np

from ser.audio import HOP, RATE
from ser.runtime.arrays import Array, shared
from ser.runtime.jit import kernel

LOWEST_HZ = 60.0
HIGHEST_HZ = 600.0

# Periodicity shows well below 4 kHz, so the work is done at half the rate.
_RATE = RATE // 2
_HOP = HOP // 2
_WINDOW_SAMPLES = 384  # about three periods of the lowest pitch
_MIN_LAG = int(_RATE / HIGHEST_HZ)
_MAX_LAG = int(_RATE / LOWEST_HZ) + 1
_SINC_REACH_LAGS = 6  # on each side, to interpolate the autocorrelation
_LAGS = 144  # enough for that, and a multiple of the four that are computed together
_MAX_CANDIDATES = 8

_SILENCE_THRESHOLD = 0.03
_VOICING_THRESHOLD = 0.45
_OCTAVE_COST = 0.01
_OCTAVE_JUMP_COST = 0.35
_VOICING_CHANGE_COST = 0.14


@shared
def track_pitch(speech: Array) -> Array:
    """The pitch every 10 ms, in hertz, and 0 where unvoiced."""
    low_pass, window, window_correlation, halfway = _tables()
    correlation, peak = _autocorrelate(_halve_rate(speech, low_pass), window, window_correlation)
    loudness = peak / (peak.max() + 1e-12) * (1 + _VOICING_THRESHOLD) / _SILENCE_THRESHOLD
    unvoiced = _VOICING_THRESHOLD + np.maximum(0, 2 - loudness)
    octaves, strengths, counts = _candidates(correlation, unvoiced, halfway)
    return _best_path(octaves, strengths, counts)


def semitones(hertz: Array) -> Array:
    """Convert to semitones above 27.5 Hz, the piano's lowest note."""
    return 12 * np.log2(hertz / 27.5)


@functools.cache
def _tables() -> tuple[Array, ...]:
    """The low-pass filter, the window, its autocorrelation, and a half-sample interpolator."""
    low_pass = np.sinc(np.arange(-11, 13) * 2 * 2_200 / RATE) * np.hanning(25)[1:]
    window = np.hanning(_WINDOW_SAMPLES + 2)[1:-1]
    correlation = np.correlate(window, window, "full")[_WINDOW_SAMPLES - 1 :][:_LAGS]
    offsets = np.arange(2 * _SINC_REACH_LAGS) - _SINC_REACH_LAGS + 0.5
    halfway = np.sinc(offsets) * np.kaiser(len(offsets), 6.5)
    tables = low_pass, window, correlation / correlation[0], halfway / halfway.sum()
    return tuple(table.astype(np.float32) for table in tables)


@kernel
def _halve_rate(speech: Array, low_pass: Array) -> Array:
    """Filter by `low_pass`, and keep every other sample."""
    half = len(speech) // 2
    # Even and odd samples apart, so that the inner loop runs over adjacent memory.
    phases = np.zeros((2, half + len(low_pass)), np.float32)
    even, odd = phases[0, len(low_pass) // 4 :], phases[1, len(low_pass) // 4 :]
    for i in range(half):
        even[i], odd[i] = speech[2 * i], speech[2 * i + 1]
    halved = np.zeros(half, np.float32)
    for tap in range(len(low_pass)):
        weight, samples = low_pass[tap], phases[tap % 2, tap // 2 :]
        for i in range(half):
            halved[i] += weight * samples[i]
    return halved


@kernel
def _autocorrelate(signal: Array, window: Array, window_correlation: Array) -> tuple[Array, Array]:
    """Each frame's normalised autocorrelation, and its largest sample near the centre."""
    count = len(signal) // _HOP
    padded = np.zeros(len(signal) + _WINDOW_SAMPLES, np.float32)
    inside = padded[(_WINDOW_SAMPLES - _HOP) // 2 :]
    for i in range(len(signal)):
        inside[i] = signal[i]
    correlation = np.empty((count, _LAGS), np.float32)
    peak = np.empty(count, np.float32)
    shaped = np.zeros(_WINDOW_SAMPLES + _LAGS, np.float32)
    for frame in range(count):
        samples, row = padded[frame * _HOP :], correlation[frame]
        total = largest = np.float32(0)
        for i in range(_WINDOW_SAMPLES):
            total += samples[i]
        for i in range(_WINDOW_SAMPLES):
            shaped[i] = (samples[i] - total / np.float32(_WINDOW_SAMPLES)) * window[i]
        for i in range((_WINDOW_SAMPLES - _MAX_LAG) // 2, (_WINDOW_SAMPLES + _MAX_LAG) // 2):
            largest = max(largest, abs(shaped[i]))
        peak[frame] = largest
        for lag in range(0, _LAGS, 4):  # four lags share each load
            later = shaped[lag:]
            a = b = c = d = np.float32(0)
            for i in range(_WINDOW_SAMPLES):
                a += shaped[i] * later[i]
                b += shaped[i] * later[i + 1]
                c += shaped[i] * later[i + 2]
                d += shaped[i] * later[i + 3]
            row[lag], row[lag + 1], row[lag + 2], row[lag + 3] = a, b, c, d
        energy = row[0] + np.float32(1e-20)
        for lag in range(_LAGS):
            row[lag] /= energy * window_correlation[lag]
    return correlation, peak


@kernel
def _candidates(correlation: Array, unvoiced: Array, halfway: Array) -> tuple[Array, Array, Array]:
    """Octaves (log2 Hz), strengths and their count for each frame. Column 0 is unvoiced."""
    octaves = np.zeros((len(correlation), _MAX_CANDIDATES))
    strengths = np.zeros((len(correlation), _MAX_CANDIDATES))
    counts = np.empty(len(correlation), np.int64)
    for frame in range(len(correlation)):
        row, strength = correlation[frame], strengths[frame]
        strength[0] = unvoiced[frame]
        count = 1
        for lag in range(_MIN_LAG, _MAX_LAG + 1):
            if row[lag] < _VOICING_THRESHOLD / 2 or not row[lag - 1] < row[lag] >= row[lag + 1]:
                continue
            # A parabola through half-sample steps: whole ones undervalue a narrow peak.
            before = after = 0.0
            for tap in range(2 * _SINC_REACH_LAGS):
                before += halfway[tap] * row[lag - _SINC_REACH_LAGS + tap]
                after += halfway[tap] * row[lag - _SINC_REACH_LAGS + tap + 1]
            curvature = min(before - 2 * row[lag] + after, -1e-9)
            shift = min(max(0.5 * (before - after) / curvature, -1.2), 1.2)
            height = row[lag] + 0.5 * shift * (after - before + curvature * shift)
            hertz = _RATE / (lag + shift / 2)
            if not LOWEST_HZ <= hertz <= HIGHEST_HZ:
                continue
            octave = np.log2(hertz)
            score = min(height, 1 / height) - _OCTAVE_COST * (np.log2(HIGHEST_HZ) - octave)
            slot = count
            if count == _MAX_CANDIDATES:  # it may replace the weakest voiced one
                slot = 1
                for other in range(2, _MAX_CANDIDATES):
                    if strength[other] < strength[slot]:
                        slot = other
                if score <= strength[slot]:
                    continue
            octaves[frame, slot], strength[slot] = octave, score
            count = max(count, slot + 1)
        counts[frame] = count
    return octaves, strengths, counts


@kernel
def _best_path(octaves: Array, strengths: Array, counts: Array) -> Array:
    """Choose each frame's hertz by Viterbi search. `strengths` become the best totals so far."""
    came_from = np.zeros((len(counts), _MAX_CANDIDATES), np.int64)
    for frame in range(1, len(counts)):
        for now in range(counts[frame]):
            best = -np.inf
            for before in range(counts[frame - 1]):
                if now > 0 and before > 0:  # both are voiced
                    cost = _OCTAVE_JUMP_COST * abs(octaves[frame, now] - octaves[frame - 1, before])
                elif now > 0 or before > 0:
                    cost = _VOICING_CHANGE_COST
                else:
                    cost = 0.0
                total = strengths[frame - 1, before] - cost
                if total > best:
                    best = total
                    came_from[frame, now] = before
            strengths[frame, now] += best
    choice = 0
    for other in range(counts[-1]):
        if strengths[-1, other] > strengths[-1, choice]:
            choice = other
    hertz = np.zeros(len(counts))
    for frame in range(len(counts) - 1, -1, -1):
        hertz[frame] = 2.0 ** octaves[frame, choice] if choice > 0 else 0.0
        choice = came_from[frame, choice]
    return hertz
