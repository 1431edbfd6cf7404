"""A model's heads. Each reads the one row of features, and adds its own outputs to a prediction."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from ser.learning.maps import Map
from ser.learning.novelty import NoveltyDetector
from ser.pipeline import part_trees
from ser.pipeline.fitted import Pipeline
from ser.pipeline.part_trees import Tree
from ser.pipeline.prediction import Prediction, Voice
from ser.pipeline.prior import under
from ser.pipeline.task import Classification, Regression
from ser.runtime.arrays import Array

HEADS: dict[str, type["Head"]] = {}  # by kind; defining a head adds it

ANY_VOICE = Voice()


class Head(ABC):
    """A new kind is a frozen dataclass that gives `kind` and `judge`.

    If it gives ratings, it also names them in `targets`, and they become columns. Its fields are
    saved under their own names, and so must be arrays or JSON values, unless it has its own tree.
    """

    kind: ClassVar[str]  # its name in a model file

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            HEADS[cls.kind] = cls

    @abstractmethod
    def judge(self, features: Array, prediction: Prediction) -> Prediction:
        """Add its outputs to what the earlier heads have made of one piece's `features`."""

    @property
    def targets(self) -> tuple[str, ...]:
        """The names of the ratings that it gives."""
        return ()

    @property
    def facts(self) -> dict[str, str]:
        """What `ser inspect` says of it, by heading."""
        return {}

    def to_tree(self) -> Tree:
        return dict(vars(self))

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        return cls(**tree)


@dataclass(frozen=True)
class TrainedHead(Head, ABC):
    """One that `ser train` fits, and that `ser evaluate` can score."""

    pipeline: Pipeline
    novelty: NoveltyDetector

    def scale(self, features: Array, voices: Sequence[Voice]) -> Array:
        """The rows that its pipeline takes, for pieces x assembled features."""
        return self.pipeline.scaler(features)

    def judge(self, features: Array, prediction: Prediction) -> Prediction:
        X = self.scale(features[None], [prediction.voice])
        if self.novelty(X)[0]:
            prediction = replace(prediction, unfamiliar=True)
        return self._with_outputs(X, prediction)

    @abstractmethod
    def _with_outputs(self, X: Array, prediction: Prediction) -> Prediction:
        """For one scaled row."""

    def to_tree(self) -> Tree:
        return part_trees.pipeline_tree(self.pipeline) | {
            "novelty": part_trees.novelty_tree(self.novelty)
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        head = cls._read(tree)
        # Parts that don't fit together should fail now, and not halfway through a batch.
        blank = Prediction(None, 0, 0)
        tried = head.judge(np.zeros(len(head.pipeline.scaler.kept), np.float32), blank)
        if not np.isfinite([*tried.probabilities.values(), *tried.ratings.values()]).all():
            raise ValueError("its parts don't fit together")
        return head

    @classmethod
    @abstractmethod
    def _read(cls, tree: Tree) -> Self: ...


@dataclass(frozen=True)
class LabelHead(TrainedHead):
    """Gives a label, and the probability of each."""

    kind = "labels"

    prior: Mapping[str, float]  # of the labels that it chooses among, in the task's order
    thresholds: Mapping[str, float] = field(default_factory=dict)  # that labels are given from
    neutral: Array | None = None  # two rows, between which a baseline is put: centre and neutral
    offsets: Mapping[Voice, Array] = field(default_factory=dict)  # a baseline's, to subtract

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.prior)

    @property
    def facts(self) -> dict[str, str]:
        return {
            "Labels": ", ".join(self.labels),
            "Prior": ", ".join(f"{label} {share:.0%}" for label, share in self.prior.items()),
            "Baseline": "it is corrected by one" if self.offsets else "",
            "Thresholds": ", ".join(f"{label} {p:g}" for label, p in self.thresholds.items()),
        }

    def scale(self, features: Array, voices: Sequence[Voice]) -> Array:
        X = super().scale(features, voices)
        if self.offsets:
            X -= np.array([self._offset(voice) for voice in voices])
        return X

    def probabilities(self, X: Array) -> Array:
        """Rows x `labels`, under its prior."""
        among = np.isin(self.pipeline.task.labels, self.labels)
        return under(self.pipeline.probabilities(X, among), self.prior.values())

    def _offset(self, voice: Voice) -> Array:
        """The voice's own, or else its channel's, or else that of all the baseline's speech."""
        known = (key for key in (voice, Voice(voice.channel)) if key in self.offsets)
        return self.offsets[next(known, ANY_VOICE)]

    def _with_outputs(self, X: Array, prediction: Prediction) -> Prediction:
        probabilities = dict(zip(self.labels, self.probabilities(X)[0].tolist(), strict=True))
        return prediction.with_probabilities(probabilities, self.thresholds)

    def to_tree(self) -> Tree:
        labels = self.pipeline.task.labels
        offsets = [
            {"channel": voice.channel, "speaker": voice.speaker, "offset": offset}
            for voice, offset in self.offsets.items()
        ]
        return {
            "labels": labels,
            "prior": [self.prior.get(label, 0) for label in labels],
            "thresholds": [self.thresholds.get(label) for label in labels],
            "baseline": {"neutral": self.neutral, "offsets": offsets},
            **super().to_tree(),
        }

    @classmethod
    def _read(cls, tree: Tree) -> Self:
        labels, baseline = tuple(tree["labels"]), tree["baseline"]
        pipeline = part_trees.read_pipeline(tree, Classification(labels))
        offsets = {Voice(o["channel"], o["speaker"]): o["offset"] for o in baseline["offsets"]}
        neutral = () if baseline["neutral"] is None else baseline["neutral"]
        if any(row.shape != pipeline.scaler.mean.shape for row in (*neutral, *offsets.values())):
            raise ValueError("its baseline does not fit its features")
        return cls(
            pipeline=pipeline,
            novelty=part_trees.read_novelty(tree["novelty"]),
            prior={label: p for label, p in zip(labels, tree["prior"], strict=True) if p},
            thresholds={label: p for label, p in zip(labels, tree["thresholds"], strict=True) if p},
            neutral=baseline["neutral"],
            offsets=offsets,
        )


