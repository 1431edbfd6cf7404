"""What is predicted, and how scores are judged and read as predictions.

Training, the search, the folds and the model file know the targets only through a task.
`Classification` says what each method is for, and the other tasks say only where they differ.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeAlias

import numpy as np

from ser.learning.calibration import fit_spread, fit_temperature, probabilities
from ser.learning.regression import Numbers
from ser.pipeline.decisions import Decisions, LabelRules, Pool, decide_labels
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError, some_of

MIN_PER_LABEL = 4
MIN_RATED_UTTERANCES = 12
NO_SPEECH = "no-speech"
TIED = -1  # the stratum of an utterance whose votes give no label

_RATING_STRATA = 4  # ratings are divided into levels, to spread them over folds

Targets: TypeAlias = Sequence[Mapping[str, Any]]  # each utterance's


@dataclass(frozen=True)
class Classification:
    """One label for each utterance. Targets are indices into `labels`."""

    temperature_changes_answers: ClassVar[bool] = False  # it changes only their confidence
    why_unlearnable: ClassVar[str] = (
        "only one class is left to train on. Each class needs recordings in two or more folds, "
        "and so from two or more speakers."
    )

    labels: tuple[str, ...]

    @classmethod
    def of(
        cls, targets: Targets, min_per_label: int = MIN_PER_LABEL
    ) -> tuple["Classification", Array]:
        """The task that the utterances' targets pose, and those targets encoded."""
        labels = _learnable_labels(targets, min_per_label)
        return cls(labels), np.searchsorted(labels, [target["label"] for target in targets])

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

    def classes(self, y: Array) -> Array:
        """The classes that occur among these targets, in order. A tie belongs to none."""
        return np.setdiff1d(self.strata(y), TIED)

    def to_learn(self, y: Array) -> Array | Numbers:
        """The targets in the form that reducers and classifiers take."""
        return y

    def counts(self, y: Array) -> Array:
        """How many of the targets have each label."""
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

    def across_corpora(self, train: Array, test: Array, corpus: str) -> tuple[Array, Array | None]:
        """Which `test` targets of a corpus can be scored after learning `train` from other ones.

        Returns a mask of them, and the classes to choose among.
        """
        shared = np.intersect1d(self.classes(train), self.classes(test))
        if len(shared) < 2:
            labels = some_of(self.decode(self.classes(test)), 12)
            raise SerError(
                f"{corpus} shares fewer than two of its labels ({labels}) with the other corpora. "
                "corpus.merge can rename labels."
            )
        return np.isin(self.strata(test), shared), shared

    def calibrate(self, scores: Array, y: Array) -> tuple[Any, float]:
        """The temperature for held-out scores, rows x classes, and their loss under it.

        The search minimises this loss. A count of right answers would tie, or flip on one row.
        """
        return fit_temperature(scores, y)

    def read(self, scores: Array, temperature: Any) -> Array:
        """The probabilities that these scores stand for, were all labels equally common."""
        return probabilities(scores, temperature)

    def decide(self, scores: Array, temperature: Any, pool: Pool, rules: LabelRules) -> Decisions:
        """The answer for each utterance, from its pieces' scores: pieces x `outputs`."""

        def if_equally_common(labels: list[str]) -> Array:
            return self.read(scores[:, np.isin(self.labels, labels)], temperature)

        return decide_labels(list(rules.prior or self.labels), if_equally_common, pool, rules)


