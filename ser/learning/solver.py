"""Algorithm 1 of Xu et al. (2016), with a ridge: the solver under every reducer."""

import re
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import scipy.linalg
from scipy.sparse import csr_array

from ser.learning.coordinates import Coordinates
from ser.learning.maps import Map
from ser.runtime.arrays import Array, chunks, scratch_matrix

Dimension: TypeAlias = int | str  # a count, or a cumulative contribution such as "90%"


def parse_dimension(value: object) -> Dimension:
    """From a number or text, or a ValueError."""
    text = str(value).replace(" ", "")
    if re.fullmatch(r"[1-9][0-9]{0,5}", text):
        return int(text)
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?%", text) and 0 < float(text[:-1]) <= 100:
        return text
    raise ValueError("a dimension is a count such as 9, or a cumulative contribution such as 90%.")


@dataclass(frozen=True)
class Moments:
    """All that the solver needs of a graph W with degrees D. They are linear in W."""

    adjacency: Array  # Z'WZ
    degree: Array  # Z'DZ
    total: Array  # Z'D1
    volume: float  # 1'D1

    def plus(self, weight: float, other: "Moments") -> "Moments":
        """Those of W + weight x the other's W."""
        return Moments(
            self.adjacency + weight * other.adjacency,
            self.degree + weight * other.degree,
            self.total + weight * other.total,
            self.volume + weight * other.volume,
        )

    @property
    def laplacian(self) -> Array:
        """Z'(D - W)Z."""
        return self.degree - self.adjacency


def graph_moments(Z: Array, W: csr_array) -> Moments:
    """For Z of rows x coordinates, and a symmetric W of rows x rows."""
    W = W.astype(Z.dtype)
    degrees = W.sum(axis=1)
    adjacency = np.zeros((Z.shape[1], Z.shape[1]))
    for rows in chunks(len(Z)):
        adjacency += Z[rows].T @ (W[rows] @ Z)
    return Moments(adjacency, scatter(Z, degrees), degrees @ Z, float(degrees.sum()))


def class_moments(Z: Array, factor: csr_array) -> Moments:
    """Of W = F F', whose rows sum to 1. `Z` is centred."""
    sums = (factor.T.astype(Z.dtype) @ Z).astype(np.float64)
    return Moments(sums.T @ sums, scatter(Z), np.zeros(Z.shape[1]), len(Z))


def scatter(Z: Array, weights: Array | None = None) -> Array:
    """Z' diag(weights) Z."""
    total = np.zeros((Z.shape[1], Z.shape[1]))
    for rows in chunks(len(Z)):
        part = Z[rows] if weights is None else Z[rows] * np.sqrt(weights[rows])[:, None]
        total += part.T @ part
    return total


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

    def contribution(self) -> Array:
        """Cumulative shares of the eigenvalues; meaningful if all were computed."""
        return np.cumsum(self.eigenvalues) / self.eigenvalues.sum()


def diffuse(space: Coordinates, graph: Moments, ridge: float, count: int | None) -> Solution:
    """Solve Z'WZ a = lambda (Z'DZ + ridge) a, where lambda = 1 - eta (equations 20 and 21)."""
    # Centring with the degrees as weights removes the trivial, constant eigenvector.
    centre = graph.total / graph.volume
    trivial = np.outer(graph.total, centre)
    return solve(space, graph.adjacency - trivial, graph.degree - trivial, ridge, count, centre)


def solve(
    space: Coordinates,
    objective: Array,
    constraint: Array | None,
    ridge: float,
    count: int | None,
    centre: Array | None = None,
) -> Solution:
    """The `count` directions with the largest a'Aa / a'(B + ridge x mean eigenvalue of B)a.

    Without a constraint B, the directions are orthonormal. Those with no positive eigenvalue
    carry nothing and are left out, so there may be fewer than `count`. A and B are overwritten.
    """
    size = len(objective)
    # What is this small beside its fellows is rounding error.
    noise = max(1e-9, 100 * float(np.finfo(space.Z.dtype).eps))
    if constraint is not None:
        unit = np.trace(constraint) / space.rank
        constraint.flat[:: size + 1] += max(ridge, noise) * max(unit, 1e-30)
    top = None if count is None or count >= size else (size - count, size - 1)
    values, vectors = scipy.linalg.eigh(  # transposed, LAPACK can work in place
        objective.T,
        None if constraint is None else constraint.T,
        subset_by_index=top,
        overwrite_a=True,
        overwrite_b=True,
        check_finite=False,
    )
    keep = max(1, np.count_nonzero(values > noise * values[-1]))
    values, vectors = np.maximum(values[::-1][:keep], 1e-30), vectors[:, ::-1][:, :keep]

    shift = 0 if centre is None else centre @ vectors
    embedded = scratch_matrix(len(space.Z), len(values), np.float64)
    for rows in chunks(len(space.Z)):
        embedded[rows] = space.Z[rows] @ vectors - shift
    # Each output's most extreme training row is positive, whichever sign LAPACK returned.
    signs = np.where(embedded.max(axis=0) >= -embedded.min(axis=0), 1.0, -1.0)
    embedded *= signs
    return Solution(values, space.map_for(vectors, -shift).scaled(signs), embedded)
