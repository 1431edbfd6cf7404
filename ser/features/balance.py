"""The balance and shape of each frame's spectrum, after Eyben et al. (2016)."""

import functools

import numpy as np

from ser.features.spectrum import FREQUENCIES, HIGHEST_HZ, PRE_EMPHASIS, emphasis_gain
from ser.runtime.arrays import Array
from ser.runtime.jit import kernel

_SLOPES = {"low": (0, 500), "mid": (500, 1_500), "high": (1_500, 5_000)}
_ROLLOFFS = (25, 50, 75, 90)
_BINS = slice(2, int(np.searchsorted(FREQUENCIES, HIGHEST_HZ)))  # from 62 Hz
_HERTZ = FREQUENCIES[_BINS].astype(np.float32)
_DE_EMPHASIS = (1 / emphasis_gain(PRE_EMPHASIS)[_BINS]).astype(np.float32)
_ONE, _TWO, _FIVE = np.searchsorted(_HERTZ, (1_000, 2_000, 5_000)).tolist()  # kHz

NAMES = (
    *("alpha_ratio", "hammarberg", *(f"slope_{band}" for band in _SLOPES)),
    *("centroid", "spread", "skewness", "flatness", "entropy"),
    *(f"rolloff{share}" for share in _ROLLOFFS),
    "flux",
)


def spectral_balance(emphasised: Array) -> Array:
    """`NAMES` x frames, from `spectrum.power_spectra`. docs/features.md has the units."""
    shares = emphasised[:, _BINS] * _DE_EMPHASIS
    shares /= shares.sum(axis=1, keepdims=True)
    logs, roots = np.log(shares), np.sqrt(shares)
    alpha, hammarberg, centroid, spread, skewness, *rolloffs = _distribution(shares, _HERTZ)
    steps = np.diff(roots, axis=0)
    return np.vstack(
        [
            10 * np.log10([alpha, hammarberg]),
            (logs @ _slopes()).T * 10 / np.log(10),
            np.log2([centroid, spread]),
            np.arcsinh(skewness),
            (logs.mean(axis=1) + np.log(len(_HERTZ))) * 10 / np.log(10),
            -np.einsum("ij,ij->i", shares, logs) / np.log(2),
            np.log2(rolloffs),
            np.sqrt(np.concatenate([[0], np.einsum("ij,ij->i", steps, steps)])),
        ],
        dtype=np.float32,
    )


@kernel
def _distribution(shares: Array, hertz: Array) -> Array:
    """Of each frame's power: two ratios of bands, its first three moments, and the roll-offs."""
    found = np.empty((5 + len(_ROLLOFFS), len(shares)))
    for frame in range(len(shares)):
        own = shares[frame]
        low = high = low_peak = high_peak = centroid = second = third = np.float32(0)
        for i in range(len(own)):
            centroid += own[i] * hertz[i]
            low += own[i] * (i < _ONE)
            high += own[i] * ((i >= _ONE) & (i < _FIVE))
        for i in range(len(own)):
            gap = hertz[i] - centroid
            second, third = second + own[i] * gap * gap, third + own[i] * gap * gap * gap
        for i in range(_TWO):
            low_peak = max(low_peak, own[i])
        for i in range(_TWO, _FIVE):
            high_peak = max(high_peak, own[i])
        found[0, frame], found[1, frame], found[2, frame] = (
            high / low,
            low_peak / high_peak,
            centroid,
        )
        found[3, frame], found[4, frame] = np.sqrt(second), third / second / np.sqrt(second)
        below, at = own[0], 0
        for n in range(len(_ROLLOFFS)):
            while below < _ROLLOFFS[n] / 100 and at < len(own) - 1:
                at += 1
                below += own[at]
            found[5 + n, frame] = hertz[at]
    return found


@functools.cache
def _slopes() -> Array:
    """Bins x bands: from levels to their least-squares slope in each band, per kHz."""
    inside = np.array([(low <= _HERTZ) & (high > _HERTZ) for low, high in _SLOPES.values()]).T
    centred = inside * (_HERTZ[:, None] - _HERTZ @ inside / inside.sum(axis=0)) / 1_000
    return (centred / (centred**2).sum(axis=0)).astype(np.float32)
