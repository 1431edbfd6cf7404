"""The chain's second step: a segment's samples give way to its features."""

from dataclasses import dataclass

from ser.audio import RATE
from ser.audio.channel import Segment
from ser.pipeline.prediction import Prediction
from ser.pipeline.recogniser import Recogniser
from ser.runtime.arrays import Array
from ser.runtime.threads import one_thread


@dataclass(frozen=True)
class Piece:
    """A few seconds of one voice's speech, on their way through the stages.

    One without `features` has no speech. If it starts at 0, it stands for a voice that never spoke.
    Otherwise it only marks the end of an utterance.
    """

    prediction: Prediction  # its time and voice, and whatever the stages have added so far
    features: Array | None  # one assembled row, which all heads read
    last: bool = True  # whether it ends its utterance


def encode(model: Recogniser, segment: Segment) -> Piece:
    """Extract a segment's features. This is most of the work, and any thread may do it."""
    speech = segment.speech
    blank = Prediction(
        channel=segment.channel,
        start=segment.start,
        end=segment.end,
        speaker=segment.speaker,
        speech_seconds=0 if speech is None else len(speech) / RATE,
    )
    if speech is None:
        return Piece(blank, None, segment.last)
    with one_thread():
        values = {extractor.name: extractor.extract([speech]) for extractor in model.extractors}
        return Piece(blank, model.assembler([values], speakers=None)[0], segment.last)
