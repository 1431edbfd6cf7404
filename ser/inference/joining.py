"""The chain's last step: judged pieces become rows."""

from dataclasses import replace

from ser.inference.piece import Piece
from ser.inference.summary import pooled
from ser.pipeline.prediction import Prediction, Voice

_MAX_ROW_SECONDS = 15  # after which a row takes no more pieces, so that a stream keeps up


class Joiner:
    """Joins the neighbouring pieces of an utterance that agree."""

    def __init__(self) -> None:
        self._held: dict[Voice, list[Prediction]] = {}

    def push(self, piece: Piece) -> list[Prediction]:
        """The rows that are complete now."""
        latest, rows = piece.prediction, []
        held = self._held.pop(piece.source, [])
        if held and not _agree(held[-1], latest):
            rows.append(pooled(held))
            held = []
        if not latest.spoken and not piece.never_spoke:
            return rows
        held.append(latest)
        if piece.last or latest.end - held[0].start >= _MAX_ROW_SECONDS:
            rows.append(pooled(held))
        else:
            self._held[piece.source] = held
        return rows

    def flush(self, duration: float) -> list[Prediction]:
        """Any rows that the end of the recording has cut off."""
        held, self._held = self._held, {}
        return [pooled(parts) for parts in held.values()]


def _agree(first: Prediction, second: Prediction) -> bool:
    same_verdict = first.label == second.label and first.unfamiliar == second.unfamiliar
    return same_verdict and first.voice == second.voice


class WholeJoiner:
    """Joins all of a recording's pieces into one row, which spans the recording."""

    def __init__(self) -> None:
        self._held: list[Prediction] = []

    def push(self, piece: Piece) -> list[Prediction]:
        self._held.append(piece.prediction)
        return []

    def flush(self, duration: float) -> list[Prediction]:
        return [replace(pooled(self._held), start=0.0, end=duration)] if self._held else []
