"""The chain's second step: a segment's samples give way to its features."""

from dataclasses import dataclass

from ser.audio import RATE
from ser.audio.channel import Segment
from ser.pipeline.prediction import Prediction, Voice
from ser.pipeline.recogniser import Recogniser
from ser.runtime.arrays import Array
from ser.runtime.threads import one_thread


@dataclass(frozen=True)
class Piece:
    """A few seconds of one voice's speech, on their way through the stages.

    One without `features` has no speech. It ends its utterance, and is no row unless `never_spoke`.
    """

    prediction: Prediction  # its time and voice, and whatever the stages have added so far
    features: Array | None  # one assembled vector, which all heads read
    source: Voice  # whose utterance the segmenter took it for, before any stage named a speaker
    last: bool = True  # whether it ends its utterance
    never_spoke: bool = False  # whether it stands for all of a voice that has no speech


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
        return Piece(blank, None, blank.voice, segment.last, segment.never_spoke)
    with one_thread():
        values = {extractor.name: extractor.extract([speech]) for extractor in model.extractors}
        features = model.assembler([values], speakers=None)[0]
    return Piece(blank, features, blank.voice, segment.last)
