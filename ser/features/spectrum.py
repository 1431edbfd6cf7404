"""Short-time power spectra, and the cepstra made from them."""

import functools

import numpy as np
import scipy.fft

from ser.audio import HOP, RATE
from ser.audio.filters import mel_filters
from ser.audio.speech import LEVEL
from ser.runtime.arrays import Array, shared
from ser.runtime.jit import kernel

WINDOW_SAMPLES = 400  # 25 ms
FFT_SIZE = 512
PRE_EMPHASIS = 0.97
FREQUENCIES = np.fft.rfftfreq(FFT_SIZE, 1 / RATE)
# Resamplers and codecs disagree about what lies above this, so nothing depends on it.
HIGHEST_HZ = 7_400.0
CEPSTRA = 13
MEL_BANDS = 26

_HAMMING = np.hamming(WINDOW_SAMPLES).astype(np.float32)


def emphasis_gain(coefficient: float) -> Array:
    """The power gain of x[n] - coefficient x[n - 1] in each bin."""
    return np.abs(1 - coefficient * np.exp(2j * np.pi * FREQUENCIES / RATE)) ** 2


# The spectrum of white noise 32 dB below the speech. Added to every frame's, it hides the
# difference between digital silence, dither and a quiet room.
NOISE_FLOOR = np.asarray(
    LEVEL**2 * 10**-3.2 * (_HAMMING @ _HAMMING) * emphasis_gain(PRE_EMPHASIS), np.float32
)


@shared
def power_spectra(speech: Array) -> Array:
    """The power in pre-emphasised 25 ms Hamming windows, one each 10 ms: frames x 257 bins."""
    spectra = scipy.fft.rfft(_windowed_frames(speech, _HAMMING), overwrite_x=True)
    return _power(spectra.view(np.float32), NOISE_FLOOR)


@kernel
def _windowed_frames(speech: Array, window: Array) -> Array:
    margin = (WINDOW_SAMPLES - HOP) // 2
    emphasised = np.zeros(len(speech) + 2 * margin, np.float32)
    inside = emphasised[margin + 1 :]
    for i in range(len(speech) - 1):
        inside[i] = speech[i + 1] - np.float32(PRE_EMPHASIS) * speech[i]
    frames = np.zeros((len(speech) // HOP, FFT_SIZE), np.float32)
    for frame in range(len(frames)):
        samples = emphasised[frame * HOP :]
        for i in range(WINDOW_SAMPLES):
            frames[frame, i] = samples[i] * window[i]
    return frames


@kernel
def _power(interleaved: Array, floor: Array) -> Array:
    """`floor` plus the squared magnitudes, from real and imaginary parts that alternate."""
    power = np.empty((len(interleaved), interleaved.shape[1] // 2), np.float32)
    for frame in range(len(power)):
        parts = interleaved[frame]
        for i in range(power.shape[1]):
            power[frame, i] = parts[2 * i] ** 2 + parts[2 * i + 1] ** 2 + floor[i]
    return power


@functools.cache
def _cosines() -> Array:
    return scipy.fft.dct(np.eye(MEL_BANDS, dtype=np.float32), norm="ortho")


def mel_power(power: Array) -> Array:
    """The power in each band of the HTK mel scale: frames x 26."""
    return power @ mel_filters(FFT_SIZE, MEL_BANDS, fmin=20, fmax=HIGHEST_HZ, htk=True, norm=None)


def cepstra(power: Array, *, first: int) -> Array:
    """The MFCCs from coefficient `first` on: frames x 13."""
    return np.log(mel_power(power)) @ _cosines()[:, first : first + CEPSTRA]
