"""Explicit coordinates for a kernel, so that kernel methods can be solved as linear ones.

With K = L L' over a set of anchor rows, z(x) = L^-1 k(anchors, x) reproduces the kernel between
anchors. That is exact when every row is an anchor, and the Nystrom approximation otherwise.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from ser.learning.maps import Map, gaussian, squared_distances, total_variance
from ser.runtime.arrays import Array, chunks, scratch_matrix


@dataclass(frozen=True)
class Coordinates:
    """The training rows as the solver sees them, and the way from features to there."""

    Z: Array  # rows x coordinates, centred
    origin: Array  # what was subtracted
    rank: int  # of the exact centred data, at most; it sets the unit of the ridge
    # From directions to the same as weights on the features, or on the kernel with the anchors.
    weights: Callable[[Array], Array] = np.asarray
    anchors: Array | None = None
    rho2: float = 1.0
    lost: Array | None = None  # of each row's squared length, if coordinates have been left out

    def map_for(self, directions: Array, shift: Array | float) -> Map:
        """The map from features to (z - origin) @ directions + shift."""
        offset = shift - self.origin @ directions
        return Map(self.weights(directions), offset, self.anchors, self.rho2)


def feature_coordinates(X: Array, *, compact: bool = False) -> Coordinates:
    """The features themselves or, if there are fewer rows than columns, a basis of their span."""
    if len(X) < X.shape[1]:
        return kernel_coordinates(X, None)
    origin = X.mean(axis=0, dtype=np.float64)
    Z = scratch_matrix(len(X), X.shape[1], np.float32 if compact else np.float64)
    for rows in chunks(len(X)):
        Z[rows] = X[rows] - origin
    return Coordinates(Z, origin, min(len(X) - 1, X.shape[1]))


def kernel_coordinates(X: Array, width: float | None, landmarks: int | None = None) -> Coordinates:
    """Under a Gaussian kernel with rho^2 = `width` x total variance, or a linear one for None."""
    rho2 = width and width * total_variance(X)

    exact = landmarks is None or landmarks >= len(X)
    sample = X if exact else X[np.random.default_rng(0).permutation(len(X))[:landmarks]]
    precise = np.asarray(sample, np.float64)
    gram = gaussian(precise, precise, rho2) if rho2 else precise @ precise.T
    gram[0, 0] = gram[0, 0] or 1e-300  # all-zero features still get a coordinate
    # Pivoting leaves out the rows that the others already span, such as duplicates.
    tolerance = (1e-10 if exact else 1e-5) * gram.diagonal().max()
    packed, pivots, rank, _ = scipy.linalg.lapack.dpstrf(
        gram.T, tol=tolerance, lower=True, overwrite_a=True
    )
    lower, anchors = np.tril(packed[:, :rank]), sample[pivots[:rank] - 1]
    factor = lower[:rank]
    Z = lower[np.argsort(pivots)] if exact else _nystrom(X, anchors, factor, rho2)
    origin = Z.mean(axis=0, dtype=np.float64)
    Z -= origin.astype(Z.dtype)

    def on_anchors(directions: Array) -> Array:
        return scipy.linalg.solve_triangular(factor.T, directions, check_finite=False)

    if rho2:
        return Coordinates(Z, origin, len(X) - 1, on_anchors, anchors, rho2)
    return Coordinates(Z, origin, min(len(X) - 1, X.shape[1]), lambda A: anchors.T @ on_anchors(A))


def _nystrom(X: Array, anchors: Array, factor: Array, rho2: float | None) -> Array:
    """In float32. What all rows share is taken out first, or it would use up the precision."""
    inverse = scipy.linalg.lapack.dtrtri(factor, lower=True)[0]
    whiten = np.asfortranarray(inverse, np.float32)
    shared = factor.mean(axis=0)  # the anchors' mean, in these coordinates
    common, middle = factor @ shared, anchors.mean(axis=0) * bool(rho2)
    Z, centred = scratch_matrix(len(X), len(anchors)), anchors - middle
    for rows in chunks(len(X), 1_024):
        if rho2:
            part = squared_distances(X[rows] - middle, centred)
            np.exp(np.divide(part, -rho2, out=part), out=part)
        else:
            part = X[rows] @ anchors.T
        part -= common.astype(part.dtype)
        Z[rows] = scipy.linalg.blas.strmm(1, whiten, part.T, lower=True, overwrite_b=True).T
        Z[rows] += shared.astype(np.float32)
    return Z
