"""A few coordinates in which the reducers have nearly the solutions that they have in all.

The class directions for any ridge r are (K + r)^-1 Y, for the kernel matrix K and the classes'
indicators Y. These lie close to the span of Y, KY, KKY..., and so do the leading principal
components, of which the neighbour graph's smooth directions are mostly made. So that one span
serves a whole search.
"""

from dataclasses import replace

import numpy as np

from ser.learning.coordinates import Coordinates
from ser.learning.graphs import class_factor
from ser.learning.krylov import Operator, krylov_bases
from ser.learning.maps import total_variance
from ser.runtime.arrays import Array

MAX_COMPONENTS = 48  # that the span holds well

_KRYLOV_STEPS = 18
_MIN_VECTORS_PER_STEP = 8


def worth_compressing(coordinate_count: int, y: Array) -> bool:
    """Whether compression would leave less than a third of so many coordinates."""
    return coordinate_count > 3 * _KRYLOV_STEPS * _vectors_per_step(y)


def _vectors_per_step(y: Array) -> int:
    return max(_MIN_VECTORS_PER_STEP, _target_rank(y))


def _target_rank(y: Array) -> int:
    """How many directions the classes, or the numbers, can span."""
    return y.max() if y.ndim == 1 else y.shape[1]


def compressed(full: Coordinates, y: Array) -> Coordinates:
    """Cut `full` down to the few coordinates that matter for the targets `y`."""
    lengths = np.einsum("ij,ij->i", full.Z, full.Z)
    Z, dual, lost = _compress(lambda V: full.Z @ (V.T @ full.Z).T, lengths, y)
    basis = full.Z.T @ dual
    weights = full.weights(basis.astype(np.float64))
    return replace(full, Z=Z, origin=full.origin @ basis, weights=lambda A: weights @ A, lost=lost)


def compressed_kernel(X: Array, distances: Array, width: float, y: Array) -> Coordinates:
    """The few coordinates of the exact Gaussian kernel, found without factorising it.

    `distances` has the squared distances between the rows of `X`.
    """
    rho2 = width * total_variance(X)
    K = np.multiply(distances, -1 / rho2)
    np.exp(K, out=K)
    means = K.mean(axis=0, dtype=np.float64)
    K -= (means - means.mean()).astype(K.dtype)
    K -= means.astype(K.dtype)[:, None]
    Z, dual, lost = _compress(lambda V: (V.T @ K).T, K.diagonal(), y)
    weights = dual - dual.mean(axis=0, dtype=np.float64)
    return Coordinates(
        Z,
        origin=means @ weights,
        rank=len(X) - 1,
        weights=lambda A: weights @ A,
        anchors=X,
        rho2=rho2,
        lost=lost,
    )


def _compress(times: Operator, diagonal: Array, y: Array) -> tuple[Array, Array, Array]:
    """Compress a centred kernel matrix K, given its products and its diagonal.

    Returns the coordinates K A with A'KA = I, that A, and what K's diagonal loses.
    """
    start = _starting_vectors(y).astype(diagonal.dtype)
    Q, KQ = list(krylov_bases(times, start, _KRYLOV_STEPS * start.shape[1]))[-1]
    values, vectors = np.linalg.eigh((Q.T @ KQ).astype(np.float64))
    kept = values > 10 * np.finfo(Q.dtype).eps * max(values[-1], 1e-20)  # the rest is rounding
    kept[-1] = True
    whiten = (vectors[:, kept] / np.sqrt(np.maximum(values[kept], 1e-30))).astype(Q.dtype)
    Z = KQ @ whiten
    lost = np.maximum(diagonal - np.einsum("ij,ij->i", Z, Z), 0)
    return Z, Q @ whiten, lost


def _starting_vectors(y: Array) -> Array:
    """Centred columns that span the targets, filled up to a step's width with random ones."""
    start = np.random.default_rng(0).standard_normal((len(y), _vectors_per_step(y)))
    if y.ndim == 1:
        start[:, : _target_rank(y)] = y[:, None] == np.arange(_target_rank(y))
    else:
        basis = class_factor(y).toarray()[:, 1:]
        start[:, : basis.shape[1]] = basis * len(y) ** 0.5
    return start - start.mean(axis=0)
