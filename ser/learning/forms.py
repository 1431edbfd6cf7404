"""The quadratic forms Z'MZ that reducers maximise and constrain, for graphs M over Z's rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array

from ser.runtime.arrays import Array, chunks


@dataclass(frozen=True)
class Form:
    """The matrix Z' E Z + S' diag(signs) S: a sparse term, one of low rank, or both."""

    Z: Array  # rows x coordinates
    edges: csr_array | None = None  # E, symmetric
    sums: Array | None = None  # S, a few x coordinates
    signs: Array | None = None

    def times(self, V: Array) -> Array:
        """Multiply by `V`, coordinates x a few, without building the matrix."""
        product = np.zeros(V.shape)
        if self.edges is not None:
            rows = self.edges @ (self.Z @ V.astype(self.Z.dtype))
            product += (rows.astype(self.Z.dtype).T @ self.Z).T
        if self.sums is not None:
            product += (self.sums.T * self.signs) @ (self.sums @ V)
        return product

    @cached_property
    def matrix(self) -> Array:
        """The form in full, coordinates x coordinates."""
        total = np.zeros((self.Z.shape[1],) * 2)
        if self.edges is not None:
            edges = self.edges.astype(self.Z.dtype)
            for rows in chunks(len(self.Z)):
                total += self.Z[rows].T @ (edges[rows] @ self.Z)
        if self.sums is not None:
            total += (self.sums.T * self.signs) @ self.sums
        return total


@dataclass(frozen=True)
class Moments:
    """All that the solver needs of the graph W = F F' + E, with degrees D. `Z` is centred."""

    Z: Array
    classes: csr_array | None  # F, such that the rows of F F' sum to 1
    edges: csr_array | None  # E

    @cached_property
    def degrees(self) -> Array:
        """The sum of each row of W."""
        degrees = np.zeros(len(self.Z)) if self.edges is None else self.edges.sum(axis=1)
        return degrees if self.classes is None else degrees + 1

    @cached_property
    def centre(self) -> Array:
        """The mean row, weighted by degree. Centring there removes the constant eigenvector."""
        shares = (self.degrees / self.degrees.sum()).astype(self.Z.dtype)
        return (shares @ self.Z).astype(np.float64)

    @cached_property
    def adjacency(self) -> Form:
        """Z'WZ, with Z centred on `centre`."""
        sums = [np.sqrt(self.degrees.sum()) * self.centre[None]]
        if self.classes is not None:
            sums.append(self.classes.T.astype(self.Z.dtype) @ self.Z)
        stacked = np.vstack(sums)
        signs = np.r_[-1, np.ones(len(stacked) - 1)]  # the centre's term is subtracted
        return Form(self.Z, self.edges, stacked, signs)

    @cached_property
    def degree(self) -> Array:
        """Z'DZ, with Z centred on `centre`."""
        total = scatter(self.Z, self.degrees)
        total -= np.outer(self.degrees.sum() * self.centre, self.centre)
        return total

    @cached_property
    def laplacian(self) -> Form:
        """Z'(D - W)Z, for a graph of edges alone."""
        return Form(self.Z, (diags_array(self.degrees) - self.edges).tocsr())


def scatter(Z: Array, weights: Array) -> Array:
    """Z' diag(weights) Z."""
    total = np.zeros((Z.shape[1], Z.shape[1]))
    roots = np.sqrt(weights).astype(Z.dtype)
    for rows in chunks(len(Z), 8_192):
        part = Z[rows] * roots[rows, None]
        total += part.T @ part
    return total
