"""librosa's mel filter banks, built once on each machine and then read from a file.

Importing librosa's filters takes longer than `ser predict` takes to run.
"""

import functools
import io
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ser.audio import RATE
from ser.runtime.arrays import Array
from ser.runtime.atomic import write_atomically
from ser.runtime.cache import cache_folder
from ser.runtime.digests import digest


@functools.cache
def mel_filters(fft_size: int, bands: int, **options: Any) -> Array:
    """Bins x bands, float32. `options` are those of `librosa.filters.mel`."""
    name = f"mel-{digest(RATE, fft_size, bands, options)}.npz"
    # Where the compiled kernels go: beside the package or, if that is read-only, with the user.
    places = [Path(__file__).with_name("__pycache__") / name, cache_folder() / "filters" / name]
    for place in places:
        with suppress(OSError, EOFError, ValueError, zipfile.BadZipFile), np.load(place) as stored:
            return stored["filters"]  # a ZIP file, so its checksum has been verified

    import librosa

    filters = librosa.filters.mel(sr=RATE, n_fft=fft_size, n_mels=bands, **options).T.copy()
    np.savez(content := io.BytesIO(), filters=filters)
    for place in places:
        with suppress(OSError):
            write_atomically(place, content.getvalue())
            break
    return filters
