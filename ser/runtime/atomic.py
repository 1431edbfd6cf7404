"""Writes that happen whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ser.runtime.errors import SerError


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` with `content`; a crash or a full disk leaves the old file as it was."""
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a new file, which takes the place of `path` once it has been written whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Threads share a process id, and so can containers and machines that share the folder.
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        move(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def move(source: Path, target: Path) -> None:
    """Rename over `target`. Windows refuses while either is open elsewhere."""
    try:
        source.replace(target)
    except PermissionError as error:
        raise SerError(
            f"Cannot move {source} to {target}: {error.strerror}. If either is open in another "
            "program, such as Excel, close it and run the command again."
        ) from error


def write_new(path: Path, content: bytes) -> None:
    """Write a file that must not exist yet, unless it already holds exactly `content`."""
    if not os.path.lexists(path):
        write_atomically(path, content)
    elif not (path.is_file() and path.read_bytes() == content):
        raise SerError(f"{path} exists, and ser will not overwrite it. Move it, or use another -o.")
