"""The one shape that every fitted projection and SVM takes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ser.runtime.arrays import Array, chunks


@dataclass(frozen=True)
class Map:
    """x -> x W + b or, with `anchors`, x -> k(x, anchors) W + b for a Gaussian kernel k."""

    weights: Array  # inputs or anchors x outputs
    offset: Array  # outputs
    anchors: Array | None = None  # anchors x inputs
    rho2: float = 1.0

    def __call__(self, X: Array) -> Array:
        """Map rows x inputs to rows x outputs."""
        out = np.empty((len(X), len(self.offset)))
        for rows in chunks(len(X)):
            out[rows] = self.inputs(X[rows]) @ self.weights + self.offset
        return out

    def inputs(self, X: Array) -> Array:
        """What the weights apply to: `X` itself, or its kernel values with the anchors."""
        return X if self.anchors is None else gaussian(X, self._anchors, self.rho2)

    @cached_property
    def _anchors(self) -> Array:
        return np.asarray(self.anchors, np.float64)

    def scaled(self, factors: Array) -> "Map":
        """This map with only its first outputs, one for each factor, multiplied by it."""
        keep = slice(len(factors))
        # In the order that a model file has, so that its sums are the same before and after saving.
        weights = np.multiply(self.weights[:, keep], factors, order="C")
        return replace(self, weights=weights, offset=self.offset[keep] * factors)


def squared_distances(X: Array, Z: Array) -> Array:
    """|x - z|^2, rows of X x rows of Z."""
    distances = X @ Z.T
    distances *= -2
    distances += np.einsum("ij,ij->i", X, X)[:, None]
    distances += np.einsum("ij,ij->i", Z, Z)
    return np.maximum(distances, 0, out=distances)


def gaussian(X: Array, Z: Array, rho2: float) -> Array:
    """exp(-|x - z|^2 / rho^2), rows of X x rows of Z, in float64."""
    exponents = squared_distances(np.asarray(X, np.float64), np.asarray(Z, np.float64))
    exponents /= -rho2
    return np.exp(exponents, out=exponents)


def column_moments(X: Array) -> tuple[Array, Array]:
    """Each column's mean and variance, without a copy of `X`."""
    mean = X.mean(axis=0, dtype=np.float64)
    squares = np.sum([((X[rows] - mean) ** 2).sum(axis=0) for rows in chunks(len(X))], axis=0)
    return mean, squares / len(X)


def total_variance(X: Array) -> float:
    """The sum of the columns' variances, or 1 if that is 0. It is the unit of kernel widths."""
    return float(column_moments(X)[1].sum()) or 1.0
