"""Audio inside Parquet files, as Hugging Face stores it, unpacked into the cache.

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

_FORMAT = 1  # of an unpacked folder
_INDEX = "index.json"
_BATCH_ROWS = 8
_BUFFER_BYTES = 2**20
_STORED_NAME_CHARACTERS = 50
_IN_SHARD = re.compile(rf"(?i)(.*?\.{PARQUET})/(.+)")
_EXTENSIONS = {b"RIFF": "wav", b"fLaC": "flac", b"OggS": "ogg", b"ID3": "mp3", b"\xff": "mp3"}


@dataclass(frozen=True)
class Unpacked:
    folder: Path
    names: dict[str, list[str]]  # by audio column: each row's name, or the path that it holds alone
    stored: dict[str, str]  # by name, the file in `folder`


@contextmanager
def open_parquet(path: Path) -> Iterator[Any]:
    """A `ParquetFile` that is read a little at a time."""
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
    """What Hugging Face says of each column, if it wrote the file."""
    try:
        return dict(json.loads(schema.metadata[b"huggingface"])["info"]["features"])
    except (LookupError, TypeError, ValueError):
        return {}


def audio_columns(schema: Any) -> list[str]:
    """The columns that hold a file's bytes or path, or samples and their rate."""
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
    """How many rows of audio it has."""
    with open_parquet(shard) as parquet:
        return int(parquet.metadata.num_rows) if audio_columns(parquet.schema_arrow) else 0


def packed_audio(root: Path, shards: Sequence[str], loose: int) -> list[str]:
    """The recordings in these shards. Beside as many `loose` ones, they are taken for copies."""
    try:
        rows = {shard: audio_rows(root / shard) for shard in shards}
    except SerError as error:
        if not loose:
            raise
        log.warning(f"Skipped any audio in Parquet files. {error}")
        return []
    if sum(rows.values()) <= loose:
        return []
    filled = [shard for shard in shards if rows[shard]]
    return [f"{shard}/{name}" for shard in filled for name in unpack(root / shard).stored]


def is_packed(file: str) -> bool:
    return bool(_IN_SHARD.fullmatch(file))


def paths_of(root: Path, files: Iterable[str]) -> dict[str, Path]:
    """Where each recording can be read: under `root`, or in the cache."""
    unpacked = functools.cache(unpack)
    paths = {}
    for file in files:
        paths[file] = root / file
        if (parts := _IN_SHARD.fullmatch(file)) and os.path.isfile(root / parts[1]):  # noqa: PTH113
            shard = unpacked(root / parts[1])
            if parts[2] in shard.stored:
                paths[file] = shard.folder / shard.stored[parts[2]]
    return paths


def unpack(shard: Path) -> Unpacked:
    """Write its recordings into the cache, whole or not at all, unless they are there."""
    with open_parquet(shard) as parquet:
        status = shard.stat()
        content = _content_digest(shard.absolute(), status.st_size, status.st_ctime_ns)
        claim(UNPACKED)
        folder = private_folder(UNPACKED) / digest(_FORMAT, content)
        if found := _intact(folder):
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
    """Once in a process, unless the `stamp` changes."""
    return file_digest(shard)


def _intact(folder: Path) -> Unpacked | None:
    try:
        names, stored = json.loads((folder / _INDEX).read_bytes())
        present = {path.name for path in folder.iterdir()}
    except (OSError, ValueError):
        return None
    return Unpacked(folder, names, stored) if present.issuperset(stored.values()) else None


def _publish(partial: Path, folder: Path) -> None:
    if folder.exists() and not _intact(folder):
        shutil.rmtree(folder, ignore_errors=True)
    try:
        partial.rename(folder)
    except OSError:
        if not _intact(folder):  # or else another command was quicker
            raise


def _write_recordings(parquet: Any, folder: Path) -> tuple[dict[str, list[str]], dict[str, str]]:
    names: dict[str, list[str]] = {column: [] for column in audio_columns(parquet.schema_arrow)}
    stored: dict[str, str] = {}
    for column, listed in names.items():
        batches = parquet.iter_batches(_BATCH_ROWS, columns=[column], use_threads=False)
        cells = (cell for batch in batches for cell in batch.column(0))
        for row, cell in enumerate(cells, 1):
            path, content = _path_and_content(cell.as_py())
            if content is None:
                listed.append(path)
                continue
            name = _name(path, row, content)
            while name in stored:
                stem, _, extension = name.rpartition(".")
                name = f"{stem}-row{row}.{extension}"
            # A number comes first, so that no name can lead elsewhere or clash with another.
            ending = re.sub(r"[^\w.-]", "_", name.rpartition("/")[2])[-_STORED_NAME_CHARACTERS:]
            stored[name] = f"{len(stored) + 1:06}-{ending}"
            (folder / stored[name]).write_bytes(content)
            listed.append(name)
    return names, stored


def _path_and_content(cell: Any) -> tuple[str, bytes | None]:
    audio = cell if isinstance(cell, dict) else {"bytes": cell}
    path, content = str(audio.get("path") or ""), audio.get("bytes")
    if audio.get("array") and (audio.get("sampling_rate") or 0) > 0:
        import numpy as np
        from scipy.io import wavfile

        samples = np.array(audio["array"], np.float32).T  # its channels come first
        wavfile.write(wav := io.BytesIO(), int(audio["sampling_rate"]), samples)
        content = wav.getvalue()
    return path, content if isinstance(content, bytes) else None


def _name(path: str, row: int, content: bytes) -> str:
    """The row's path if it stays within the dataset, or else its last part, or the row's number."""
    parts = [part for part in re.split(r"[/\\]", re.sub(r"[\x00-\x1f]", "_", path)) if part != "."]
    if any(part in ("", "..") or ":" in part for part in parts):
        parts = parts[-1:]
    name = "/".join(parts).strip(". ") or f"row{row}"
    if re.search(r"\.[A-Za-z]\w{1,4}\Z", name):
        return name
    fitting = (extension for mark, extension in _EXTENSIONS.items() if content.startswith(mark))
    return f"{name}.{next(fitting, 'wav')}"
