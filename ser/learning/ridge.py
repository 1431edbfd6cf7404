"""Ridge regression onto the classes, made deaf to what tells one setting from another."""

from dataclasses import dataclass, replace

import numpy as np

from ser.learning.approximation import EXACT, Approximation
from ser.learning.maps import Map, total_variance
from ser.runtime.arrays import Array

# Beside the labelled rows, which weigh 1 in all:
_COPIES_SPREAD_WEIGHT = 5
_ORDINARY_SPREAD_WEIGHT = 0.3
_ORDINARY_OFFSET_WEIGHT = 0.02  # much more, and any unknown sentence would count as neutral


@dataclass(frozen=True)
class Nuisance:
    """Variation that says nothing about the class."""

    corpora: Array | None = None  # of each row
    ordinary: Array | None = None  # other rows, of unlabelled everyday speech
    neutral: Array | None = None  # a mask of the rows that those should resemble
    views: int = 1  # blocks of rows: the recordings, and then each kind of copy of them

    def through(self, projection: Map | None) -> "Nuisance":
        """This nuisance, with its ordinary rows projected as the labelled ones are."""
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
    approximation: Approximation = EXACT,
    *,
    penalty: float,
    nuisance: Nuisance = NO_NUISANCE,
) -> LinearScores:
    """Fit least squares onto the classes' indicators. `penalty` is in mean variances of a column.

    Classes are compared within each corpus, so one that a single corpus has is not recognised by
    that corpus's language or microphone. The nuisance enters as rows whose scores should be zero.
    """
    from sklearn.linear_model import ridge_regression

    corpora = np.zeros(len(y)) if nuisance.corpora is None else nuisance.corpora
    _, corpus = np.unique(corpora, return_inverse=True)
    corpus_sizes = np.bincount(corpus)
    weights = balanced_weights(y, corpus_sizes[corpus] ** -0.5).astype(X.dtype)
    root_weights = np.sqrt(weights)[:, None]
    in_class = np.eye(y.max() + 1, dtype=X.dtype)[y]
    in_corpus = np.eye(corpus.max() + 1, dtype=X.dtype)[corpus]
    mean = weights @ X

    # Each corpus's offset in the features, once its mix of classes is allowed for.
    effects = np.linalg.pinv(root_weights * np.c_[in_class, in_corpus], 1e-4)
    corpus_effects = effects[in_class.shape[1] :] * root_weights.T
    corpus_shares = weights @ in_corpus
    offsets = corpus_effects @ X
    offsets -= corpus_shares @ offsets

    rows = [root_weights * (X - mean - offsets[corpus]), np.sqrt(corpus_shares)[:, None] * offsets]
    if nuisance.views > 1:
        rows.append(root_weights * _spread_of_copies(X, nuisance.views))
    A = np.vstack(rows + _ordinary_rows(X, weights, nuisance), dtype=X.dtype)
    targets = root_weights * (in_class - weights @ in_class)
    targets = np.pad(targets, [(0, len(A) - len(X)), (0, 0)])
    strength = penalty * total_variance(X) / X.shape[1]
    W = ridge_regression(A, targets, strength, solver="cholesky").T.astype(np.float64, order="C")
    return LinearScores(Map(W, -mean @ W))


def _spread_of_copies(X: Array, views: int) -> Array:
    """How each row differs from the mean of its recording and that recording's copies."""
    by_view = X.reshape(views, -1, X.shape[1])
    return (by_view - by_view.mean(axis=0)).reshape(X.shape) * _COPIES_SPREAD_WEIGHT**0.5


def _ordinary_rows(X: Array, weights: Array, nuisance: Nuisance) -> list[Array]:
    """Weighted rows for how ordinary speech varies, and for how it differs from neutral speech."""
    ordinary = nuisance.ordinary
    if ordinary is None:
        return []
    middle = ordinary.mean(axis=0)
    rows = [(ordinary - middle) * (_ORDINARY_SPREAD_WEIGHT / len(ordinary)) ** 0.5]
    if nuisance.neutral is not None and nuisance.neutral.any():
        neutral_mean = np.where(nuisance.neutral, weights, 0) @ X / weights[nuisance.neutral].sum()
        rows.append((middle - neutral_mean)[None] * _ORDINARY_OFFSET_WEIGHT**0.5)
    return rows


def balanced_weights(y: Array, within: Array | None = None) -> Array:
    """A weight for each row. Each class has the same share of 1, divided by `within` or evenly."""
    within = np.ones(len(y)) if within is None else within
    weights = within / np.bincount(y, within)[y]
    return weights / weights.sum()
