"""F1 to F3 and their bandwidths, from the poles of a linear predictor of the speech below 5 kHz.

The kernels keep frames in the last axis and work on many at once, which turns the recursions into
SIMD loops.
"""

import functools

import numpy as np
import soxr

from ser.audio import FRAMES_PER_SECOND, RATE
from ser.features.functionals import running_median, smooth
from ser.features.spectrum import FREQUENCIES, PRE_EMPHASIS, emphasis_gain
from ser.runtime.arrays import Array
from ser.runtime.jit import kernel

_CEILING_HZ = 5_000.0
_ORDER = 12
# Too much emphasis pushes F1 up, and too little lets the first harmonic pull it down. Each frame
# takes the first of these, unless the predictor fits the second clearly better.
_EMPHASES = (PRE_EMPHASIS, 0.7)
_CLEARLY_BETTER = 0.96
_LOWEST_HZ = 150.0
_WIDEST_HZ = 700.0  # a broader pole shapes the spectrum's tilt and is no formant
_LANES = 16  # polynomials that are solved together
_MOST_ITERATIONS = 100
_WINDOW = 300  # samples at twice the ceiling


def track_formants(power: Array, joined: Array) -> Array:
    """Six rows of hertz for the given spectra: F1, F2, F3, then their bandwidths.

    `joined[i]` says whether spectrum i + 1 directly follows spectrum i. Selective linear prediction
    (Makhoul, 1975) works on the spectra themselves, so the signal needs no resampling.
    """
    correlations = smooth(_inverse_transforms() @ power.T, joined)
    strong, strong_error = _levinson(correlations[: _ORDER + 1])
    mild, mild_error = _levinson(correlations[_ORDER + 1 :])
    return _resonances(np.where(mild_error < _CLEARLY_BETTER * strong_error, mild, strong))


