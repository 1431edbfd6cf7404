"""What is predicted, and how scores are judged and read as predictions.

Training, the search and the model file know the targets only through a task.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeAlias

import numpy as np

from ser.learning.calibration import fit_spread, fit_temperature, probabilities
from ser.learning.regression import Numbers
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError, some_of

FEWEST_PER_LABEL = 4
FEWEST_RATED = 12
NO_SPEECH = "no-speech"
TIED = -1  # the stratum of an utterance whose votes give no label

_LEVELS = 4  # into which ratings are divided, to spread them over folds

Targets: TypeAlias = Sequence[Mapping[str, Any]]  # each utterance's


@dataclass(frozen=True)
class Classification:
    """One label for each utterance. Targets are indices into `labels`."""

    temperature_changes_answers: ClassVar[bool] = False  # it changes only their confidence

    labels: tuple[str, ...]

    @classmethod
    def of(cls, targets: Targets, fewest: int = FEWEST_PER_LABEL) -> tuple["Classification", Array]:
        """The task that the utterances' targets pose, and those targets encoded."""
        labels = _labels(targets, fewest)
        return cls(labels), np.searchsorted(labels, [own["label"] for own in targets])

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of a model's scores."""
        return self.labels

    @property
    def description(self) -> str:
        return f"{len(self.labels)} labels"

    def strata(self, y: Array) -> Array:
        """A whole number for each target, which folds spread evenly: here, its class."""
        return y

    def to_learn(self, y: Array) -> Array | Numbers:
        return y

    def counts(self, y: Array) -> Array:
        """Of each label."""
        return np.bincount(y, minlength=len(self.labels))

    def decode(self, strata: Array) -> Array:
        """The labels as text. A tie has none."""
        return np.array([*self.labels, ""])[strata]

    def fitted(self, columns: Array, y: Array) -> "Task":
        """The task of a model that has learnt these outputs from `y`."""
        return Classification(tuple(self.decode(columns).tolist()))

    def learnable(self, train: Array, test: Array) -> bool:
        """Whether something can be learnt from the first targets and checked on the second."""
        seen = self.counts(train) > 0
        return seen.sum() > 1 and bool(self.counts(test)[seen].any())

    def calibrate(self, scores: Array, y: Array) -> tuple[Any, float]:
        """The temperature for held-out scores, rows x classes, and their loss under it.

        The search minimises this loss. A count of right answers would tie, or flip on one row.
        """
        return fit_temperature(scores, y)

    def read(self, scores: Array, temperature: Any) -> Array:
        """The probabilities that these scores stand for, were all labels equally common."""
        return probabilities(scores, temperature)


@dataclass(frozen=True)
class Votes(Classification):
    """Soft labels. Targets are utterances x labels, each label's share of the votes."""

    @classmethod
    def of(cls, targets: Targets, fewest: int = FEWEST_PER_LABEL) -> tuple["Classification", Array]:
        """Only labels that win somewhere are learnt, and each utterance needs a vote for one."""
        labels = _labels(targets, fewest)
        votes = (own.get("votes") or {own["label"]: 1} for own in targets)
        y = np.array([[own.get(label, 0) for label in labels] for own in votes], float)
        return cls(labels), y / y.sum(axis=1, keepdims=True)

    def strata(self, y: Array) -> Array:
        leaders = np.isclose(y, y.max(axis=1, keepdims=True), rtol=1e-9, atol=0).sum(axis=1)
        return np.where(leaders > 1, TIED, y.argmax(axis=1))

    def to_learn(self, y: Array) -> Array | Numbers:
        return Numbers.of_shares(y)

    def counts(self, y: Array) -> Array:
        return y.sum(axis=0)


@dataclass(frozen=True)
class Regression:
    """Ratings. Targets are utterances x `outputs`."""

    temperature_changes_answers: ClassVar[bool] = True
    labels: ClassVar[tuple[str, ...]] = ()

    outputs: tuple[str, ...]
    # Of the ratings that a model learnt from:
    means: tuple[float, ...] = ()
    lowest: tuple[float, ...] = ()
    highest: tuple[float, ...] = ()

    @classmethod
    def of(cls, targets: Targets) -> tuple["Regression", Array]:
        if len(targets) < FEWEST_RATED:
            raise SerError(f"Learning ratings needs {FEWEST_RATED} recordings, not {len(targets)}.")
        names = tuple(targets[0])
        y = np.array([[own[name] for name in names] for own in targets], float)
        for name, own in zip(names, y.T, strict=True):
            if not np.ptp(own):
                raise SerError(f"Every recording has the {name} {own[0]:g}, so none can be learnt.")
        return cls(names), y

    @property
    def description(self) -> str:
        return some_of(self.outputs)

    def strata(self, y: Array) -> Array:
        return np.digitize(y[:, 0], np.quantile(y[:, 0], np.arange(1, _LEVELS) / _LEVELS))

    def to_learn(self, y: Array) -> Array | Numbers:
        return Numbers.of_ratings(y)

    def counts(self, y: Array) -> Array:
        return np.zeros(0)

    def decode(self, strata: Array) -> Array:
        return np.full(len(strata), "")

    def fitted(self, columns: Array, y: Array) -> "Task":
        means, lowest, highest = (tuple(f(y, axis=0).tolist()) for f in (np.mean, np.min, np.max))
        return replace(self, means=means, lowest=lowest, highest=highest)

    def learnable(self, train: Array, test: Array) -> bool:
        return len(train) > 1 and len(test) > 0 and bool(np.ptp(train, axis=0).any())

    def calibrate(self, scores: Array, y: Array) -> tuple[Any, float]:
        return fit_spread(scores, y)

    def read(self, scores: Array, temperature: Any) -> Array:
        """The ratings, on the scale that was learnt from, and within its range."""
        return np.clip(self.means + scores / temperature, self.lowest, self.highest)


Task: TypeAlias = Classification | Regression


def _labels(targets: Targets, fewest: int) -> tuple[str, ...]:
    """Refuse labels from which nothing can be learnt and checked."""
    counts = dict(sorted(Counter(own["label"] for own in targets if "label" in own).items()))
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
    return tuple(counts)
