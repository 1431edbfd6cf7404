"""The 42 values a frame from which Jiang et al. (2013) build their supervectors."""

import numpy as np

from ser.features import spectrum
from ser.runtime.arrays import Array

_STATIC = (*(f"mfcc{n}" for n in range(1, spectrum.CEPSTRA + 1)), "energy")
NAMES = tuple(f"frame_{name}{order}" for order in ("", "_delta", "_delta2") for name in _STATIC)


def cepstral_frames(speech: Array) -> Array:
    """Frames x 42: 13 MFCCs and log energy, less their means, with deltas and accelerations."""
    power = spectrum.power_spectra(speech)
    energy = np.log(power[:, spectrum.FREQUENCIES < spectrum.HIGHEST_HZ].sum(axis=1))
    static = np.column_stack([spectrum.cepstra(power, first=1), energy])
    static -= static.mean(axis=0)
    velocity = _delta(static)
    return np.hstack([static, velocity, _delta(velocity)])


def _delta(values: Array) -> Array:
    """The least-squares slope over five frames."""
    padded = np.pad(values, ((2, 2), (0, 0)), mode="edge")
    return (padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10
