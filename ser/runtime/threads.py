"""BLAS divides a sum among its threads, so features would depend on how many it has."""

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_lock = threading.Lock()
_users: list[Any] = []  # the one limit, once for each thread that is inside


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep BLAS to one thread. The limit is the whole process's, so the last to leave lifts it."""
    with _lock:
        limit = _users[0] if _users else _controller().limit(limits=1)
        _users.append(limit)
    try:
        yield
    finally:
        with _lock:
            _users.pop()
            if not _users:
                limit.restore_original_limits()


@functools.cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
