"""Ridge regression onto the classes, made deaf to what tells one setting from another."""

from dataclasses import dataclass, replace

import numpy as np

from ser.learning.approximation import EXACT, Approximation
from ser.learning.maps import Map, total_variance
from ser.runtime.arrays import Array

# Beside the labelled rows, which weigh 1 in all:
_ORDINARY_SPREAD = 0.3
_ORDINARY_OFFSET = 0.02  # much more, and any unknown sentence would count as neutral


@dataclass(frozen=True)
class Nuisance:
    """Variation that says nothing about the class."""

    corpora: Array | None = None  # of each row
    ordinary: Array | None = None  # other rows, of unlabelled everyday speech
    neutral: Array | None = None  # a mask of the rows that those should resemble

    def through(self, projection: Map | None) -> "Nuisance":
        if projection is None or self.ordinary is None:
            return self
        return replace(self, ordinary=projection(self.ordinary))


NO_NUISANCE = Nuisance()


@dataclass(frozen=True)
class LinearScores:
    """A weighted sum for each class."""

    scores: Map


def fit_ridge(
    X: Array,
    y: Array,
    how: Approximation = EXACT,
    *,
    penalty: float,
    nuisance: Nuisance = NO_NUISANCE,
) -> LinearScores:
    """Least squares onto the classes' indicators. `penalty` is in mean variances of a column.

    Classes are compared within each corpus, so one that a single corpus has is not recognised by
    that corpus's language or microphone. The nuisance enters as rows whose scores should be zero.
    """
    from sklearn.linear_model import ridge_regression

    corpora = np.zeros(len(y)) if nuisance.corpora is None else nuisance.corpora
    corpus = np.unique(corpora, return_inverse=True)[1]
    weights = balanced_weights(y, np.bincount(corpus)[corpus] ** -0.5).astype(X.dtype)
    classes, sources = (np.eye(index.max() + 1, dtype=X.dtype)[index] for index in (y, corpus))
    mean, roots = weights @ X, np.sqrt(weights)[:, None]

    effects = np.linalg.pinv(roots * np.c_[classes, sources], 1e-4)[classes.shape[1] :] * roots.T
    offsets, shares = effects @ X, weights @ sources
    offsets -= shares @ offsets
    rows = [roots * (X - mean - offsets[corpus]), np.sqrt(shares)[:, None] * offsets]
    if (ordinary := nuisance.ordinary) is not None:
        middle = ordinary.mean(axis=0)
        rows.append((ordinary - middle) * (_ORDINARY_SPREAD / len(ordinary)) ** 0.5)
        if nuisance.neutral is not None and nuisance.neutral.any():
            neutral = (weights * nuisance.neutral) @ X / weights[nuisance.neutral].sum()
            rows.append((middle - neutral)[None] * _ORDINARY_OFFSET**0.5)

    A = np.vstack(rows, dtype=X.dtype)
    targets = np.pad(roots * (classes - weights @ classes), [(0, len(A) - len(X)), (0, 0)])
    strength = penalty * total_variance(X) / X.shape[1]
    W = ridge_regression(A, targets, strength, solver="cholesky").T.astype(np.float64, order="C")
    return LinearScores(Map(W, -mean @ W))


def balanced_weights(y: Array, within: Array | None = None) -> Array:
    """For each row. Every class gets the same share of 1, divided as `within` says or evenly."""
    within = np.ones(len(y)) if within is None else within
    weights = within / np.bincount(y, within)[y]
    return weights / weights.sum()
