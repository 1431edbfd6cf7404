"""A checkpoint's repository on Hugging Face, or on the mirror that HF_ENDPOINT names.

huggingface_hub supplies the user's settings, token and cached files, but makes no request: its
requests report on the user's machine, and need an `/api` that mirrors lack.
"""

import functools
import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from ser.features.whisper.notes import read_note, write_note
from ser.runtime.cache import LAYERS
from ser.runtime.digests import digest
from ser.runtime.errors import SerError

if TYPE_CHECKING:
    from ser.runtime.http import DownloadError, Session

# The presets' encoders are pinned here, where it holds for the models that were trained on them.
# scripts/release/pin_encoders.py writes the digests.
PINS = Path(__file__).with_name("pinned.json")

CONFIG, WHOLE, INDEX = "config.json", "model.safetensors", "model.safetensors.index.json"


@dataclass(frozen=True)
class Snapshot:
    """A repository at one commit."""

    name: str
    commit: str  # or the revision that was asked for, from a mirror that does not tell
    config: str  # the text of config.json

    @property
    def part_digests(self) -> list[str] | None:
        """Of a pinned encoder's convolutions, and then of each of its layers."""
        return _pin(self.name, self.commit).get("parts")


def pinned(source: str) -> str | None:
    """The commit that a bare name stands for, if it is a preset's."""
    return _pins().get(source, {}).get("commit")


def config_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def snapshot(source: str) -> Snapshot:
    """Find `name` or `name@revision`. The hub is asked once, and its answer is kept."""
    name, _, revision = source.partition("@")
    revision = revision or pinned(name) or "main"
    key = digest(name, revision)
    if note := read_note(LAYERS, key):
        return Snapshot(name, note["commit"], note["config"])
    if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name):
        raise SerError(f"{source} is neither a folder nor a name on Hugging Face.")
    found = _cached_snapshot(name, revision) or _fetch_snapshot(name, revision)
    write_note(LAYERS, key, {"commit": found.commit, "config": found.config})
    return found


def cached_file(name: str, revision: str, file: str) -> Path | None:
    """The file in the hub's own cache, if another program has put it there."""
    from huggingface_hub import try_to_load_from_cache

    with suppress(OSError):
        if isinstance(path := try_to_load_from_cache(name, file, revision=revision), str):
            return Path(path)
    return None


def encoder_shards(index: bytes) -> list[str]:
    """The names of the files that may hold the encoder, from a sharded checkpoint's index."""
    shards = json.loads(index)["weight_map"]
    return sorted(
        {shards[key] for key in shards if "decoder." not in key and "proj_out" not in key}
    )


def address(name: str, revision: str, file: str) -> str:
    from huggingface_hub import constants

    return f"{constants.ENDPOINT}/{name}/resolve/{quote(revision, safe='')}/{quote(file)}"


@contextmanager
def connected(name: str) -> Iterator["Session"]:
    """Yield a session for the repository `name`, and explain any download that fails in it."""
    from huggingface_hub import constants, get_token

    from ser.runtime.http import TIMEOUT_SECONDS, DownloadError, Session

    try:
        if constants.HF_HUB_OFFLINE:
            raise DownloadError("HF_HUB_OFFLINE is set")
        token = None if constants.HF_HUB_DISABLE_IMPLICIT_TOKEN else get_token()
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        timeout_seconds = max(TIMEOUT_SECONDS, constants.HF_HUB_DOWNLOAD_TIMEOUT)
        with closing(Session(headers, timeout_seconds)) as session:
            yield session
    except DownloadError as error:
        raise SerError(f"Cannot fetch {name}: {_explanation(error, name)}") from error


def _explanation(error: "DownloadError", name: str) -> str:
    from ser.runtime.http import RefusedError

    page = f"https://huggingface.co/{name}"
    if isinstance(error, RefusedError):
        code = error.headers.get("X-Error-Code")
        if code == "GatedRepo":
            return f"it is gated. Ask for access at {page}, and put your token in HF_TOKEN."
        if code == "RevisionNotFound":
            return "it has no such revision."
        if code == "EntryNotFound":
            return f"it has no {CONFIG}, or lacks a file that its index names."
        if code == "RepoNotFound" or error.status in (401, 404):
            return (
                f"there is no such repository, or it is private ({error}). Check the name. "
                "A private one needs your token in HF_TOKEN."
            )
    return (
        f"{error}. To work offline, copy {CONFIG} and {WHOLE} from {page} to any folder, and "
        "name that in --weights or, where no model is given, in features.encoder."
    )


def _cached_snapshot(name: str, revision: str) -> Snapshot | None:
    if path := cached_file(name, revision, CONFIG):
        with suppress(OSError, ValueError):
            return _checked_snapshot(name, path.parent.name, path.read_bytes())
    return None


def _fetch_snapshot(name: str, revision: str) -> Snapshot:
    from ser.runtime.http import DownloadError, small_content

    with connected(name) as session, session.get(address(name, revision, CONFIG)) as response:
        commit = revision
        if not _pin(name, revision):
            for step in (*response.history, response):  # a redirect may be the one that tells
                commit = step.headers.get("X-Repo-Commit", commit)
        try:
            return _checked_snapshot(name, commit, small_content(response))
        except ValueError as error:
            raise DownloadError(f"what {response.url.host} sent is not its {CONFIG}") from error


def _checked_snapshot(name: str, commit: str, config: bytes) -> Snapshot:
    """Raises `ValueError` if `config` is not JSON, or not what was pinned."""
    json.loads(config)
    if (pin := _pin(name, commit)) and config_digest(config) != pin["config"]:
        raise ValueError(f"{CONFIG} has changed")
    return Snapshot(name, commit, config.decode("utf-8-sig"))


def _pin(name: str, commit: str) -> dict[str, Any]:
    return _pins()[name] if pinned(name) == commit else {}


@functools.cache
def _pins() -> dict[str, dict[str, Any]]:
    return json.loads(PINS.read_bytes())