def track_weighted_formants(speech: Array, frames: Array) -> Array:
    """The same for these frames, by weighted linear prediction (Ma, Kamp and Willems, 1993).

    A sample counts by the energy just before it. That leaves out the glottal pulses, whose
    harmonics would pull a low F1 towards them under a high voice.
    """
    hop = int(2 * _CEILING_HZ) // FRAMES_PER_SECOND
    signal = soxr.resample(speech, RATE, 2 * _CEILING_HZ)
    covariances = _covariances(signal, frames * hop + (hop + _WINDOW) // 2)
    floor = 1e-6 * covariances[:, :1, :1] + 1e-30  # for a pure tone, or silence
    solved = np.linalg.solve(
        covariances[:, 1:, 1:] + floor * np.eye(_ORDER), covariances[:, 1:, :1]
    )
    return _resonances(np.vstack([np.ones(len(frames)), -solved[..., 0].T]))


@kernel
def _covariances(speech: Array, starts: Array) -> Array:
    """For each window of the padded, pre-emphasised speech, its weighted products at two delays."""
    signal, weights = np.zeros(len(speech) + 2 * _WINDOW), np.zeros(len(speech) + 3 * _WINDOW)
    inside = signal[_WINDOW + 1 :]
    for i in range(len(speech) - 1):
        inside[i] = speech[i + 1] - PRE_EMPHASIS * speech[i]
    for delay in range(1, _ORDER + 1):
        later = weights[delay:]
        for i in range(len(signal)):
            later[i] += signal[i] * signal[i]
    covariances, weighted = np.empty((len(starts), _ORDER + 1, _ORDER + 1)), np.empty(_WINDOW)
    for frame in range(len(starts)):
        own = weights[starts[frame] :]
        for a in range(_ORDER + 1):
            first = signal[starts[frame] - a :]
            for i in range(_WINDOW):
                weighted[i] = own[i] * first[i]
            for b in range(a + 1):
                second, total = signal[starts[frame] - b :], 0.0
                for i in range(_WINDOW):
                    total += weighted[i] * second[i]
                covariances[frame, a, b] = covariances[frame, b, a] = total
    return covariances


def _resonances(polynomials: Array) -> Array:
    real, imaginary = polynomial_roots(np.ascontiguousarray(polynomials))
    hertz = np.arctan2(imaginary, real) * (_CEILING_HZ / np.pi)
    width = np.abs(np.log(real**2 + imaginary**2 + 1e-12)) * (_CEILING_HZ / np.pi)
    return running_median(_lowest_three(hertz, width))


@functools.cache
def _inverse_transforms() -> Array:
    """Lags x bins for each emphasis: from a power spectrum to its lower part's autocorrelation."""
    band = (FREQUENCIES <= _CEILING_HZ) * np.where(FREQUENCIES % _CEILING_HZ, 1, 0.5)
    cosines = np.cos(np.pi * np.outer(np.arange(_ORDER + 1), FREQUENCIES / _CEILING_HZ)) * band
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
    polynomial = np.zeros((_ORDER + 1, frames))
    error, reflection = np.empty(frames), np.empty(frames)
    for f in range(frames):
        polynomial[0, f], error[f] = 1.0, correlation[0, f]
    for order in range(1, _ORDER + 1):
        for f in range(frames):
            reflection[f] = 0.0
        for i in range(order):
            for f in range(frames):
                reflection[f] -= polynomial[i, f] * correlation[order - i, f] / error[f]
        for i in range(order // 2 + 1):
            for f in range(frames):
                low, high = polynomial[i, f], polynomial[order - i, f]
                polynomial[i, f] = low + reflection[f] * high
                polynomial[order - i, f] = high + reflection[f] * low
        for f in range(frames):
            error[f] *= 1 - reflection[f] ** 2
    return polynomial, error


@kernel
def polynomial_roots(polynomials: Array) -> tuple[Array, Array]:
    """Real and imaginary parts of the roots of each monic column, by Durand-Kerner iteration.

    Each lane works through a run of neighbouring columns, and starts from the roots of the last.
    """
    f, count = np.float32, polynomials.shape[1]
    real, imaginary = np.empty((_ORDER, count), f), np.empty((_ORDER, count), f)
    # One buffer of a fixed size lets the compiler see that the rows don't overlap.
    work = np.empty((3 * _ORDER + 2) * _LANES, f)
    XS, YS, TERMS, NEXT = 0, _ORDER * _LANES, 2 * _ORDER * _LANES, 3 * _ORDER * _LANES
    for i in range(_ORDER * _LANES):
        angle = 2 * np.pi * (i // _LANES + 0.4) / _ORDER
        work[XS + i], work[YS + i] = 0.93 * np.cos(angle), 0.93 * np.sin(angle)

    run = -(-count // _LANES)
    for position in range(run):
        for i in range(_ORDER * _LANES):
            column = min(i % _LANES * run + position, count - 1)
            work[TERMS + i] = polynomials[1 + i // _LANES, column]
            work[YS + i] += f(0.01)  # a conjugate pair could never part into two real roots
        for _ in range(_MOST_ITERATIONS):
            movement = f(0)
            for root in range(_ORDER):
                own = root * _LANES
                for lane in range(_LANES):
                    x, y = work[XS + own + lane], work[YS + own + lane]
                    value_x, value_y, product_x, product_y = f(1), f(0), f(1), f(0)
                    for i in range(_ORDER):
                        other = i * _LANES + lane
                        value_x, value_y = (
                            value_x * x - value_y * y + work[TERMS + other],
                            value_x * y + value_y * x,
                        )
                        gap_x, gap_y = x - work[XS + other] + f(i == root), y - work[YS + other]
                        product_x, product_y = (
                            product_x * gap_x - product_y * gap_y,
                            product_x * gap_y + product_y * gap_x,
                        )
                    scale = f(1) / (product_x**2 + product_y**2 + f(1e-30))
                    step_x = (value_x * product_x + value_y * product_y) * scale
                    step_y = (value_y * product_x - value_x * product_y) * scale
                    x, y = x - step_x, y - step_y
                    # The roots lie inside the unit circle, so a leap far outside it is cut short.
                    shrink = f(1.5) / max(abs(x), abs(y), f(1.5))
                    work[NEXT + lane], work[NEXT + _LANES + lane] = x * shrink, y * shrink
                    movement += min(step_x**2 + step_y**2, f(1))
                for lane in range(_LANES):
                    work[XS + own + lane] = work[NEXT + lane]
                    work[YS + own + lane] = work[NEXT + _LANES + lane]
            if movement < 1e-6:
                break
        for lane in range((count - position + run - 1) // run):
            for root in range(_ORDER):
                real[root, lane * run + position] = work[XS + root * _LANES + lane]
                imaginary[root, lane * run + position] = work[YS + root * _LANES + lane]
    return real, imaginary


@kernel
def _lowest_three(hertz: Array, width: Array) -> Array:
    """The three lowest resonances. One that a frame lacks carries over from the frame before."""
    tracks = np.empty((6, hertz.shape[1]))
    for f in range(hertz.shape[1]):
        above = _LOWEST_HZ
        for formant in range(3):
            best, lowest = -1, _CEILING_HZ - _LOWEST_HZ
            for root in range(_ORDER):
                if above < hertz[root, f] < lowest and width[root, f] < _WIDEST_HZ:
                    best, lowest = root, hertz[root, f]
            above = lowest
            if best >= 0:
                tracks[formant, f], tracks[formant + 3, f] = lowest, max(width[best, f], 1.0)
            else:  # at the start, those of a uniform tube
                tracks[formant, f] = tracks[formant, f - 1] if f else 500.0 + 1_000 * formant
                tracks[formant + 3, f] = _WIDEST_HZ
    return tracks
