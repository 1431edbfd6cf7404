"""The array type used in annotations, and ways to work through a long one."""

import tempfile
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]

_LARGEST_IN_MEMORY = 2**28  # bytes


def chunks(length: int, size: int = 2048) -> Iterator[slice]:
    """Consecutive slices that cover `length` rows."""
    return (slice(start, start + size) for start in range(0, length, size))


def scratch_matrix(rows: int, columns: int, dtype: DTypeLike = np.float32) -> Array:
    """An empty matrix. A large one lives in a temporary file, paged in as it is used."""
    if rows * columns * np.dtype(dtype).itemsize <= _LARGEST_IN_MEMORY:
        return np.empty((rows, columns), dtype)
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, np.dtype(dtype), "w+", shape=(rows, columns)))
