"""One command's features, in a temporary file of its run folder.

Training reads them from here and not from the feature store. So the store may drop entries at any
time, a corpus may be larger than it, and a cluster's workers need only the run folder.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ser.runtime.arrays import Array

_FLOAT32_BYTES = 4


@dataclass(frozen=True)
class SpooledRows:
    """Utterances' values, read one at a time. Cheap to send to a worker."""

    path: Path
    bounds: Array  # utterances x 2: where each one's float32 values start and stop
    shape: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.bounds)

    def __getitem__(self, index: int) -> Array:
        start, stop = self.bounds[index]
        return self._values[start:stop].reshape(self.shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return SpooledRows, (self.path, self.bounds, self.shape)  # without the values

    @cached_property
    def _values(self) -> Array:
        return np.asarray(np.memmap(self.path, np.float32, "r"))


class Spool:
    """A file that float32 values are appended to, each under a key."""

    def __init__(self, path: Path) -> None:
        self._path, self._length = path, 0
        self._bounds: dict[str, tuple[int, int]] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._bounds

    def add(self, values: Mapping[str, bytes]) -> None:
        with self._path.open("ab") as file:
            for key, content in values.items():
                start = self._length
                self._length += file.write(content) // _FLOAT32_BYTES
                self._bounds[key] = start, self._length

    def rows(self, keys: Sequence[str], shape: tuple[int, ...]) -> SpooledRows:
        """The values under `keys`, each in `shape`. Call it once everything has been added."""
        return SpooledRows(self._path, np.array([self._bounds[key] for key in keys]), shape)
