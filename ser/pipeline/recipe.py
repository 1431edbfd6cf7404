"""How a model is to be fitted."""

from dataclasses import dataclass, replace

from ser.learning.approximation import EXACT, Approximation, SvmEffort
from ser.learning.compression import MAX_COMPONENTS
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
        """The shortcuts of a model's own fit.

        `rows` counts the whole corpus, so that the folds take the path that the model takes.
        """
        if rows <= self.exact_rows:
            return EXACT
        affordable = min(_MAX_LANDMARKS, max(SEARCH_LANDMARKS, _KERNEL_VALUES // rows))
        return Approximation(landmarks=self.landmarks or affordable, svm=SvmEffort.LINEAR_TIME)

    def for_calibration(self, final: Approximation) -> Approximation:
        """`final`, with the further shortcuts that change a model's scores too little to matter."""
        components = self.method.components
        if components is None or components > MAX_COMPONENTS:
            return final
        svm = final.svm if final.scalable else SvmEffort.SHARED_KERNEL
        return replace(final, few_coordinates=True, svm=svm)

    def coarsened(self, final: Approximation) -> Approximation:
        """The search's shortcuts: the calibration's and, unless those suffice, few landmarks."""
        shortcuts = self.for_calibration(final)
        if shortcuts.few_coordinates and not final.scalable:
            return shortcuts
        landmarks = min(final.landmarks or SEARCH_LANDMARKS, SEARCH_LANDMARKS)
        return replace(shortcuts, landmarks=landmarks)


def describe_approximation(approximation: Approximation) -> str:
    return (
        f"Past training.exact_rows, so training is approximate: a Nystrom kernel on "
        f"{approximation.landmarks:,} landmarks, neighbours sought within cells, a search on at "
        f"most {SEARCH_ROWS:,} rows, and a linear-time SVM."
    )
