"""From feature sets to one matrix: supervectors, normalisation, Fisher selection and weights."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ser.features.sets import FEATURE_SETS
from ser.learning.fisher import fisher_scores, strongest
from ser.learning.maps import column_moments
from ser.learning.mixture import Mixture, fit_mixture
from ser.model.dataset import Dataset, Rows, View
from ser.runtime.arrays import Array, chunks, scratch_matrix
from ser.runtime.errors import SerError

if TYPE_CHECKING:  # prediction starts faster without the config's machinery
    from ser.config.schema import Config

_OUTLIER = 5.0  # standard deviations at which values are clipped
_MOST_UBM_FRAMES = 60_000


@dataclass(frozen=True)
class Assembler:
    """Joins the feature sets into rows of a fixed length."""

    mixture: Mixture | None
    relevance: float
    per_speaker: bool

    def vectors(self, view: View, row: int) -> list[Array]:
        return [
            self.mixture.supervector(rows[row], self.relevance)
            if self.mixture and FEATURE_SETS[name].per_frame
            else rows[row]
            for name, rows in view.items()
        ]

    def __call__(self, views: tuple[View, ...], rows: Array, speakers: Array | None) -> Array:
        """The `rows` of one view after another. Only one recording's frames are held at a time."""
        widths = [len(vector) for vector in self.vectors(views[0], rows[0])]
        X = scratch_matrix(len(views) * len(rows), sum(widths))
        for view, part in zip(views, np.split(X, len(views)), strict=True):
            for out, row in zip(part, rows.tolist(), strict=True):
                np.concatenate(self.vectors(view, row), out=out)
            if self.per_speaker and speakers is not None:
                for speaker in np.unique(speakers):
                    own = part[speakers == speaker]
                    spread = np.where(_is_supervector(view, widths), 1, _deviation(own))
                    part[speakers == speaker] = (own - own.mean(axis=0)) / spread
        return X


@dataclass(frozen=True)
class Frontend:
    assembler: Assembler
    scores: Array  # Fisher's, for every column
    kept: Array
    mean: Array  # this and the rest: for the kept columns
    deviation: Array
    weights: Array

    def __call__(self, view: View, rows: Array, speakers: Array | None = None) -> Array:
        return self.scale(self.assembler((view,), rows, speakers))

    def training_rows(self, data: Dataset, rows: Array) -> Array:
        """`rows` with their degraded copies, in the order of `Dataset.targets`."""
        return self.scale(self.assembler(data.views, rows, data.speakers_of(rows)))

    def scale(self, assembled: Array) -> Array:
        X = scratch_matrix(len(assembled), len(self.mean))
        for rows in chunks(len(X)):
            standard = (assembled[rows][:, self.kept] - self.mean) / self.deviation
            X[rows] = np.clip(standard, -_OUTLIER, _OUTLIER) * self.weights
        return X


def fit_frontend(data: Dataset, rows: Array, config: "Config") -> tuple[Frontend, Array]:
    """The front end fitted on `rows` alone, and its `training_rows`."""
    framed = [frames for name, frames in data.views[0].items() if FEATURE_SETS[name].per_frame]
    mixture = _fit_background(data, framed[0], rows, config) if framed else None
    assembler = Assembler(mixture, config.supervector.relevance, config.training.per_speaker)
    assembled = assembler(data.views, rows, data.speakers_of(rows))
    if config.select.drop >= assembled.shape[1]:
        raise SerError(
            f"select.drop is {config.select.drop}, but there are only "
            f"{assembled.shape[1]} features."
        )
    scores = fisher_scores(assembled[: len(rows)], data.y[rows])
    kept = strongest(scores, config.select.drop)

    widths = [len(vector) for vector in assembler.vectors(data.views[0], rows[0])]
    deviation = _deviation(assembled)
    # A supervector's columns come with meaningful scales, which standardising would erase.
    weights = np.where(_is_supervector(data.views[0], widths), deviation, 1) * kept
    weights *= _steadiness(np.split(assembled, len(data.views))) ** 2
    for block in np.split(weights, np.cumsum(widths)[:-1]):
        block /= np.linalg.norm(block) or 1  # each set gets a total variance of 1
    columns = assembled.mean(axis=0, dtype=np.float64), deviation, weights
    frontend = Frontend(assembler, scores, kept, *(c[kept].astype(np.float32) for c in columns))
    return frontend, frontend.scale(assembled)


def _is_supervector(view: View, widths: list[int]) -> Array:
    return np.repeat([FEATURE_SETS[name].per_frame for name in view], widths)


def _deviation(X: Array) -> Array:
    mean, variance = column_moments(X)
    return np.where(variance > 1e-12 * mean**2 + 1e-30, np.sqrt(variance), 1)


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


def _fit_background(data: Dataset, frames: Rows, rows: Array, config: "Config") -> Mixture:
    settings = config.supervector
    if data.background is not None:
        frames, rows = data.background, np.arange(len(data.background))
    elif settings.neutral:
        is_neutral = np.array(
            [name.casefold() == settings.neutral.casefold() for name in data.labels]
        )
        rows = rows[is_neutral[data.y[rows]]] if is_neutral[data.y[rows]].any() else rows
    sample, count = [], 0
    for row in np.random.default_rng(config.seed).permutation(rows).tolist():
        sample.append(frames[row])
        if (count := count + len(sample[-1])) > max(_MOST_UBM_FRAMES, 200 * settings.components):
            break
    return fit_mixture(np.vstack(sample), settings.components)
