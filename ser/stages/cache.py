"""Finished work, stored under a digest of everything that it depends on.

It is one SQLite file, so an entry is there whole or not at all. Only the command that holds the
run folder's lock writes to it; workers read.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ser.runtime.arrays import Array
from ser.runtime.errors import SerError


def digest(*parts: object) -> str:
    """Of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb", buffering=0) as file:
        state = hashlib.sha256()
        while block := file.read(2**20):
            state.update(block)
    return state.hexdigest()[:32]


class Cache:
    def __init__(self, path: Path) -> None:
        self.path = path

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self.path,)  # each process opens its own connection

    def get(self, key: str) -> bytes | None:
        with self._explained():
            row = self._database.execute("SELECT value FROM work WHERE key = ?", (key,)).fetchone()
        return row and row[0]

    def keys(self) -> set[str]:
        with self._explained():
            return {key for (key,) in self._database.execute("SELECT key FROM work")}

    def put(self, entries: Iterable[tuple[str, bytes]]) -> None:
        with self._explained(), self._database:
            self._database.executemany("INSERT OR REPLACE INTO work VALUES (?, ?)", entries)

    def close(self) -> None:
        if database := vars(self).pop("_database", None):
            database.close()

    __del__ = close

    @cached_property
    def _database(self) -> sqlite3.Connection:
        database = sqlite3.connect(self.path, timeout=600, check_same_thread=False)
        database.execute("CREATE TABLE IF NOT EXISTS work (key TEXT PRIMARY KEY, value BLOB)")
        return database

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise SerError(
                f"Cannot use {self.path}: {error}. If the disk is full, free some space and run "
                "the command again; finished work is kept."
            ) from error
        except sqlite3.DatabaseError as error:
            raise SerError(f"{self.path} is damaged. Delete it; it is only a cache.") from error


@dataclass(frozen=True)
class CachedRows:
    """Recordings' features, read one at a time. Cheap to send to a worker."""

    cache: Cache
    keys: tuple[str, ...]
    shape: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, index: int) -> Array:
        if (content := self.cache.get(self.keys[index])) is None:
            raise SerError(
                f"Features are missing from {self.cache.path}. Do workers share its disk?"
            )
        return np.frombuffer(content, np.float32).reshape(self.shape)
