"""Many predictions as one: means over the time that each of them has speech."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ser.pipeline.prediction import Prediction, Voice
from ser.pipeline.prior import decide
from ser.runtime.arrays import Array


class Summary:
    """One speaker's or channel's rows, summed up. It keeps only sums, so any stream fits.

    Attributes:
        overall: a `Prediction` for all of the speech.
        seconds: the speech that was given each label.
        speech_seconds, unfamiliar_seconds: all of the speech, and the part that is unfamiliar.
        rows: how many rows had speech.
    """

    def __init__(self, first: Prediction) -> None:
        self.seconds: dict[str, float] = {}
        self.speech_seconds = 0.0
        self.unfamiliar_seconds = 0.0
        self.rows = 0
        self._blank = Prediction(first.channel, first.start, first.end, speaker=first.speaker)
        self._thresholds: Mapping[str, float] = {}
        # Each of these sums values times seconds.
        self._probabilities: dict[str, float] = defaultdict(float)
        self._familiar_probabilities: dict[str, float] = defaultdict(float)
        self._ratings: dict[str, float] = defaultdict(float)
        self._embedding: Array | float = 0.0
        self.add(first)

    def __repr__(self) -> str:
        return f"Summary(overall={self.overall!r}, seconds={self.seconds!r})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Summary):
            return NotImplemented
        return (self.overall, self.seconds, self.rows) == (other.overall, other.seconds, other.rows)

    def add(self, row: Prediction) -> None:
        blank = self._blank
        self._blank = replace(blank, start=min(blank.start, row.start), end=max(blank.end, row.end))
        if not row.spoken:
            return
        seconds = row.speech_seconds
        self.rows += 1
        self.speech_seconds += seconds
        _accumulate(self._probabilities, row.probabilities, seconds)
        _accumulate(self._ratings, row.ratings, seconds)
        if row.unfamiliar:
            self.unfamiliar_seconds += seconds
        else:
            _accumulate(self._familiar_probabilities, row.probabilities, seconds)
        if row.probabilities:
            self.seconds[row.label] = self.seconds.get(row.label, 0.0) + seconds
            self._thresholds = row.thresholds
        if row.embedding:
            self._embedding = self._embedding + seconds * np.array(row.embedding)

    @property
    def overall(self) -> Prediction:
        """The means. Unfamiliar if most of the speech is, or if that part decides the label."""
        total = self.speech_seconds
        if not total:
            return self._blank
        overall = replace(self._blank, speech_seconds=total)
        unfamiliar = self.unfamiliar_seconds > total / 2
        if self._probabilities:
            means = _divided(self._probabilities, total)
            overall = overall.with_probabilities(means, self._thresholds)
            unfamiliar = unfamiliar or self._familiar_label() != overall.label
        if self._ratings:
            overall = overall.with_ratings(_divided(self._ratings, total))
        if isinstance(self._embedding, np.ndarray):
            direction = self._embedding / np.linalg.norm(self._embedding)
            overall = replace(overall, embedding=tuple(direction.tolist()))
        return replace(overall, unfamiliar=unfamiliar)

    def _familiar_label(self) -> str:
        seconds = self.speech_seconds - self.unfamiliar_seconds
        return decide(_divided(self._familiar_probabilities, seconds), self._thresholds)


class Summaries:
    """A `Summary` for each voice of one recording."""

    def __init__(self, rows: Iterable[Prediction] = ()) -> None:
        self._by_voice: dict[Voice, Summary] = {}
        for row in rows:
            self.add(row)

    def add(self, row: Prediction) -> None:
        if row.voice in self._by_voice:
            self._by_voice[row.voice].add(row)
        else:
            self._by_voice[row.voice] = Summary(row)

    def in_order(self) -> list[Summary]:
        """By channel, and then by speaker."""
        return [self._by_voice[voice] for voice in sorted(self._by_voice)]


def pooled(parts: Iterable[Prediction]) -> Prediction:
    """One prediction for several of one voice."""
    first, *others = parts
    summary = Summary(first)
    for part in others:
        summary.add(part)
    return summary.overall


def _accumulate(sums: dict[str, float], values: Mapping[str, float], seconds: float) -> None:
    for name, value in values.items():
        sums[name] += seconds * value


def _divided(sums: Mapping[str, float], seconds: float) -> dict[str, float]:
    return {name: value / seconds for name, value in sums.items()}
