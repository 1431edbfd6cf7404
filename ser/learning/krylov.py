"""Block Lanczos, for a symmetric matrix known only by its products with a few vectors."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
import scipy.linalg

from ser.runtime.arrays import Array

Operator: TypeAlias = Callable[[Array], Array]  # V -> A V

BLOCK_VECTORS = 16  # enough for BLAS to run near its peak


def krylov_bases(times: Operator, start: Array, max_columns: int) -> Iterator[tuple[Array, Array]]:
    """Yield ever longer orthonormal bases Q of the span of V, AV, AAV..., each with AQ.

    V is `start`. Each basis is a view of the next one.
    """
    Q = np.empty((len(start), max_columns), start.dtype, order="F")
    AQ = np.empty_like(Q)
    block = start
    width = start.shape[1]
    for end in range(width, max_columns + 1, width):
        earlier = Q[:, : end - width]
        for _ in range(2):  # once leaves too much behind, where the space is nearly exhausted
            block = block - earlier @ (earlier.T @ block)
            block = scipy.linalg.qr(block, mode="economic", check_finite=False)[0]
        Q[:, end - width : end] = block
        block = times(block)
        AQ[:, end - width : end] = block
        yield Q[:, :end], AQ[:, :end]


def leading_eigenpairs(
    times: Operator, size: int, count: int, tolerance: float
) -> tuple[Array, Array] | None:
    """The `count` largest eigenvalues, ascending, and their vectors; None if that is not certain.

    `tolerance` bounds the residuals, as a share of the largest eigenvalue.
    """
    start = np.random.default_rng(0).standard_normal((size, BLOCK_VECTORS))
    for step, (Q, AQ) in enumerate(krylov_bases(times, start, size // 2), 1):
        due = step <= 4 or step % 3 == 0  # a check costs more as the basis grows
        if not due or Q.shape[1] < count + BLOCK_VECTORS:
            continue
        values, mixing = np.linalg.eigh(Q.T @ AQ)
        values, mixing = values[-count:], mixing[:, -count:]
        slack = tolerance * values[-1]
        vectors = Q @ mixing
        residuals = np.linalg.norm(AQ @ mixing - vectors * values, axis=0)
        if residuals.max() <= slack:
            return None if _may_miss_repeats(values, slack) else (values, vectors)
    return None


def _may_miss_repeats(values: Array, slack: float) -> bool:
    """Whether an eigenvalue recurs as often as a block has vectors. It can find no more."""
    positive = values[values > slack]
    ranges = positive[BLOCK_VECTORS - 1 :] - positive[: 1 - BLOCK_VECTORS]
    return bool((ranges <= 10 * slack).any())
