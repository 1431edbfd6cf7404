"""Find the recordings in a folder, and compare their names as people do."""

import os
import posixpath
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path

from ser.corpora.unpack import PARQUET, packed_audio, paths_of
from ser.runtime.errors import SerError
from ser.runtime.progress import log

_LOSSLESS = "wav wave flac aif aiff aifc au caf w64 rf64 sph"
_LOSSY = """mp3 mp2 ogg oga opus spx m4a m4b aac ac3 wma amr awb 3ga mka weba wv ape
    webm avi mp4 m4v mov mkv flv 3gp 3g2 mpg mpeg mts ts wmv ogv
    ulaw ul mulaw pcmu alaw al pcma sln sln8 sln12 sln16 sln24 sln32 sln48
    gsm g722 g729 vox pcm raw"""
LOSSLESS = frozenset(_LOSSLESS.split())
EXTENSIONS = LOSSLESS.union(_LOSSY.split())
_ANNOTATION_EXTENSIONS = ("eaf", "textgrid", "txt")  # such files are named after their recordings
_CLUTTER = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})


def find_audio(folder: Path) -> list[Path]:
    """Return the sorted paths of the recordings under `folder`. Parquet's are in the cache."""
    return list(paths_of(folder, list_audio(folder)).values())


def list_audio(root: Path) -> list[str]:
    """Return the recordings' sorted names from `root`. Text is several times faster than paths."""
    found = list_files(root, EXTENSIONS | {PARQUET})
    loose = [file for file in found if extension(file) != PARQUET]
    shards = [file for file in found if extension(file) == PARQUET]
    return sorted(loose + packed_audio(root, shards, loose_count=len(loose)))


def list_files(root: Path, extensions: Collection[str]) -> list[str]:
    """Return the sorted names, from `root`, of the files under it that have these extensions.

    Run folders under `root` are skipped: a demo's recordings are no part of a corpus.
    """
    files = []
    folders = [""]
    linked_folders: list[str] = []
    visited = set()
    while folders or linked_folders:
        # Links come last, so that a folder with two names is listed under its own.
        prefix = folders.pop() if folders else linked_folders.pop()
        real_path = os.path.realpath(root / prefix)
        if real_path in visited:
            continue
        visited.add(real_path)
        entries = _entries(root / prefix)
        if prefix and _is_run_folder(entries):
            if "wav" in extensions and list_files(root / prefix, EXTENSIONS):
                log.warning(f"Skipped the recordings in {root / prefix}, which is a run folder.")
            continue
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _CLUTTER:
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append(f"{prefix}{entry.name}/")
            elif entry.is_symlink() and Path(entry).is_dir():  # `entry.is_dir` fails on a loop
                linked_folders.append(f"{prefix}{entry.name}/")
            elif extension(entry.name) in extensions:
                files.append(prefix + entry.name)
    return sorted(files)


def _is_run_folder(entries: Sequence[os.DirEntry[str]]) -> bool:
    return any(entry.name == ".ser" and Path(entry, "state.json").exists() for entry in entries)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """List a folder in reverse order, so that a stack of its sub-folders is taken in order."""
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name, reverse=True)
    except FileNotFoundError:
        raise SerError(f"The folder {folder} does not exist.") from None
    except NotADirectoryError:
        raise SerError(f"{folder} is a file. Give the folder that holds the recordings.") from None
    except OSError as error:
        raise SerError(f"Cannot read the folder {folder}: {error.strerror}.") from None


def extension(file: str) -> str:
    """Return what follows the last dot, in lower case."""
    _, dot, ending = file.rpartition(".")
    return ending.lower() if dot else ""


def without_extension(file: str) -> str:
    """Drop an audio extension only: the dot in `take 1.5` is part of the name."""
    return file.rpartition(".")[0] if extension(file) in EXTENSIONS else file


def tidy_path(typed: str) -> str:
    """Normalise a path from Windows, from macOS (which splits accents off) or with `./`."""
    return posixpath.normpath(unicodedata.normalize("NFC", typed).replace("\\", "/"))


def loose_path(typed: str) -> str:
    """Reduce a path to a form that ignores its case and its extension."""
    path = tidy_path(typed)
    if extension(path) in _ANNOTATION_EXTENSIONS:
        stem = path.rpartition(".")[0]
    else:
        stem = without_extension(path)
    return stem.strip().casefold()


def from_shared_folder(paths: Sequence[str]) -> list[str]:
    """Return the paths without the folders that all of them start with."""
    shared_length = posixpath.commonprefix(list(paths)).rfind("/") + 1
    return [path[shared_length:].lstrip("/") for path in paths]


def tails(path: str) -> list[str]:
    """Return the path and its shorter endings: `a/b/c`, `b/c` and `c`."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
