"""The array types used in annotations, and ways to work through a long one."""

import functools
import tempfile
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]

_MAX_BYTES_IN_MEMORY = 2**28


class Rows(Protocol):
    """One array for each utterance. They may be read from disk as they are asked for."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Array: ...


@dataclass(frozen=True)
class Subset:
    """Some of `rows`, without reading them."""

    rows: Rows
    indices: Array

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: int) -> Array:
        return self.rows[self.indices[index]]


def chunks(length: int, size: int = 2048) -> Iterator[slice]:
    """Consecutive slices that cover `length` rows."""
    return (slice(start, start + size) for start in range(0, length, size))


def scratch_matrix(rows: int, columns: int, dtype: DTypeLike = np.float32) -> Array:
    """An empty matrix. A large one lives in a temporary file, paged in as it is used."""
    if rows * columns * np.dtype(dtype).itemsize <= _MAX_BYTES_IN_MEMORY:
        return np.empty((rows, columns), dtype)
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, np.dtype(dtype), "w+", shape=(rows, columns)))


def shared(analyse: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """Make `analyse` keep each result while its array lives. Neither may be changed in place."""
    results: dict[int, Array] = {}

    @functools.wraps(analyse)
    def once(array: Array) -> Array:
        if id(array) not in results:
            results[id(array)] = analyse(array)
            weakref.finalize(array, results.pop, id(array), None)
        return results[id(array)]

    return once
