"""The balance and shape of each frame's spectrum, after Eyben et al. (2016)."""

import functools

import numpy as np

from ser.features.spectrum import FREQUENCIES, HIGHEST_HZ, PRE_EMPHASIS, emphasis_gain
from ser.runtime.arrays import Array

_SLOPES = {"low": (0, 500), "mid": (500, 1_500), "high": (1_500, 5_000)}
_ROLLOFFS = (25, 50, 75, 90)
_BINS = (FREQUENCIES > 50) & (FREQUENCIES < HIGHEST_HZ)
_HERTZ = FREQUENCIES[_BINS].astype(np.float32)

NAMES = (
    *("alpha_ratio", "hammarberg", *(f"slope_{band}" for band in _SLOPES)),
    *("centroid", "spread", "skewness", "flatness", "entropy"),
    *(f"rolloff{share}" for share in _ROLLOFFS),
    "flux",
)


def spectral_balance(emphasised: Array) -> Array:
    """`NAMES` x frames, from `spectrum.power_spectra`. docs/features.md has the units."""
    power = emphasised[:, _BINS] / emphasis_gain(PRE_EMPHASIS)[_BINS].astype(np.float32)
    shares = power / power.sum(axis=1, keepdims=True)
    logs = np.log(shares)
    one, two, five = np.searchsorted(_HERTZ, (1_000, 2_000, 5_000))
    alpha = shares[:, one:five].sum(axis=1) / shares[:, :one].sum(axis=1)
    hammarberg = shares[:, :two].max(axis=1) / shares[:, two:five].max(axis=1)
    centroid, second, third = (shares @ _HERTZ[:, None].astype(float) ** (1, 2, 3)).T
    variance = second - centroid**2
    skewness = (third - 3 * centroid * variance - centroid**3) / variance**1.5
    below = np.cumsum(shares, axis=1)
    roots = np.sqrt(shares)
    return np.vstack(
        [
            10 * np.log10([alpha, hammarberg]),
            (logs @ _slopes()).T * 10 / np.log(10),
            np.log2([centroid, np.sqrt(variance)]),
            np.arcsinh(skewness),
            (logs.mean(axis=1) + np.log(len(_HERTZ))) * 10 / np.log(10),
            -np.einsum("ij,ij->i", shares, logs) / np.log(2),
            np.log2([_HERTZ[(below >= share / 100).argmax(axis=1)] for share in _ROLLOFFS]),
            np.linalg.norm(np.diff(roots, axis=0, prepend=roots[:1]), axis=1),
        ],
        dtype=np.float32,
    )


@functools.cache
def _slopes() -> Array:
    """Bins x bands: from levels to their least-squares slope in each band, per kHz."""
    inside = np.array([(low <= _HERTZ) & (high > _HERTZ) for low, high in _SLOPES.values()]).T
    centred = inside * (_HERTZ[:, None] - _HERTZ @ inside / inside.sum(axis=0)) / 1_000
    return (centred / (centred**2).sum(axis=0)).astype(np.float32)
