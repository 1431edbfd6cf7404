"""The model file: a safetensors container of plain arrays, and JSON that says how they fit.

Reading one runs no code from it.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from ser import __version__
from ser.pipeline import schema
from ser.pipeline.migration import from_format_1
from ser.pipeline.recogniser import Recogniser
from ser.runtime import limits
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError

GENERAL = "general"  # the built-in model, wherever a model file goes

_BUILT_IN = Path(__file__).with_name("general.ser")
_ARRAY = "$array"  # {"$array": name} stands in the JSON for an array
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


def to_bytes(model: Recogniser, written_by: str = __version__) -> bytes:
    tree, arrays = _tree_and_arrays(model)
    header = {"format": schema.FORMAT, "written_by": written_by, "model": tree}
    header["sha256"] = _checksum(header, arrays)
    content = safetensors.numpy.save(arrays, {"ser": json.dumps(header)})
    if len(content) > limits.MODEL_BYTES:
        raise SerError(
            f"The model would pass the limit of {limits.MODEL_BYTES:,} bytes. "
            "Lower training.landmarks or training.exact_rows, or use a reducer."
        )
    return content


def model_digest(model: Recogniser) -> str:
    """Equal for models that hold the same, whichever release has loaded them."""
    return _checksum(*_tree_and_arrays(model))


def _tree_and_arrays(model: Recogniser) -> tuple[schema.Tree, dict[str, Array]]:
    """Its JSON, in which a name stands for each array, and the arrays by those names."""
    arrays: dict[str, Array] = {}

    def without_arrays(node: Any, name: str) -> Any:
        if isinstance(node, np.ndarray):
            arrays[name] = np.ascontiguousarray(node)
            return {_ARRAY: name}
        if isinstance(node, dict):
            return {key: without_arrays(inner, f"{name}.{key}") for key, inner in node.items()}
        if isinstance(node, list):
            return [without_arrays(inner, f"{name}.{n}") for n, inner in enumerate(node)]
        return node

    return without_arrays(schema.to_tree(model), "model"), arrays


def load_recogniser(path: Path, weights: str | None = None) -> Recogniser:
    """Ready to use. `weights` says where its encoder's are now; they must be the same ones."""
    model = read_recogniser(path)
    if weights is not None:
        if not any(extractor.path("weights") for extractor in model.extractors):
            raise SerError(f"{path} uses no encoder, so it takes no weights.")
        if not Path(weights).is_dir():
            raise SerError(f"The weights' folder, {weights}, does not exist.")
        model = model.with_weights(str(Path(weights).resolve()))
    model.check_weights()
    return model


def read_recogniser(path: Path) -> Recogniser:
    """From a file of any released format, without looking for an encoder's weights."""
    header, arrays = _read_container(_BUILT_IN if is_built_in(path) else path)
    try:
        if header.pop("sha256") != _checksum(header, arrays):
            raise SerError(f"{path} is damaged: its checksum is wrong. Copy or train it again.")
        read = from_format_1 if header["format"] == 1 else _with_arrays
        model = schema.from_tree(read(header["model"], arrays))
        _try_out(model)
    except _MALFORMED as error:
        raise SerError(f"{path} is not a usable ser model: {error}.") from error
    return model


def is_built_in(path: Path) -> bool:
    """A file of that name in the current folder comes first."""
    return path == Path(GENERAL) and not path.is_file()


def is_model(path: Path) -> bool:
    """By its name or by how it starts, where it could also be a recording or a folder."""
    if not path.is_file():
        return is_built_in(path) and not path.exists()
    with path.open("rb") as file:
        return path.suffix == ".ser" or file.read(32)[8:].startswith(b'{"__metadata__":{"ser"')


def _with_arrays(node: Any, arrays: Mapping[str, Array]) -> Any:
    if isinstance(node, list):
        return [_with_arrays(inner, arrays) for inner in node]
    if not isinstance(node, dict):
        return node
    if _ARRAY in node:
        return arrays[node[_ARRAY]]
    return {key: _with_arrays(inner, arrays) for key, inner in node.items()}


def _read_container(path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    if not path.is_file():
        raise SerError(
            f"There is no model at {path}. Run `ser train`, or name one with --model: a file, or "
            f"{GENERAL} for the built-in one."
        )
    if path.stat().st_size > limits.MODEL_BYTES:
        raise SerError(f"{path} is over the limit of {limits.MODEL_BYTES:,} bytes for a model.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["ser"])
            if header["format"] > schema.FORMAT:
                raise SerError(
                    f"{path} is from a newer ser (model format {header['format']}; "
                    f"this one reads up to {schema.FORMAT}). Upgrade ser."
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
    frontend = model.pipeline.frontend
    X = frontend.scale(np.zeros((1, len(frontend.kept))))
    for row in (*(() if model.neutral is None else model.neutral), *model.offsets.values()):
        X += 0 * row
    values, _ = model.predict(X)
    if values.shape != (1, len(model.labels or model.targets)) or not np.isfinite(values).all():
        raise ValueError("its parts don't fit together")
