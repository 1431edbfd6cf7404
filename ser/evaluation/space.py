"""The picture of the reduced space, with the held-out points of every fold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.linalg

from ser.evaluation.protocol import Fold
from ser.evaluation.results import Embedding, Points
from ser.pipeline.dataset import Dataset, select
from ser.pipeline.fitted import Pipeline
from ser.pipeline.frontend import Frontend
from ser.runtime.arrays import Array

MAX_POINTS_PER_SIDE = 1_000

_MAX_LANDMARKS = 100
_ALIGNED_DIMENSIONS = 12
_MAX_SHOWN_DIMENSIONS = 4


class PointCounts(NamedTuple):
    """How many points of each side of a fold are drawn, at most."""

    training: int
    held_out: int


NO_POINTS = PointCounts(0, 0)


@dataclass(frozen=True)
class Scatter:
    points: list[list[float]]  # utterances x the leading dimensions
    labels: list[str]


@dataclass(frozen=True)
class FoldSpace:
    landmarks: Scatter  # the same rows in every fold, by which their spaces are aligned
    training: Scatter
    held_out: Scatter


def point_counts(folds: Sequence[Fold], max_held_out: int) -> list[PointCounts]:
    """What to draw of each fold.

    That is the first fold's training side, and a like share of each test side in the first repeat.
    """
    tested = sum(len(fold.test) for fold in folds if fold.repeat == 1)
    return [
        PointCounts(
            training=MAX_POINTS_PER_SIDE if fold is folds[0] else 0,
            held_out=math.ceil(max_held_out * len(fold.test) / tested) if fold.repeat == 1 else 0,
        )
        for fold in folds
    ]


def fold_space(
    frontend: Frontend, model: Pipeline, data: Dataset, fold: Fold, counts: PointCounts
) -> FoldSpace:
    """Samples of a fold's rows, in the space that its model learnt."""

    def scatter(rows: Array, count: int) -> Scatter:
        if not count:
            return Scatter([], [])
        sample = rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:count])]
        # A speaker is normalised by all of their rows, and not by the sample.
        needed = rows if frontend.assembler.per_speaker else sample
        X = frontend(select(data.views[0], needed), data.speakers_of(needed))
        points = model.embed(X[np.isin(needed, sample)])[:, :_ALIGNED_DIMENSIONS].round(4)
        return Scatter(points.tolist(), data.task.decode(data.strata(sample)).tolist())

    return FoldSpace(
        landmarks=scatter(np.arange(len(data.y)), _MAX_LANDMARKS),
        training=scatter(fold.train, counts.training),
        held_out=scatter(fold.test, counts.held_out),
    )


def embedding(spaces: Sequence[FoldSpace], labels: Sequence[str]) -> Embedding | None:
    """The points of all the folds in the first one's space. Only those with `labels` are kept."""
    if not spaces:
        return None
    first = spaces[0]
    dimensions = min(len(first.landmarks.points[0]), _MAX_SHOWN_DIMENSIONS)

    def points(values: Array, names: Sequence[str]) -> Points:
        kept = [n for n, name in enumerate(names) if name in labels]
        indices = [labels.index(names[n]) for n in kept]
        return Points(points=values[kept, :dimensions].round(4).tolist(), labels=indices)

    held_out = np.vstack([_aligned(space, _padded(first.landmarks)) for space in spaces])
    held_out_labels = [label for space in spaces for label in space.held_out.labels]
    return Embedding(
        training=points(_padded(first.training), first.training.labels),
        held_out=points(held_out, held_out_labels),
    )


def _aligned(space: FoldSpace, target: Array) -> Array:
    """A fold's held-out points, turned and scaled as its landmarks must be to match `target`.

    Each fold has axes of its own. This (Procrustes) uses no labels, and changes no fold's shape.
    """
    landmarks = _padded(space.landmarks)
    centre = landmarks.mean(axis=0)
    centred = landmarks - centre
    turn, agreement = scipy.linalg.orthogonal_procrustes(centred, target - target.mean(axis=0))
    turned = (_padded(space.held_out) - centre) @ turn
    return turned * agreement / ((centred**2).sum() or 1) + target.mean(axis=0)


def _padded(scatter: Scatter) -> Array:
    """The points, with zeros for the dimensions that their fold lacks."""
    return np.pad(scatter.points, [(0, 0), (0, _ALIGNED_DIMENSIONS - len(scatter.points[0]))])
