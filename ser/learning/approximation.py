"""The shortcuts that a fit may take."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Approximation:
    """By default, none."""

    landmarks: int | None = None  # the most rows that a kernel is expanded on
    scalable: bool = False  # whether the SVM's time is bounded
    compress: bool = False  # whether reducers work in a few coordinates, and the SVM stops early


EXACT = Approximation()
