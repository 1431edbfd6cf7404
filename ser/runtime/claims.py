"""Which parts of the cache running commands depend on, so that a clear leaves those alone.

A claim is a lock file of one process's own. So commands never wait for each other's claims, and a
claim ends with its process.
"""

import re
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.util import Finalize
from pathlib import Path

from ser.runtime.cache import LOCKS, cache_folder, make_private
from ser.runtime.locks import LockedError, OtherMachineError, locked
from ser.runtime.progress import log

_CLAIM_NAME = re.compile(r"([a-z]+)-[0-9a-f]{32}\.lock")
_WAIT_SECONDS = 10  # for a clear, which takes longer only if it is suspended

_claims: dict[tuple[Path, str], Path] = {}  # this process's files, by their folder and kind
_claiming = threading.Lock()


def claim(kind: str) -> None:
    """Keep `ser cache --clear` away from the files of this `kind` until the process ends."""
    folder = cache_folder() / LOCKS
    with _claiming:
        if (folder, kind) in _claims:
            return
        path = _claims[folder, kind] = folder / f"{kind}-{uuid.uuid4().hex}.lock"
        with suppress(OSError, LockedError), _no_new_claims(folder):  # it may be read-only
            held = ExitStack()
            held.enter_context(locked(path, path))
            Finalize(None, _release, [held, path], exitpriority=0)


@contextmanager
def claimed_kinds() -> Iterator[set[str]]:
    """Yield the kinds that other processes have claimed. New claims wait until this is left."""
    folder = cache_folder() / LOCKS
    with _no_new_claims(folder):
        kinds = set()
        for path in set(folder.iterdir()).difference(_claims.values()):
            if (name := _CLAIM_NAME.fullmatch(path.name)) and not _remove_if_ended(path):
                kinds.add(name[1])
        yield kinds


@contextmanager
def _no_new_claims(folder: Path) -> Iterator[None]:
    make_private(folder)
    with locked(folder / "claiming.lock", folder.parent, wait_seconds=_WAIT_SECONDS):
        yield


def _release(held: ExitStack, path: Path) -> None:
    with suppress(OSError):
        held.close()
        path.unlink()


def _remove_if_ended(path: Path) -> bool:
    try:
        with locked(path, "the cache", wait_seconds=0):
            pass
    except OtherMachineError as error:
        log.warning(str(error))
        return False
    except LockedError:
        return False
    path.unlink(missing_ok=True)
    return True
