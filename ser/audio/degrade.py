"""Altered copies of a recording, which teach a model what to ignore."""

import zlib
from collections.abc import Callable
from functools import partial

import numpy as np
import soxr

from ser.audio import RATE
from ser.audio.speech import find_speech
from ser.runtime.arrays import Array

_MU = 255


def telephone(signal: Array) -> Array:
    """Through 8 kHz mu-law and back."""
    narrow = soxr.resample(signal * (0.5 / np.abs(signal).max()), RATE, 8_000)
    code = np.round(127 * np.log1p(_MU * np.abs(narrow)) / np.log1p(_MU))
    decoded = np.sign(narrow) * np.expm1(code / 127 * np.log1p(_MU)) / _MU
    return soxr.resample(decoded.astype(np.float32), 8_000, RATE)


def noise(signal: Array) -> Array:
    """With white noise 15 to 30 dB below the speech. The same signal gets the same noise."""
    random = np.random.default_rng(zlib.crc32(signal.tobytes()))
    level = signal[find_speech(signal)].std() * 10 ** (-random.uniform(15, 30) / 20)
    return signal + np.float32(level) * random.standard_normal(len(signal), np.float32)


def at_speed(factor: float, signal: Array) -> Array:
    """Played faster or slower, which moves pitch and formants as another speaker's would."""
    return soxr.resample(signal, RATE * factor, RATE)


DEGRADATIONS: dict[str, Callable[[Array], Array]] = {
    "telephone": telephone,
    "noise": noise,
    "slower": partial(at_speed, 0.9),
    "faster": partial(at_speed, 1.1),
}


def recipe(name: str) -> str:
    """What a degradation does to a fixed signal, so that no change to it goes unnoticed.

    The figures are rounded so as to be the same on any machine.
    """
    time = np.arange(RATE // 2)
    probe = (time % 100 - 50) * (time % 2_000) / np.float32(2**18)  # four swelling sawteeth
    result = DEGRADATIONS[name](probe.astype(np.float32)).astype(np.float64)
    changes = [np.abs(np.diff(part)).sum() for part in np.array_split(result, 8)]
    return " ".join([name, str(len(result)), *(f"{change:.4g}" for change in changes)])
