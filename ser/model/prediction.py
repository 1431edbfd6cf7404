"""From sound to a timeline of judgements."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ser.audio.segment import Segment
from ser.audio.speech import could_be_speech
from ser.model.dataset import check_speakers
from ser.model.recogniser import Recogniser
from ser.runtime.arrays import Array

NO_SPEECH = "no-speech"


@dataclass(frozen=True)
class Prediction:
    """One utterance's emotion. Without usable speech, the label is `no-speech` and no more."""

    channel: int | None  # from 1; None for all channels mixed
    start: float
    end: float
    label: str = NO_SPEECH
    confidence: float | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    unfamiliar: bool = False


@dataclass(frozen=True)
class Heard:
    """A segment with its features in place of its samples; None if it is not speech."""

    channel: int | None
    start: float
    end: float
    whole: bool
    features: dict[str, Array] | None


def hear(model: Recogniser, segment: Segment) -> Heard:
    features = model.analysis(segment.signal) if could_be_speech(segment.signal) else None
    return Heard(segment.channel, segment.start, segment.end, segment.whole, features)


def worth_reporting(recording: Iterable[Heard]) -> Iterator[Heard]:
    """The speech in one recording. A channel without any is reported once, as a whole."""
    spoke = set()
    for heard in recording:
        if heard.features is not None:
            spoke.add(heard.channel)
        if heard.features is not None or (heard.whole and heard.channel not in spoke):
            yield heard


def judge(
    model: Recogniser, utterances: Sequence[Heard], speakers: Sequence[str] | None = None
) -> list[Prediction]:
    """A per-speaker model needs `speakers`, and all of a speaker's utterances in one call."""
    predictions = [Prediction(heard.channel, heard.start, heard.end) for heard in utterances]
    spoken = {i: heard.features for i, heard in enumerate(utterances) if heard.features is not None}
    if not spoken:
        return predictions
    who = None if speakers is None else np.array([speakers[i] for i in spoken])
    if model.per_speaker:
        check_speakers(who)
    view = {name: [blocks[name] for blocks in spoken.values()] for name in model.analysis.sets}
    for i, chances, unfamiliar in zip(spoken, *model.judge(view, who), strict=True):
        predictions[i] = _decided(predictions[i], model.labels, chances, unfamiliar)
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
        chances = np.average(
            [list(p.probabilities.values()) for p in parts], axis=0, weights=seconds
        )
        unfamiliar = np.average([part.unfamiliar for part in parts], weights=seconds) > 0.5
        span = Prediction(channel, parts[0].start, parts[-1].end)
        overall.append(_decided(span, list(parts[0].probabilities), chances, unfamiliar))
    return overall


def _decided(
    span: Prediction, labels: Sequence[str], chances: Array, unfamiliar: Any
) -> Prediction:
    return replace(
        span,
        label=labels[int(chances.argmax())],
        confidence=float(chances.max()),
        probabilities=dict(zip(labels, chances.tolist(), strict=True)),
        unfamiliar=bool(unfamiliar),
    )
