"""The one way from audio to rows: listen, encode, pass through the stages, and join.

`Chain.label` pulls recordings through it, and a `LiveChain` has samples pushed into it. Both use a
`Listener` for the first step, `encode` for the second and a `RowMaker` for the rest.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from ser.audio.channel import Segment
from ser.features.imported import NOT_FROM_AUDIO
from ser.inference import stages
from ser.inference.joining import Joiner, WholeJoiner
from ser.inference.listening import End, Listener, Options, listen
from ser.inference.piece import Piece, encode
from ser.inference.recordings import Recording
from ser.inference.watching import Progress, Watcher
from ser.pipeline.assembly import check_speakers
from ser.pipeline.prediction import Prediction
from ser.pipeline.recogniser import Recogniser
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError, SerError
from ser.runtime.workers import Workers

Event: TypeAlias = tuple[Path, Prediction | End]
Encoded: TypeAlias = tuple[Recording, Piece | End]

_NOT_LIVE = "This model needs all of a speaker's speech first, so it cannot answer live."


@dataclass(frozen=True)
class Chain:
    """It holds no state, so any number of threads may use it at once."""

    model: Recogniser
    options: Options = field(default_factory=Options)
    workers: Workers = field(default_factory=Workers)  # whose threads encode
    watcher: Watcher = field(default_factory=Watcher)

    def __post_init__(self) -> None:
        if not all(extractor.from_audio for extractor in self.model.extractors):
            raise SerError(NOT_FROM_AUDIO)

    @property
    def names_speakers(self) -> bool:
        """Whether a stage says who spoke."""
        return any(stage.names_speakers for stage in stages.STAGES)

    def label(self, recordings: Sequence[Recording]) -> Iterator[Event]:
        """Each recording's rows as soon as they are known, and then its `End`.

        One that cannot be read ends in a failure, and the others go on.
        """
        encoded = self.encode(recordings)
        if self.model.per_speaker:
            if any(recording.live for recording in recordings):
                raise SerError(_NOT_LIVE)
            encoded = self._normalised(list(encoded))
        row_maker = RowMaker(self.model, self.options)
        for recording, part in encoded:
            if isinstance(part, Piece):
                yield from ((recording.path, row) for row in row_maker.push(part))
            else:
                yield from ((recording.path, row) for row in row_maker.flush(part.duration))
                yield recording.path, part
                row_maker = RowMaker(self.model, self.options)

    def encode(self, recordings: Sequence[Recording]) -> Iterator[Encoded]:
        """Each recording's pieces, not yet judged, and then its `End`."""

        def work(task: tuple[Recording, Segment | End]) -> Encoded:
            recording, part = task
            self.watcher.check()
            return recording, part if isinstance(part, End) else encode(self.model, part)

        # Threads read ahead, which on a live stream would mean waiting.
        live = any(recording.live for recording in recordings)
        workers = Workers() if live else self.workers
        return workers.in_order(work, self._segments(recordings))

    def _segments(
        self, recordings: Sequence[Recording]
    ) -> Iterator[tuple[Recording, Segment | End]]:
        for done, recording in enumerate(recordings):
            end = End()
            try:
                with recording.open() as sound:
                    sound = self.watcher.watched(sound, recording.path, done, len(recordings))
                    for part in listen(recording, sound, self.model.lengths, self.options):
                        if isinstance(part, End):
                            end = part
                        else:
                            yield recording, part
            except AudioError as error:
                end = End(failure=str(error))
            self.watcher.report(Progress(recording.path, end.duration, done + 1, len(recordings)))
            yield recording, end

    def _normalised(self, encoded: list[Encoded]) -> Iterator[Encoded]:
        """With each speaker's features standardised among themselves, over all the recordings."""
        speakers, vectors = [], []
        for recording, part in encoded:
            if isinstance(part, Piece) and part.features is not None:
                speakers.append(_speaker(recording, part))
                vectors.append(part.features)
        X = np.array(vectors)
        if speakers:
            check_speakers(np.array(speakers))
            widths = [len(extractor.vector_names) for extractor in self.model.extractors]
            self.model.assembler.normalise(X, np.array(speakers), widths)
        normalised = iter(X)
        for recording, part in encoded:
            if isinstance(part, Piece) and part.features is not None:
                yield recording, replace(part, features=next(normalised))
            else:
                yield recording, part


def _speaker(recording: Recording, piece: Piece) -> str:
    channel, speaker = piece.prediction.voice
    if speaker:  # a diariser's names mean nothing outside their file
        return f"{speaker} in {recording.path}"
    name = recording.speaker or str(recording.path)
    return f"{name}, channel {channel}" if channel else name


class RowMaker:
    """Takes one recording's pieces through the stages, and joins them into rows."""

    def __init__(self, model: Recogniser, options: Options) -> None:
        self._stages = [stage(model, options) for stage in stages.STAGES]
        self._joiner = WholeJoiner() if options.whole else Joiner()
        self._has_rows = False

    def push(self, piece: Piece) -> list[Prediction]:
        """The rows that are complete now."""
        pieces = [piece]
        for stage in self._stages:
            pieces = [ready for piece in pieces for ready in stage.push(piece)]
        return self._join(pieces)

    def flush(self, duration: float) -> list[Prediction]:
        """The rest, at the end of a recording of this many seconds."""
        pieces: list[Piece] = []
        for stage in self._stages:
            pieces = [ready for piece in pieces for ready in stage.push(piece)]
            pieces += stage.flush()
        rows = self._join(pieces) + self._joiner.flush(duration)
        if duration and not (rows or self._has_rows):  # the stages have left out all of its speech
            return [Prediction(channel=None, start=0.0, end=duration)]
        return rows

    def _join(self, pieces: Iterable[Piece]) -> list[Prediction]:
        rows = [row for piece in pieces for row in self._joiner.push(piece)]
        if rows:
            self._has_rows = True
        return rows


class LiveChain:
    """One recording whose samples are pushed as they come. It gives the rows that a file would."""

    def __init__(self, chain: Chain, rate: int, channels: int) -> None:
        if chain.model.per_speaker:
            raise SerError(_NOT_LIVE)
        self._model = chain.model
        self._listener = Listener(rate, channels, chain.model.lengths, chain.options, "the stream")
        self._row_maker = RowMaker(chain.model, chain.options)
        self._undelivered: list[Prediction] = []  # the rows of pushes that raised an error

    def push(self, block: Array) -> list[Prediction]:
        """Add frames x channels, and get the rows that are complete."""
        self._undelivered += self._rows(self._listener.push(block))
        self._listener.check()
        rows, self._undelivered = self._undelivered, []
        return rows

    def flush(self) -> list[Prediction]:
        """End the recording, and get the rest."""
        rows = self._undelivered + self._rows(self._listener.flush())
        return rows + self._row_maker.flush(self._listener.seconds)

    def _rows(self, segments: Iterable[Segment]) -> list[Prediction]:
        pieces = (encode(self._model, segment) for segment in segments)
        return [row for piece in pieces for row in self._row_maker.push(piece)]
