"""How far a recording lies from the training data, under probabilistic PCA."""

import math
from dataclasses import dataclass

import numpy as np

from ser.learning.maps import Map, column_moments
from ser.learning.reducers import pca
from ser.learning.workspace import Workspace
from ser.runtime.arrays import Array

FAMILIAR_SHARE = 0.99  # of held-out recordings

_MAX_COMPONENTS = 32
_MAX_ROWS = 1_500


@dataclass(frozen=True)
class ProbabilisticPCA:
    """A Gaussian with a variance along each leading component, and one for all that is left."""

    mean: Array  # columns
    components: Map
    variances: Array  # components
    residual: float  # the total variance outside the components

    def distances(self, X: Array) -> Array:
        """The mean of each row's distances along and from the components; about 1 in training."""
        along = self.components(X) ** 2
        off = ((X - self.mean) ** 2).sum(axis=1) - along.sum(axis=1)
        return ((along / self.variances).mean(axis=1) + off / self.residual) / 2


@dataclass(frozen=True)
class NoveltyDetector:
    """Marks the rows that lie far from the training rows."""

    density: ProbabilisticPCA
    threshold: float  # the distance that nearly all held-out recordings stay within

    def __call__(self, X: Array) -> Array:
        """For each row, whether it is unlike the training rows."""
        return self.density.distances(X) > self.threshold


def fit_density(X: Array) -> ProbabilisticPCA:
    """Fit the Gaussian to an evenly spaced sample of the rows."""
    X = X[:: math.ceil(len(X) / _MAX_ROWS)]
    mean, variance = column_moments(X)
    count = max(1, min(_MAX_COMPONENTS, len(X) // 10))
    solution = pca(Workspace(X, np.zeros(len(X))), count)
    residual = max(variance.sum() - solution.eigenvalues.sum(), 0.01 * variance.sum(), 1e-30)
    return ProbabilisticPCA(mean, solution.projection, solution.eigenvalues, float(residual))
