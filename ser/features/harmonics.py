"""Breathy or pressed: the lowest harmonics' levels, and how clearly harmonics stand out at all."""

import functools

import numpy as np
import scipy.fft

from ser.audio import HOP, RATE
from ser.audio.speech import LEVEL
from ser.features.pitch import HIGHEST_HZ, LOWEST_HZ
from ser.runtime.arrays import Array
from ser.runtime.jit import kernel

NAMES = ("h1_h2", "h2_h4", "h1_a3", "cpp")

_WINDOW = np.hanning(800).astype(np.float32)  # three periods of the lowest pitch
_FFT_SIZE = 1_024
_FLOOR = LEVEL**2 * 1e-5 * float(_WINDOW @ _WINDOW)
_THIRD_FORMANT_BINS = slice(2_000 * _FFT_SIZE // RATE, 3_500 * _FFT_SIZE // RATE)
_PITCH_LAGS = slice(int(RATE / HIGHEST_HZ), int(RATE / LOWEST_HZ) + 1)


def harmonic_levels(speech: Array, voiced: Array, hertz: Array) -> Array:
    """Measure `NAMES` x frames, in dB, in the `voiced` frames, whose pitches are `hertz`.

    Hn is the nth harmonic, and A3 the strongest one near F3; none is corrected for the formants.
    CPP is the cepstral peak's prominence over the cepstrum's trend (Hillenbrand et al., 1994).
    """
    spectra = scipy.fft.rfft(_frames(speech, voiced, _WINDOW), overwrite_x=True)
    levels = 10 * np.log10(spectra.real**2 + spectra.imag**2 + _FLOOR)
    frames = np.arange(len(voiced))
    nearest_bins = np.rint(np.outer((1, 2, 4), hertz) * _FFT_SIZE / RATE).astype(int)
    candidate_bins = nearest_bins[..., None] + np.arange(-1, 2)  # harmonics x frames x 3
    h1, h2, h4 = levels[frames[:, None], candidate_bins].max(axis=2)
    a3 = levels[:, _THIRD_FORMANT_BINS].max(axis=1)

    cepstra = 10 * np.log10(scipy.fft.irfft(levels)[:, _PITCH_LAGS] ** 2 + 1e-6)
    basis = _lines()
    trend = cepstra @ basis @ basis.T
    prominence = (cepstra - trend)[frames, cepstra.argmax(axis=1)]
    return np.array([h1 - h2, h2 - h4, h1 - a3, prominence])


@kernel
def _frames(speech: Array, wanted: Array, window: Array) -> Array:
    """The `wanted` frames under `window`, padded with zeros to the size of the FFT."""
    frames = np.zeros((len(wanted), _FFT_SIZE), np.float32)
    for n in range(len(wanted)):
        start = wanted[n] * HOP - (len(window) - HOP) // 2
        skipped = max(0, -start)
        out = frames[n, skipped:]
        samples = speech[start + skipped :]
        shape = window[skipped:]
        for i in range(min(len(samples), len(shape))):
            out[i] = samples[i] * shape[i]
    return frames


@functools.cache
def _lines() -> Array:
    """An orthonormal basis of the straight lines over `_PITCH_LAGS`."""
    basis, _ = np.linalg.qr(np.vander(np.arange(_PITCH_LAGS.start, _PITCH_LAGS.stop), 2))
    return basis.astype(np.float32)
