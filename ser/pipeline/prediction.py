"""From segments of sound to predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ser.audio import RATE
from ser.audio.channel import Segment
from ser.pipeline.assembly import check_speakers
from ser.pipeline.dataset import View
from ser.pipeline.prior import decide
from ser.pipeline.recogniser import Recogniser
from ser.pipeline.task import NO_SPEECH
from ser.runtime.arrays import Array
from ser.runtime.threads import one_thread


@dataclass(frozen=True)
class Prediction:
    """One utterance's emotion. Without usable speech, the label is `no-speech` and no more.

    Attributes:
        channel: counted from 1, or None for all channels mixed.
        start, end: seconds from the start of the recording.
        label: the most probable one, unless a threshold decides.
        confidence: its calibrated probability, from 0 to 1.
        probabilities: those of all the model's labels, which sum to 1.
        unfamiliar: whether the speech is unlike what the model was trained on.
        speaker: who spoke, if the turns were given.
        speech_seconds: how much of the time from `start` to `end` was taken for speech.
        thresholds: for some labels, the probability from which, and only from which, it is given.
        ratings: from a model of ratings, each target's. It gives no probabilities, and its label
            is the first rating as text.
    """

    channel: int | None
    start: float
    end: float
    label: str = NO_SPEECH
    confidence: float | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    unfamiliar: bool = False
    speaker: str | None = None
    speech_seconds: float = 0.0
    thresholds: dict[str, float] = field(default_factory=dict, repr=False)
    ratings: dict[str, float] = field(default_factory=dict)

    @property
    def spoken(self) -> bool:
        """Whether it had usable speech."""
        return self.confidence is not None or bool(self.ratings)

    @property
    def text(self) -> str:
        """Its label or its ratings, for people to read."""
        return (
            ", ".join(f"{name} {value:.3g}" for name, value in self.ratings.items()) or self.label
        )

    @property
    def voice(self) -> tuple[int, str]:
        """Its channel and speaker, in a form that sorts. Summaries and tiers go by it."""
        return self.channel or 0, self.speaker or ""

    def rated(self, ratings: Mapping[str, float], unfamiliar: bool) -> "Prediction":
        label = str(round(next(iter(ratings.values())), 6))
        return replace(self, label=label, ratings=dict(ratings), unfamiliar=unfamiliar)

    def decided(self, probabilities: Mapping[str, float], unfamiliar: bool) -> "Prediction":
        label = decide(probabilities, self.thresholds)
        return replace(
            self,
            label=label,
            confidence=probabilities[label],
            probabilities=dict(probabilities),
            unfamiliar=unfamiliar,
        )


@dataclass(frozen=True)
class Piece:
    """A segment with each extractor's values in place of its samples; None if it has no speech."""

    segment: Segment
    seconds: float  # of speech
    values: dict[str, Array] | None


def extract(model: Recogniser, segment: Segment) -> Piece:
    if (speech := segment.speech) is None:
        return Piece(segment, 0, None)
    with one_thread():
        values = {one.name: one.extract([speech])[0] for one in model.extractors}
    return Piece(replace(segment, speech=None), len(speech) / RATE, values)


def view_of(model: Recogniser, spoken: Sequence[Piece]) -> View:
    values = [piece.values or {} for piece in spoken]
    return {one.name: [own[one.name] for own in values] for one in model.extractors}


def predict(
    model: Recogniser, pieces: Sequence[Piece], speakers: Sequence[str] | None = None
) -> list[Prediction]:
    """A per-speaker model needs `speakers`, and all of a speaker's pieces in one call."""
    predictions = [
        Prediction(s.channel, s.start, s.end, speaker=s.speaker, speech_seconds=seconds)
        for s, seconds in ((piece.segment, piece.seconds) for piece in pieces)
    ]
    spoken = {i: piece for i, piece in enumerate(pieces) if piece.values is not None}
    if not spoken:
        return predictions
    who = None if speakers is None else np.array([speakers[i] for i in spoken])
    if model.per_speaker:
        check_speakers(who)
    channels = [piece.segment.channel for piece in spoken.values()]
    X = model.rows(view_of(model, list(spoken.values())), who, channels)
    for i, values, unfamiliar in zip(spoken, *model.predict(X), strict=True):
        named = dict(zip(model.labels or model.targets, values.tolist(), strict=True))
        blank = replace(predictions[i], thresholds=dict(model.thresholds))
        predictions[i] = (blank.rated if model.targets else blank.decided)(named, bool(unfamiliar))
    return predictions
