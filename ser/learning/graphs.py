"""Graphs over the training rows, as sparse symmetric adjacency matrices."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array, csr_array

from ser.runtime.arrays import Array, chunks
from ser.runtime.jit import kernel

_MAX_CELL_ROWS = 5_000  # neighbours are sought exactly within a cell, and not between cells


def class_factor(y: Array) -> csr_array:
    """F with F F' = W_LDA (equation 24), which therefore never needs to be dense.

    W_LDA projects onto the span of the classes' indicators. Where `y` has numbers, rows x outputs,
    W projects onto their span and the constants.
    """
    if y.ndim == 2:
        scale = np.where(np.ptp(y, axis=0), y.std(axis=0), np.inf)
        basis, spreads, _ = np.linalg.svd((y - y.mean(axis=0)) / scale, full_matrices=False)
        independent = spreads > 1e-6 * len(y) ** 0.5
        return csr_array(np.c_[np.full(len(y), len(y) ** -0.5), basis[:, independent]])
    _, classes, counts = np.unique(y, return_inverse=True, return_counts=True)
    return csr_array((counts[classes] ** -0.5, (np.arange(len(y)), classes)))


def neighbour_graph(X: Array, k: int, weights: str = "binary", y: Array | None = None) -> csr_array:
    """Join i and j if either is among the other's `k` nearest (equation 26).

    Heat weights are exp(-d^2 / mean d^2) over the edges. With `y`, only rows of one class join.
    """
    rows, columns, distances = _nearest(X, k, y, same_class=True)
    if weights == "heat" and distances.any():
        values = np.exp(-distances / distances.mean())
    else:
        values = np.ones(len(rows))
    return _symmetric(values, rows, columns, len(X))


def penalty_graph(X: Array, y: Array, k: int) -> csr_array:
    """Join each class's closest pairs with other classes, `k` per row it has: MFA's margin."""
    rows, columns, distances = _nearest(X, 4 * k, y, same_class=False)
    closest = []
    for label in np.unique(y):
        pairs = np.flatnonzero(y[rows] == label)
        by_distance = pairs[np.argsort(distances[pairs], kind="stable")]
        closest.append(by_distance[: k * np.count_nonzero(y == label)])
    keep = np.concatenate(closest)
    return _symmetric(np.ones(len(keep)), rows[keep], columns[keep], len(X))


def _symmetric(values: Array, rows: Array, columns: Array, size: int) -> csr_array:
    directed = coo_array((values, (rows, columns)), shape=(size, size)).tocsr()
    return directed.maximum(directed.T)


def _nearest(X: Array, k: int, y: Array | None, *, same_class: bool) -> list[Array]:
    """Find each row's `k` nearest in its class or, without `same_class`, outside it.

    Returns three arrays with an entry for each edge: the row, its neighbour, the squared distance.
    """
    edges = []
    for cell in _cells(X, np.arange(len(X))):
        points = X[cell]
        labels = np.zeros(len(cell), int) if y is None else y[cell].astype(int)
        nearest = np.zeros((len(cell), k), int)
        lengths = np.full((len(cell), k), np.inf)
        squares = np.einsum("ij,ij->i", points, points)
        for part in chunks(len(cell), 256):
            products = points[part] @ points[: part.stop].T
            _keep_nearest(products, part.start, squares, labels, same_class, nearest, lengths)
        rows, ranks = np.nonzero(np.isfinite(lengths))
        edges.append((cell[rows], cell[nearest[rows, ranks]], lengths[rows, ranks].clip(0)))
    return [np.concatenate(column) for column in zip(*edges, strict=True)]


@kernel
def _keep_nearest(
    products: Array,
    first: int,
    squares: Array,
    y: Array,
    same_class: bool,
    nearest: Array,
    lengths: Array,
) -> None:
    """Update each row's `nearest` rows and their squared `lengths`, both sorted, in place.

    `products` has the inner products of the rows from `first` on with all earlier rows, and
    `squares` each row's with itself. Each such pair is offered to the lists of both of its rows.
    """
    last = nearest.shape[1] - 1
    furthest = np.empty(len(lengths))
    for i in range(len(lengths)):
        furthest[i] = lengths[i, last]
    for i in range(first, first + len(products)):
        row_products = products[i - first]
        for j in range(i):
            length = squares[i] + squares[j] - (row_products[j] + row_products[j])
            if length < max(furthest[i], furthest[j]) and (y[i] == y[j]) == same_class:
                for row, other in ((i, j), (j, i)):
                    if length < furthest[row]:
                        rank = last
                        while rank > 0 and lengths[row, rank - 1] > length:
                            lengths[row, rank] = lengths[row, rank - 1]
                            nearest[row, rank] = nearest[row, rank - 1]
                            rank -= 1
                        lengths[row, rank], nearest[row, rank] = length, other
                        furthest[row] = lengths[row, last]


def _cells(X: Array, rows: Array) -> Iterator[Array]:
    """Divide `rows` into cells of rows that lie near each other, which keeps the cost linear.

    A large set is halved across its direction of greatest spread.
    """
    if len(rows) <= _MAX_CELL_ROWS:
        yield rows
        return
    sample = X[rows[:: len(rows) // 256]]
    direction = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)[2][0]
    position = np.concatenate([X[rows[part]] @ direction for part in chunks(len(rows))])
    for half in np.array_split(rows[np.argsort(position, kind="stable")], 2):
        yield from _cells(X, np.sort(half))
