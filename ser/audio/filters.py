"""librosa's mel filter banks, built once on each machine and then read from a file.

Importing librosa's filters takes longer than `ser predict` takes to run.
"""

import functools
import zipfile
from contextlib import suppress
from typing import Any

import numpy as np

from ser.audio import RATE
from ser.runtime.arrays import Array
from ser.runtime.atomic import replacing
from ser.runtime.cache import FILTERS, places, private_folder
from ser.runtime.digests import digest
from ser.runtime.errors import SerError
from ser.runtime.jit import kernels_in_cache
from ser.runtime.libraries import versions


@functools.cache
def mel_filters(fft_size: int, bands: int, **options: Any) -> Array:
    """A filter bank: bins x bands, float32. `options` are those of `librosa.filters.mel`."""
    name = f"mel-{digest(RATE, fft_size, bands, options, versions(['librosa']))}.npz"
    for place in places(FILTERS, name):
        with suppress(OSError, EOFError, ValueError, zipfile.BadZipFile), np.load(place) as stored:
            return stored["filters"]  # a ZIP file, so its checksum has been verified

    with kernels_in_cache():
        import librosa  # its modules load when they are first used

        filters = librosa.filters.mel(sr=RATE, n_fft=fft_size, n_mels=bands, **options).T.copy()
    with suppress(OSError, SerError), replacing(private_folder(FILTERS) / name) as file:
        np.savez(file, filters=filters)
    return filters
