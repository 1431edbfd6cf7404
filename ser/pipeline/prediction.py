"""From segments of sound to predictions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ser.audio.segment import Segment
from ser.audio.speech import could_be_speech, prepare
from ser.pipeline.assembly import check_speakers
from ser.pipeline.recogniser import Recogniser
from ser.pipeline.task import NO_SPEECH
from ser.runtime.arrays import Array


@dataclass(frozen=True)
class Prediction:
    """One utterance's emotion. Without usable speech, the label is `no-speech` and no more.

    Attributes:
        channel: counted from 1, or None for all channels mixed.
        start, end: seconds from the start of the recording.
        label: the most probable one.
        confidence: its calibrated probability, from 0 to 1.
        probabilities: those of all the model's labels, which sum to 1.
        unfamiliar: whether the speech is unlike what the model was trained on.
    """

    channel: int | None
    start: float
    end: float
    label: str = NO_SPEECH
    confidence: float | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    unfamiliar: bool = False


@dataclass(frozen=True)
class SegmentFeatures:
    """A segment with each extractor's values in place of its samples; None if it is not speech."""

    channel: int | None
    start: float
    end: float
    whole: bool
    values: dict[str, Array] | None


def extract(model: Recogniser, segment: Segment) -> SegmentFeatures:
    values = None
    if could_be_speech(segment.signal):
        speech = [prepare(segment.signal)]
        values = {extractor.name: extractor.extract(speech)[0] for extractor in model.extractors}
    return SegmentFeatures(segment.channel, segment.start, segment.end, segment.whole, values)


def worth_reporting(recording: Iterable[SegmentFeatures]) -> Iterator[SegmentFeatures]:
    """The speech in one recording. A channel without any is reported once, as a whole."""
    spoke = set()
    for segment in recording:
        if segment.values is not None:
            spoke.add(segment.channel)
        if segment.values is not None or (segment.whole and segment.channel not in spoke):
            yield segment


def predict(
    model: Recogniser, segments: Sequence[SegmentFeatures], speakers: Sequence[str] | None = None
) -> list[Prediction]:
    """A per-speaker model needs `speakers`, and all of a speaker's segments in one call."""
    predictions = [Prediction(one.channel, one.start, one.end) for one in segments]
    spoken = {i: one.values for i, one in enumerate(segments) if one.values is not None}
    if not spoken:
        return predictions
    who = None if speakers is None else np.array([speakers[i] for i in spoken])
    if model.per_speaker:
        check_speakers(who)
    view = {one.name: [values[one.name] for values in spoken.values()] for one in model.extractors}
    for i, probabilities, unfamiliar in zip(spoken, *model.predict(view, who), strict=True):
        predictions[i] = _decided(predictions[i], model.labels, probabilities, unfamiliar)
    return predictions


def summarise(timeline: Sequence[Prediction]) -> list[Prediction]:
    """One prediction for each channel: the mean of its probabilities, weighted by time."""
    overall = []
    for channel in sorted({part.channel for part in timeline}, key=lambda number: number or 0):
        parts = [part for part in timeline if part.channel == channel]
        if parts[0].confidence is None:
            overall.append(parts[0])
            continue
        seconds = [part.end - part.start for part in parts]
        probabilities = np.average(
            [list(p.probabilities.values()) for p in parts], axis=0, weights=seconds
        )
        unfamiliar = np.average([part.unfamiliar for part in parts], weights=seconds) > 0.5
        span = Prediction(channel, parts[0].start, parts[-1].end)
        overall.append(_decided(span, list(parts[0].probabilities), probabilities, unfamiliar))
    return overall


def _decided(
    span: Prediction, labels: Sequence[str], probabilities: Array, unfamiliar: Any
) -> Prediction:
    return replace(
        span,
        label=labels[int(probabilities.argmax())],
        confidence=float(probabilities.max()),
        probabilities=dict(zip(labels, probabilities.tolist(), strict=True)),
        unfamiliar=bool(unfamiliar),
    )
