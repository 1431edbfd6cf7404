"""Graphs over the training rows, as sparse symmetric adjacency matrices."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array, csr_array

from ser.learning.maps import squared_distances
from ser.runtime.arrays import Array, chunks

_LARGEST_CELL = 6_000  # rows among which neighbours are sought exactly


def class_factor(y: Array) -> csr_array:
    """F with F F' = W_LDA (equation 24), which therefore never needs to be dense."""
    _, classes, counts = np.unique(y, return_inverse=True, return_counts=True)
    return csr_array((counts[classes] ** -0.5, (np.arange(len(y)), classes)))


def neighbour_graph(X: Array, k: int, weights: str = "binary", y: Array | None = None) -> csr_array:
    """Equation 26: i and j are joined if either is among the other's `k` nearest.

    Heat weights are exp(-d^2 / mean d^2) over the edges. With `y`, only rows of one class join.
    """
    rows, columns, distances = _nearest(X, k, y, same_class=True)
    heat = weights == "heat" and distances.any()
    values = np.exp(-distances / distances.mean()) if heat else np.ones(len(rows))
    return _symmetric(values, rows, columns, len(X))


def penalty_graph(X: Array, y: Array, k: int) -> csr_array:
    """MFA's margin: for each class, its closest pairs with other classes, `k` per row it has."""
    rows, columns, distances = _nearest(X, 4 * k, y, same_class=False)
    closest = []
    for label in np.unique(y):
        pairs = np.flatnonzero(y[rows] == label)
        closest.append(pairs[np.argsort(distances[pairs], kind="stable")[: k * (y == label).sum()]])
    keep = np.concatenate(closest)
    return _symmetric(np.ones(len(keep)), rows[keep], columns[keep], len(X))


def _symmetric(values: Array, rows: Array, columns: Array, size: int) -> csr_array:
    directed = coo_array((values, (rows, columns)), shape=(size, size)).tocsr()
    return directed.maximum(directed.T)


def _nearest(X: Array, k: int, y: Array | None, *, same_class: bool) -> list[Array]:
    """Rows, their nearest others, and the squared distances."""
    edges = []
    for cell in _cells(X, np.arange(len(X))):
        points, count = X[cell], min(k, len(cell))
        for part in chunks(len(cell), 512):
            distances = squared_distances(points[part], points)
            np.fill_diagonal(distances[:, part], np.inf)
            if y is not None:
                distances[(y[cell[part], None] == y[cell]) != same_class] = np.inf
            nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
            lengths = np.take_along_axis(distances, nearest, axis=1)
            rows, ranks = np.nonzero(np.isfinite(lengths))
            edges.append((cell[part][rows], cell[nearest[rows, ranks]], lengths[rows, ranks]))
    return [np.concatenate(column) for column in zip(*edges, strict=True)]


def _cells(X: Array, rows: Array) -> Iterator[Array]:
    """Halve a large set across its direction of greatest spread, which keeps the cost linear."""
    if len(rows) <= _LARGEST_CELL:
        yield rows
        return
    sample = X[rows[:: len(rows) // 256]]
    direction = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)[2][0]
    position = np.concatenate([X[rows[part]] @ direction for part in chunks(len(rows))])
    for half in np.array_split(rows[np.argsort(position, kind="stable")], 2):
        yield from _cells(X, np.sort(half))
