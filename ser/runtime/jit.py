"""Compile a numeric loop on first use, and keep the machine code for later processes."""

import functools
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from ser.runtime.digests import file_digest
from ser.runtime.progress import log

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets them use SIMD; NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Like `numba.njit(cache=True)`, but numba is not imported until the first call."""
    compiled = functools.cache(lambda: _Compiled(function))

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return compiled()(*arguments)

    return cast(Function, call)


class _Compiled:
    """numba would run whatever it finds in its cache, so the files get a checksum."""

    def __init__(self, function: Callable[..., Any]) -> None:
        numba = _numba()
        options = {"cache": True, "nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
        try:
            self._dispatcher = numba.njit(**options)(function)
        except RuntimeError:  # neither the install nor the home folder can be written to
            numba.config.CACHE_DIR = _private_temporary_folder()
            self._dispatcher = numba.njit(**options)(function)
        name = f"{Path(function.__code__.co_filename).stem}.{function.__qualname__}"
        self._seal, self._versions = Path(self._dispatcher.stats.cache_path, f"{name}.sum"), 0
        with suppress(OSError):
            if not self._seal.exists() or self._seal.read_bytes() != self._checksum():
                for path in self._files():
                    path.unlink(missing_ok=True)

    def __call__(self, *arguments: Any) -> Any:
        result = self._dispatcher(*arguments)
        if self._versions != len(self._dispatcher.overloads):
            self._versions = len(self._dispatcher.overloads)
            if self._dispatcher.stats.cache_misses:
                with suppress(OSError):
                    self._seal.write_bytes(self._checksum())
        return result

    def _files(self) -> list[Path]:
        return sorted(self._seal.parent.glob(f"{self._seal.stem}-*.nb[ic]"))

    def _checksum(self) -> bytes:
        return "".join(map(file_digest, self._files())).encode()


@functools.cache
def _numba() -> Any:
    import numba
    from numba.core import event

    class Announce(event.Listener):
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                log.info("Compiling the numeric routines for this machine. This happens once.")
                self.said = True

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Announce())
    return numba


def _private_temporary_folder() -> str:
    with tempfile.NamedTemporaryFile() as own:
        user = os.fstat(own.fileno()).st_uid  # 0 on Windows, where each has a temporary folder
    folder = Path(tempfile.gettempdir(), f"ser-kernels-{user}")
    folder.mkdir(mode=0o700, exist_ok=True)
    # Cached code gets run, so a folder that someone else made is no place for it.
    return str(folder) if folder.lstat().st_uid == user else tempfile.mkdtemp()
