"""An encoder in parts: its convolutions, and then each layer. Only those in use are downloaded."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

import safetensors

from ser.runtime.arrays import Array

FLOATS = ("F64", "F32", "F16", "BF16")

_KEY = re.compile(r"(?:(?:.*\.)?encoder\.)?((?:conv|embed_positions|layers\.(\d+)\.).*)")


def divide(keys: Iterable[str], depth: int) -> list[dict[str, str]]:
    """The keys of each of the first `depth` + 1 parts, by their names within the encoder."""
    parts: list[dict[str, str]] = [{} for _ in range(depth + 1)]
    for key in keys:
        found = _KEY.fullmatch(key)
        if not found:
            continue
        name, layer = found.groups()
        number = int(layer) + 1 if layer else 0
        if number <= depth:
            parts[number][name] = key
    if not all(parts):
        raise ValueError("it lacks the encoder, or some of its layers")
    return parts


def keys_in(path: Path) -> list[str]:
    with safetensors.safe_open(path, "numpy") as file:
        return file.keys()


def read_tensor(path: Path, key: str) -> Array:
    """A tensor of a safetensors file, in the type that it is stored in."""
    import ml_dtypes  # noqa: F401  it teaches NumPy bfloat16

    with safetensors.safe_open(path, "numpy") as file:
        require_float(key, file.get_slice(key).get_dtype())
        return file.get_tensor(key)


def require_float(key: str, dtype: str) -> None:
    if dtype not in FLOATS:
        raise ValueError(f"it is quantised ({key} is {dtype})")


def part_digest(tensors: Iterable[tuple[str, Array]]) -> str:
    """A digest of tensors' keys, types, shapes and bytes. They come in the order of their keys."""
    state = hashlib.sha256()
    for key, tensor in tensors:
        state.update(f"{key} {tensor.dtype.name} {tensor.shape}".encode())
        state.update(tensor.tobytes())
    return state.hexdigest()[:32]


def stored_digest(path: Path, keys: Iterable[str]) -> str:
    """The `part_digest` of some tensors of a safetensors file."""
    return part_digest((key, read_tensor(path, key)) for key in sorted(keys))
