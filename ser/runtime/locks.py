"""Locks between processes, also on file systems that have no `flock`."""

import errno
import math
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from ser.runtime.errors import SerError
from ser.runtime.progress import log

# What Lustre, NFS without its lock daemon, and some FUSE and SMB mounts answer to `flock`.
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)
_QUIET_SECONDS = 1.0  # a wait that is not worth a message


class LockedError(SerError):
    """Another command holds the lock."""


class OtherMachineError(LockedError):
    """A command on another machine took the lock, and may have ended since."""


@contextmanager
def locked(path: Path, what: object, *, wait_seconds: float = math.inf) -> Iterator[None]:
    """Hold the lock file `path`, which guards what messages call `what`.

    If another command holds it, say so and wait, and after `wait_seconds` raise `LockedError`.
    A command that was killed holds nothing.
    """
    quiet_seconds = min(wait_seconds, _QUIET_SECONDS)
    lock: filelock.BaseFileLock = filelock.FileLock(
        path, thread_local=False, fallback_to_soft=False
    )
    try:
        acquired = _acquire(lock, quiet_seconds)
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
        # Here the file's existence is the lock, so it cannot be the one that `flock` leaves behind.
        marker = path.with_name(f"{path.name}.held")
        lock = filelock.SoftFileLock(marker, thread_local=False)
        acquired = _acquire(lock, _QUIET_SECONDS)  # time to take over from a dead process
        if not acquired:
            _refuse_other_machine(marker, what)
    if not acquired and wait_seconds > quiet_seconds:
        log.warning(f"Waiting for another ser command to finish with {what}.")
        acquired = _acquire(lock, wait_seconds - quiet_seconds)
    if not acquired:
        raise LockedError(f"Another ser command is writing {what}.")
    try:
        yield
    finally:
        lock.release()


def _acquire(lock: filelock.BaseFileLock, seconds: float) -> bool:
    try:
        lock.acquire(timeout=seconds)
    except filelock.Timeout:
        return False
    return True


def _refuse_other_machine(marker: Path, what: object) -> None:
    """Raise if the marker is another machine's: were its command dead, no wait would end."""
    with suppress(FileNotFoundError, IndexError):  # just released, or not yet written
        host = marker.read_text(errors="replace").splitlines()[1]
        if host != socket.gethostname():
            raise OtherMachineError(
                f"A ser command on {host} has locked {what}, and this file system cannot tell "
                f"whether it is still running. If it is not, delete {marker}."
            )
