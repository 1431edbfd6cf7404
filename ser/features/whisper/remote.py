"""Read single tensors of a checkpoint on the hub, without fetching its files whole."""

import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import IO

import ml_dtypes
import numpy as np

from ser.features.whisper import hub
from ser.features.whisper.parts import require_float
from ser.runtime.arrays import Array
from ser.runtime.cache import LAYERS, private_folder
from ser.runtime.errors import SerError
from ser.runtime.http import DownloadError, RefusedError, Session, blocks, small_content
from ser.runtime.limits import MEGABYTE
from ser.runtime.progress import log

_MAX_HEADER_BYTES = 100 * MEGABYTE  # the limit of the safetensors format
_DTYPES = {"F64": np.float64, "F32": np.float32, "F16": np.float16, "BF16": ml_dtypes.bfloat16}


@dataclass(frozen=True, order=True)
class Tensor:
    """Where a tensor's bytes lie, from the start of its file."""

    file: str
    start: int
    stop: int
    key: str
    dtype: str
    shape: Sequence[int]


class RemoteCheckpoint:
    """`tensors` lists the encoder's, and perhaps others. `stack` closes what this opens."""

    def __init__(self, snapshot: hub.Snapshot, session: Session, stack: ExitStack) -> None:
        self._snapshot, self._session, self._stack = snapshot, session, stack
        self._files: dict[str, _RemoteFile] = {}
        self.tensors: dict[str, Tensor] = {}
        try:
            self._read_header(hub.WHOLE)
        except RefusedError as error:
            if error.status != 404:
                raise
            for file in self._shards():
                self._read_header(file)

    def read(self, keys: Sequence[str]) -> dict[str, Array]:
        """These tensors. Those that lie together, as a layer's do, take one request."""
        runs: list[list[Tensor]] = []
        for tensor in sorted(self.tensors[key] for key in keys):
            require_float(tensor.key, tensor.dtype)
            if runs and (runs[-1][-1].file, runs[-1][-1].stop) == (tensor.file, tensor.start):
                runs[-1].append(tensor)
            else:
                runs.append([tensor])
        arrays = {}
        for run in runs:
            origin = run[0].start
            content = memoryview(self._files[run[0].file].read(origin, run[-1].stop))
            for tensor in run:
                data = content[tensor.start - origin : tensor.stop - origin]
                values = np.frombuffer(data, _DTYPES[tensor.dtype])
                arrays[tensor.key] = values.reshape(tensor.shape)
        return arrays

    def _address(self, file: str) -> str:
        return hub.address(self._snapshot.name, self._snapshot.commit, file)

    def _shards(self) -> list[str]:
        try:
            with self._session.get(self._address(hub.INDEX)) as response:
                return hub.encoder_shards(small_content(response))
        except RefusedError as error:
            if error.status != 404:
                raise
            raise SerError(
                f"{self._snapshot.name} has no safetensors file, and ser reads no other."
            ) from error

    def _read_header(self, file: str) -> None:
        remote = self._files[file] = _RemoteFile(self._address(file), self._session, self._stack)
        size = int.from_bytes(remote.read(0, 8), "little")
        if not 0 < size <= _MAX_HEADER_BYTES:
            raise DownloadError(f"what was sent as {file} is not a safetensors file")
        header = json.loads(remote.read(8, 8 + size))
        for key in set(header) - {"__metadata__"}:
            entry = header[key]
            start, stop = (8 + size + offset for offset in entry["data_offsets"])
            self.tensors[key] = Tensor(file, start, stop, key, entry["dtype"], entry["shape"])


class _RemoteFile:
    """A file on a host, read in ranges. If the host ignores them, it is read through once."""

    def __init__(self, url: str, session: Session, stack: ExitStack) -> None:
        self._url, self._session, self._stack = url, session, stack
        self._copy: IO[bytes] | None = None  # of the whole file, as far as it has come
        self._rest: Iterator[bytes] = iter(())

    def read(self, start: int, stop: int) -> bytes:
        content = None if self._copy else self._read_range(start, stop)
        if content is None:
            content = self._read_through(start, stop)
        if len(content) != stop - start:
            raise DownloadError(f"{len(content):,} bytes came where {stop - start:,} were due")
        return content

    def _read_range(self, start: int, stop: int) -> bytes | None:
        """The bytes, or None if the host sends the whole file, which is then kept open."""
        with ExitStack() as request:
            wanted = {"Range": f"bytes={start}-{stop - 1}"}
            response = request.enter_context(self._session.get(self._url, wanted))
            if response.status_code == 206:
                if not response.headers.get("Content-Range", "").startswith(f"bytes {start}-"):
                    raise DownloadError(f"{response.url.host} sent another range than was asked")
                return b"".join(blocks(response))
            log.info(f"{response.url.host} sends only whole files, so the download is larger.")
            self._rest = blocks(response)
            self._copy = request.enter_context(tempfile.TemporaryFile(dir=private_folder(LAYERS)))
            self._stack.enter_context(request.pop_all())
            return None

    def _read_through(self, start: int, stop: int) -> bytes:
        assert self._copy
        self._copy.seek(0, os.SEEK_END)
        while self._copy.tell() < stop and (block := next(self._rest, None)):
            self._copy.write(block)
        self._copy.seek(start)
        return self._copy.read(stop - start)
