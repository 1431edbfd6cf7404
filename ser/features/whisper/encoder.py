"""From speech to the mean and deviation over time of the encoder's layers."""

from collections.abc import Sequence

import numpy as np
import scipy.fft

from ser.audio import HOP, RATE
from ser.audio.filters import mel_filters
from ser.features.whisper.prepared import Weights, session
from ser.runtime.arrays import Array

_WINDOW = 30 * RATE  # the most that the encoder can hear at once
_STRIDE = 2 * HOP  # samples for each of its frames
_FFT_SIZE = 400
_HANN = np.hanning(_FFT_SIZE + 1)[:-1].astype(np.float32)


def pooled_layers(
    speech: Array, weights: Weights, layers: Sequence[int], silence: float = 0, *, quantised: bool
) -> Array:
    """Layers x 2 x width: the mean and deviation over time of each standardised layer output.

    The encoder also hears `silence` seconds at each end, which are not pooled.
    """
    margin, encoder = round(silence * RATE / _STRIDE), session(weights, quantised=quantised)
    sums, frames = np.zeros((2, len(layers), weights.architecture.width)), 0
    for window in np.array_split(speech, -(-len(speech) // (_WINDOW - 2 * margin * _STRIDE))):
        mel = log_mel(np.pad(window, margin * _STRIDE), weights.architecture.bands)
        for n, state in enumerate(encoder.run(list(map(str, layers)), {"mel": mel[None]})):
            own = state[0, margin : state.shape[1] - margin]
            sums[:, n] += own.sum(axis=0), np.einsum("ij,ij->j", own, own)
        frames += len(own)
    mean, square = sums / frames
    return np.stack([mean, np.sqrt(np.maximum(square - mean**2, 0))], axis=1).astype(np.float32)


def log_mel(speech: Array, bands: int) -> Array:
    """Frames x bands, as Whisper was trained on them."""
    padded = np.pad(speech, _FFT_SIZE // 2, mode="reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, _FFT_SIZE)[::HOP][:-1]
    power = np.abs(scipy.fft.rfft(frames * _HANN)) ** 2
    level = np.log10(np.maximum(power @ mel_filters(_FFT_SIZE, bands), 1e-10))
    return (np.maximum(level, level.max() - 8) + 4) / 4
