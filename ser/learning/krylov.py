"""Block Lanczos, for a symmetric matrix known only by its products with a few vectors."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
import scipy.linalg

from ser.runtime.arrays import Array

Operator: TypeAlias = Callable[[Array], Array]  # V -> A V

BLOCK = 16  # vectors at a time: enough for BLAS to run near its peak


def krylov_bases(times: Operator, start: Array, most: int) -> Iterator[tuple[Array, Array]]:
    """Ever longer orthonormal bases Q of the span of V, AV, AAV..., each with AQ.

    V is `start`, and Q has at most `most` columns.
    """
    Q, AQ = (np.empty((len(start), most), start.dtype, order="F") for _ in range(2))
    block, width = start, start.shape[1]
    for end in range(width, most + 1, width):
        earlier = Q[:, : end - width]
        for _ in range(2):  # once leaves too much behind, where the space is nearly exhausted
            block = block - earlier @ (earlier.T @ block)
            block = scipy.linalg.qr(block, mode="economic", check_finite=False)[0]
        Q[:, end - width : end] = block
        AQ[:, end - width : end] = block = times(block)
        yield Q[:, :end], AQ[:, :end]


def leading_eigenpairs(
    times: Operator, size: int, count: int, tolerance: float
) -> tuple[Array, Array] | None:
    """The `count` largest eigenvalues, ascending, and their vectors; None if that is not certain.

    `tolerance` bounds the residuals, as a share of the largest eigenvalue.
    """
    start = np.random.default_rng(0).standard_normal((size, BLOCK))
    for step, (Q, AQ) in enumerate(krylov_bases(times, start, size // 2), 1):
        if Q.shape[1] < count + BLOCK or (step > 4 and step % 3):
            continue
        values, mixing = np.linalg.eigh(Q.T @ AQ)
        values, mixing, slack = values[-count:], mixing[:, -count:], tolerance * values[-1]
        vectors = Q @ mixing
        if np.linalg.norm(AQ @ mixing - vectors * values, axis=0).max() <= slack:
            # A block finds no more copies of a repeated eigenvalue than it has vectors.
            real = values[values > slack]
            repeated = (real[BLOCK - 1 :] - real[: 1 - BLOCK] <= 10 * slack).any()
            return None if repeated else (values, vectors)
    return None
