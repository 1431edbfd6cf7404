"""Where ser keeps what all runs share."""

import functools
import os
import tempfile
from pathlib import Path

from ser.runtime.progress import log

ENCODERS = "encoders"  # the folder of those that have been prepared


def cache_folder() -> Path:
    """`SER_CACHE`, or the user's cache folder. It need not exist yet."""
    import platformdirs

    named = os.environ.get("SER_CACHE")
    return Path(named).expanduser().absolute() if named else platformdirs.user_cache_path("ser")


def make_private(folder: Path) -> None:
    """Create a folder of the cache, for this user alone."""
    folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)
    folder.chmod(0o700)  # which fails on a folder that someone else made


def private_folder(name: str) -> Path:
    """In the cache folder or, if that is read-only, one that lasts as long as the process."""
    try:
        make_private(folder := cache_folder() / name)
    except OSError as error:
        return Path(_temporary(name, str(error)).name)
    return folder


@functools.cache
def _temporary(name: str, why: str) -> tempfile.TemporaryDirectory[str]:
    log.warning(f"Cannot keep {name} in {cache_folder()} ({why}), so they will be made again.")
    return tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
