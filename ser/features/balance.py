"""The balance and shape of each frame's spectrum, after Eyben et al. (2016)."""

import functools

import numpy as np

from ser.features.spectrum import FREQUENCIES, HIGHEST_HZ, PRE_EMPHASIS, emphasis_gain
from ser.runtime.arrays import Array
from ser.runtime.jit import kernel

_SLOPE_BANDS_HZ = {"low": (0, 500), "mid": (500, 1_500), "high": (1_500, 5_000)}
_ROLLOFF_PERCENTS = (25, 50, 75, 90)
_BINS = slice(2, int(np.searchsorted(FREQUENCIES, HIGHEST_HZ)))  # from 62 Hz
_HERTZ = FREQUENCIES[_BINS].astype(np.float32)
_DE_EMPHASIS = (1 / emphasis_gain(PRE_EMPHASIS)[_BINS]).astype(np.float32)
_BIN_1KHZ, _BIN_2KHZ, _BIN_5KHZ = np.searchsorted(_HERTZ, (1_000, 2_000, 5_000)).tolist()

NAMES = (
    "alpha_ratio",
    "hammarberg",
    *(f"slope_{band}" for band in _SLOPE_BANDS_HZ),
    "centroid",
    "spread",
    "skewness",
    "flatness",
    "entropy",
    *(f"rolloff{share}" for share in _ROLLOFF_PERCENTS),
    "flux",
)


def spectral_balance(emphasised: Array) -> Array:
    """Measure `NAMES` x frames in `spectrum.power_spectra`. docs/features.md has the units."""
    shares = emphasised[:, _BINS] * _DE_EMPHASIS
    shares /= shares.sum(axis=1, keepdims=True)
    logs = np.log(shares)
    alpha, hammarberg, centroid, spread, skewness, *rolloffs = _distribution(shares, _HERTZ)
    slopes = (logs @ _slopes()).T * 10 / np.log(10)
    flatness = (logs.mean(axis=1) + np.log(len(_HERTZ))) * 10 / np.log(10)
    entropy = -np.einsum("ij,ij->i", shares, logs) / np.log(2)
    steps = np.diff(np.sqrt(shares), axis=0)
    flux = np.sqrt(np.concatenate([[0], np.einsum("ij,ij->i", steps, steps)]))
    return np.vstack(
        [
            10 * np.log10([alpha, hammarberg]),
            slopes,
            np.log2([centroid, spread]),
            np.arcsinh(skewness),
            flatness,
            entropy,
            np.log2(rolloffs),
            flux,
        ],
        dtype=np.float32,
    )


@kernel
def _distribution(shares: Array, hertz: Array) -> Array:
    """Describe how each frame's power is shared among the bins. Returns measures x frames.

    They are the alpha ratio, the Hammarberg ratio, centroid, spread, skewness and the roll-offs.
    """
    zero = np.float32(0)
    found = np.empty((5 + len(_ROLLOFF_PERCENTS), len(shares)))
    for frame in range(len(shares)):
        power = shares[frame]
        low = high = low_peak = high_peak = centroid = variance = third_moment = zero
        for i in range(len(power)):
            centroid += power[i] * hertz[i]
            low += power[i] if i < _BIN_1KHZ else zero
            high += power[i] if _BIN_1KHZ <= i < _BIN_5KHZ else zero
        for i in range(len(power)):
            gap = hertz[i] - centroid
            variance += power[i] * gap * gap
            third_moment += power[i] * gap * gap * gap
        for i in range(_BIN_2KHZ):
            low_peak = max(low_peak, power[i])
        for i in range(_BIN_2KHZ, _BIN_5KHZ):
            high_peak = max(high_peak, power[i])
        found[0, frame] = high / low
        found[1, frame] = low_peak / high_peak
        found[2, frame] = centroid
        found[3, frame] = np.sqrt(variance)
        found[4, frame] = third_moment / variance / np.sqrt(variance)
        edge = 0
        below = power[0]
        for n in range(len(_ROLLOFF_PERCENTS)):
            while below < _ROLLOFF_PERCENTS[n] / 100 and edge < len(power) - 1:
                edge += 1
                below += power[edge]
            found[5 + n, frame] = hertz[edge]
    return found


@functools.cache
def _slopes() -> Array:
    """The matrix, bins x bands, from levels to their least-squares slope in each band, per kHz."""
    inside = np.array(
        [(low <= _HERTZ) & (high > _HERTZ) for low, high in _SLOPE_BANDS_HZ.values()]
    ).T
    middles = _HERTZ @ inside / inside.sum(axis=0)
    centred = np.where(inside, _HERTZ[:, None] - middles, 0) / 1_000
    return (centred / (centred**2).sum(axis=0)).astype(np.float32)
