"""Write the digests in ser/features/whisper/pinned.json, for the names and commits that it holds.

This downloads each checkpoint whole, about 3 GB in all, and checks it against the hub's SHA-256.
"""

import hashlib
import json
import tempfile
from pathlib import Path

import huggingface_hub
import safetensors

from ser.features.whisper.hub import PINS, config_digest
from ser.features.whisper.parts import divide, stored_digest


def pin(name: str, commit: str, folder: str) -> dict:
    config, weights = (
        Path(huggingface_hub.hf_hub_download(name, file, revision=commit, cache_dir=folder))
        for file in ("config.json", "model.safetensors")
    )
    with weights.open("rb") as file:
        # The hub names a large file's blob after its SHA-256.
        assert hashlib.file_digest(file, "sha256").hexdigest() == weights.readlink().name
    with safetensors.safe_open(weights, "numpy") as file:
        parts = divide(file.keys(), json.loads(config.read_bytes())["encoder_layers"])
    return {
        "commit": commit,
        "config": config_digest(config.read_bytes()),
        "parts": [stored_digest(weights, part.values()) for part in parts],
    }


def main() -> None:
    pins = json.loads(PINS.read_bytes())
    for name, pinned in pins.items():
        with tempfile.TemporaryDirectory() as folder:
            pins[name] = pin(name, pinned["commit"], folder)
    PINS.write_text(json.dumps(pins, indent=2) + "\n")


if __name__ == "__main__":
    main()
