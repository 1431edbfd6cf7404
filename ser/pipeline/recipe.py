"""How a model is to be fitted."""

from dataclasses import dataclass, replace

from ser.learning.approximation import Approximation
from ser.learning.compression import MOST_COMPONENTS
from ser.learning.fitting import Method

SEARCH_LANDMARKS = 600  # enough to rank settings, at a fraction of the exact cost
SEARCH_ROWS = 6_000

_MAX_LANDMARKS = 2_000
_KERNEL_VALUES = 360_000_000  # rows times landmarks


@dataclass(frozen=True)
class Recipe:
    """The fields mean what they do in a config."""

    drop: int
    method: Method
    per_speaker: bool
    hold_out: str
    inner_folds: int
    exact_rows: int
    landmarks: int | None
    seed: int

    def approximation(self, rows: int) -> Approximation:
        """For the whole corpus's `rows`, so that the folds take the path that the model takes."""
        if rows <= self.exact_rows:
            return Approximation()
        affordable = min(_MAX_LANDMARKS, max(SEARCH_LANDMARKS, _KERNEL_VALUES // rows))
        return Approximation(self.landmarks or affordable, scalable=True)

    def coarsened(self, final: Approximation) -> Approximation:
        """For the search. Compression alone changes a model's scores too little to matter."""
        compress = (self.method.components or MOST_COMPONENTS + 1) <= MOST_COMPONENTS
        if compress and not final.scalable:
            return replace(final, compress=True)
        landmarks = min(final.landmarks or SEARCH_LANDMARKS, SEARCH_LANDMARKS)
        return replace(final, landmarks=landmarks, compress=compress)


def describe_approximation(approximation: Approximation) -> str:
    return (
        f"Past training.exact_rows, so training is approximate: a Nystrom kernel on "
        f"{approximation.landmarks:,} landmarks, neighbours sought within cells, a search on at "
        f"most {SEARCH_ROWS:,} rows, and a linear-time SVM."
    )
