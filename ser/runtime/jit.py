"""Compile a numeric loop on first use, and keep the machine code for later processes."""

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from ser.runtime.cache import KERNELS, private_folder
from ser.runtime.digests import file_digest
from ser.runtime.progress import log

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets them use SIMD; NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_ONE_AT_A_TIME = threading.RLock()


def kernel(function: Function) -> Function:
    """Like `numba.njit(cache=True)`, but numba is not imported until the first call."""
    compiled = functools.cache(lambda: _Compiled(function))

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return compiled()(*arguments)

    return cast(Function, call)


@contextmanager
def kernels_in_cache() -> Iterator[None]:
    """Keep what numba compiles of the functions defined in here in ser's cache.

    librosa defines some as it loads. A folder that NUMBA_CACHE_DIR names comes first.
    """
    config = _numba().config
    with _ONE_AT_A_TIME:
        before = config.CACHE_DIR
        config.CACHE_DIR = before or str(private_folder(KERNELS))
        try:
            yield
        finally:
            config.CACHE_DIR = before


class _Compiled:
    """A kernel with its stored machine code. numba would run a damaged file, so we check them."""

    def __init__(self, function: Callable[..., Any]) -> None:
        compiler = _numba().njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
        with kernels_in_cache():
            self._dispatcher = compiler(function)
        name = f"{Path(function.__code__.co_filename).stem}.{function.__qualname__}"
        self._seal = Path(self._dispatcher.stats.cache_path, f"{name}.sum")
        self._signature_count = 0
        with suppress(OSError):
            if not self._seal.exists() or self._seal.read_bytes() != self._checksum():
                for path in self._files():
                    path.unlink(missing_ok=True)

    def __call__(self, *arguments: Any) -> Any:
        try:
            result = self._dispatcher(*arguments)
        except OSError:  # it is compiled and has not run, but could not be saved: a full disk, say
            result = self._dispatcher(*arguments)
        if self._signature_count != len(self._dispatcher.overloads):
            self._signature_count = len(self._dispatcher.overloads)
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
