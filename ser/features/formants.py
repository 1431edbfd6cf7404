"""F1 to F3 and their bandwidths, from the poles of a linear predictor.

The predictor models the spectrum up to 5.5 kHz only (selective linear prediction, Makhoul 1975),
so the signal needs no resampling. The kernels keep frames in the last axis and work on all of
them at once, which turns the recursions into SIMD loops.
"""

import functools

import numpy as np

from ser.features.functionals import running_median, smooth
from ser.features.spectrum import FREQUENCIES
from ser.runtime.arrays import Array
from ser.runtime.jit import kernel

_CEILING_HZ = 5_500.0
_ORDER = 12
_LOWEST_HZ = 150.0
_WIDEST_HZ = 700.0  # a broader pole shapes the spectrum's tilt and is no formant
_MOST_ITERATIONS = 40


def track_formants(power: Array, joined: Array) -> Array:
    """Six rows of hertz for the given spectra: F1, F2, F3, then their bandwidths.

    `joined[i]` says whether spectrum i + 1 directly follows spectrum i.
    """
    correlation = smooth(_inverse_transform() @ power.T, joined)
    real, imaginary = polynomial_roots(_levinson(correlation))
    hertz = np.arctan2(imaginary, real) * (_CEILING_HZ / np.pi)
    width = np.log(real**2 + imaginary**2 + 1e-12) * (-_CEILING_HZ / np.pi)
    return running_median(_lowest_three(hertz, width))


@functools.cache
def _inverse_transform() -> Array:
    """Lags x bins: takes a power spectrum to the autocorrelation of its lower part."""
    weights = (FREQUENCIES <= _CEILING_HZ) * np.where(FREQUENCIES % _CEILING_HZ, 1, 0.5)
    cosines = np.cos(np.pi * np.outer(np.arange(_ORDER + 1), FREQUENCIES / _CEILING_HZ))
    cosines[0] *= 1 + 1e-5  # keeps the recursion stable on a pure tone
    return (cosines * weights).astype(np.float32)


@kernel
def _levinson(correlation: Array) -> Array:
    """Predictor polynomials, highest power first, one per column."""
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
    return polynomial


@kernel
def polynomial_roots(polynomial: Array) -> tuple[Array, Array]:
    """Real and imaginary parts of the roots of each monic column, by Durand-Kerner iteration."""
    frames = polynomial.shape[1]
    real, imaginary = np.empty((_ORDER, frames)), np.empty((_ORDER, frames))
    for root in range(_ORDER):
        angle = 2 * np.pi * (root + 0.4) / _ORDER  # asymmetric, so that real roots can be reached
        x, y = 0.93 * np.cos(angle), 0.93 * np.sin(angle)
        for f in range(frames):
            real[root, f], imaginary[root, f] = x, y
    step = np.empty((2, frames))
    for _ in range(_MOST_ITERATIONS):
        movement = 0.0
        for root in range(_ORDER):
            for f in range(frames):
                x, y = real[root, f], imaginary[root, f]
                value_x, value_y, product_x, product_y = 1.0, 0.0, 1.0, 0.0
                for i in range(_ORDER):
                    value_x, value_y = (
                        value_x * x - value_y * y + polynomial[i + 1, f],
                        value_x * y + value_y * x,
                    )
                    gap_x, gap_y = x - real[i, f] + (i == root), y - imaginary[i, f]
                    product_x, product_y = (
                        product_x * gap_x - product_y * gap_y,
                        product_x * gap_y + product_y * gap_x,
                    )
                scale = 1 / (product_x**2 + product_y**2 + 1e-300)
                step[0, f] = (value_x * product_x + value_y * product_y) * scale
                step[1, f] = (value_y * product_x - value_x * product_y) * scale
            for f in range(frames):
                real[root, f] -= step[0, f]
                imaginary[root, f] -= step[1, f]
                movement += step[0, f] ** 2 + step[1, f] ** 2
        if movement < 1e-8:
            break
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
