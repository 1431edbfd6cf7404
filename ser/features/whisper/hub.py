"""Fetch from Hugging Face only those tensors of a checkpoint that are needed."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors

from ser.runtime.atomic import write_atomically
from ser.runtime.errors import SerError
from ser.runtime.limits import MEGABYTE
from ser.runtime.progress import log, progress

# The presets' encoders are pinned here, where it holds for the models that were trained on them.
_COMMITS = {
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    "openai/whisper-large-v3-turbo": "41f01f3fe87f28c78e2fbf8b568835947dd65ed9",
}


def pinned(source: str) -> str | None:
    return _COMMITS.get(source)


def snapshot(source: str) -> Path:
    """The folder of `name` or `name@revision` in the hub's cache. It is named after the commit."""
    import huggingface_hub as hub

    name, _, revision = source.partition("@")
    wanted: dict[str, Any] = {"filename": "config.json", "revision": revision or pinned(source)}
    with _reaching(source):
        cached = hub.try_to_load_from_cache(name, **wanted)
        return Path(
            cached if isinstance(cached, str) else hub.hf_hub_download(name, **wanted)
        ).parent


def fetch_parts(
    source: str,
    commit: str,
    depth: int,
    divide: Callable[[Iterable[str], int], list[dict[str, str]]],
) -> list[Path]:
    """A safetensors file for each of the `depth` + 1 parts into which `divide` sorts the keys."""
    import huggingface_hub as hub

    name = source.partition("@")[0]
    folder = hub.cached_assets_path("ser", name, commit)
    paths = [folder / f"part-{number}.safetensors" for number in range(depth + 1)]
    if all(map(_whole, paths)):
        return paths
    with _reaching(source):
        index = hub.get_safetensors_metadata(name, revision=commit)
    tensors = {
        key: index.files_metadata[file].tensors[key] for key, file in index.weight_map.items()
    }
    parts = zip(paths, divide(tensors, depth), strict=True)
    missing = {path: list(part.values()) for path, part in parts if not _whole(path)}
    size = sum(len(range(*tensors[key].data_offsets)) for own in missing.values() for key in own)
    log.info(
        f"Downloading {size / MEGABYTE:,.0f} MB of {name} (its first {depth} layers) from Hugging "
        f"Face to {folder}. This happens once."
    )
    with progress("Downloading layers", len(missing)) as advance:
        for path, keys in missing.items():
            contents: dict[str, bytes] = {}
            for file in {index.weight_map[key] for key in keys}:
                spans = {k: tensors[k].data_offsets for k in keys if index.weight_map[k] == file}
                with _reaching(source):
                    contents |= _read_spans(f"{name}@{commit}/{file}", spans)
            write_atomically(path, _as_safetensors(contents, tensors))
            advance(1)
    return paths


def _whole(path: Path) -> bool:
    try:
        with safetensors.safe_open(path, "numpy"):
            return True
    except (OSError, safetensors.SafetensorError):
        return False


def _read_spans(place: str, spans: Mapping[str, tuple[int, int]]) -> dict[str, bytes]:
    """In one request, since a layer's tensors lie together."""
    import huggingface_hub as hub

    first, last = min(spans.values())[0], max(spans.values())[1]
    with hub.HfFileSystem().open(place, "rb", cache_type="none") as file:
        file.seek(8 + int.from_bytes(file.read(8), "little") + first)  # past the header
        content = file.read(last - first)
    if len(content) != last - first:
        raise ConnectionError
    return {key: content[start - first : stop - first] for key, (start, stop) in spans.items()}


def _as_safetensors(contents: Mapping[str, bytes], tensors: Mapping[str, Any]) -> bytes:
    """With the bytes as they came, whatever their type."""
    entries, end = {}, 0
    for key, content in contents.items():
        offsets = [end, end := end + len(content)]
        own = tensors[key]
        entries[key] = {"dtype": own.dtype, "shape": own.shape, "data_offsets": offsets}
    header = json.dumps(entries).encode()
    return b"".join([len(header).to_bytes(8, "little"), header, *contents.values()])


@contextmanager
def _reaching(source: str) -> Iterator[None]:
    from huggingface_hub.errors import NotASafetensorsRepoError

    try:
        yield
    except NotASafetensorsRepoError as error:
        raise SerError(f"{source} has no safetensors file, and ser reads no other.") from error
    except Exception as error:  # the hub passes on whatever its HTTP client raises
        raise SerError(
            f"Cannot fetch {source} from Hugging Face ({type(error).__name__}). Check the name "
            "and the connection. To work offline, copy config.json and model.safetensors from "
            f"https://huggingface.co/{source.partition('@')[0]} to any folder, and name that in "
            "--weights or, where no model is given, in features.encoder."
        ) from error
