"""The one way from audio to rows: listen, encode, pass through the stages, and join.

`Chain.label` pulls recordings through it, and a `LiveChain` has samples pushed into it. Both use a
`Listener` for the first step, `encode` for the second and a `Judge` for the rest.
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
from ser.inference.watching import Watcher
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

    def label(self, recordings: Sequence[Recording]) -> Iterator[Event]:
        """Each recording's rows as soon as they are known, and then its `End`.

        One that cannot be read ends in a failure, and the others go on.
        """
        encoded = self.encode(recordings)
        if self.model.per_speaker:
            if any(recording.live for recording in recordings):
                raise SerError(_NOT_LIVE)
            encoded = self._normalised(list(encoded))
        judge = Judge(self.model, self.options)
        for recording, part in encoded:
            if isinstance(part, Piece):
                yield from ((recording.path, row) for row in judge.push(part))
            else:
                yield from ((recording.path, row) for row in judge.flush(part.duration))
                yield recording.path, part
                judge = Judge(self.model, self.options)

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
            try:
                with recording.open() as sound:
                    sound = self.watcher.watched(sound, recording.path, done, len(recordings))
                    for part in listen(recording, sound, self.model.lengths, self.options):
                        yield recording, part
            except AudioError as error:
                yield recording, End(failure=str(error))

    def _normalised(self, encoded: list[Encoded]) -> Iterator[Encoded]:
        """With each speaker's features standardised among themselves, over all the recordings."""
        spoken = {
            place: (_speaker(recording, part), part)
            for place, (recording, part) in enumerate(encoded)
            if isinstance(part, Piece) and part.features is not None
        }
        if spoken:
            speakers = np.array([speaker for speaker, _ in spoken.values()])
            check_speakers(speakers)
            X = np.array([piece.features for _, piece in spoken.values()])
            widths = [len(extractor.vector_names) for extractor in self.model.extractors]
            self.model.assembler.normalise(X, speakers, widths)
            for (place, (_, piece)), features in zip(spoken.items(), X, strict=True):
                encoded[place] = encoded[place][0], replace(piece, features=features)
        return iter(encoded)


def _speaker(recording: Recording, piece: Piece) -> str:
    channel, speaker = piece.prediction.voice
    if speaker:  # a diariser's names mean nothing outside their file
        return f"{speaker} in {recording.path}"
    name = recording.speaker or str(recording.path)
    return f"{name}, channel {channel}" if channel else name


class Judge:
    """Takes one recording's pieces through the stages, and joins them into rows."""

    def __init__(self, model: Recogniser, options: Options) -> None:
        self._stages = [stage(model, options) for stage in stages.STAGES]
        self._joiner = WholeJoiner() if options.whole else Joiner()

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
        return self._join(pieces) + self._joiner.flush(duration)

    def _join(self, pieces: Iterable[Piece]) -> list[Prediction]:
        return [row for piece in pieces for row in self._joiner.push(piece)]


class LiveChain:
    """One recording whose samples are pushed as they come. It gives the rows that a file would."""

    def __init__(self, chain: Chain, rate: int, channels: int) -> None:
        if chain.model.per_speaker:
            raise SerError(_NOT_LIVE)
        self._model = chain.model
        self._listener = Listener(rate, channels, chain.model.lengths, chain.options, "the stream")
        self._judge = Judge(chain.model, chain.options)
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
        return rows + self._judge.flush(self._listener.seconds)

    def _rows(self, segments: Iterable[Segment]) -> list[Prediction]:
        pieces = (encode(self._model, segment) for segment in segments)
        return [row for piece in pieces for row in self._judge.push(piece)]
