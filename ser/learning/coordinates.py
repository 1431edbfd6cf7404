"""Explicit coordinates for a kernel, so that kernel methods can be solved as linear ones.

With K = L L' over a set of anchor rows, z(x) = L^-1 k(anchors, x) reproduces the kernel between
anchors. That is exact when every row is an anchor, and the Nystrom approximation otherwise.
"""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from ser.learning.maps import Map, gaussian, total_variance
from ser.runtime.arrays import Array, chunks, scratch_matrix


@dataclass(frozen=True)
class Coordinates:
    """The training rows as the solver sees them, and the way from features to there."""

    Z: Array  # rows x coordinates, centred
    origin: Array  # what was subtracted
    rank: int  # of the exact centred data, at most; it sets the unit of the ridge
    anchors: Array | None = None  # coordinates x features; None if Z is the features
    factor: Array | None = None  # L
    rho2: float | None = None  # None for the linear kernel

    def map_for(self, directions: Array, shift: Array | float) -> Map:
        """The map from features to (z - origin) @ directions + shift."""
        offset = shift - self.origin @ directions
        if self.anchors is None:
            return Map(directions, offset)
        weights = scipy.linalg.solve_triangular(self.factor, directions, lower=True, trans="T")
        if self.rho2 is None:
            return Map(self.anchors.T @ weights, offset)
        return Map(weights, offset, self.anchors, self.rho2)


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

    def kernel(rows: Array, anchors: Array) -> Array:
        return gaussian(rows, anchors, rho2) if rho2 else rows.astype(np.float64) @ anchors.T

    exact = landmarks is None or landmarks >= len(X)
    sample = X if exact else X[np.random.default_rng(0).permutation(len(X))[:landmarks]]
    gram = kernel(sample, sample)
    gram[0, 0] = gram[0, 0] or 1e-300  # all-zero features still get a coordinate
    # Pivoting leaves out the rows that the others already span, such as duplicates.
    packed, pivots, rank, _ = scipy.linalg.lapack.dpstrf(
        gram.T, tol=1e-10 * gram.diagonal().max(), lower=True, overwrite_a=True
    )
    lower, anchors = np.tril(packed[:, :rank]), sample[pivots[:rank] - 1]
    if exact:
        Z = lower[np.argsort(pivots)]
    else:
        whiten = scipy.linalg.solve_triangular(lower[:rank], np.eye(rank), lower=True).T
        Z = scratch_matrix(len(X), rank)
        for rows in chunks(len(X)):
            Z[rows] = kernel(X[rows], anchors) @ whiten
    origin = Z.mean(axis=0, dtype=np.float64)
    Z -= origin
    exact_rank = len(X) - 1 if rho2 else min(len(X) - 1, X.shape[1])
    return Coordinates(Z, origin, exact_rank, anchors, lower[:rank], rho2)
