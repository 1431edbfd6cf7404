"""The picture of the reduced space, with the held-out points of every fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from ser.evaluation.results import Embedding, Points
from ser.pipeline.dataset import Dataset, select
from ser.pipeline.fitted import Pipeline
from ser.pipeline.frontend import Frontend
from ser.runtime.arrays import Array

MOST_POINTS = 1_000  # of each side

_LANDMARKS, _KEPT, _SHOWN = 100, 12, 4  # the last two count dimensions


@dataclass(frozen=True)
class Scatter:
    points: list[list[float]]  # utterances x the leading dimensions
    labels: list[str]


@dataclass(frozen=True)
class FoldSpace:
    landmarks: Scatter  # the same rows in every fold, by which their spaces are aligned
    training: Scatter
    held_out: Scatter


def fold_space(
    frontend: Frontend,
    model: Pipeline,
    data: Dataset,
    sides: tuple[Array, Array],
    counts: tuple[int, int],
) -> FoldSpace:
    """With at most `counts` of the training rows and of the held-out ones."""

    def scatter(rows: Array, count: int) -> Scatter:
        sample = rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:count])]
        if not count:
            return Scatter([], [])
        read = rows if frontend.assembler.per_speaker else sample
        X = frontend(select(data.views[0], read), data.speakers_of(read))
        points = model.embed(X[np.isin(read, sample)])[:, :_KEPT].round(4)
        return Scatter(points.tolist(), data.task.decode(data.strata(sample)).tolist())

    return FoldSpace(scatter(np.arange(len(data.y)), _LANDMARKS), *map(scatter, sides, counts))


def embedding(spaces: Sequence[FoldSpace], labels: Sequence[str]) -> Embedding | None:
    """Each fold has axes of its own, so it is turned and scaled onto the first (Procrustes).

    That uses no labels, and changes no fold's shape. Labels that are not scored are left out.
    """
    if not spaces:
        return None
    shown = min(len(spaces[0].landmarks.points[0]), _SHOWN)
    target, held_out = _padded(spaces[0].landmarks), []
    for space in spaces:
        own = _padded(space.landmarks)
        centred = own - own.mean(axis=0)
        turn, agreement = scipy.linalg.orthogonal_procrustes(centred, target - target.mean(axis=0))
        moved = (_padded(space.held_out) - own.mean(axis=0)) @ turn
        held_out.append(moved * agreement / ((centred**2).sum() or 1) + target.mean(axis=0))

    def points(values: Array, names: Sequence[str]) -> Points:
        kept = [n for n, name in enumerate(names) if name in labels]
        indices = [labels.index(names[n]) for n in kept]
        return Points(points=values[kept, :shown].round(4).tolist(), labels=indices)

    names = [label for space in spaces for label in space.held_out.labels]
    return Embedding(
        training=points(_padded(spaces[0].training), spaces[0].training.labels),
        held_out=points(np.vstack(held_out), names),
    )


def _padded(scatter: Scatter) -> Array:
    return np.pad(scatter.points, [(0, 0), (0, _KEPT - len(scatter.points[0]))])
