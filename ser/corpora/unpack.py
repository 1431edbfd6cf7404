"""Unpack the audio inside Parquet files, as Hugging Face stores it, into the cache.

Such a recording is named as if its shard were a folder: `data/train.parquet/clip.flac`.
"""

import functools
import io
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ser.corpora.tables.headers import best_for
from ser.corpora.tables.table_text import check_rows
from ser.runtime.cache import UNPACKED, private_folder
from ser.runtime.claims import claim
from ser.runtime.digests import digest, file_digest
from ser.runtime.errors import SerError
from ser.runtime.progress import log

PARQUET = "parquet"

_FOLDER_FORMAT = 1
_INDEX = "index.json"
_BATCH_ROWS = 8
_BUFFER_BYTES = 2**20
_MAX_STORED_NAME_CHARACTERS = 50
_IN_SHARD = re.compile(rf"(?i)(?P<shard>.*?\.{PARQUET})/(?P<name>.+)")
_EXTENSION_BY_SIGNATURE = {
    b"RIFF": "wav",
    b"fLaC": "flac",
    b"OggS": "ogg",
    b"ID3": "mp3",
    b"\xff": "mp3",
}


@dataclass(frozen=True)
class Unpacked:
    """One shard's recordings in the cache."""

    folder: Path
    names: dict[str, list[str]]  # by audio column: each row's name, or its path if it has no audio
    stored: dict[str, str]  # by name, the file in `folder`


@contextmanager
def open_parquet(path: Path) -> Iterator[Any]:
    """Open a `pyarrow.parquet.ParquetFile` that is read a little at a time."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise SerError(
            f'{path} needs pyarrow, from the parquet extra: pip install ".[parquet]"'
        ) from None
    try:
        with path.open("rb") as file:
            parquet = pyarrow.parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
            check_rows(path, parquet.metadata.num_rows)
            yield parquet
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        if cause := getattr(error, "strerror", None):  # the system's, such as a full disk
            raise SerError(f"Cannot read or unpack {path}: {cause}.") from None
        raise SerError(
            f"{path} is not a whole Parquet file. Download it again, or run `git lfs pull`."
        ) from error


def features_of(schema: Any) -> dict[str, Any]:
    """Return what Hugging Face says of each column, if it wrote the file."""
    try:
        return dict(json.loads(schema.metadata[b"huggingface"])["info"]["features"])
    except (LookupError, TypeError, ValueError):
        return {}


def audio_columns(schema: Any) -> list[str]:
    """Return the columns that hold a file's bytes or path, or samples and their rate."""
    features = features_of(schema)

    def is_audio(column: Any) -> bool:
        feature = features.get(column.name)
        if isinstance(feature, dict) and feature.get("_type") in ("Image", "Pdf"):
            return False
        if str(column.type) in ("binary", "large_binary"):
            return bool(best_for("file", [column.name.removesuffix("bytes")]))
        parts = {column.type.field(n).name for n in range(column.type.num_fields)}
        return "bytes" in parts or {"array", "sampling_rate"} <= parts

    return [column.name for column in schema if is_audio(column)]


def audio_rows(shard: Path) -> int:
    """Count the shard's rows, or return 0 if it has no audio column."""
    with open_parquet(shard) as parquet:
        return int(parquet.metadata.num_rows) if audio_columns(parquet.schema_arrow) else 0


def packed_audio(root: Path, shards: Sequence[str], loose_count: int) -> list[str]:
    """Unpack these shards, and return the names of their recordings from `root`.

    `loose_count` recordings lie outside the shards. If that is as many or more, those inside are
    taken for their duplicates, and none is returned.
    """
    try:
        rows = {shard: audio_rows(root / shard) for shard in shards}
    except SerError as error:
        if not loose_count:
            raise
        log.warning(f"Skipped any audio in Parquet files. {error}")
        return []
    if sum(rows.values()) <= loose_count:
        return []
    filled = [shard for shard in shards if rows[shard]]
    return [f"{shard}/{name}" for shard in filled for name in unpack(root / shard).stored]


def is_packed(file: str) -> bool:
    """Whether this names a recording inside a Parquet file."""
    return bool(_IN_SHARD.fullmatch(file))


def paths_of(root: Path, files: Iterable[str]) -> dict[str, Path]:
    """Map each recording's name to where it can be read: under `root`, or in the cache."""
    unpack_once = functools.cache(unpack)
    paths = {}
    for file in files:
        paths[file] = root / file
        match = _IN_SHARD.fullmatch(file)
        if match and os.path.isfile(root / match["shard"]):  # noqa: PTH113
            unpacked = unpack_once(root / match["shard"])
            if match["name"] in unpacked.stored:
                paths[file] = unpacked.folder / unpacked.stored[match["name"]]
    return paths


