"""Find a Whisper checkpoint, fetch it if need be, and read its encoder's first layers."""

import functools
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ser.runtime.arrays import Array
from ser.runtime.errors import SerError
from ser.runtime.progress import log

_FILES = ("config.json", "model.safetensors")


@dataclass(frozen=True)
class Weights:
    tensors: dict[str, Array]  # named as in `transformers`, without "model.encoder."
    heads: int
    digest: str  # of the tensors' values, so the same from any source

    @property
    def width(self) -> int:
        return len(self.tensors["conv1.bias"])


@functools.lru_cache(maxsize=4)
def read_weights(source: str, depth: int) -> Weights:
    """The first `depth` layers from a folder, or from a name on Hugging Face."""
    from safetensors import SafetensorError, safe_open

    config_file, tensor_file = (_locate(source, name) for name in _FILES)
    try:
        config = json.loads(config_file.read_bytes())
        if config["model_type"] != "whisper":
            raise ValueError(f"its type is {config['model_type']}")
        if depth > config["encoder_layers"]:
            raise SerError(
                f"features.layers asks for layer {depth}, "
                f"but {source} has {config['encoder_layers']}."
            )
        wanted = ("conv", "embed_positions.", *(f"layers.{n}." for n in range(depth)))
        with safe_open(tensor_file, "numpy") as file:
            names = {key.partition("encoder.")[2]: key for key in file.keys()}  # noqa: SIM118
            tensors = {
                name: file.get_tensor(key).astype(np.float32, copy=False)
                for name, key in sorted(names.items())
                if name.startswith(wanted)
            }
        if f"layers.{depth - 1}.fc2.weight" not in tensors:
            raise ValueError("its encoder is missing")
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise SerError(f"{source} is not a usable Whisper checkpoint: {error}.") from error
    digest = hashlib.sha256()
    for tensor in tensors.values():
        digest.update(tensor.data)
    return Weights(tensors, config["encoder_attention_heads"], digest.hexdigest())


def _locate(source: str, name: str) -> Path:
    if Path(source).is_dir() or Path(source).is_absolute() or source.startswith("."):
        if not (path := Path(source, name)).is_file():
            raise SerError(f"{path} is missing. A weights folder holds {' and '.join(_FILES)}.")
        return path

    import huggingface_hub as hub

    try:
        if isinstance(cached := hub.try_to_load_from_cache(source, name), str):
            return Path(cached)
        log.info(f"Fetching {name} of {source} from Hugging Face. This happens once.")
        return Path(hub.hf_hub_download(source, name))
    except Exception as error:  # the hub passes on whatever its HTTP client raises
        raise SerError(
            f"Cannot fetch {source} from Hugging Face ({type(error).__name__}). Check the name "
            f"and the connection. To work offline, copy its {' and '.join(_FILES)} to a folder, "
            "and name that in features.encoder, or in --weights for a trained model."
        ) from error
