"""F1 to F3 and their bandwidths, from the poles of a linear predictor of the speech below 5 kHz.

The kernels keep frames in the last axis and work on many at once, which turns the recursions into
SIMD loops.
"""

import functools

import numpy as np
import soxr

from ser.audio import FRAMES_PER_SECOND, RATE
from ser.features.functionals import running_median, smooth
from ser.features.roots import ORDER, polynomial_roots
from ser.features.spectrum import FREQUENCIES, PRE_EMPHASIS, emphasis_gain
from ser.runtime.arrays import Array
from ser.runtime.jit import kernel

_CEILING_HZ = 5_000.0
# Too much emphasis pushes F1 up, and too little lets the first harmonic pull it down. Each frame
# takes the first of these, unless the predictor fits the second clearly better.
_EMPHASES = (PRE_EMPHASIS, 0.7)
_CLEARLY_BETTER_ERROR_RATIO = 0.96
_MIN_FORMANT_HZ = 150.0
_MAX_BANDWIDTH_HZ = 700.0  # a broader pole shapes the spectrum's tilt and is no formant
_WINDOW_SAMPLES = 300  # at a rate of twice the ceiling


def track_formants(power: Array, joined: Array) -> Array:
    """Find F1, F2, F3 and then their bandwidths in the given spectra: 6 x spectra, in hertz.

    `joined[i]` says whether spectrum i + 1 directly follows spectrum i. Selective linear prediction
    (Makhoul, 1975) works on the spectra themselves, so the signal needs no resampling.
    """
    correlations = smooth(_inverse_transforms() @ power.T, joined)
    strong, strong_error = _levinson(correlations[: ORDER + 1])
    mild, mild_error = _levinson(correlations[ORDER + 1 :])
    return _resonances(
        np.where(mild_error < _CLEARLY_BETTER_ERROR_RATIO * strong_error, mild, strong)
    )


