"""From the predictions of pieces to the rows of a timeline, and to summaries."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ser.pipeline.prediction import Piece, Prediction

_LONGEST_ROW = 15  # seconds after which a row takes no more pieces, so that a stream keeps up


class Summary:
    """Of one speaker or channel. It keeps sums alone, so a stream of any length fits."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)  # of speech, by label
        self.unfamiliar_seconds, self.rows = 0.0, 0
        self._span: Prediction | None = None
        self._all: dict[str, float] = defaultdict(float)  # probabilities times seconds
        self._familiar: dict[str, float] = defaultdict(float)

    def add(self, row: Prediction, seconds: float | None = None) -> None:
        """It weighs as much as its `seconds` of speech; by default, as its duration."""
        span = self._span or row
        self._span = replace(span, start=min(span.start, row.start), end=max(span.end, row.end))
        if row.confidence is None:
            return
        seconds = row.end - row.start if seconds is None else seconds
        self.rows += 1
        self.seconds[row.label] += seconds
        self.unfamiliar_seconds += seconds * row.unfamiliar
        for label, probability in row.probabilities.items():
            self._all[label] += seconds * probability
            self._familiar[label] += seconds * probability * (not row.unfamiliar)

    @property
    def overall(self) -> Prediction:
        """The mean probabilities; unfamiliar if most of the speech is, or if that part decides."""
        assert self._span
        if not (total := sum(self.seconds.values())):
            return self._span
        overall = self._span.decided({name: p / total for name, p in self._all.items()}, False)
        decisive = self._familiar[overall.label] < max(self._familiar.values())
        return replace(overall, unfamiliar=decisive or self.unfamiliar_seconds > total / 2)


def pooled(parts: Iterable[tuple[Piece, Prediction]]) -> Prediction:
    """One prediction for several pieces, each weighing as much as it has speech."""
    summary = Summary()
    for piece, prediction in parts:
        summary.add(prediction, piece.seconds)
    return summary.overall


class Joiner:
    """Joins neighbouring pieces that agree, unless a `pause` of that many seconds parts them."""

    def __init__(self, pause: float) -> None:
        self._pause = pause
        self._held: dict[tuple[int, str], list[tuple[Piece, Prediction]]] = {}

    def push(self, piece: Piece, prediction: Prediction) -> list[Prediction]:
        """The rows that are complete now."""
        held = self._held.pop(prediction.voice, [])
        rows = []
        if held and not self._agree(held[-1][1], prediction):
            rows, held = [pooled(held)], []
        held.append((piece, prediction))
        if piece.segment.last or prediction.end - held[0][1].start >= _LONGEST_ROW:
            return [*rows, pooled(held)]
        self._held[prediction.voice] = held
        return rows

    def flush(self) -> list[Prediction]:
        held, self._held = self._held, {}
        return [pooled(parts) for parts in held.values()]

    def join(self, pieces: Sequence[Piece], predictions: Sequence[Prediction]) -> list[Prediction]:
        """The rows that these complete."""
        pairs = zip(pieces, predictions, strict=True)
        return [row for piece, prediction in pairs for row in self.push(piece, prediction)]

    def _agree(self, earlier: Prediction, later: Prediction) -> bool:
        alike = (earlier.label, earlier.unfamiliar) == (later.label, later.unfamiliar)
        return alike and later.start - earlier.end < self._pause
