"""Decoded sound as 16 kHz signals: a stream of blocks, a whole utterance, or parts of a file."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import soxr

from ser.audio import RATE
from ser.audio.decode import open_sound
from ser.audio.sound import Sound
from ser.runtime import limits
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError

Span: TypeAlias = tuple[float | None, float | None]  # start and end in seconds; None is the edge
WHOLE: Span = (None, None)

_LOUDEST_SAMPLE = 1e10  # floats on an integer scale are fine; beyond that it isn't sound
# NaNs and the like are heard as silence, up to this share of the sound so far and a short time.
_UNUSABLE_SHARE, _UNUSABLE_SECONDS = 0.01, 0.25
_OPPOSED_CORRELATION = -0.3
_OFFSET_SECONDS = 0.5
_MIXING_STEP_SECONDS = 0.05
_SURROUND_CHANNELS = range(5, 9)  # 5.0 to 7.1, in all of which the third is the centre
_CENTRE = 2
_AROUND_CENTRE_GAIN = 0.2  # not 0, as so many channels may also be a microphone for each speaker
_END_SLACK = RATE // 2  # annotations often overshoot the end a little
_TOO_LONG = (
    f"too long: an utterance may last {limits.UTTERANCE_SECONDS} s; "
    "give start and end in a label table"
)


class Converter:
    """From blocks of frames x channels to the same at 16 kHz without DC offset, mixed if `mix`."""

    def __init__(self, rate: int, channels: int, *, mix: bool) -> None:
        self.channels = 1 if mix else channels
        self._rate = rate
        self._resampler = None if rate == RATE else soxr.ResampleStream(rate, RATE, self.channels)
        self._covariance = np.zeros((channels, channels))
        self._offset: Array | None = None
        self._frames = self._unusable_frames = 0
        self._damaged = False

    def push(self, block: Array) -> Array:
        """The converted samples. Call `check` once they have been used."""
        return self._converted(self._checked(block))

    def check(self) -> None:
        """Raise an `AudioError` if too many of the samples so far were not sound."""
        if self._damaged:
            raise AudioError("damaged: too many samples are NaN, infinite or absurdly large")

    def flush(self) -> Array:
        nothing = np.zeros((0, self.channels), np.float32)
        return self._resampler.resample_chunk(nothing, last=True) if self._resampler else nothing

    def _checked(self, block: Array) -> Array:
        """With silence in place of samples that are not sound."""
        if len(block) and not -_LOUDEST_SAMPLE < block.min() <= block.max() < _LOUDEST_SAMPLE:
            block = self._silence_unusable(block)
        self._frames += len(block)
        return block

    def _converted(self, block: Array) -> Array:
        if not len(block):
            return np.zeros((0, self.channels), np.float32)
        if self._offset is None:  # removed before resampling, where its edges would ring
            self._offset = self._measure_offset(block)
        block = block - self._offset
        if self.channels < block.shape[1]:
            block = self._mixed(block)
        return self._resampler.resample_chunk(block) if self._resampler else block

    def _measure_offset(self, first_block: Array) -> Array:
        return np.array([channel.mean() for channel in first_block.T])

    def _mixed(self, block: Array) -> Array:
        self._covariance += block.T @ block
        return block @ _mixing_weights(self._covariance[None])[0, :, None]

    def _silence_unusable(self, block: Array) -> Array:
        usable = np.abs(block) < _LOUDEST_SAMPLE
        # Counted frame by frame, so that a stream gets the same verdict as a file.
        places = self._frames + np.flatnonzero(~usable.all(axis=1))
        counts = self._unusable_frames + 1 + np.arange(len(places))
        if (counts > _UNUSABLE_SECONDS * self._rate + _UNUSABLE_SHARE * places).any():
            self._damaged = True
        self._unusable_frames += len(places)
        return np.where(usable, block, np.float32(0))


class SteadyConverter(Converter):
    """A `Converter` whose samples do not depend on how the blocks are divided.

    So it cannot look ahead in a block. It measures the offset on the first half second, and
    decides how to mix every 50 ms.
    """

    def __init__(self, rate: int, channels: int, *, mix: bool) -> None:
        super().__init__(rate, channels, mix=mix)
        self._step_frames = (
            max(1, round(_MIXING_STEP_SECONDS * rate)) if self.channels < channels else 1
        )
        self._offset_frames = max(1, round(_OFFSET_SECONDS * rate))
        self._held = np.zeros((0, channels), np.float32)

    def push(self, block: Array) -> Array:
        block = self._checked(block)
        held = np.concatenate([self._held, block]) if len(self._held) else block
        ready = 0
        if self._frames >= self._offset_frames + self._step_frames:
            ready = len(held) - len(held) % self._step_frames
        self._held = held[ready:].copy()
        return self._converted(held[:ready])

    def flush(self) -> Array:
        rest, self._held = self._held, self._held[:0]
        return np.concatenate([self._converted(rest), super().flush()])

    def _measure_offset(self, first_block: Array) -> Array:
        return super()._measure_offset(first_block[: self._offset_frames])

    def _mixed(self, block: Array) -> Array:
        missing = -len(block) % self._step_frames  # only at the end of the recording
        padded = np.pad(block, [(0, missing), (0, 0)]) if missing else block
        steps = padded.reshape(-1, self._step_frames, block.shape[1])
        products = steps.transpose(0, 2, 1) @ steps
        so_far = np.cumsum(np.concatenate([self._covariance[None], products]), axis=0)[1:]
        self._covariance = so_far[-1]
        return (steps @ _mixing_weights(so_far)[:, :, None]).reshape(-1, 1)[: len(block)]


def stream(sound: Sound, *, mix: bool = True) -> Iterator[Array]:
    """All of `sound` through a `Converter`."""
    converter = Converter(sound.rate, sound.channels, mix=mix)
    empty = True
    for block in sound.blocks:
        empty = False
        yield converter.push(block)
        converter.check()
    if empty:
        raise AudioError("empty: the file has no samples")
    if len(rest := converter.flush()):
        yield rest


def _mixing_weights(covariances: Array) -> Array:
    """For each covariance matrix of the channels, the weights of their average.

    Channels that are wired in opposite phase are turned round, so that they don't cancel.
    Surround sound has its speech in the centre, so there the other channels count for less.
    """
    each = np.arange(len(covariances))
    powers = covariances.diagonal(axis1=1, axis2=2)
    loud = (powers >= powers.max(axis=1, keepdims=True) / 2).argmax(axis=1)  # the first such
    limits = _OPPOSED_CORRELATION * np.sqrt(powers[each, loud, None] * powers)
    signs = np.where(covariances[each, loud] < limits, -1, 1)
    gains = np.ones(powers.shape[1])
    if len(gains) in _SURROUND_CHANNELS:
        gains *= _AROUND_CENTRE_GAIN
        gains[_CENTRE] = 1
    return (signs * gains / gains.sum()).astype(np.float32)


def read(path: Path) -> Array:
    """A file as one mono utterance at 16 kHz."""
    with open_sound(path) as sound:
        return utterance(sound)


def utterance(sound: Sound) -> Array:
    """All of `sound` as one mono signal, refused as soon as it passes the length limit."""
    blocks, length = [], 0
    for block in stream(sound):
        blocks.append(block[:, 0])
        length += len(block)
        if length > limits.UTTERANCE_SECONDS * RATE:
            raise AudioError(_TOO_LONG)
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)


def sample_digest(signal: Array) -> int:
    """The same for a recording in any lossless container."""
    return int.from_bytes(hashlib.sha256(np.ascontiguousarray(signal).data).digest()[:7])


def read_spans(
    path: Path, spans: Sequence[Span], channel: int | None = None
) -> Iterator[Array | AudioError]:
    """Each span's signal, or why there is none, in one pass. `spans` are sorted by start.

    `channel` counts from 1; without it, the channels are mixed.
    """
    served = 0
    try:
        with open_sound(path) as sound:
            for part in spans_of(sound, spans, channel):
                served += 1
                yield part
    except AudioError as error:
        yield from [error] * (len(spans) - served)


def spans_of(
    sound: Sound, spans: Sequence[Span], channel: int | None
) -> Iterable[Array | AudioError]:
    """The same from an open file, whose own faults are raised."""
    if channel:
        sound = sound.channel(channel)
    return [utterance(sound)] if list(spans) == [WHOLE] else _cut(sound, spans)


def _cut(sound: Sound, spans: Iterable[Span]) -> Iterator[Array | AudioError]:
    longest = limits.UTTERANCE_SECONDS * RATE
    blocks = stream(sound)
    held, length = np.zeros(0, np.float32), 0  # the latest samples, and how many were read in all
    for start, end in spans:
        first = round((start or 0) * RATE)
        last = first + longest + 1 if end is None else round(end * RATE)
        while length < min(last, first + longest + 1) and (block := next(blocks, None)) is not None:
            held = np.concatenate([held[max(0, first - length + len(held)) :], block[:, 0]])
            length += len(block)
        origin = length - len(held)
        part = held[first - origin : last - origin]
        if len(part) > longest:
            yield AudioError(_TOO_LONG)
        elif first >= length or (end is not None and last > length + _END_SLACK):
            yield AudioError(f"past the end: the file lasts {length / RATE:.2f} s")
        else:
            yield part
