"""Algorithm 1 of Xu et al. (2016), with a ridge: the solver under every reducer."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import scipy.linalg

from ser.learning.coordinates import Coordinates
from ser.learning.forms import Form, Moments
from ser.learning.krylov import BLOCK_VECTORS, leading_eigenpairs
from ser.learning.maps import Map, column_moments
from ser.runtime.arrays import Array, chunks, scratch_matrix

Dimension: TypeAlias = int | str  # a count, or a cumulative contribution such as "90%"

_MIN_LANCZOS_COORDINATES_PER_DIRECTION = 12  # with fewer, the dense solver is the quicker


def parse_dimension(value: object) -> Dimension:
    """Read a dimension from a number or text, or raise `ValueError`."""
    text = str(value).replace(" ", "")
    if re.fullmatch(r"[1-9][0-9]{0,5}", text):
        return int(text)
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?%", text) and 0 < float(text[:-1]) <= 100:
        return text
    raise ValueError("a dimension is a count such as 9, or a cumulative contribution such as 90%.")


@dataclass(frozen=True)
class Solution:
    """Eigenvalues, largest first, and the map onto their eigenvectors.

    The diffusion steps and the dimension only rescale and cut it, so a search shares one.
    """

    eigenvalues: Array
    projection: Map
    embedded: Array  # the training rows under `projection`: rows x eigenvalues

    def factors(self, dimension: Dimension, t: int = 0) -> Array:
        """lambda^t for each output that is kept (equations 22 and 23)."""
        if isinstance(dimension, str):
            share = float(dimension.removesuffix("%")) / 100
            dimension = 1 + int(np.searchsorted(self.contribution(), share - 1e-12))
        return self.eigenvalues[:dimension] ** t

    @cached_property
    def variances(self) -> Array:
        """The variance of each output over the training rows."""
        return column_moments(self.embedded)[1]

    def contribution(self) -> Array:
        """Cumulative shares of the eigenvalues; meaningful if all were computed."""
        return np.cumsum(self.eigenvalues) / self.eigenvalues.sum()


def diffuse(space: Coordinates, graph: Moments, ridge: float, count: int | None) -> Solution:
    """Solve Z'WZ a = lambda (Z'DZ + ridge) a, where lambda = 1 - eta (equations 20 and 21)."""
    if count and graph.edges is None and graph.classes is not None:
        count = min(count, graph.classes.shape[1])  # the rest have no eigenvalue
    constraint = with_ridge(space, graph.degree, graph.degrees, ridge)
    return solve(space, graph.adjacency, constraint, count, graph.centre)


def with_ridge(space: Coordinates, B: Array, degrees: Array, ridge: float) -> Array:
    """B + `ridge` x its mean eigenvalue, for a B that weighs the rows by `degrees`."""
    trace = np.trace(B) + (0 if space.lost is None else degrees @ space.lost)
    ridged = B.copy()
    mean_eigenvalue = max(trace / space.rank, 1e-30)
    ridged[np.diag_indices_from(B)] += max(ridge, _noise(space)) * mean_eigenvalue
    return ridged


def solve(
    space: Coordinates,
    objective: Form,
    constraint: Array | None,
    count: int | None,
    centre: Array | None = None,
) -> Solution:
    """Find the `count` directions a with the largest a'Aa / a'Ba, for the objective A.

    The constraint B is overwritten. Without one, the directions are orthonormal. Those with no
    positive eigenvalue carry nothing and are left out, so there may be fewer than `count`.
    """
    size = space.Z.shape[1]
    found = None
    if count and size > _MIN_LANCZOS_COORDINATES_PER_DIRECTION * (count + BLOCK_VECTORS):
        found = _by_lanczos(objective, constraint, count)
    values, vectors = found or _densely(objective, constraint, count)
    keep = max(1, np.count_nonzero(values > _noise(space) * values[-1]))
    values = np.maximum(values[::-1][:keep], 1e-30)
    vectors = vectors[:, ::-1][:, :keep]

    shift = 0 if centre is None else centre @ vectors
    embedded = scratch_matrix(len(space.Z), len(values), np.float64)
    for rows in chunks(len(space.Z)):
        embedded[rows] = space.Z[rows] @ vectors.astype(space.Z.dtype) - shift
    # Each output's most extreme training row is positive, whichever sign LAPACK returned.
    signs = np.where(embedded.max(axis=0) >= -embedded.min(axis=0), 1.0, -1.0)
    embedded *= signs
    return Solution(values, space.map_for(vectors, -shift).scaled(signs), embedded)


def _noise(space: Coordinates) -> float:
    """The share of the largest eigenvalue below which another is only rounding error."""
    return max(1e-9, 100 * float(np.finfo(space.Z.dtype).eps))


def _densely(A: Form, B: Array | None, count: int | None) -> tuple[Array, Array]:
    """The `count` largest eigenvalues, ascending, and their vectors, from the full matrices."""
    size = len(A.matrix)
    top = (size - count, size - 1) if count and count < size // 4 else None  # or all is quicker
    values, vectors = scipy.linalg.eigh(  # transposed, LAPACK can work in place
        A.matrix.T,
        None if B is None else B.T,
        subset_by_index=top,
        overwrite_b=True,
        check_finite=False,
    )
    if count:
        return values[-count:], vectors[:, -count:]
    return values, vectors


def _by_lanczos(A: Form, B: Array | None, count: int) -> tuple[Array, Array] | None:
    """What `_densely` gives, from products with A alone; None if that is not certain.

    With B = L L', the eigenvectors of L^-1 A L^-T are L'a.
    """
    size = A.Z.shape[1]
    tolerance = np.finfo(A.Z.dtype).eps ** 0.5  # eigenvalues err by its square
    if B is None:
        return leading_eigenpairs(A.times, size, count, tolerance)
    L = scipy.linalg.cholesky(B.T, lower=True, check_finite=False)

    def divided(V: Array, trans: str) -> Array:
        return scipy.linalg.solve_triangular(L, V, trans, lower=True, check_finite=False)

    def times(V: Array) -> Array:
        return divided(A.times(divided(V, "T")), "N")

    found = leading_eigenpairs(times, size, count, tolerance)
    if found is None:
        return None
    values, vectors = found
    return values, divided(vectors, "T")
