"""Live predictions from Python."""

import numpy as np

from ser.audio.channel import Segment
from ser.audio.live import RawDecoder, RawFormat
from ser.audio.read import Converter
from ser.audio.turns import make_segmenter
from ser.pipeline.prediction import Prediction, extract, predict
from ser.pipeline.recogniser import Recogniser
from ser.pipeline.timeline import Joiner
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError, SerError


class Stream:
    """One live recording, from `Model.stream`. It gives the rows that the same file would."""

    def __init__(
        self, model: Recogniser, raw: RawFormat, *, per_channel: bool, pause: float
    ) -> None:
        if model.per_speaker:
            raise SerError("This model needs all of a speaker's speech first: use timeline.")
        self._model, self._channels, self._decoder = model, raw.channels, RawDecoder(raw)
        self._converter = Converter(raw.rate, raw.channels, mix=not per_channel)
        self._segmenter = make_segmenter(
            model.lengths, pause, self._converter.channels, None, "the stream"
        )
        self._joiner, self._ended = Joiner(), False
        self._undelivered: list[Prediction] = []  # the rows of pushes that raised an error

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
        self._undelivered += self._rows(self._segmenter.push(self._converter.push(block)))
        self._converter.check()
        rows, self._undelivered = self._undelivered, []
        return rows

    def flush(self) -> list[Prediction]:
        """End the recording, and get the rest. A channel that never spoke gets `no-speech`."""
        self._refuse_if_ended()
        self._refuse_container()
        self._ended = True
        segments = self._segmenter.push(self._converter.flush()) + self._segmenter.flush()
        return self._undelivered + self._rows(segments)

    def _rows(self, segments: list[Segment]) -> list[Prediction]:
        pieces = [extract(self._model, segment) for segment in segments]
        return self._joiner.join(pieces, predict(self._model, pieces))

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
