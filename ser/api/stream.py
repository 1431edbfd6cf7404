"""Live predictions from Python."""

import copy

import numpy as np

from ser.audio.live import RawDecoder, RawFormat
from ser.inference.chain import Chain, LiveChain
from ser.inference.summary import Summaries, Summary
from ser.pipeline.prediction import Prediction
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError, SerError


class Stream:
    """One live recording, from `Model.stream`. It gives the rows that the same file would."""

    def __init__(self, chain: Chain, raw: RawFormat) -> None:
        self._chain = LiveChain(chain, raw.rate, raw.channels)
        self._decoder = RawDecoder(raw)
        self._channels = raw.channels
        self._summaries = Summaries()
        self._ended = False

    @property
    def summaries(self) -> list[Summary]:
        """Of the rows so far: one for each channel, as with `--summary`."""
        return copy.deepcopy(self._summaries.in_order())

    def push(self, samples: bytes | Array) -> list[Prediction]:
        """Add any amount of audio, and get the utterances that have ended.

        `samples` is raw bytes, or an array of floats or 16-bit values shaped (n,) or (n, channels).
        Times count from the first push. After an error, `flush` still gives what was heard.
        """
        self._refuse_if_ended()
        if isinstance(samples, bytes | bytearray | memoryview):
            block = self._decoder.push(bytes(samples))
        else:
            block = self._block(np.asarray(samples))
        self._refuse_container()
        return self._counted(self._chain.push(block))

    def flush(self) -> list[Prediction]:
        """End the recording, and get the rest. A channel that never spoke gets `no-speech`."""
        self._refuse_if_ended()
        self._refuse_container()
        self._ended = True
        return self._counted(self._chain.flush())

    def _counted(self, rows: list[Prediction]) -> list[Prediction]:
        for row in rows:
            self._summaries.add(row)
        return rows

    def _block(self, samples: Array) -> Array:
        block = samples[:, None] if samples.ndim == 1 else samples
        if block.shape[1:] != (self._channels,) or block.dtype.kind not in "if":
            raise SerError(
                f"push takes bytes, or signed numbers shaped (n, {self._channels}), "
                f"not {samples.dtype} shaped {samples.shape}."
            )
        return block.astype(np.float32) / (2**15 if block.dtype.kind == "i" else 1)

    def _refuse_container(self) -> None:
        if self._decoder.container:
            raise AudioError(
                f"These bytes are {self._decoder.container}, not raw samples. Decode them before "
                "you push them, or give the whole recording to Model.timeline."
            )

    def _refuse_if_ended(self) -> None:
        if self._ended:
            raise SerError("This stream has been flushed. Start another with Model.stream.")
