"""Where ser keeps what all runs share."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """`SER_CACHE`, or the user's cache folder. It need not exist yet."""
    import platformdirs

    named = os.environ.get("SER_CACHE")
    return Path(named).expanduser().absolute() if named else platformdirs.user_cache_path("ser")
