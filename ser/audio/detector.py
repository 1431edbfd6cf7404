"""Tell speech from other sound, frame by frame, with a small convolutional network.

`scripts/train/detector.py` fits the weights in `detector.npz`. The network is causal, and answers
for a frame once it has heard `DELAY` more.
"""

import functools
from pathlib import Path

import numpy as np

from ser.audio.bands import Past
from ser.runtime.arrays import Array
from ser.runtime.jit import kernel

DELAY = 30  # frames
HORIZON = 20  # frames after a given one, in which the second output looks for speech
DILATIONS = (1, 2, 4, 8, 16, 32)
WEIGHTS = Path(__file__).with_name("detector.npz")

_REFERENCE_FRAMES = 50
_FLOOR_POWER_RATIO = 1e-6  # what lies further below the reference all looks alike
_QUIETEST_REFERENCE_POWER = 1e-5  # about that of a frame at -90 dB of full scale


class Detector:
    """Detects speech in a channel's band powers, however they are divided into pushes."""

    def __init__(self) -> None:
        self._totals = Past(_REFERENCE_FRAMES - 1)
        self._pasts: dict[str, Past] = {}

    def push(self, power: Array) -> Array:
        """For the frame `DELAY` before each of these, two log odds: frames x 2.

        They are that the frame is speech, and that the next `HORIZON` hold some.
        """
        return self._network(relative_levels(power, self._totals.before(power.sum(axis=1))))

    def _network(self, levels: Array) -> Array:
        x = _linear(_rectified(self._convolved(levels, "front", 1)), "mix")
        for block, dilation in enumerate(DILATIONS):
            x += _linear(_rectified(self._convolved(x, f"wide{block}", dilation)), f"mix{block}")
        return _linear(x, "out")

    def _convolved(self, x: Array, layer: str, dilation: int) -> Array:
        if layer not in self._pasts:
            self._pasts[layer] = Past(2 * dilation, x.shape[1])
        joined = self._pasts[layer].before(x)
        taps = [joined[delay : delay + len(x)] for delay in (0, dilation, 2 * dilation)]
        return _linear(np.hstack(taps), layer)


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
