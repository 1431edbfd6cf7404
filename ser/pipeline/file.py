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
from ser.pipeline import file_tree
from ser.pipeline.migration import from_format_1, from_format_2, to_format_2
from ser.pipeline.part_trees import Tree
from ser.pipeline.recogniser import Recogniser
from ser.runtime import limits
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError

GENERAL = "general"  # the built-in model, wherever a model file goes
MODEL = "model.ser"  # a run folder's

BUILT_IN = Path(__file__).with_name("general.ser")
_ARRAY = "$array"  # {"$array": name} stands in the JSON for an array
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


def to_bytes(model: Recogniser) -> bytes:
    content = _container(file_tree.to_tree(model), file_tree.FORMAT, __version__)
    if len(content) > limits.MODEL_BYTES:
        raise SerError(
            f"The model would pass the limit of {limits.MODEL_BYTES:,} bytes. "
            "Lower training.landmarks or training.exact_rows, or use a reducer."
        )
    return content


def model_digest(model: Recogniser) -> str:
    """Equal for models that hold the same, whichever release has loaded them."""
    return _checksum(*_apart(file_tree.to_tree(model)))


def format_2_digest(model: Recogniser) -> str | None:
    """The digest by which 0.2.0 knew the model, if it could have."""
    tree = to_format_2(file_tree.to_tree(model))
    return hashlib.sha256(_container(tree, 2, "0.2.0")).hexdigest() if tree else None


def _container(tree: Tree, format: int, written_by: str) -> bytes:
    named, arrays = _apart(tree)
    header = {"format": format, "written_by": written_by, "model": named}
    header["sha256"] = _checksum(header, arrays)
    return safetensors.numpy.save(arrays, {"ser": json.dumps(header)})


def _apart(tree: Tree) -> tuple[Tree, dict[str, Array]]:
    """The tree with a name in place of each array, and the arrays by those names."""
    arrays: dict[str, Array] = {}

    def without_arrays(node: Any, name: str) -> Any:
        if isinstance(node, np.ndarray):
            arrays[name] = np.ascontiguousarray(node)
            return {_ARRAY: name}
        if isinstance(node, np.generic):
            return node.item()
        if isinstance(node, dict):
            return {key: without_arrays(inner, f"{name}.{key}") for key, inner in node.items()}
        if isinstance(node, list):
            return [without_arrays(inner, f"{name}.{n}") for n, inner in enumerate(node)]
        return node

    return without_arrays(tree, "model"), arrays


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
    header, arrays = _read_container(BUILT_IN if is_built_in(path) else path)
    try:
        if header.pop("sha256") != _checksum(header, arrays):
            raise SerError(f"{path} is damaged: its checksum is wrong. Copy or train it again.")
        read = from_format_1 if header["format"] == 1 else _with_arrays
        tree = read(header["model"], arrays)
        return file_tree.from_tree(from_format_2(tree) if header["format"] <= 2 else tree)
    except _MALFORMED as error:
        raise SerError(f"{path} is not a usable ser model: {error}.") from error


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
            if header["format"] > file_tree.FORMAT:
                raise SerError(
                    f"{path} is from a newer ser (model format {header['format']}; "
                    f"this one reads up to {file_tree.FORMAT}). Upgrade ser."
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
