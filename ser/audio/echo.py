"""Find the frames in which a channel holds nothing but an echo of the other channels.

An echo's spectrum changes as theirs did a fixed time before, which another voice's does not. That
gives the delay, and then the gain in each band. A frame is echo if those account for its power, so
speech on top of an echo is kept.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ser.audio.bands import BANDS, Past
from ser.audio.detector import DELAY
from ser.runtime.arrays import Array
from ser.runtime.jit import kernel

_LAGS = 41  # frames of delay that are tried: up to 0.8 s
_SIDE_FRAMES = 5  # on each side of a frame, which are judged with it
_AHEAD_FRAMES = DELAY - _SIDE_FRAMES  # that are learnt from before a frame is measured

_DELAY_MEMORY = 0.999  # the share of the evidence that is kept from frame to frame
_GAIN_MEMORY = 0.99
_RING = 0.88  # the share of an echo's power that may linger into the next frame, as in a hall
_NOISE_SMOOTHING = 0.7  # the share of power that lingers, so that noise isn't read from its dips
_NOISE_RISE = 1.02  # by which the noise may grow in a frame
_TINY_POWER, _HUGE_POWER = 1e-9, 1e30

_MIN_EVIDENCE = 0.9  # unrelated voices reach about half of it
_LOUDEST_FRAME_RATIO = 0.4  # of a frame that may be an echo, to the power of its source
_LOUDEST_GAIN = 0.18  # -7.5 dB; anything louder is speech that the channels share
_MARGIN = 4  # the factor by which power may exceed the estimates of echo and noise
_MAX_UNEXPLAINED_RATIO = 0.3


class EchoFinder:
    """Follows one channel, `near`, beside the sum of the others, `far`. Both are frames x bands."""

    def __init__(self) -> None:
        self._path = _Path()
        self._noise = np.full(BANDS, _HUGE_POWER, np.float32)
        self._near_peaks, self._ring = np.zeros((2, BANDS), np.float32)
        self._near_past = Past(_AHEAD_FRAMES, BANDS)
        self._noise_past = Past(_AHEAD_FRAMES, BANDS)
        self._ring_past = Past(_AHEAD_FRAMES + _LAGS, BANDS)
        self._balance_past = Past(2 * _SIDE_FRAMES)

    def push(self, near: Array, far: Array) -> Array:
        """For the frame `DELAY` before each of these, whether it is only echo."""
        count = len(near)
        smoothed = _upper_envelope(near, self._near_peaks, _NOISE_SMOOTHING)
        noise = _lower_envelope(smoothed, self._noise)
        lags, gains = self._path.push(near, far, noise)

        # The frames that are measured are `_AHEAD_FRAMES` old, and their sources a lag older still.
        # A delay falls between two frames, so the source is taken from the later one.
        sources = np.arange(count) + _LAGS - lags + 1
        ring = self._ring_past.before(_upper_envelope(far, self._ring, _RING))
        most_echo = _MARGIN * gains * ring[sources]
        sound = self._near_past.before(near)[:count]
        sound = np.maximum(sound - _MARGIN * self._noise_past.before(noise)[:count], 0)
        explained = np.minimum(sound, most_echo).sum(axis=1)
        unexplained = sound.sum(axis=1) - explained
        balance = self._balance_past.before(_MAX_UNEXPLAINED_RATIO * explained - unexplained)
        return sliding_window_view(balance, 2 * _SIDE_FRAMES + 1).sum(axis=1) > 0


class _Path:
    """Learns by what delay and gain the far channels come back in the near one."""

    def __init__(self) -> None:
        self._near_changes, self._far_changes = _Changes(), _Changes()
        self._far_changes_past = Past(_LAGS - 1, BANDS)
        self._far_past = Past(_LAGS - 1, BANDS)
        self._likeness_sums, self._frame_counts = np.zeros((2, _LAGS), np.float32)
        self._near_sums, self._far_sums = np.zeros((2, BANDS), np.float32)

    def push(self, near: Array, far: Array, noise: Array) -> tuple[Array, Array]:
        """As of each frame: the lag, and the gain of each band, which is 0 if there is no echo."""
        far_changes = self._far_changes_past.before(self._far_changes.push(far))
        likeness = np.einsum("fb,fbl->fl", self._near_changes.push(near), _by_lag(far_changes))
        far = self._far_past.before(far)
        near_totals = near.sum(axis=1, keepdims=True)
        is_fainter = near_totals < _LOUDEST_FRAME_RATIO * _by_lag(far.sum(axis=1))
        is_audible = near_totals > _MARGIN * noise.sum(axis=1, keepdims=True)
        may_be_echo = is_fainter & is_audible
        likeness = np.where(may_be_echo, likeness, np.float32(0))
        sums = _fading_sums(likeness, self._likeness_sums, _DELAY_MEMORY)
        counts = _fading_sums(may_be_echo.astype(np.float32), self._frame_counts, _DELAY_MEMORY)
        evidence = sums / np.sqrt(counts + 1)

        frames, lags = np.arange(len(near)), evidence.argmax(axis=1)
        trust = likeness[frames, lags, None].clip(min=0) ** 2
        near_sums = _fading_sums(trust * near, self._near_sums, _GAIN_MEMORY)
        far_sums = _fading_sums(trust * _by_lag(far)[frames, :, lags], self._far_sums, _GAIN_MEMORY)
        is_faint = near_sums.sum(axis=1) < _LOUDEST_GAIN * far_sums.sum(axis=1)
        has_echo = is_faint & (evidence[frames, lags] > _MIN_EVIDENCE)
        gains = near_sums / (far_sums + _TINY_POWER)
        return lags, np.where(has_echo[:, None], gains.clip(max=1), np.float32(0))


class _Changes:
    """Which bands rise over two frames, as a unit vector. No filter or room alters that much."""

    def __init__(self) -> None:
        self._past = Past(2, BANDS)

    def push(self, power: Array) -> Array:
        levels = self._past.before(np.log(power + _TINY_POWER))
        rises = np.maximum(levels[2:] - levels[:-2], 0)
        changes = np.diff(rises, axis=1, prepend=rises[:, :1])
        return changes / (np.linalg.norm(changes, axis=1, keepdims=True) + 1e-3)


def _by_lag(rows: Array) -> Array:
    """For each row after the first `_LAGS` - 1: itself and those before it, on a new last axis."""
    return sliding_window_view(rows, _LAGS, axis=0)[..., ::-1]


# Each of these goes down the rows of `values`, and keeps in `state` where it has got to.


@kernel
def _fading_sums(values: Array, state: Array, memory: float) -> Array:
    sums = np.empty_like(values)
    for row in range(len(values)):
        for n in range(len(state)):
            sums[row, n] = state[n] = memory * state[n] + values[row, n] + 1e-20  # no denormals
    return sums


@kernel
def _upper_envelope(values: Array, state: Array, decay: float) -> Array:
    envelope = np.empty_like(values)
    for row in range(len(values)):
        for n in range(len(state)):
            envelope[row, n] = state[n] = max(decay * state[n], values[row, n], _TINY_POWER)
    return envelope


@kernel
def _lower_envelope(values: Array, state: Array) -> Array:
    envelope = np.empty_like(values)
    for row in range(len(values)):
        for n in range(len(state)):
            envelope[row, n] = state[n] = min(_NOISE_RISE * state[n], values[row, n])
    return envelope