@dataclass(frozen=True)
class RatingHead(TrainedHead):
    """Gives a number for each of its targets."""

    kind = "ratings"

    @property
    def targets(self) -> tuple[str, ...]:
        return self._task.outputs

    @property
    def facts(self) -> dict[str, str]:
        ranges = zip(self.targets, self._task.lowest, self._task.highest, strict=True)
        return {"Ratings": ", ".join(f"{name} from {a:.3g} to {b:.3g}" for name, a, b in ranges)}

    @property
    def _task(self) -> Regression:
        assert isinstance(self.pipeline.task, Regression)
        return self.pipeline.task

    def _with_outputs(self, X: Array, prediction: Prediction) -> Prediction:
        ratings = self.pipeline.outputs(X)[0].tolist()
        return prediction.with_ratings(dict(zip(self.targets, ratings, strict=True)))

    def to_tree(self) -> Tree:
        task = self._task
        return {
            "targets": task.outputs,
            "means": task.means,
            "lowest": task.lowest,
            "highest": task.highest,
            **super().to_tree(),
        }

    @classmethod
    def _read(cls, tree: Tree) -> Self:
        task = Regression(
            outputs=tuple(tree["targets"]),
            means=tuple(tree["means"]),
            lowest=tuple(tree["lowest"]),
            highest=tuple(tree["highest"]),
        )
        return cls(part_trees.read_pipeline(tree, task), part_trees.read_novelty(tree["novelty"]))


@dataclass(frozen=True)
class EmbeddingHead(Head):
    """Gives a vector of unit length, by which voices are compared."""

    kind = "embedding"

    columns: Array  # a mask of the features that it reads
    projection: Map

    @property
    def facts(self) -> dict[str, str]:
        return {"Embedding": f"{len(self.projection.offset)} values"}

    def judge(self, features: Array, prediction: Prediction) -> Prediction:
        vector = self.projection(features[None, self.columns])[0]
        return replace(prediction, embedding=tuple((vector / np.linalg.norm(vector)).tolist()))

    def to_tree(self) -> Tree:
        return {"columns": self.columns, "projection": part_trees.map_tree(self.projection)}

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        return cls(tree["columns"], part_trees.read_map(tree["projection"]))
