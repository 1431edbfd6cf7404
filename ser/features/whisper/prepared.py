"""A checkpoint made ready to run. That is done once, and kept in the cache folder."""

import functools
import os
import sys
import threading
from contextlib import ExitStack, redirect_stdout, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ser.features.whisper.checkpoint import Architecture, explained, open_checkpoint, stamp
from ser.features.whisper.notes import read_note, write_note
from ser.runtime.atomic import write_atomically
from ser.runtime.cache import ENCODERS, places, private_folder
from ser.runtime.claims import claim
from ser.runtime.digests import digest, file_digest
from ser.runtime.errors import SerError, suggest
from ser.runtime.libraries import import_onnxruntime
from ser.runtime.locks import LockedError, locked
from ser.runtime.progress import log

if TYPE_CHECKING:
    from ser.features.whisper.graph import Arithmetic

FORMAT = 2  # in every name, so that releases with different graphs leave each other alone

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_ONE_AT_A_TIME = threading.Lock()
_WAIT_SECONDS = 30  # for another command that prepares the same encoder, and may be suspended


@dataclass(frozen=True)
class Weights:
    """The first layers of the checkpoint at `source`."""

    source: str
    architecture: Architecture
    digest: str


@functools.lru_cache(maxsize=8)
def find_weights(source: str, depth: int) -> Weights:
    """Identify the layers. That means reading them all, so the answer is kept until they change."""
    claim(ENCODERS)
    key = digest(FORMAT, stamp(source), depth)
    if note := read_note(ENCODERS, key):
        return Weights(source, Architecture(**note["architecture"]), note["digest"])
    checkpoint = open_checkpoint(source, depth)
    weights = Weights(source, checkpoint.architecture, checkpoint.digest)
    note = {"architecture": asdict(weights.architecture), "digest": weights.digest}
    write_note(ENCODERS, key, note)
    return weights


def device() -> str:
    """The device that SER_DEVICE asks for: cpu or cuda."""
    name = os.environ.get("SER_DEVICE", "").strip().lower() or "cpu"
    if name not in _PROVIDERS:
        raise SerError(f"SER_DEVICE is '{name}'. {suggest(name, _PROVIDERS)}")
    return name


def session(weights: Weights, *, quantised: bool, halve_from: int | None = None) -> Any:
    """The encoder's ONNX Runtime session. A run takes one thread, and threads may share it."""
    with _ONE_AT_A_TIME:
        return _session(weights, quantised, halve_from, device())


@functools.lru_cache(maxsize=2)
def _session(weights: Weights, quantised: bool, halve_from: int | None, device: str) -> Any:
    onnxruntime = import_onnxruntime()
    provider, options = _PROVIDERS[device], onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # it would keep a plan for every length of recording
    if provider in onnxruntime.get_available_providers():
        if device == "cpu":
            graph = prepare(weights, "int8" if quantised else "float32", halve_from)
            settings = {}
        else:
            graph = prepare(weights, "rounded" if quantised else "float32", halve_from)
            settings = {"use_tf32": 0}
            with redirect_stdout(sys.stderr):  # it prints its complaints, among our rows
                onnxruntime.preload_dlls()  # the system's loader misses CUDA's from pip
        opened = onnxruntime.InferenceSession(graph, options, [(provider, settings)])
        if provider in opened.get_providers():  # or it has fallen back to the processor
            return opened
    raise SerError(
        "SER_DEVICE=cuda needs an NVIDIA GPU, with CUDA and cuDNN, and the package "
        'onnxruntime-gpu in place of onnxruntime: pip install "onnxruntime-gpu[cuda,cudnn]"'
    )


def prepare(weights: Weights, arithmetic: "Arithmetic", halve_from: int | None = None) -> Path:
    """The graph's file, which is built if it is missing or damaged."""
    claim(ENCODERS)
    key = digest(FORMAT, weights.digest, asdict(weights.architecture), arithmetic, halve_from)
    name = f"{key}.onnx"
    for path in places(ENCODERS, name):
        if _intact(path):
            return path
    path = private_folder(ENCODERS) / name
    try:
        with ExitStack() as turn:
            with suppress(LockedError):  # taking turns only saves work
                lock = locked(path.with_suffix(".lock"), "the encoder", wait_seconds=_WAIT_SECONDS)
                turn.enter_context(lock)
            if not _intact(path):  # unless another process has just done it
                _build(weights, arithmetic, halve_from, path)
    except OSError as error:
        raise SerError(
            f"Cannot prepare the encoder in {path.parent}: {error.strerror}. "
            "SER_CACHE names another folder."
        ) from error
    return path


def _build(weights: Weights, arithmetic: "Arithmetic", halve_from: int | None, path: Path) -> None:
    from ser.features.whisper.graph import write_graph

    log.info(f"Preparing the encoder of {weights.source}. This happens once.")
    checkpoint = open_checkpoint(weights.source, weights.architecture.depth)
    if checkpoint.digest != weights.digest:
        raise SerError(f"The weights of {weights.source} have changed, or are damaged.")
    with explained(weights.source):
        write_graph(checkpoint, arithmetic, halve_from, path)
    write_atomically(path.with_suffix(".checksum"), _checksum(path))


def _intact(path: Path) -> bool:
    try:
        return path.with_suffix(".checksum").read_bytes() == _checksum(path)
    except OSError:
        return False


def _checksum(path: Path) -> bytes:
    return (file_digest(path) + file_digest(path.with_suffix(".tensors"))).encode()