def unpack(shard: Path) -> Unpacked:
    """Write a shard's recordings into the cache, whole or not at all, unless they are there."""
    with open_parquet(shard) as parquet:
        status = shard.stat()
        content = _content_digest(shard.absolute(), status.st_size, status.st_ctime_ns)
        claim(UNPACKED)
        folder = private_folder(UNPACKED) / digest(_FOLDER_FORMAT, content)
        if found := _read_if_intact(folder):
            return found
        log.info(f"Unpacking {shard} into the cache.")
        # Named like the others, so that `ser cache` clears it if this process is killed.
        partial = folder.with_name(uuid.uuid4().hex)
        try:
            partial.mkdir()
            names, stored = _write_recordings(parquet, partial)
            (partial / _INDEX).write_text(json.dumps([names, stored]))
            _publish(partial, folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    return Unpacked(folder, names, stored)


@functools.cache
def _content_digest(shard: Path, *stamp: int) -> str:
    """Digest the shard. `stamp` only keys the cache, so that a changed file is read again."""
    return file_digest(shard)


def _read_if_intact(folder: Path) -> Unpacked | None:
    """Read the index of an unpacked folder, or return None if any of its files is missing."""
    try:
        names, stored = json.loads((folder / _INDEX).read_bytes())
        present = {path.name for path in folder.iterdir()}
    except (OSError, ValueError):
        return None
    return Unpacked(folder, names, stored) if present.issuperset(stored.values()) else None


def _publish(partial: Path, folder: Path) -> None:
    """Rename the finished folder into place, over a damaged one if need be."""
    if folder.exists() and not _read_if_intact(folder):
        shutil.rmtree(folder, ignore_errors=True)
    try:
        partial.rename(folder)
    except OSError:
        if not _read_if_intact(folder):  # or else another command was quicker
            raise


def _write_recordings(parquet: Any, folder: Path) -> tuple[dict[str, list[str]], dict[str, str]]:
    """Write every row's audio into `folder`, and return the `names` and `stored` of `Unpacked`."""
    names: dict[str, list[str]] = {}
    stored: dict[str, str] = {}
    for column in audio_columns(parquet.schema_arrow):
        names[column] = []
        for row, cell in enumerate(_cells(parquet, column), 1):
            path, content = _path_and_content(cell)
            if content is None:
                names[column].append(path)
                continue
            name = _recording_name(path, row, content)
            while name in stored:
                stem, _, extension = name.rpartition(".")
                name = f"{stem}-row{row}.{extension}"
            stored[name] = _stored_name(name, number=len(stored) + 1)
            (folder / stored[name]).write_bytes(content)
            names[column].append(name)
    return names, stored


def _cells(parquet: Any, column: str) -> Iterator[Any]:
    for batch in parquet.iter_batches(_BATCH_ROWS, columns=[column], use_threads=False):
        for cell in batch.column(0):
            yield cell.as_py()


def _stored_name(name: str, number: int) -> str:
    """Name a file in the cache. The number comes first, so that none leads elsewhere or clashes."""
    safe_name = re.sub(r"[^\w.-]", "_", name.rpartition("/")[2])
    return f"{number:06}-{safe_name[-_MAX_STORED_NAME_CHARACTERS:]}"


def _path_and_content(cell: Any) -> tuple[str, bytes | None]:
    """Return the path in an audio cell, and its file's bytes. Bare samples become a WAV file."""
    audio = cell if isinstance(cell, dict) else {"bytes": cell}
    path = str(audio.get("path") or "")
    content = audio.get("bytes")
    if audio.get("array") and (audio.get("sampling_rate") or 0) > 0:
        import numpy as np
        from scipy.io import wavfile

        samples = np.array(audio["array"], np.float32).T  # its channels come first
        wav = io.BytesIO()
        wavfile.write(wav, int(audio["sampling_rate"]), samples)
        content = wav.getvalue()
    return path, content if isinstance(content, bytes) else None


def _recording_name(path: str, row: int, content: bytes) -> str:
    """Name a row's recording, always with an extension.

    The name is its path if that stays within the dataset, or else the path's last part, or else
    the row's number.
    """
    printable = re.sub(r"[\x00-\x1f]", "_", path)
    parts = [part for part in re.split(r"[/\\]", printable) if part != "."]
    if any(part in ("", "..") or ":" in part for part in parts):
        parts = parts[-1:]
    name = "/".join(parts).strip(". ") or f"row{row}"
    has_extension = re.search(r"\.[A-Za-z]\w{1,4}\Z", name)
    if has_extension:
        return name
    for signature, extension in _EXTENSION_BY_SIGNATURE.items():
        if content.startswith(signature):
            return f"{name}.{extension}"
    return f"{name}.wav"
