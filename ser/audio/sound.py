"""Sound as blocks of samples, at its own rate and channel count."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ser.runtime.arrays import Array, chunks
from ser.runtime.errors import AudioError


@dataclass(frozen=True)
class Sound:
    """An open file. Blocks are float32, frames x channels, the same size in any container."""

    rate: int
    channels: int
    blocks: Iterator[Array]

    def channel(self, number: int) -> "Sound":
        """One channel, counted from 1. A mono file is taken to have been cut from that channel."""
        if self.channels == 1:
            return self
        if number > self.channels:
            raise AudioError(f"no such channel: the file has {self.channels}")
        return Sound(self.rate, 1, (block[:, number - 1 : number] for block in self.blocks))


def block_frames(rate: int, channels: int) -> int:
    return max(1, min(30 * rate, 2**20 // channels))


def in_blocks(pieces: Iterator[Array], size: int) -> Iterator[Array]:
    """The same frames in blocks of `size`, and then the rest."""
    held: list[Array] = []
    length = 0
    for piece in pieces:
        held.append(piece)
        length += len(piece)
        if length >= size:
            joined = np.concatenate(held)
            while len(joined) >= size:
                yield joined[:size]
                joined = joined[size:]
            held, length = [joined], len(joined)
    if length:
        yield np.concatenate(held)


def sound_from_array(samples: Array, rate: int) -> Sound:
    """Samples in memory, shaped (n,), (n, channels) or (channels, n), as if from a file."""
    samples = np.asarray(samples)
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "iuf" or not samples.size:
        raise AudioError("samples must be a non-empty array of numbers with 1 or 2 dimensions")
    if rate <= 0 or rate != int(rate):
        raise AudioError(f"the rate must be a whole number of samples per second, not {rate}")
    frames = samples.reshape(len(samples), -1)
    if frames.shape[1] > frames.shape[0]:
        frames = frames.T
    if samples.dtype.kind != "f":
        # Wider types often just hold 16-bit values, which on their own scale would be silence.
        bits = (
            16 if samples.itemsize > 2 and samples.max() < 2**15 else min(8 * samples.itemsize, 32)
        )
        half = 2.0 ** (bits - 1)
        frames = frames / half
        if samples.dtype.kind == "u":
            frames -= 1
    frames = np.ascontiguousarray(frames, np.float32)
    size = block_frames(int(rate), frames.shape[1])
    return Sound(int(rate), frames.shape[1], (frames[rows] for rows in chunks(len(frames), size)))
