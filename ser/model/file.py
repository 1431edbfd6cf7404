"""The model file: a safetensors container of plain arrays, and JSON that says how they fit.

Reading one runs no code from it: the JSON can only name the dataclasses listed here.
"""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy

from ser import __version__
from ser.features.sets import FEATURE_SETS, Analysis
from ser.learning.classifiers import NaiveBayes, Neighbours, PairwiseMargins
from ser.learning.familiarity import Spread
from ser.learning.maps import Map
from ser.learning.mixture import Mixture
from ser.model.frontend import Assembler, Frontend
from ser.model.recogniser import Recogniser, Reduction
from ser.runtime import limits
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError

FORMAT = 1

Part = TypeVar("Part")

# These classes' names and fields are the format. Changing one takes a new FORMAT and a migration.
_PARTS = {
    part.__name__: part
    for part in (
        *(Recogniser, Analysis, Frontend, Assembler, Mixture, Reduction, Map, Spread),
        *(PairwiseMargins, Neighbours, NaiveBayes),
    )
}
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


def to_bytes(part: object) -> bytes:
    """A recogniser, or one of its parts, as a file's content."""
    arrays: dict[str, Array] = {}

    def encode(value: Any, name: str) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name] = np.ascontiguousarray(value)
            return {"array": name}
        if dataclasses.is_dataclass(value):
            fields = {key: encode(inner, f"{name}.{key}") for key, inner in vars(value).items()}
            return {"part": type(value).__name__, "fields": fields}
        return {"value": value}

    tree = encode(part, "model")
    header = {"format": FORMAT, "written_by": __version__, "model": tree}
    header["sha256"] = _checksum(header, arrays)
    content = safetensors.numpy.save(arrays, {"ser": json.dumps(header)})
    if len(content) > limits.MODEL_BYTES:
        raise SerError(
            f"The model would pass the limit of {limits.MODEL_BYTES:,} bytes. "
            "Lower training.landmarks or training.exact_rows, or use a reducer."
        )
    return content


def load_recogniser(path: Path, weights: str | None = None) -> Recogniser:
    """`weights` says where the encoder's are now, if it has one. They must be the same ones."""
    model = read_part(path, Recogniser)
    if weights is not None:
        if "whisper" not in model.analysis.sets:
            raise SerError(f"{path} uses no encoder, so it takes no weights.")
        analysis = dataclasses.replace(model.analysis, encoder=weights)
        model = dataclasses.replace(model, analysis=analysis)
    model.analysis.extractors()  # refuses other features than it was trained on
    return model


def read_part(path: Path, kind: type[Part]) -> Part:
    header, arrays = _read_container(path)

    def decode(node: dict[str, Any]) -> Any:
        if "array" in node:
            return arrays[node["array"]]
        if "part" in node:
            return _PARTS[node["part"]](**{k: decode(v) for k, v in node["fields"].items()})
        return tuple(node["value"]) if isinstance(node["value"], list) else node["value"]

    try:
        if header.pop("sha256") != _checksum(header, arrays):
            raise SerError(f"{path} is damaged: its checksum is wrong. Copy or train it again.")
        if not isinstance(part := decode(header["model"]), kind):
            raise TypeError(f"it holds no {kind.__name__.lower()}")
        if isinstance(part, Recogniser):
            _try_out(part)
    except _MALFORMED as error:
        raise SerError(f"{path} is not a usable ser model: {error}.") from error
    return part


def _read_container(path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    if not path.is_file():
        raise SerError(f"There is no model at {path}. Run `ser train`, or name one with --model.")
    if path.stat().st_size > limits.MODEL_BYTES:
        raise SerError(f"{path} is over the limit of {limits.MODEL_BYTES:,} bytes for a model.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["ser"])
            if header["format"] > FORMAT:
                raise SerError(
                    f"{path} is from a newer ser (model format {header['format']}; "
                    f"this one reads up to {FORMAT}). Upgrade ser."
                )
            return header, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, *_MALFORMED) as error:
        raise SerError(f"{path} is not a ser model, or it is damaged or cut short.") from error


def _checksum(header: dict[str, Any], arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(json.dumps(header).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.data)
    return digest.hexdigest()


def _try_out(model: Recogniser) -> None:
    """Parts that don't fit together should fail now, not halfway through a batch."""
    if unknown := set(model.analysis.sets) - set(FEATURE_SETS):
        raise ValueError(f"it needs the feature set {unknown.pop()}, from a newer ser")
    X = model.frontend.scale(np.zeros((1, len(model.frontend.kept))))
    scores = model.classifier.scores(model.reduction(X)) / model.reduction.temperature
    if scores.shape != (1, len(model.labels)) or not np.isfinite(scores).all():
        raise ValueError("its parts don't fit together")