@dataclass(frozen=True)
class Votes(Classification):
    """Soft labels. Targets are utterances x labels, each label's share of the votes."""

    @classmethod
    def of(
        cls, targets: Targets, min_per_label: int = MIN_PER_LABEL
    ) -> tuple["Classification", Array]:
        """The task and the shares, over the labels that win somewhere.

        Each utterance needs a vote for one of those.
        """
        labels = _learnable_labels(targets, min_per_label)
        ballots = [target.get("votes") or {target["label"]: 1} for target in targets]
        counts = np.array([[votes.get(label, 0) for label in labels] for votes in ballots], float)
        return cls(labels), counts / counts.sum(axis=1, keepdims=True)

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
    why_unlearnable: ClassVar[str] = "all the ratings are the same."
    labels: ClassVar[tuple[str, ...]] = ()

    outputs: tuple[str, ...]
    # Of the ratings that a model learnt from:
    means: tuple[float, ...] = ()
    lowest: tuple[float, ...] = ()
    highest: tuple[float, ...] = ()

    @classmethod
    def of(cls, targets: Targets) -> tuple["Regression", Array]:
        if len(targets) < MIN_RATED_UTTERANCES:
            raise SerError(
                f"Learning ratings needs {MIN_RATED_UTTERANCES} recordings, not {len(targets)}."
            )
        names = tuple(targets[0])
        y = np.array([[target[name] for name in names] for target in targets], float)
        for name, ratings in zip(names, y.T, strict=True):
            if np.ptp(ratings) == 0:
                raise SerError(
                    f"Every recording has the {name} {ratings[0]:g}, so none can be learnt."
                )
        return cls(names), y

    @property
    def description(self) -> str:
        return some_of(self.outputs)

    def strata(self, y: Array) -> Array:
        """The level of each first rating, among those of `y`."""
        edges = np.quantile(y[:, 0], np.arange(1, _RATING_STRATA) / _RATING_STRATA)
        return np.digitize(y[:, 0], edges)

    def classes(self, y: Array) -> Array:
        return np.zeros(0, int)

    def to_learn(self, y: Array) -> Array | Numbers:
        return Numbers.of_ratings(y)

    def counts(self, y: Array) -> Array:
        return np.zeros(0)

    def decode(self, strata: Array) -> Array:
        return np.full(len(strata), "")

    def fitted(self, columns: Array, y: Array) -> "Task":
        return replace(
            self,
            means=tuple(y.mean(axis=0).tolist()),
            lowest=tuple(y.min(axis=0).tolist()),
            highest=tuple(y.max(axis=0).tolist()),
        )

    def learnable(self, train: Array, test: Array) -> bool:
        return len(train) > 1 and len(test) > 0 and bool(np.ptp(train, axis=0).any())

    def across_corpora(self, train: Array, test: Array, corpus: str) -> tuple[Array, Array | None]:
        """Every rating can be scored, and there are no classes to choose among."""
        return np.ones(len(test), bool), None

    def calibrate(self, scores: Array, y: Array) -> tuple[Any, float]:
        return fit_spread(scores, y)

    def read(self, scores: Array, temperature: Any) -> Array:
        """The ratings, on the scale that was learnt from, and within its range."""
        return np.clip(self.means + scores / temperature, self.lowest, self.highest)

    def decide(self, scores: Array, temperature: Any, pool: Pool, rules: LabelRules) -> Decisions:
        ratings = pool(self.read(scores, temperature))
        return Decisions(ratings.tolist(), confidence=[0.0] * len(ratings))


Task: TypeAlias = Classification | Regression


def _learnable_labels(targets: Targets, min_per_label: int) -> tuple[str, ...]:
    """The targets' labels in order. Refuses those from which nothing can be learnt and checked."""
    counts = Counter(target["label"] for target in targets if "label" in target)
    labels = sorted(counts)
    if len(labels) < 2:
        found = f"every recording is labelled '{labels[0]}'" if labels else "no recording is usable"
        raise SerError(f"Learning needs at least two classes, but {found}.")
    scarce = [f"'{label}' has {counts[label]}" for label in labels if counts[label] < min_per_label]
    if scarce:
        raise SerError(
            f"Too few recordings: each label needs {min_per_label}, but {some_of(scarce)}. "
            "Add recordings, or use corpus.drop or corpus.merge."
        )
    if NO_SPEECH in labels:
        raise SerError(f"'{NO_SPEECH}' is ser's own label. Rename yours with corpus.merge.")
    return tuple(labels)
