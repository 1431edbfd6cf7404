"""A Whisper checkpoint in a folder or on Hugging Face, and the tensors of its first layers."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors

from ser.features.whisper import hub
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError

_WHOLE, _INDEX = "model.safetensors", "model.safetensors.index.json"
_FLOATS = ("F64", "F32", "F16", "BF16")


@dataclass(frozen=True)
class Architecture:
    width: int
    heads: int
    bands: int  # of the mel spectrogram
    depth: int  # as far as it is used


@dataclass(frozen=True)
class Checkpoint:
    source: str
    architecture: Architecture
    places: dict[str, tuple[Path, str]]  # each tensor's file and key, by its name in the encoder

    def __getitem__(self, name: str) -> Array:
        import ml_dtypes  # noqa: F401  it teaches NumPy bfloat16

        with explained(self.source):
            if name not in self.places:
                raise ValueError(f"its encoder has no {name}")
            path, key = self.places[name]
            with safetensors.safe_open(path, "numpy") as file:
                if (kind := file.get_slice(key).get_dtype()) not in _FLOATS:
                    raise ValueError(f"it is quantised ({key} is {kind})")
                return file.get_tensor(key).astype(np.float32, copy=False)

    @property
    def digest(self) -> str:
        """Of the tensors' values, so the same from any source. Model files hold it."""
        state = hashlib.sha256()
        for name in sorted(self.places):
            state.update(self[name].data)
        return state.hexdigest()


def open_checkpoint(source: str, depth: int) -> Checkpoint:
    """The config comes first, so that nothing large is fetched in vain."""
    with explained(source):
        folder = Path(source) if is_folder(source) else hub.snapshot(source)
        architecture = _architecture(_in_folder(folder, "config.json"), source, depth)
        if is_folder(source) or (folder / _WHOLE).exists():
            files = _tensor_files(folder)
        else:
            files = hub.fetch_parts(source, folder.name, depth, _parts)
        places: dict[str, tuple[Path, str]] = {}
        for path in files:
            with safetensors.safe_open(path, "numpy") as file:
                places |= {key: (path, key) for key in file.keys()}  # noqa: SIM118
        own = {name: places[key] for part in _parts(places, depth) for name, key in part.items()}
        checkpoint = Checkpoint(source, architecture, own)
        width, bands, heads = architecture.width, architecture.bands, architecture.heads
        if checkpoint["conv1.weight"].shape != (width, bands, 3) or width % max(heads, 1):
            raise ValueError("its tensors don't have the sizes that config.json gives")
        return checkpoint


def is_folder(source: str) -> bool:
    return Path(source).is_dir() or Path(source).is_absolute() or source.startswith(".")


def stamp(source: str) -> list[object]:
    """It changes when the checkpoint does, and is found without reading any weights."""
    if not is_folder(source):
        return [hub.pinned(source) or str(hub.snapshot(source))]
    with explained(source):
        files = [_in_folder(Path(source), "config.json"), *_tensor_files(Path(source))]
    statuses = ((path.resolve(), path.stat()) for path in files)
    return [(str(path), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in statuses]


@contextmanager
def explained(source: str) -> Iterator[None]:
    try:
        yield
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        cause = f"it does not give {error}" if isinstance(error, KeyError) else error
        raise SerError(f"{source} is not a usable Whisper checkpoint: {cause}.") from error


def _architecture(path: Path, source: str, depth: int) -> Architecture:
    config = json.loads(path.read_bytes())
    if not str(config["model_type"]).startswith("whisper"):
        raise ValueError(f"its type is {config['model_type']}")
    if (activation := config.get("activation_function", "gelu")) != "gelu":
        raise ValueError(f"its activation is {activation}")
    if depth > (layers := config["encoder_layers"]):
        raise SerError(f"features.layers asks for layer {depth}, but {source} has {layers}.")
    sizes = (config[key] for key in ("d_model", "encoder_attention_heads", "num_mel_bins"))
    width, heads, bands = map(int, sizes)
    return Architecture(width, heads, bands, depth)


def _tensor_files(folder: Path) -> list[Path]:
    if (folder / _WHOLE).exists() or not (folder / _INDEX).exists():
        return [_in_folder(folder, _WHOLE)]
    shards = json.loads((folder / _INDEX).read_bytes())["weight_map"]
    names = {shards[key] for key in shards if "decoder." not in key and "proj_out" not in key}
    return [_in_folder(folder, name) for name in sorted(names)]


def _in_folder(folder: Path, name: str) -> Path:
    if not (path := folder / name).is_file():
        raise SerError(
            f"{path} is missing. A weights folder holds config.json, and {_WHOLE} or its shards. "
            "PyTorch's .bin files are not read, since they can run code."
        )
    return path


def _parts(keys: Iterable[str], depth: int) -> list[dict[str, str]]:
    """The keys of the convolutions and then of each layer, by their names within the encoder."""
    parts: list[dict[str, str]] = [{} for _ in range(depth + 1)]
    pattern = re.compile(r"(?:(?:.*\.)?encoder\.)?((?:conv|embed_positions|layers\.(\d+)\.).*)")
    for found in filter(None, map(pattern.fullmatch, keys)):
        if (number := int(found[2] or -1) + 1) <= depth:
            parts[number][found[1]] = found[0]
    if not all(parts):
        raise ValueError("it lacks the encoder, or some of its layers")
    return parts
