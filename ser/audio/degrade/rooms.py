"""Synthetic rooms, from a padded office to a hall."""

import numpy as np
import scipy.fft

from ser.audio import RATE
from ser.audio.degrade.draws import Random, coloured, log_uniform
from ser.runtime.arrays import Array

_REVERBERATION_SECONDS = 0.2, 2.0  # to fall by 60 dB
_DIRECT_DB = -15, 10  # beside all that is reflected
_LONGEST_RESPONSE_SAMPLES = RATE
_BAND_CENTRES_HZ = (150, 700, 2_500, 7_000)
_BAND_TIME_SHARES = np.array([1.1, 1, 0.85, 0.55])  # air and walls absorb high sounds soonest
_LEAD_SAMPLES = 64  # before the direct sound, for the colouring filter to ring in


def synthetic_response(random: Random) -> Array:
    """An impulse response: the direct sound, a few echoes, and noise that dies away."""
    seconds = log_uniform(random, *_REVERBERATION_SECONDS)
    length = min(round(seconds * RATE), _LONGEST_RESPONSE_SAMPLES)
    length = scipy.fft.next_fast_len(length, real=True)
    reflections = random.standard_normal(length, np.float32)
    reflections[: random.integers(20, 300)] = 0
    echoes = random.integers(20, 1_000, 8)
    reflections[echoes] += random.normal(0, 5, len(echoes))

    band_seconds = seconds * _BAND_TIME_SHARES * random.lognormal(0, 0.15, len(_BAND_TIME_SHARES))
    time = np.arange(length, dtype=np.float32) / RATE
    decays = np.exp(np.outer(-np.log(1_000) / band_seconds, time), dtype=np.float32)
    response = (_in_bands(reflections) * decays).sum(axis=0)
    response[0] = np.linalg.norm(response) * 10 ** (random.uniform(*_DIRECT_DB) / 20)
    response = np.pad(response, (_LEAD_SAMPLES, 0))
    return coloured(response, random, slope_db=random.uniform(-2, 1), ripple_db=3)


def without_delay(recorded: Array) -> Array:
    """A recorded impulse response, from just before its direct sound."""
    start = max(0, int(np.abs(recorded).argmax()) - _LEAD_SAMPLES)
    return recorded[start : start + 2 * _LONGEST_RESPONSE_SAMPLES]


def dies_away(recorded: Array) -> bool:
    """Whether it is like an impulse response, which ends far fainter than it starts."""
    first, *_, last = np.array_split(without_delay(recorded) ** 2, 4)
    return bool(last.sum() <= first.sum() / 2)


def reverberated(signal: Array, response: Array) -> Array:
    """`signal` through an impulse response, at its own length."""
    delay = int(np.abs(response[: _LEAD_SAMPLES + 1]).argmax())
    size = scipy.fft.next_fast_len(len(signal) + len(response), real=True)
    spectrum = scipy.fft.rfft(signal, size) * scipy.fft.rfft(response, size)
    return scipy.fft.irfft(spectrum, size)[delay : delay + len(signal)]


def _in_bands(signal: Array) -> Array:
    """Bands x samples. The bands overlap, and add up to the signal."""
    hertz = np.fft.rfftfreq(len(signal), 1 / RATE)
    shares = [np.interp(hertz, _BAND_CENTRES_HZ, row) for row in np.eye(len(_BAND_CENTRES_HZ))]
    return scipy.fft.irfft(scipy.fft.rfft(signal) * np.array(shares, np.float32), len(signal))
