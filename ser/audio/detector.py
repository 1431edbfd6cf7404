"""Tell speech from other sound, frame by frame, with a small convolutional network.

`scripts/train/detector.py` fits the weights in `detector.npz`. The network is causal, and answers
for a frame once it has heard `DELAY` more.
"""

import functools
from pathlib import Path

import numpy as np
import scipy.fft

from ser.audio import RATE
from ser.audio.filters import mel_filters
from ser.runtime.arrays import Array
from ser.runtime.jit import kernel

STEP = 320  # samples between frames: 20 ms
STEPS_PER_SECOND = RATE // STEP
BANDS = 64
DELAY = 30  # frames
HORIZON = 20  # frames after a given one, in which the second output looks for speech
DILATIONS = (1, 2, 4, 8, 16, 32)
WEIGHTS = Path(__file__).with_name("detector.npz")

_WINDOW_SAMPLES = 512
_HANN = np.hanning(_WINDOW_SAMPLES).astype(np.float32)
_REFERENCE_FRAMES = 50
_FLOOR_POWER_RATIO = 1e-6  # what lies further below the reference all looks alike
_QUIETEST_REFERENCE_POWER = 1e-5  # about that of a frame at -90 dB of full scale


class Detector:
    """Detects speech in a channel at 16 kHz, however its samples are divided into pushes."""

    def __init__(self) -> None:
        self._samples = np.zeros(_WINDOW_SAMPLES - STEP, np.float32)
        self._totals = np.zeros(_REFERENCE_FRAMES - 1, np.float32)
        self._pasts: dict[str, Array] = {}
        self._outputs_to_skip = DELAY  # they are for frames before the first

    def push(self, samples: Array) -> Array:
        """Log odds, frames x 2: that the frame is speech, and that the next `HORIZON` hold some."""
        self._samples = np.concatenate([self._samples, samples], dtype=np.float32)
        power = band_powers(self._samples)
        self._samples = self._samples[len(power) * STEP :]
        totals = np.concatenate([self._totals, power.sum(axis=1)])
        self._totals = totals[len(power) :]
        odds = self._network(relative_levels(power, totals))
        skipped = min(self._outputs_to_skip, len(odds))
        self._outputs_to_skip -= skipped
        return odds[skipped:]

    def flush(self) -> Array:
        """The log odds of the remaining frames, as if silence followed."""
        unfinished = -(len(self._samples) - _WINDOW_SAMPLES + STEP) % STEP
        return self.push(np.zeros(unfinished + DELAY * STEP, np.float32))

    def _network(self, levels: Array) -> Array:
        x = _linear(_rectified(self._convolved(levels, "front", 1)), "mix")
        for block, dilation in enumerate(DILATIONS):
            x += _linear(_rectified(self._convolved(x, f"wide{block}", dilation)), f"mix{block}")
        return _linear(x, "out")

    def _convolved(self, x: Array, layer: str, dilation: int) -> Array:
        past = self._pasts.get(layer, np.zeros((2 * dilation, x.shape[1]), np.float32))
        joined = np.concatenate([past, x])
        self._pasts[layer] = joined[len(x) :].copy()
        taps = [joined[delay : delay + len(x)] for delay in (0, dilation, 2 * dilation)]
        return _linear(np.hstack(taps), layer)


def band_powers(samples: Array) -> Array:
    """Frames x mel bands, for each whole 32 ms window."""
    spectra = scipy.fft.rfft(_windowed(samples, _HANN), overwrite_x=True).view(np.float32)
    return np.square(spectra, out=spectra) @ _paired_filters()


def relative_levels(power: Array, totals: Array) -> Array:
    """Log powers against the loudest frame of the last second, so that the gain does not matter.

    `totals` has the summed power of the frames before these, and then of these.
    """
    shares = power / _references(totals, len(power))[:, None]
    shares += _FLOOR_POWER_RATIO
    return np.log(shares, out=shares) / 4 + 2


@kernel
def _references(totals: Array, count: int) -> Array:
    references = np.full(count, _QUIETEST_REFERENCE_POWER, np.float32)
    earlier = len(totals) - count
    for back in range(_REFERENCE_FRAMES):
        for frame in range(max(0, back - earlier), count):
            references[frame] = max(references[frame], totals[earlier + frame - back])
    return references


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


def _linear(x: Array, layer: str) -> Array:
    y = x @ _weights()[f"{layer}.weight"]
    y += _weights()[f"{layer}.bias"]
    return y


def _rectified(x: Array) -> Array:
    return np.maximum(x, 0, out=x)


@functools.cache
def _weights() -> dict[str, Array]:
    with np.load(WEIGHTS) as stored:
        return {name: array.astype(np.float32) for name, array in stored.items()}
