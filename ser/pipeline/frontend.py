"""From the extractors' values to the rows that are learnt from: selection, scaling and weights."""

from dataclasses import dataclass

import numpy as np

from ser.learning.fisher import fisher_scores, strongest
from ser.learning.maps import column_moments
from ser.learning.ridge import Nuisance
from ser.pipeline.assembly import Assembler, deviations, fit_assembler
from ser.pipeline.dataset import Dataset, View
from ser.pipeline.recipe import Recipe
from ser.runtime.arrays import Array, chunks, scratch_matrix
from ser.runtime.errors import SerError

_MAX_DEVIATIONS = 5.0  # values beyond this are clipped


@dataclass(frozen=True)
class Scaler:
    """x -> clip((x[kept] - mean) / deviation) x weights, for an assembled row x."""

    scores: Array  # Fisher's, for every column
    kept: Array  # a mask of the columns
    mean: Array  # this and the rest: for the kept columns
    deviation: Array
    weights: Array

    def __call__(self, assembled: Array) -> Array:
        """Rows x kept columns."""
        X = scratch_matrix(len(assembled), len(self.mean))
        for rows in chunks(len(X)):
            standard = (assembled[rows][:, self.kept] - self.mean) / self.deviation
            X[rows] = np.clip(standard, -_MAX_DEVIATIONS, _MAX_DEVIATIONS) * self.weights
        return X


@dataclass(frozen=True)
class Frontend:
    assembler: Assembler
    scaler: Scaler

    def __call__(self, view: View, speakers: Array | None = None) -> Array:
        """Utterances x kept columns."""
        return self.scaler(self.assembler([view], speakers))


def fit_frontend(data: Dataset, rows: Array, recipe: Recipe) -> tuple[Frontend, Array]:
    """The front end fitted on `rows` alone, and those rows through it, as in `Dataset.targets`."""
    assembler = fit_assembler(data, rows, per_speaker=recipe.per_speaker, seed=recipe.seed)
    views = data.views_of(rows)
    X = assembler(views, data.speakers_of(rows))
    if recipe.drop >= X.shape[1]:
        raise SerError(f"select.drop is {recipe.drop}, but there are only {X.shape[1]} features.")

    scores = fisher_scores(X[: len(rows)], data.y[rows])
    kept = strongest(scores, recipe.drop)
    mean, deviation = X.mean(axis=0, dtype=np.float64), deviations(X)
    widths = assembler.widths(views[0])
    # Columns whose own scale means something get it back.
    weights = np.where(assembler.standardised(widths), 1, deviation)
    weights[~kept] = 0
    weights *= _steadiness(np.split(X, len(views))) ** 2
    blocks = np.split(weights, np.cumsum(widths)[:-1])
    for block, extractor in zip(blocks, data.extractors, strict=True):
        block *= extractor.share**0.5 / (np.linalg.norm(block) or 1)  # its total variance

    scaling = (column[kept].astype(np.float32) for column in (mean, deviation, weights))
    scaler = Scaler(scores, kept, *scaling)
    return Frontend(assembler, scaler), scaler(X)


def nuisance_of(data: Dataset, rows: Array, frontend: Frontend) -> Nuisance:
    """What should not decide the class, for the matrix that `fit_frontend` gives."""
    corpora = data.groups.get("corpus")
    return Nuisance(
        None if corpora is None else np.tile(corpora[rows], len(data.views)),
        np.vstack([frontend(view) for view in data.ordinary]) if data.ordinary else None,
        np.tile(data.strata(rows), len(data.views)) == data.neutral,
        views=len(data.views),
    )


def _steadiness(views: list[Array]) -> Array:
    """The share of each column's variance that survives degradation (intraclass correlation)."""
    if len(views) == 1:
        return np.ones(views[0].shape[1])
    means, variances = zip(*map(column_moments, views), strict=True)
    unsteady = np.zeros(views[0].shape[1])
    for rows in chunks(len(views[0])):
        centred = np.array([view[rows] - mean for view, mean in zip(views, means, strict=True)])
        unsteady += centred.var(axis=0, ddof=1).sum(axis=0) / len(views[0])
    return np.clip(1 - unsteady / (np.mean(variances, axis=0) + 1e-30), 0.01, 1)
