"""The files that ser keeps between commands. It tells them from any others by their names."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ser.runtime import cache

_DIGEST = "[0-9a-f]{32}"
_PARTIAL = rf"\.(\d+|{_DIGEST})\.partial"  # what a killed `write_atomically` leaves


@dataclass(frozen=True)
class Kind:
    """One folder of the cache. `pattern` matches the paths of ser's files within it."""

    title: str
    folder: str
    pattern: str
    claim: str | None = None  # under which a running command keeps these files

    def files(self) -> dict[Path, int]:
        """The size of each of ser's files, in bytes."""
        found = _matching(cache.cache_folder() / self.folder, self.pattern)
        if self.folder == cache.LAYERS:
            found |= _matching(_hub_assets(), _HUB_ASSETS_PATTERN)
        return found

    def clear(self) -> None:
        """Delete the files. Commands that claim nothing expect their folders to stay."""
        files = self.files()
        for path in files:
            path.unlink(missing_ok=True)
        if not self.claim:
            return
        roots = (cache.cache_folder() / self.folder, _hub_assets())
        folders = {parent for path in files for parent in path.parents}
        for folder in sorted(folders, reverse=True):
            if any(root in folder.parents for root in roots):
                with suppress(OSError):  # it holds something else too
                    folder.rmdir()


KINDS = (
    Kind("Features", cache.FEATURES, r"store-\d+\.sqlite(-journal)?"),
    Kind(
        "Encoders",
        cache.ENCODERS,
        rf"{_DIGEST}\.(json|onnx|tensors|checksum|lock)|{_PARTIAL}",
        claim=cache.ENCODERS,
    ),
    Kind(
        "Layers",
        cache.LAYERS,
        rf"{_DIGEST}(\.json|-\d+\.safetensors)|{_PARTIAL}",
        claim=cache.ENCODERS,
    ),
    Kind(
        "Audio", cache.UNPACKED, rf"{_DIGEST}/(index\.json|\d{{6,}}-[\w.-]*)", claim=cache.UNPACKED
    ),
    Kind("Kernels", cache.KERNELS, r"[^/]+_[0-9a-f]{40}/[^/]+\.(sum|nb[ic](\.tmp\.\w+)?)"),
    Kind("Filters", cache.FILTERS, rf"mel-{_DIGEST}\.npz|{_PARTIAL}"),
    Kind(
        "Fonts",
        cache.FONTS,
        r"fontlist-v[\w.]+\.json|fontconfig/([0-9a-f-]{32,36}-\w+\.cache-\d+|CACHEDIR\.TAG)",
    ),
)

_HUB_ASSETS_PATTERN = rf"[^/]+/[0-9a-f]{{40}}/(part-\d+\.safetensors|{_PARTIAL})"


def _hub_assets() -> Path:
    """The folder in which 0.2.0 kept downloaded layers."""
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE, "ser")


def _matching(folder: Path, pattern: str) -> dict[Path, int]:
    sizes = {}
    for path in _plain_files(folder):
        if re.fullmatch(pattern, path.relative_to(folder).as_posix()):
            with suppress(FileNotFoundError):  # another command has just renamed it
                sizes[path] = path.lstat().st_size
    return sizes


def _plain_files(folder: Path) -> Iterator[Path]:
    """Every file under `folder` that is not a link, and is not reached through one."""
    if os.path.islink(folder):  # noqa: PTH114  Path.is_symlink raises without permission
        return
    for parent, _, names in os.walk(folder):
        paths = (Path(parent, name) for name in names)
        yield from (path for path in paths if not path.is_symlink())
