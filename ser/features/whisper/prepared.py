"""A checkpoint made ready to run. That is done once, and kept in the cache folder."""

import functools
import json
import os
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ser.features.whisper.checkpoint import Architecture, explained, open_checkpoint, stamp
from ser.runtime.atomic import write_atomically
from ser.runtime.cache import ENCODERS, private_folder
from ser.runtime.digests import digest, file_digest
from ser.runtime.errors import SerError, suggest
from ser.runtime.libraries import import_onnxruntime
from ser.runtime.progress import log

if TYPE_CHECKING:
    from ser.features.whisper.graph import Arithmetic

FORMAT = 1  # in every name, so that releases with different graphs leave each other alone

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Weights:
    """The first layers of the checkpoint at `source`."""

    source: str
    architecture: Architecture
    digest: str


@functools.lru_cache(maxsize=8)
def find_weights(source: str, depth: int) -> Weights:
    """Digesting them means reading them all, so the answer is kept until they change."""
    note = private_folder(ENCODERS) / f"{digest(FORMAT, stamp(source), depth)}.json"
    with suppress(OSError, ValueError, TypeError):
        sizes, own, check = json.loads(note.read_bytes())
        if check == digest(sizes, own):
            return Weights(source, Architecture(**sizes), own)
    checkpoint = open_checkpoint(source, depth)
    sizes, own = asdict(checkpoint.architecture), checkpoint.digest
    write_atomically(note, json.dumps([sizes, own, digest(sizes, own)]).encode())
    return Weights(source, checkpoint.architecture, own)


def device() -> str:
    """The one that SER_DEVICE asks for."""
    if (name := os.environ.get("SER_DEVICE", "").strip().lower() or "cpu") not in _PROVIDERS:
        raise SerError(f"SER_DEVICE is '{name}'. {suggest(name, _PROVIDERS)}")
    return name


def session(weights: Weights, *, quantised: bool) -> Any:
    """ONNX Runtime's, on one thread. Any number of threads may run it."""
    with _ONE_AT_A_TIME:
        return _session(weights, quantised, device())


@functools.lru_cache(maxsize=2)
def _session(weights: Weights, quantised: bool, device: str) -> Any:
    onnxruntime = import_onnxruntime()
    provider, options = _PROVIDERS[device], onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.enable_mem_pattern = False  # it would keep a plan for every length of recording
    if provider in onnxruntime.get_available_providers():
        on_cpu = device == "cpu"
        graph = prepare(weights, "float32" if not quantised else "int8" if on_cpu else "rounded")
        providers = [(provider, {} if on_cpu else {"use_tf32": 0})]
        opened = onnxruntime.InferenceSession(graph, options, providers)
        if provider in opened.get_providers():  # or it has fallen back to the processor
            return opened
    raise SerError(
        "SER_DEVICE=cuda needs an NVIDIA GPU, with CUDA and cuDNN, and the package "
        "onnxruntime-gpu in place of onnxruntime."
    )


def prepare(weights: Weights, arithmetic: "Arithmetic") -> Path:
    """The graph's file, which is built if it is missing or damaged."""
    name = digest(FORMAT, weights.digest, asdict(weights.architecture), arithmetic)
    path = private_folder(ENCODERS) / f"{name}.onnx"
    if not _intact(path):
        import filelock

        with filelock.FileLock(path.with_suffix(".lock")):
            if not _intact(path):  # unless another process has just done it
                _build(weights, arithmetic, path)
    return path


def _build(weights: Weights, arithmetic: "Arithmetic", path: Path) -> None:
    from ser.features.whisper.graph import write_graph

    log.info(f"Preparing the encoder of {weights.source}. This happens once.")
    checkpoint = open_checkpoint(weights.source, weights.architecture.depth)
    if checkpoint.digest != weights.digest:
        raise SerError(f"The weights of {weights.source} have changed, or are damaged.")
    path.with_suffix(".tensors").unlink(missing_ok=True)  # another process may have it mapped
    with explained(weights.source):
        write_graph(checkpoint, arithmetic, path)
    write_atomically(path.with_suffix(".checksum"), _checksum(path))


def _intact(path: Path) -> bool:
    try:
        return path.with_suffix(".checksum").read_bytes() == _checksum(path)
    except OSError:
        return False


def _checksum(path: Path) -> bytes:
    return (file_digest(path) + file_digest(path.with_suffix(".tensors"))).encode()
