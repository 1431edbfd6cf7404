"""How far a recording lies from the training data, under probabilistic PCA."""

from dataclasses import dataclass

import numpy as np

from ser.learning.maps import Map, column_moments
from ser.learning.reducers import pca
from ser.learning.workspace import Workspace
from ser.runtime.arrays import Array

_COMPONENTS = 32
_MOST_ROWS = 1_500


@dataclass(frozen=True)
class Spread:
    mean: Array
    components: Map
    variances: Array
    leftover: float  # the variance outside the components

    def distances(self, X: Array) -> Array:
        """About 1 for a training row: the mean of its distance along and from the components."""
        along = self.components(X) ** 2
        off = ((X - self.mean) ** 2).sum(axis=1) - along.sum(axis=1)
        return ((along / self.variances).mean(axis=1) + off / self.leftover) / 2


def fit_spread(X: Array) -> Spread:
    X = X[:: -(-len(X) // _MOST_ROWS)]
    mean, variance = column_moments(X)
    solution = pca(Workspace(X, np.zeros(len(X))), max(1, min(_COMPONENTS, len(X) // 10)))
    leftover = max(variance.sum() - solution.eigenvalues.sum(), 0.01 * variance.sum(), 1e-30)
    return Spread(mean, solution.projection, solution.eigenvalues, float(leftover))
