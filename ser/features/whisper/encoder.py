"""From speech to the mean and deviation over time of the encoder's layers."""

import math
from collections.abc import Sequence

import numpy as np
import scipy.fft

from ser.audio import HOP, RATE
from ser.audio.filters import mel_filters
from ser.features.whisper.prepared import Weights, session
from ser.runtime.arrays import Array

_MAX_WINDOW_SAMPLES = 30 * RATE  # that the encoder can hear at once
_SAMPLES_PER_FRAME = 2 * HOP
_FFT_SIZE = 400
_HANN = np.hanning(_FFT_SIZE + 1)[:-1].astype(np.float32)


def pooled_layers(
    speech: Array,
    weights: Weights,
    layers: Sequence[int],
    silence: float = 0,
    *,
    quantised: bool,
    halve_from: int | None = None,
) -> Array:
    """The mean and deviation over time of each standardised layer output: layers x 2 x width.

    The encoder also hears `silence` seconds at each end, which are not pooled. From the layer
    `halve_from` on, it has half as many frames.
    """
    encoder = session(weights, quantised=quantised, halve_from=halve_from)
    outputs = [str(layer) for layer in layers]
    margin_frames = round(silence * RATE / _SAMPLES_PER_FRAME)
    margin_samples = margin_frames * _SAMPLES_PER_FRAME
    margins = [
        margin_frames // 2 if halve_from and layer >= halve_from else margin_frames
        for layer in layers
    ]
    window_count = math.ceil(len(speech) / (_MAX_WINDOW_SAMPLES - 2 * margin_samples))
    sums, squares = np.zeros((2, len(layers), weights.architecture.width))
    frame_count = np.zeros((len(layers), 1))
    for window in np.array_split(speech, window_count):
        mel = log_mel(np.pad(window, margin_samples), weights.architecture.bands)
        for number, state in enumerate(encoder.run(outputs, {"mel": mel[None]})):
            frames = state[0, margins[number] : state.shape[1] - margins[number]]
            sums[number] += frames.sum(axis=0)
            squares[number] += np.einsum("ij,ij->j", frames, frames)
            frame_count[number] += len(frames)
    mean = sums / frame_count
    deviation = np.sqrt(np.maximum(squares / frame_count - mean**2, 0))
    return np.stack([mean, deviation], axis=1).astype(np.float32)


def log_mel(speech: Array, bands: int) -> Array:
    """The log mel spectrogram that Whisper was trained on: frames x bands."""
    padded = np.pad(speech, _FFT_SIZE // 2, mode="reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, _FFT_SIZE)[::HOP][:-1]
    power = np.abs(scipy.fft.rfft(frames * _HANN)) ** 2
    level = np.log10(np.maximum(power @ mel_filters(_FFT_SIZE, bands), 1e-10))
    return (np.maximum(level, level.max() - 8) + 4) / 4
