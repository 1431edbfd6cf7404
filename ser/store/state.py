"""`.ser/state.json`: what ser wrote in a run folder, from what, and what the folder remembers."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ser.runtime.atomic import write_atomically
from ser.runtime.errors import SerError

FORMAT = 2
# Format 1 made its keys in another way. They keep this mark until `run.upgrade` checks them.
FORMAT_1_KEY = "format 1: "


class StageRecord(BaseModel):
    key: str  # a digest of what the files were made from
    release: str  # of the ser that made them
    files: dict[str, str]  # the digest of each, by name


class State(BaseModel):
    format: int = FORMAT
    config: str = ""  # config.yaml, as it was written
    memory: dict[str, Any] = {}  # what the last command left for the next one
    stages: dict[str, StageRecord] = {}
    written: dict[str, list[str]] = {}  # the digests that each file of ser's may have


def state_file(folder: Path) -> Path:
    return folder / ".ser" / "state.json"


def read_state(folder: Path) -> State:
    """Read a folder's state, in today's format whichever it has. An unused folder's is empty."""
    if not state_file(folder).is_file():
        return State()
    try:
        stored = json.loads(state_file(folder).read_bytes())
        if stored["format"] > FORMAT:
            raise SerError(f"{folder} was written by a newer ser. Upgrade ser, or use another -o.")
        if stored["format"] == 1:
            stored = _from_format_1(stored)
        return State(**{name: stored[name] for name in State.model_fields})
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise SerError(f"{state_file(folder)} is damaged. Use another run folder (-o).") from error


def write_state(folder: Path, state: State) -> None:
    write_atomically(state_file(folder), json.dumps(state.model_dump(), indent=1).encode())


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    stages = {name: record | {"release": "0.1.0"} for name, record in stored["stages"].items()}
    if "extract" in stages:
        stages["extract"]["key"] = FORMAT_1_KEY + stages["extract"]["key"]
    return stored | {"format": FORMAT, "stages": stages}
