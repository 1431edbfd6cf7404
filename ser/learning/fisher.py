"""Feature selection by Fisher's discriminant ratio."""

import numpy as np

from ser.learning.graphs import class_factor
from ser.learning.maps import column_moments
from ser.runtime.arrays import Array, chunks


def fisher_scores(X: Array, y: Array) -> Array:
    """Each column's between-class scatter over its within-class scatter; 0 if it is constant.

    Where `y` has numbers, that is the variance that they explain over the rest: R^2 / (1 - R^2).
    """
    mean, variance = column_moments(X)
    factor = class_factor(y)
    sums = np.sum([factor[rows].T @ (X[rows] - mean) for rows in chunks(len(X))], axis=0)
    between = (sums**2).sum(axis=0) / len(X)
    varies = variance > 1e-20 * mean**2
    within = np.maximum(variance - between, 1e-12 * variance)
    return np.divide(between, within, out=np.zeros(len(mean)), where=varies)


def strongest(scores: Array, drop: int) -> Array:
    """A mask without the `drop` lowest scores."""
    kept = np.ones(len(scores), bool)
    kept[np.argsort(scores, kind="stable")[:drop]] = False
    return kept
