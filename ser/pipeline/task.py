"""What is predicted, and how scores are judged and read as predictions.

Training, the search and the model file know the targets only through a task. So far there is one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ser.learning.calibration import fit_temperature
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError, some_of

FEWEST_PER_LABEL = 4
NO_SPEECH = "no-speech"


@dataclass(frozen=True)
class Classification:
    """One label for each utterance. Targets are indices into `labels`."""

    kind: ClassVar[str] = "classification"  # its name in a model file

    labels: tuple[str, ...]

    @classmethod
    def of(
        cls, targets: Sequence[Mapping[str, str]], fewest: int = FEWEST_PER_LABEL
    ) -> tuple["Classification", Array]:
        """The task that the utterances' targets pose, and those targets encoded."""
        labels, y, counts = np.unique(
            [own["label"] for own in targets], return_inverse=True, return_counts=True
        )
        _check(dict(zip(labels.tolist(), counts.tolist(), strict=True)), fewest)
        return cls(tuple(labels.tolist())), y

    def decode(self, y: Array) -> Array:
        """The labels as text."""
        return np.array(self.labels)[y]

    def among(self, classes: Array) -> "Classification":
        """The task of a model that has seen only these classes."""
        return Classification(tuple(self.decode(classes).tolist()))

    def learnable(self, train: Array, test: Array) -> bool:
        """Whether something can be learnt from the first targets and checked on the second."""
        return len(np.unique(train)) > 1 and bool(np.isin(test, train).any())

    def calibrate(self, scores: Array, y: Array) -> tuple[float, float]:
        """The temperature for held-out scores, rows x classes, and their loss under it.

        The search minimises this loss. A count of right answers would tie, or flip on one row.
        """
        return fit_temperature(scores, y)


def _check(counts: Mapping[str, int], fewest: int) -> None:
    """Refuse labels from which nothing can be learnt and checked."""
    if len(counts) < 2:
        found = (
            f"every recording is labelled '{min(counts)}'" if counts else "no recording is usable"
        )
        raise SerError(f"Learning needs at least two classes, but {found}.")
    if scarce := [f"'{name}' has {n}" for name, n in counts.items() if n < fewest]:
        raise SerError(
            f"Too few recordings: each label needs {fewest}, but {some_of(scarce)}. "
            "Add recordings, or use corpus.drop or corpus.merge."
        )
    if NO_SPEECH in counts:
        raise SerError(f"'{NO_SPEECH}' is ser's own label. Rename yours with corpus.merge.")
