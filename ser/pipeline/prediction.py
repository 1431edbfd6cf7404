"""What a model says of some speech."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ser.pipeline.prior import decide
from ser.pipeline.task import NO_SPEECH


class Voice(NamedTuple):
    """Whose speech it is, as far as that is known. Summaries, tiers and baselines go by it."""

    channel: int = 0  # 0 for the mix
    speaker: str = ""


@dataclass(frozen=True)
class Prediction:
    """One utterance's emotion. Without usable speech, the label is `no-speech` and no more.

    Attributes:
        channel: counted from 1, or None for all channels mixed.
        start, end: seconds from the start of the recording.
        label: the most probable one, unless a threshold decides. A model without labels gives its
            first rating here, as in the column `label` of `ser predict`.
        confidence: the label's calibrated probability, from 0 to 1.
        probabilities: those of all the model's labels, which sum to 1.
        unfamiliar: whether the speech is unlike what the model was trained on.
        speaker: who spoke, if the turns were given.
        speech_seconds: how much of the time from `start` to `end` was taken for speech.
        thresholds: for some labels, the probability from which, and only from which, it is given.
        ratings: the value of each of the model's targets.
        embedding: from a model that has a head for it, a vector that is alike for like voices.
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
    embedding: tuple[float, ...] = field(default=(), repr=False)

    @property
    def spoken(self) -> bool:
        """Whether it had usable speech."""
        return bool(self.probabilities or self.ratings)

    @property
    def text(self) -> str:
        """Its label or, if it has only ratings, those, for people to read."""
        if self.probabilities or not self.ratings:
            return self.label
        return ", ".join(f"{name} {value:.3g}" for name, value in self.ratings.items())

    @property
    def voice(self) -> Voice:
        return Voice(self.channel or 0, self.speaker or "")

    def with_probabilities(
        self, probabilities: Mapping[str, float], thresholds: Mapping[str, float]
    ) -> "Prediction":
        """The same, with the label that these decide."""
        label = decide(probabilities, thresholds)
        return replace(
            self,
            label=label,
            confidence=probabilities[label],
            probabilities=dict(probabilities),
            thresholds=dict(thresholds),
        )

    def with_ratings(self, ratings: Mapping[str, float]) -> "Prediction":
        """The same, with these ratings beside any that it has."""
        ratings = {**self.ratings, **ratings}
        if self.probabilities:
            return replace(self, ratings=ratings)
        first = next(iter(ratings.values()))
        return replace(self, ratings=ratings, label=str(round(first, 6)))
