"""The middle layers of Whisper's encoder (Radford et al. 2022), in NumPy.

The encoder runs on the recording's own length instead of 30 s of padding, and stops after the
last layer that is needed.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy.fft

from ser.audio import HOP, RATE
from ser.audio.filters import mel_filters
from ser.features.whisper.weights import Weights
from ser.runtime.arrays import Array
from ser.runtime.jit import kernel

_WINDOW = 30 * RATE  # the most that the encoder can hear at once
_STRIDE = 2 * HOP  # samples for each of its frames
_FFT_SIZE = 400


def pooled_layers(
    speech: Array, weights: Weights, layers: Sequence[int], silence: float = 0
) -> Array:
    """Layers x 2 x width: the mean and deviation over time of each normalised layer output.

    The encoder also hears `silence` seconds at each end, which are not pooled.
    """
    margin = round(silence * RATE / _STRIDE)
    sums, frames = np.zeros((2, len(layers), weights.width)), 0
    for window in np.array_split(speech, -(-len(speech) // (_WINDOW - 2 * margin * _STRIDE))):
        mel = log_mel(np.pad(window, margin * _STRIDE), weights.tensors["conv1.weight"].shape[1])
        for number, state in enumerate(layer_outputs(mel, weights, max(layers)), start=1):
            if number in layers:
                unit = _standardise(state[margin : len(state) - margin])
                sums[:, layers.index(number)] += unit.sum(axis=0), (unit * unit).sum(axis=0)
        frames += len(unit)
    mean, square = sums / frames
    return np.stack([mean, np.sqrt(np.maximum(square - mean**2, 0))], axis=1).astype(np.float32)


def log_mel(speech: Array, bands: int) -> Array:
    """Frames x bands, as Whisper was trained on them."""
    padded = np.pad(speech, _FFT_SIZE // 2, mode="reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, _FFT_SIZE)[::HOP][:-1]
    window = np.hanning(_FFT_SIZE + 1)[:-1].astype(np.float32)
    power = np.abs(scipy.fft.rfft(frames * window)) ** 2
    level = np.log10(np.maximum(power @ mel_filters(_FFT_SIZE, bands), 1e-10))
    return (np.maximum(level, level.max() - 8) + 4) / 4


def layer_outputs(mel: Array, weights: Weights, depth: int) -> Iterator[Array]:
    """The state, frames x width, after each of the first `depth` layers."""
    tensors = weights.tensors

    def linear(x: Array, name: str) -> Array:
        weight = tensors[f"{name}.weight"]
        y = x @ weight.reshape(len(weight), -1).T
        if (bias := tensors.get(f"{name}.bias")) is not None:
            y += bias
        return y

    def convolve(x: Array, name: str, stride: int) -> Array:
        patches = np.lib.stride_tricks.sliding_window_view(np.pad(x, ((1, 1), (0, 0))), 3, axis=0)
        return linear(patches[::stride].reshape(-1, 3 * x.shape[1]), name)

    def normalise(x: Array, name: str) -> Array:
        y = _standardise(x)
        y *= tensors[f"{name}.weight"]
        y += tensors[f"{name}.bias"]
        return y

    def attend(x: Array, name: str) -> Array:
        query, key, value = (
            linear(x, f"{name}.{part}_proj").reshape(len(x), weights.heads, -1).swapaxes(0, 1)
            for part in "qkv"
        )
        # Keys in rows: NumPy reduces across rows much faster than along short ones.
        attention = key @ (query * query.shape[2] ** -0.5).swapaxes(1, 2)
        attention -= attention.max(axis=1, keepdims=True)
        np.exp(attention, out=attention)
        mixed = attention.swapaxes(1, 2) @ value / attention.sum(axis=1)[:, :, None]
        return linear(mixed.swapaxes(0, 1).reshape(x.shape), f"{name}.out_proj")

    state = _gelu(convolve(_gelu(convolve(mel, "conv1", 1)), "conv2", 2))
    state += tensors["embed_positions.weight"][: len(state)]
    for layer in (f"layers.{n}" for n in range(depth)):
        heard = normalise(state, f"{layer}.self_attn_layer_norm")
        state = state + attend(heard, f"{layer}.self_attn")
        hidden = _gelu(linear(normalise(state, f"{layer}.final_layer_norm"), f"{layer}.fc1"))
        state += linear(hidden, f"{layer}.fc2")
        yield state


@kernel
def _standardise(rows: Array) -> Array:
    """Layer normalisation without its weights."""
    out, width = np.empty(rows.shape, np.float32), rows.shape[1]
    for row in range(len(rows)):
        mean = variance = np.float32(0)
        for i in range(width):
            mean += rows[row, i]
        mean /= np.float32(width)
        for i in range(width):
            variance += (rows[row, i] - mean) ** 2
        scale = np.float32(1 / np.sqrt(variance / width + 1e-5))
        for i in range(width):
            out[row, i] = (rows[row, i] - mean) * scale
    return out


@kernel
def _gelu(rows: Array) -> Array:
    """In place, with erf from Abramowitz and Stegun 7.1.28, which needs no exponential."""
    f = np.float32
    for row in range(len(rows)):
        for i in range(rows.shape[1]):
            x = rows[row, i]
            z = min(abs(x) * f(0.5**0.5), f(6))
            p = f(0.0001520143) + z * (f(0.0002765672) + z * f(0.0000430638))
            p = f(1) + z * (f(0.0705230784) + z * (f(0.0422820123) + z * (f(0.0092705272) + z * p)))
            tail = f(0.5) / p**16
            rows[row, i] = x * (f(1) - tail if x > 0 else tail)
    return rows
