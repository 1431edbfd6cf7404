"""A Whisper checkpoint in a folder or on Hugging Face, and the tensors of its first layers."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from ser.features.whisper import hub
from ser.features.whisper.download import layer_files
from ser.features.whisper.hub import CONFIG, INDEX, WHOLE
from ser.features.whisper.parts import divide, keys_in, read_tensor
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError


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
        with explained(self.source):
            if name not in self.places:
                raise ValueError(f"its encoder has no {name}")
            return read_tensor(*self.places[name]).astype(np.float32, copy=False)

    @property
    def digest(self) -> str:
        """A digest of the tensors' values, so the same from any source. Model files hold it."""
        state = hashlib.sha256()
        for name in sorted(self.places):
            state.update(self[name].data)
        return state.hexdigest()


def open_checkpoint(source: str, depth: int) -> Checkpoint:
    """Find the first `depth` layers. The config comes first, so nothing is fetched in vain."""
    with explained(source):
        if is_folder(source):
            config = _in_folder(Path(source), CONFIG).read_bytes()
            architecture = _architecture(json.loads(config), source, depth)
            files = _tensor_files(Path(source))
        else:
            snapshot = hub.snapshot(source)
            architecture = _architecture(json.loads(snapshot.config), source, depth)
            files = layer_files(snapshot, depth)
        homes = {key: path for path in files for key in keys_in(path)}
        parts = divide(homes, depth)
        places = {name: (homes[key], key) for part in parts for name, key in part.items()}
        checkpoint = Checkpoint(source, architecture, places)
        width, bands, heads = architecture.width, architecture.bands, architecture.heads
        if checkpoint["conv1.weight"].shape != (width, bands, 3) or width % max(heads, 1):
            raise ValueError("its tensors don't have the sizes that config.json gives")
        return checkpoint


def is_folder(source: str) -> bool:
    return Path(source).is_dir() or Path(source).is_absolute() or source.startswith(".")


def stamp(source: str) -> list[object]:
    """A value that changes when the checkpoint does, found without reading any weights."""
    if not is_folder(source):
        return [source, hub.pinned(source) or hub.snapshot(source).commit]
    with explained(source):
        files = [_in_folder(Path(source), CONFIG), *_tensor_files(Path(source))]
    statuses = ((path.resolve(), path.stat()) for path in files)
    return [(str(path), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in statuses]


@contextmanager
def explained(source: str) -> Iterator[None]:
    """Turn the errors of reading a checkpoint into a message that names it."""
    try:
        yield
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        cause = f"it does not give {error}" if isinstance(error, KeyError) else error
        raise SerError(f"{source} is not a usable Whisper checkpoint: {cause}.") from error


def _architecture(config: dict[str, Any], source: str, depth: int) -> Architecture:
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
    if (folder / WHOLE).exists() or not (folder / INDEX).exists():
        return [_in_folder(folder, WHOLE)]
    return [_in_folder(folder, name) for name in hub.encoder_shards((folder / INDEX).read_bytes())]


def _in_folder(folder: Path, name: str) -> Path:
    if not (path := folder / name).is_file():
        raise SerError(
            f"{path} is missing. A weights folder holds config.json, and {WHOLE} or its shards. "
            "PyTorch's .bin files are not read, since they can run code."
        )
    return path
