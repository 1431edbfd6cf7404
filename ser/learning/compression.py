"""A few coordinates in which the reducers have nearly the solutions that they have in all.

The class directions for any ridge r are (K + r)^-1 Y, for the kernel matrix K and the classes'
indicators Y. These lie close to the span of Y, KY, KKY..., and so do the leading principal
components, of which the neighbour graph's smooth directions are mostly made. So that one span
serves a whole search.
"""

from collections import deque
from dataclasses import replace

import numpy as np

from ser.learning.coordinates import Coordinates
from ser.learning.graphs import class_factor
from ser.learning.krylov import Operator, krylov_bases
from ser.learning.maps import total_variance
from ser.runtime.arrays import Array

MOST_COMPONENTS = 48  # that the span holds well

_STEPS = 18
_NARROWEST = 8  # vectors in a step


def worth_compressing(coordinates: int, y: Array) -> bool:
    return coordinates > 3 * _STEPS * max(_NARROWEST, _width(y))


def _width(y: Array) -> int:
    """How many directions the classes, or the numbers, can span."""
    return y.max() if y.ndim == 1 else y.shape[1]


def compressed(full: Coordinates, y: Array) -> Coordinates:
    lengths = np.einsum("ij,ij->i", full.Z, full.Z)
    Z, dual, lost = _compress(lambda V: full.Z @ (V.T @ full.Z).T, lengths, y)
    basis = full.Z.T @ dual
    weights = full.weights(basis.astype(np.float64))
    return replace(full, Z=Z, origin=full.origin @ basis, weights=weights.__matmul__, lost=lost)


def compressed_kernel(X: Array, distances: Array, width: float, y: Array) -> Coordinates:
    """Of the exact Gaussian kernel, which then needs no factorisation."""
    rho2 = width * total_variance(X)
    K = np.multiply(distances, -1 / rho2)
    np.exp(K, out=K)
    means = K.mean(axis=0, dtype=np.float64)
    K -= (means - means.mean()).astype(K.dtype)
    K -= means.astype(K.dtype)[:, None]
    Z, dual, lost = _compress(lambda V: (V.T @ K).T, K.diagonal(), y)
    weights = dual - dual.mean(axis=0, dtype=np.float64)
    return Coordinates(Z, means @ weights, len(X) - 1, weights.__matmul__, X, rho2, lost)


def _compress(times: Operator, diagonal: Array, y: Array) -> tuple[Array, Array, Array]:
    """For a centred K: coordinates K A with A'KA = I, that A, and what K's diagonal loses."""
    start = np.random.default_rng(0).standard_normal((len(y), max(_NARROWEST, _width(y))))
    if y.ndim == 1:
        start[:, : _width(y)] = y[:, None] == np.arange(_width(y))
    else:
        basis = class_factor(y).toarray()[:, 1:]
        start[:, : basis.shape[1]] = basis * len(y) ** 0.5
    start = (start - start.mean(axis=0)).astype(diagonal.dtype)
    ((Q, KQ),) = deque(krylov_bases(times, start, _STEPS * start.shape[1]), maxlen=1)
    values, vectors = np.linalg.eigh((Q.T @ KQ).astype(np.float64))
    real = values > 10 * np.finfo(Q.dtype).eps * max(values[-1], 1e-20)
    real[-1] = True
    whiten = (vectors[:, real] / np.sqrt(np.maximum(values[real], 1e-30))).astype(Q.dtype)
    Z = KQ @ whiten
    return Z, Q @ whiten, np.maximum(diagonal - np.einsum("ij,ij->i", Z, Z), 0)
