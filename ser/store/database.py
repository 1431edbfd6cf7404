"""Finished work, kept under keys that hold everything that decides it.

It is one SQLite file, so an entry is there whole or not at all, and any number of processes may
use it at once. It is only ever a cache: what is damaged, or cannot be written, is computed again.
"""

import hashlib
import os
import re
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from pydantic import ByteSize, TypeAdapter

from ser.runtime import limits
from ser.runtime.cache import FEATURES, cache_folder, make_private
from ser.runtime.errors import SerError
from ser.runtime.progress import log

FORMAT = 1  # in the file's name, so that releases with different formats leave each other alone

_SCHEMA = """
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, used REAL, checksum BLOB, value BLOB);
CREATE INDEX IF NOT EXISTS by_use ON entries (used);
"""
# These say that the file is at fault. Any other error says that its place or the moment is.
_DAMAGED = tuple(f"SQLITE_{n}" for n in ("CORRUPT", "NOTADB", "ERROR", "CONSTRAINT", "MISMATCH"))
_WAIT_SECONDS = 5  # for another command's transaction, which takes milliseconds


class Database:
    """Holds at most `limit` bytes, by dropping what has gone unused for longest."""

    def __init__(self, stem: Path, limit: int = limits.CACHE_BYTES, *, private: bool) -> None:
        self.path = stem.with_name(f"{stem.name}-{FORMAT}.sqlite")
        self.limit = limit
        self._private = private
        self._warned = False
        self._blocked = False  # by another command, since the last write that went through

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        """The values of those of `keys` that are stored, and intact."""
        found = {}
        if not os.path.isfile(self.path):  # noqa: PTH113  Path.is_file raises without permission
            return {}
        with self._tolerating_failure(), self._connection() as database:
            for key in keys:
                query = "SELECT checksum, value FROM entries WHERE key = ?"
                row = database.execute(query, [key.encode()]).fetchone()
                if row is None:
                    continue
                checksum, value = row
                if isinstance(value, bytes) and checksum == _checksum(key, value):
                    found[key] = value
            uses = ((time.time(), key.encode()) for key in found)
            database.executemany("UPDATE entries SET used = ? WHERE key = ?", uses)
        return found

    def put(self, entries: Mapping[str, bytes]) -> None:
        """Store the entries, and then drop the least recently used until the limit is met."""
        rows = (
            (key.encode(), time.time(), _checksum(key, value), value)
            for key, value in entries.items()
        )
        with self._tolerating_failure(), self._connection() as database:
            database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)", rows)
            oldest = "SELECT key FROM entries ORDER BY used LIMIT 8"
            while _bytes_used(database) > self.limit:
                if not database.execute(f"DELETE FROM entries WHERE key IN ({oldest})").rowcount:
                    break

    @property
    def size(self) -> int:
        """The size of the file, in bytes."""
        return self.path.stat().st_size if self.path.exists() else 0

    def clear(self) -> None:
        for suffix in ("", "-journal"):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """One transaction. No connection outlives it, so none is carried into a forked worker."""
        if self._private:
            make_private(self.path.parent)
        if not self.path.exists():
            self.path.touch(0o600 if self._private else 0o666)
        timeout = 0 if self._blocked else _WAIT_SECONDS
        with closing(
            sqlite3.connect(self.path, timeout=timeout, isolation_level="IMMEDIATE")
        ) as database:
            database.execute("PRAGMA cache_spill = OFF")  # or each row of a large write would wait
            database.execute("PRAGMA synchronous = OFF")  # the checksums catch a power cut's harm
            if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'by_use'").fetchone():
                database.executescript(_SCHEMA)
            with database:
                yield database
            if database.total_changes:
                self._blocked = False

    @contextmanager
    def _tolerating_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
            code = getattr(error, "sqlite_errorname", "SQLITE_ERROR")  # none for garbled text
            if not isinstance(error, OSError) and code.startswith(_DAMAGED):
                log.warning(f"{self.path} was damaged, and starts again empty.")
                with suppress(OSError):
                    self.clear()
            elif code.startswith("SQLITE_BUSY"):
                self._blocked = True
                self._warn_once(
                    f"Another command holds {self.path}, and may be suspended (Ctrl-Z). This one "
                    "goes on, but cannot keep its work there until that one resumes or ends."
                )
            else:
                self._warn_once(
                    f"Cannot keep work in {self.path} ({error}), so it will be done again."
                )

    def _warn_once(self, message: str) -> None:
        if not self._warned:
            log.warning(message)
            self._warned = True


def feature_store() -> Database:
    """The user's store of features, which all of their runs share."""
    limit = limits.CACHE_BYTES
    if typed := os.environ.get("SER_CACHE_LIMIT", "").strip():
        # A bare number would be bytes, and one that was meant as more would empty the store.
        if not re.fullmatch(r"\d+(\.\d+)? ?[kmgt]i?b", typed.lower()):
            raise SerError(f"SER_CACHE_LIMIT is '{typed}'. Give a size, such as 500MB or 20GB.")
        limit = TypeAdapter(ByteSize).validate_python(typed)
    return Database(cache_folder() / FEATURES / "store", limit, private=True)


def _checksum(key: str, value: bytes) -> bytes:
    """A checksum of value and key, since a damaged index can lead to another intact value."""
    state = hashlib.sha256(key.encode())
    state.update(value)
    return state.digest()[:16]


def _bytes_used(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size
