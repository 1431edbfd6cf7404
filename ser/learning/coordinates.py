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


def feature_coordinates(X: Array, *, single_precision: bool = False) -> Coordinates:
    """The features themselves or, if there are fewer rows than columns, a basis of their span."""
    if len(X) < X.shape[1]:
        return kernel_coordinates(X, None)
    origin = X.mean(axis=0, dtype=np.float64)
    Z = scratch_matrix(len(X), X.shape[1], np.float32 if single_precision else np.float64)
    for rows in chunks(len(X)):
        Z[rows] = X[rows] - origin
    return Coordinates(Z, origin, min(len(X) - 1, X.shape[1]))


def kernel_coordinates(X: Array, width: float | None, landmarks: int | None = None) -> Coordinates:
    """The coordinates of a Gaussian kernel or, if `width` is None, of a linear one.

    The Gaussian's rho^2 is `width` x the total variance. At most `landmarks` rows become anchors.
    """
    rho2 = width * total_variance(X) if width else None
    if landmarks is None or landmarks >= len(X):
        lower, order = _pivoted_cholesky(X, rho2, tolerance=1e-10)
        anchor_count = lower.shape[1]
        anchors, factor = X[order[:anchor_count]], lower[:anchor_count]
        Z = lower[np.argsort(order)]
    else:
        sample = X[np.random.default_rng(0).permutation(len(X))[:landmarks]]
        lower, order = _pivoted_cholesky(sample, rho2, tolerance=1e-5)
        anchor_count = lower.shape[1]
        anchors, factor = sample[order[:anchor_count]], lower[:anchor_count]
        Z = _nystrom(X, anchors, factor, rho2)
    origin = Z.mean(axis=0, dtype=np.float64)
    Z -= origin.astype(Z.dtype)

    def on_anchors(directions: Array) -> Array:
        return scipy.linalg.solve_triangular(factor.T, directions, check_finite=False)

    def on_features(directions: Array) -> Array:
        return anchors.T @ on_anchors(directions)

    if rho2:
        return Coordinates(
            Z, origin, rank=len(X) - 1, weights=on_anchors, anchors=anchors, rho2=rho2
        )
    return Coordinates(Z, origin, rank=min(len(X) - 1, X.shape[1]), weights=on_features)


def _pivoted_cholesky(X: Array, rho2: float | None, tolerance: float) -> tuple[Array, Array]:
    """Factorise the kernel matrix as L L'. Returns L, rows x rank, and the order of its rows.

    Pivoting puts last the rows that the others already span, such as duplicates.
    """
    precise = np.asarray(X, np.float64)
    gram = gaussian(precise, precise, rho2) if rho2 else precise @ precise.T
    if gram[0, 0] == 0:  # all-zero features still get a coordinate
        gram[0, 0] = 1e-300
    packed, pivots, rank, _ = scipy.linalg.lapack.dpstrf(
        gram.T, tol=tolerance * gram.diagonal().max(), lower=True, overwrite_a=True
    )
    return np.tril(packed[:, :rank]), pivots - 1  # LAPACK counts from 1


def _nystrom(X: Array, anchors: Array, factor: Array, rho2: float | None) -> Array:
    """The coordinates L^-1 k(anchors, x) of each row, in float32, for L = `factor`.

    What all rows share is taken out first and put back last, or it would use up the precision.
    """
    inverse = scipy.linalg.lapack.dtrtri(factor, lower=True)[0]
    whiten = np.asfortranarray(inverse, np.float32)
    mean_coordinates = factor.mean(axis=0)  # of the anchors
    mean_kernel = factor @ mean_coordinates
    middle = anchors.mean(axis=0)
    centred_anchors = anchors - middle
    Z = scratch_matrix(len(X), len(anchors))
    for rows in chunks(len(X), 1_024):
        if rho2:
            K = squared_distances(X[rows] - middle, centred_anchors)
            K /= -rho2
            np.exp(K, out=K)
        else:
            K = X[rows] @ anchors.T
        K -= mean_kernel.astype(K.dtype)
        Z[rows] = scipy.linalg.blas.strmm(1, whiten, K.T, lower=True, overwrite_b=True).T
        Z[rows] += mean_coordinates.astype(np.float32)
    return Z
