"""Compile a numeric loop on first use, and keep the machine code for later processes."""

import functools
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from ser.runtime.progress import log

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets them use SIMD; NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Like `numba.njit(cache=True)`, but numba is not imported until the first call."""

    @functools.cache
    def compiled() -> Callable[..., Any]:
        numba = _numba()
        options = {"cache": True, "nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
        try:
            return numba.njit(**options)(function)
        except RuntimeError:  # neither the install nor the home folder can be written to
            numba.config.CACHE_DIR = _private_temporary_folder()
            return numba.njit(**options)(function)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return compiled()(*arguments)

    return cast(Function, call)


@functools.cache
def _numba() -> Any:
    import numba
    from numba.core import event

    class Announce(event.Listener):
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                log.info("Compiling the signal routines for this machine. This happens once.")
                self.said = True

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Announce())
    return numba


def _private_temporary_folder() -> str:
    folder = Path(tempfile.gettempdir(), f"ser-kernels-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    # Cached code gets run, so a folder that someone else made is no place for it.
    return str(folder) if folder.lstat().st_uid == os.getuid() else tempfile.mkdtemp()
