"""The shortcuts that a fit may take, to save time at a small cost in accuracy."""

from dataclasses import dataclass
from enum import Enum, auto


class SvmEffort(Enum):
    """How closely an SVM is solved."""

    EXACT = auto()  # to a fine tolerance, by libsvm where coordinate descent does not get there
    SHARED_KERNEL = auto()  # the same, but an RBF SVM works in the coordinates that reducers use
    LINEAR_TIME = auto()  # by coordinate descent alone, to a rough tolerance, converged or not


@dataclass(frozen=True)
class Approximation:
    """Three shortcuts, each in one step of a fit. By default, none is taken.

    - `landmarks`: a kernel is expanded on at most this many rows (the Nystrom method), and not on
      all of them. See `coordinates`.
    - `few_coordinates`: the fit works in the few coordinates that hold the reducers' leading
      solutions, and not in one for each row or feature. See `compression`.
    - `svm`: how the SVM is solved. See `classifiers`.
    """

    landmarks: int | None = None
    few_coordinates: bool = False
    svm: SvmEffort = SvmEffort.EXACT

    @property
    def scalable(self) -> bool:
        """Whether this is the approximate path, which a corpus past `training.exact_rows` takes."""
        return self.svm is SvmEffort.LINEAR_TIME


EXACT = Approximation()
