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
        self._all: dict[str, float] = defaultdict(float)  # probabilities or ratings, times seconds
        self._familiar: dict[str, float] = defaultdict(float)

    def add(self, row: Prediction) -> None:
        span = self._span or row
        self._span = replace(span, start=min(span.start, row.start), end=max(span.end, row.end))
        if not row.spoken:
            return
        self._span = replace(self._span, thresholds=row.thresholds, ratings=row.ratings)
        seconds = row.speech_seconds
        self.rows += 1
        self.seconds["" if row.ratings else row.label] += seconds
        self.unfamiliar_seconds += seconds * row.unfamiliar
        for label, probability in (row.ratings or row.probabilities).items():
            self._all[label] += seconds * probability
            self._familiar[label] += seconds * probability * (not row.unfamiliar)

    @property
    def overall(self) -> Prediction:
        """The means; unfamiliar if most of the speech is, or if that part decides."""
        assert self._span
        if not (total := sum(self.seconds.values())):
            return self._span
        means = {name: value / total for name, value in self._all.items()}
        mostly = self.unfamiliar_seconds > total / 2
        if self._span.ratings:
            return replace(self._span.rated(means, mostly), speech_seconds=total)
        overall = self._span.decided(means, False)
        familiar = sum(self._familiar.values()) or 1
        alone = overall.decided({name: p / familiar for name, p in self._familiar.items()}, False)
        decisive = alone.label != overall.label
        unfamiliar = decisive or mostly
        return replace(overall, unfamiliar=unfamiliar, speech_seconds=total)


def pooled(parts: Iterable[Prediction]) -> Prediction:
    """One prediction for several, each weighing as much as it has speech."""
    summary = Summary()
    for part in parts:
        summary.add(part)
    return summary.overall


class Joiner:
    """Joins the neighbouring pieces of an utterance that agree."""

    def __init__(self) -> None:
        self._held: dict[tuple[int, str], list[Prediction]] = {}

    def push(self, piece: Prediction, *, last: bool) -> list[Prediction]:
        """The rows that are complete now. `last` says that the piece ends its utterance."""
        held, rows = self._held.pop(piece.voice, []), []
        if held and (held[-1].label, held[-1].unfamiliar) != (piece.label, piece.unfamiliar):
            rows, held = [pooled(held)], []
        if not piece.spoken and piece.start > 0:  # it only marks the end
            return rows
        held.append(piece)
        if last or piece.end - held[0].start >= _LONGEST_ROW:
            return [*rows, pooled(held)]
        self._held[piece.voice] = held
        return rows

    def join(self, pieces: Sequence[Piece], predictions: Sequence[Prediction]) -> list[Prediction]:
        """`push` for each."""
        pairs = zip(pieces, predictions, strict=True)
        return [row for piece, one in pairs for row in self.push(one, last=piece.segment.last)]

    def flush(self) -> list[Prediction]:
        """What is held when a recording breaks off."""
        held, self._held = self._held, {}
        return [pooled(parts) for parts in held.values()]
