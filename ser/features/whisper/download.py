"""The files that hold a hub encoder's first layers: found on this machine, or downloaded."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

import safetensors
import safetensors.numpy

from ser.features.whisper import hub
from ser.features.whisper.parts import divide, keys_in, part_digest, stored_digest
from ser.runtime.atomic import write_atomically
from ser.runtime.cache import LAYERS, places, private_folder
from ser.runtime.digests import digest
from ser.runtime.errors import SerError
from ser.runtime.limits import MEGABYTE
from ser.runtime.progress import log, progress

_UNREADABLE = (OSError, ValueError, safetensors.SafetensorError)


def layer_files(snapshot: hub.Snapshot, depth: int) -> list[Path]:
    """Safetensors files that hold the convolutions and the first `depth` layers, undamaged."""
    if whole := _whole_checkpoint(snapshot, depth):
        return [whole]
    paths, missing = [], {}
    for number in range(depth + 1):
        path = _intact_part(snapshot, number)
        if path is None:
            path = missing[number] = private_folder(LAYERS) / _file_name(snapshot, number)
        paths.append(path)
    try:
        if missing:
            _download(snapshot, depth, missing)
    except OSError as error:
        raise SerError(
            f"Cannot save the layers of {snapshot.name} in {private_folder(LAYERS)}: "
            f"{error.strerror}. SER_CACHE names another folder."
        ) from error
    return paths


def _file_name(snapshot: hub.Snapshot, number: int) -> str:
    return f"{digest(snapshot.name, snapshot.commit)}-{number}.safetensors"


def _whole_checkpoint(snapshot: hub.Snapshot, depth: int) -> Path | None:
    """The file that another program has put in the hub's cache, unless it is seen to be damaged."""
    if path := hub.cached_file(snapshot.name, snapshot.commit, hub.WHOLE):
        with suppress(*_UNREADABLE):
            parts, known = divide(keys_in(path), depth), snapshot.part_digests
            if not known or [stored_digest(path, p.values()) for p in parts] == known[: depth + 1]:
                return path
    return None


def _intact_part(snapshot: hub.Snapshot, number: int) -> Path | None:
    for path in _part_places(snapshot, number):
        with suppress(*_UNREADABLE):
            if stored_digest(path, keys_in(path)) == _expected_digest(snapshot, number, path):
                return path
    return None


def _part_places(snapshot: hub.Snapshot, number: int) -> Iterator[Path]:
    from huggingface_hub import constants

    if snapshot.part_digests:  # 0.2.0's downloads have no checksum of their own
        folder = Path(constants.HF_ASSETS_CACHE, "ser", snapshot.name.replace("/", "--"))
        yield folder / snapshot.commit / f"part-{number}.safetensors"
    yield from places(LAYERS, _file_name(snapshot, number))


def _expected_digest(snapshot: hub.Snapshot, number: int, path: Path) -> str | None:
    """The pinned one, or the one that was taken when the part arrived."""
    if snapshot.part_digests:
        return snapshot.part_digests[number]
    with safetensors.safe_open(path, "numpy") as file:
        return (file.metadata() or {}).get("digest")


def _download(snapshot: hub.Snapshot, depth: int, paths: Mapping[int, Path]) -> None:
    """Save each numbered part at its path. Those that arrive are kept if a later one fails."""
    from ser.features.whisper.remote import RemoteCheckpoint
    from ser.runtime.http import DownloadError

    with hub.connected(snapshot.name) as session, ExitStack() as stack:
        remote = RemoteCheckpoint(snapshot, session, stack)
        parts = divide(remote.tensors, depth)
        wanted = [remote.tensors[key] for number in paths for key in parts[number].values()]
        size_bytes = sum(tensor.stop - tensor.start for tensor in wanted)
        log.info(
            f"Downloading {size_bytes / MEGABYTE:,.0f} MB of {snapshot.name} (its first {depth} "
            f"layers) from Hugging Face to {private_folder(LAYERS)}. This happens once."
        )
        with progress("Downloading layers", len(paths)) as advance:
            for number, path in paths.items():
                tensors = remote.read(list(parts[number].values()))
                found = part_digest(sorted(tensors.items()))
                if snapshot.part_digests and found != snapshot.part_digests[number]:
                    raise DownloadError(
                        "the weights that arrived differ from the published ones. They were "
                        "damaged on the way, or on the mirror"
                    )
                write_atomically(path, safetensors.numpy.save(tensors, {"digest": found}))
                advance(1)
