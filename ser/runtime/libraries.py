"""The libraries whose releases decide ser's numbers. Stored work and results name them."""

import functools
import os
from collections.abc import Iterable, Mapping
from importlib import metadata
from importlib.util import find_spec
from typing import Any

from ser.runtime.errors import SerError

# Between a file's bytes and any extractor's values. An extractor may name more.
ANALYSIS = ("av", "soundfile", "libsndfile", "soxr", "numpy", "scipy", "numba", "librosa")
LEARNING = ("scikit-learn",)
ENCODER = ("onnxruntime",)


def versions(names: Iterable[str] = (*ANALYSIS, *LEARNING, *ENCODER)) -> dict[str, str]:
    """The version of each of these libraries that is installed."""
    return {name: version for name in names if (version := _version(name))}


def require_versions(expected: Mapping[str, str]) -> None:
    """Refuse, in a worker, to do work for a command that has other versions."""
    for name, version in expected.items():
        if (found := _version(name)) != version:
            raise SerError(
                f"A worker has {name} {found or 'missing'} and this machine has {version}, so "
                "their numbers could differ. Install the same version on both."
            )


def import_onnxruntime() -> Any:
    """Import ONNX Runtime with its telemetry off. Nothing in ser imports it in any other way."""
    # Only this, set before the import, stops the lasting device id and the uploader.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    if not find_spec("onnxruntime"):
        raise SerError(
            "The pretrained encoders, and so the built-in model, need the package onnxruntime. "
            "Install it. If pip finds none for this Python, install ser under Python 3.13."
        )
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for a program that had imported it already
    return onnxruntime


@functools.cache
def _version(name: str) -> str | None:
    if name == "libsndfile":  # soundfile may use the system's
        import soundfile

        return soundfile.__libsndfile_version__
    if name == "onnxruntime":  # several packages provide it, such as onnxruntime-gpu
        return import_onnxruntime().__version__ if find_spec(name) else None
    return metadata.version(name)
