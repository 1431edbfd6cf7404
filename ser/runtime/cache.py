"""Where ser keeps what all runs share. `ser.runtime.inventory` knows each kind of file there."""

import errno
import functools
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ser.runtime.progress import log

FEATURES = "features"
ENCODERS = "encoders"  # those that have been prepared
LAYERS = "layers"  # of encoders, as they were downloaded
UNPACKED = "unpacked"  # audio that came inside a table
KERNELS = "kernels"
FILTERS = "filters"
FONTS = "fonts"
LOCKS = "locks"


def cache_folder() -> Path:
    """`SER_CACHE`, or the user's cache folder. It need not exist yet."""
    import platformdirs

    named = os.environ.get("SER_CACHE")
    return Path(named).expanduser().absolute() if named else platformdirs.user_cache_path("ser")


def make_private(folder: Path) -> None:
    """Create a folder of the cache, for this user alone. One that exists keeps its permissions.

    Raises `OSError` if it cannot be written to, or is another user's.
    """
    folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)
    # Kernels get run, and features tell of the recordings.
    if sys.platform != "win32" and os.geteuid() not in (0, folder.stat().st_uid):
        raise PermissionError(errno.EPERM, "it belongs to another user", str(folder))
    if not os.access(folder, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only", str(folder))


def private_folder(kind: str) -> Path:
    """A folder to write to: the cache's or, failing that, one that lasts as long as the process."""
    folder = cache_folder() / kind
    try:
        make_private(folder)
    except OSError as error:
        folder = _temporary_cache(cache_folder(), error.strerror) / kind
        make_private(folder)
    return folder


def places(kind: str, name: str) -> Iterator[Path]:
    """Where to look for a file: in the cache, even a read-only one, then in `private_folder`."""
    usual = cache_folder() / kind / name
    yield usual
    if (writable := private_folder(kind) / name) != usual:
        yield writable


def keep_fonts_in_cache() -> None:
    """Send the font lists of Matplotlib and fontconfig to the cache.

    These settings are the whole process's, so they are for the command and not for the API.
    """
    folder = cache_folder()
    if not os.environ.get("MPLCONFIGDIR"):
        os.environ["MPLCONFIGDIR"] = str(folder / FONTS)
    # fontconfig has no variable of its own, so the other folders that follow this one are fixed.
    usual = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    os.environ.setdefault("HF_HOME", str(Path(usual, "huggingface")))
    os.environ["SER_CACHE"] = str(folder)
    os.environ["XDG_CACHE_HOME"] = str(folder / FONTS)


@functools.cache
def _temporary_cache(instead_of: Path, why: str) -> Path:
    from multiprocessing.util import Finalize

    log.warning(f"Cannot write to {instead_of} ({why}), so what it lacks is made for each command.")
    folder = tempfile.mkdtemp(prefix="ser-")
    # Unlike `atexit`, this also runs when a forked worker ends, and only in the folder's maker.
    Finalize(None, shutil.rmtree, [folder], {"ignore_errors": True}, exitpriority=0)
    return Path(folder)