def track_weighted_formants(speech: Array, frames: Array) -> Array:
    """Find F1, F2, F3 and then their bandwidths in these frames: 6 x frames, in hertz.

    This is weighted linear prediction (Ma, Kamp and Willems, 1993): a sample counts by the energy
    just before it. That leaves out the glottal pulses, whose harmonics would pull a low F1 towards
    them under a high voice.
    """
    hop = int(2 * _CEILING_HZ) // FRAMES_PER_SECOND
    signal = soxr.resample(speech, RATE, 2 * _CEILING_HZ)
    covariances = _covariances(signal, frames * hop + (hop + _WINDOW_SAMPLES) // 2)
    floor = 1e-6 * covariances[:, :1, :1] + 1e-30  # for a pure tone, or silence
    solved = np.linalg.solve(covariances[:, 1:, 1:] + floor * np.eye(ORDER), covariances[:, 1:, :1])
    return _resonances(np.vstack([np.ones(len(frames)), -solved[..., 0].T]))


@kernel
def _covariances(speech: Array, starts: Array) -> Array:
    """For each window of the padded, pre-emphasised speech, its weighted products at two delays."""
    signal = np.zeros(len(speech) + 2 * _WINDOW_SAMPLES)
    weights = np.zeros(len(speech) + 3 * _WINDOW_SAMPLES)
    inside = signal[_WINDOW_SAMPLES + 1 :]
    for i in range(len(speech) - 1):
        inside[i] = speech[i + 1] - PRE_EMPHASIS * speech[i]
    for delay in range(1, ORDER + 1):
        later = weights[delay:]
        for i in range(len(signal)):
            later[i] += signal[i] * signal[i]
    covariances = np.empty((len(starts), ORDER + 1, ORDER + 1))
    weighted = np.empty(_WINDOW_SAMPLES)
    for frame in range(len(starts)):
        frame_weights = weights[starts[frame] :]
        for a in range(ORDER + 1):
            first = signal[starts[frame] - a :]
            for i in range(_WINDOW_SAMPLES):
                weighted[i] = frame_weights[i] * first[i]
            for b in range(a + 1):
                second = signal[starts[frame] - b :]
                total = 0.0
                for i in range(_WINDOW_SAMPLES):
                    total += weighted[i] * second[i]
                covariances[frame, a, b] = covariances[frame, b, a] = total
    return covariances


def _resonances(polynomials: Array) -> Array:
    """From predictor polynomials, one per column, to three formants and their bandwidths."""
    real, imaginary = polynomial_roots(np.ascontiguousarray(polynomials))
    hertz = np.arctan2(imaginary, real) * (_CEILING_HZ / np.pi)
    width = np.abs(np.log(real**2 + imaginary**2 + 1e-12)) * (_CEILING_HZ / np.pi)
    return running_median(_lowest_three(hertz, width))


@functools.cache
def _inverse_transforms() -> Array:
    """Lags x bins for each emphasis: from a power spectrum to its lower part's autocorrelation."""
    band = np.where(FREQUENCIES <= _CEILING_HZ, 1.0, 0.0)
    band[np.isin(FREQUENCIES, (0, _CEILING_HZ))] = 0.5  # the ends have no mirror image
    cosines = np.cos(np.pi * np.outer(np.arange(ORDER + 1), FREQUENCIES / _CEILING_HZ)) * band
    cosines[0] *= 1 + 1e-5  # keeps the recursion stable on a pure tone
    gains = [emphasis_gain(emphasis) / emphasis_gain(PRE_EMPHASIS) for emphasis in _EMPHASES]
    # With a geometric mean of 1, a gain leaves prediction errors comparable.
    return np.vstack(
        [cosines * gain / np.exp(np.average(np.log(gain), weights=band)) for gain in gains],
        dtype=np.float32,
    )


@kernel
def _levinson(correlation: Array) -> tuple[Array, Array]:
    """Predictor polynomials, highest power first, one per column, and their errors."""
    frames = correlation.shape[1]
    polynomial = np.zeros((ORDER + 1, frames))
    error, reflection = np.empty(frames), np.empty(frames)
    for frame in range(frames):
        polynomial[0, frame], error[frame] = 1.0, correlation[0, frame]
    for order in range(1, ORDER + 1):
        for frame in range(frames):
            reflection[frame] = 0.0
        for i in range(order):
            for frame in range(frames):
                reflection[frame] -= (
                    polynomial[i, frame] * correlation[order - i, frame] / error[frame]
                )
        for i in range(order // 2 + 1):
            for frame in range(frames):
                low, high = polynomial[i, frame], polynomial[order - i, frame]
                polynomial[i, frame] = low + reflection[frame] * high
                polynomial[order - i, frame] = high + reflection[frame] * low
        for frame in range(frames):
            error[frame] *= 1 - reflection[frame] ** 2
    return polynomial, error


@kernel
def _lowest_three(hertz: Array, width: Array) -> Array:
    """The three lowest resonances. One that a frame lacks carries over from the frame before."""
    tracks = np.empty((6, hertz.shape[1]))
    for frame in range(hertz.shape[1]):
        above = _MIN_FORMANT_HZ
        for formant in range(3):
            best, lowest = -1, _CEILING_HZ - _MIN_FORMANT_HZ
            for root in range(ORDER):
                if above < hertz[root, frame] < lowest and width[root, frame] < _MAX_BANDWIDTH_HZ:
                    best, lowest = root, hertz[root, frame]
            above = lowest
            if best >= 0:
                tracks[formant, frame] = lowest
                tracks[formant + 3, frame] = max(width[best, frame], 1.0)
            else:
                uniform_tube = 500.0 + 1_000 * formant
                tracks[formant, frame] = tracks[formant, frame - 1] if frame > 0 else uniform_tube
                tracks[formant + 3, frame] = _MAX_BANDWIDTH_HZ
    return tracks
