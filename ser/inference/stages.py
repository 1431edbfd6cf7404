"""The stages that a recording's pieces pass through, between their features and their rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import ClassVar

from ser.inference.listening import Options
from ser.inference.piece import Piece
from ser.pipeline.recogniser import Recogniser
from ser.runtime.threads import one_thread


class Stage(ABC):
    """A new one gives `push`, and takes its place in `STAGES`.

    Each recording gets its own instance, so a stage may remember that recording's pieces. It may
    change them, say who spoke them, leave some out, or hold some back until `flush`.
    """

    names_speakers: ClassVar[bool] = False  # if it does, the output has a column for them

    def __init__(self, model: Recogniser, options: Options) -> None:
        self.model = model
        self.options = options

    @abstractmethod
    def push(self, piece: Piece) -> Iterable[Piece]:
        """Take the next piece, and give those that are ready for the following stage."""

    def flush(self) -> Iterable[Piece]:
        """Give any that are still held, at the end of the recording."""
        return ()


class Heads(Stage):
    """Has the model's heads judge each piece."""

    def push(self, piece: Piece) -> Iterable[Piece]:
        if piece.features is None:
            return [piece]
        with one_thread():
            return [replace(piece, prediction=self.model.judge(piece.features, piece.prediction))]


STAGES: list[type[Stage]] = [Heads]
