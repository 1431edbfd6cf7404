"""A channel as mel band powers every 20 ms, which is how speech and echoes are told."""

import functools

import numpy as np
import scipy.fft

from ser.audio import RATE
from ser.audio.filters import mel_filters
from ser.runtime.arrays import Array
from ser.runtime.jit import kernel

STEP = 320  # samples between frames: 20 ms
STEPS_PER_SECOND = RATE // STEP
BANDS = 64

_WINDOW_SAMPLES = 512
_HANN = np.hanning(_WINDOW_SAMPLES).astype(np.float32)


class Spectrogram:
    """Gives a frame for every `STEP` samples at 16 kHz, however they are divided into pushes."""

    def __init__(self) -> None:
        self._samples = np.zeros(_WINDOW_SAMPLES - STEP, np.float32)

    def push(self, samples: Array) -> Array:
        """The power of the frames that these samples complete: frames x bands."""
        self._samples = np.concatenate([self._samples, samples], dtype=np.float32)
        power = band_powers(self._samples)
        self._samples = self._samples[len(power) * STEP :]
        return power

    def flush(self, silent_frames: int) -> Array:
        """The last frame, and some more as if silence followed."""
        unfinished = -(len(self._samples) - _WINDOW_SAMPLES + STEP) % STEP
        return self.push(np.zeros(unfinished + silent_frames * STEP, np.float32))


class Past:
    """Remembers the last rows of something that arrives in parts. At first they are zeros."""

    def __init__(self, rows: int, *shape: int) -> None:
        self._rows = np.zeros((rows, *shape), np.float32)

    def before(self, rows: Array) -> Array:
        """The remembered rows, and then these."""
        joined = np.concatenate([self._rows, rows])
        self._rows = joined[len(rows) :].copy()
        return joined


def band_powers(samples: Array) -> Array:
    """Frames x mel bands, for each whole 32 ms window."""
    spectra = scipy.fft.rfft(_windowed(samples, _HANN), overwrite_x=True).view(np.float32)
    return np.square(spectra, out=spectra) @ _paired_filters()


@kernel
def _windowed(samples: Array, window: Array) -> Array:
    frames = np.empty(
        (max(0, (len(samples) - _WINDOW_SAMPLES) // STEP + 1), _WINDOW_SAMPLES), np.float32
    )
    for frame in range(len(frames)):
        frame_samples = samples[frame * STEP :]
        total = np.float32(0)
        for i in range(_WINDOW_SAMPLES):
            total += frame_samples[i]
        mean = total / np.float32(_WINDOW_SAMPLES)
        for i in range(_WINDOW_SAMPLES):
            frames[frame, i] = (frame_samples[i] - mean) * window[i]
    return frames


@functools.cache
def _paired_filters() -> Array:
    """Mel filters with each row twice, for the squares of a bin's real and imaginary parts."""
    return np.repeat(mel_filters(_WINDOW_SAMPLES, BANDS, fmin=60, fmax=7_400, norm=None), 2, axis=0)
