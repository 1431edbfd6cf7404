"""Short names for content, by which stored work is found again."""

import hashlib
import json
from pathlib import Path


def digest(*parts: object) -> str:
    """A digest, in 32 hexadecimal digits, of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    """A digest, in 32 hexadecimal digits, of a file's bytes."""
    with path.open("rb", buffering=0) as file:
        state = hashlib.sha256()
        while block := file.read(2**20):
            state.update(block)
    return state.hexdigest()[:32]
