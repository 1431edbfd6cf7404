"""The recordings that a config names, each with a digest of its file.

A run folder keeps their listing and their tables, so a command whose features are stored needs no
audio.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from ser.config.schema import Config, CorpusSettings
from ser.corpora import Manifest, Utterance, read_manifest
from ser.corpora.files import list_audio
from ser.runtime.arrays import chunks
from ser.runtime.digests import digest, file_digest
from ser.runtime.errors import counted, some_of
from ser.runtime.progress import log
from ser.runtime.workers import Workers
from ser.store.folder import RunFolder, Update

Listing: TypeAlias = dict[
    str, dict[str, str | None]
]  # by folder and file: a digest, if one is known

_LISTING = ".ser/listing.json"


@dataclass(frozen=True)
class Recordings:
    corpus: Manifest
    backgrounds: Mapping[str, Manifest]  # other recordings, by the extractor that is fitted on them
    listing: Listing
    tables: Mapping[str, Path]  # where each was read from, by the name of its copy


def find_recordings(config: Config, folder: RunFolder, workers: Workers) -> Recordings:
    places = {one.name: Path(p[1]) for one in config.extractors if (p := one.path("recordings"))}
    absent = _absent([*config.corpus.folders, *places.values()], folder)
    listing: Listing = {}

    def list_files(place: Path) -> list[str]:
        listing[str(place)] = absent.get(str(place)) or dict.fromkeys(list_audio(place))
        return list(listing[str(place)])

    tables = {}
    for table in config.corpus.tables:
        copy = f".ser/tables/{digest(str(table))}/{table.name}"
        gone = absent and not table.exists() and (folder.path / copy).exists()
        tables[copy] = folder.path / copy if gone else table
    corpus = read_corpus(config.corpus, list(tables.values()), list_files)
    backgrounds = {
        name: read_manifest(place, layout="unlabelled", list_files=list_files)
        for name, place in places.items()
    }

    wanted = [one for manifest in (corpus, *backgrounds.values()) for one in manifest.usable]
    digests = _digest(dict.fromkeys(one.path for one in wanted), absent, workers)
    for place, files in listing.items():
        for file in files:
            if isinstance(known := digests.get(Path(place, file)), str):
                files[file] = known
    identified = {name: _identified(one, digests) for name, one in backgrounds.items()}
    return Recordings(_identified(corpus, digests), identified, listing, tables)


def read_corpus(
    settings: CorpusSettings,
    tables: Sequence[Path],
    list_files: Callable[[Path], list[str]] = list_audio,
) -> Manifest:
    choices = settings.model_dump(exclude={"path", "labels"})
    return read_manifest(*settings.folders, tables=tables, list_files=list_files, **choices)


def keep_listing(recordings: Recordings, update: Update) -> None:
    """It is published with the command's first results."""
    tables = {copy: path.read_bytes() for copy, path in recordings.tables.items() if path.is_file()}
    update.stage("listing", "", {_LISTING: json.dumps(recordings.listing), **tables})


def report_left_out(manifest: Manifest) -> None:
    for reason, files in manifest.left_out.items():
        log.warning(f"Left out {counted(len(files), 'recording')} ({reason}): {some_of(files, 3)}")


def _absent(places: Sequence[Path], folder: RunFolder) -> Listing:
    """The kept listings of folders that are gone, or empty as an unplugged drive's is."""
    gone = [str(place) for place in places if not place.is_dir() or not any(place.iterdir())]
    if not gone or not folder.intact("listing", ""):
        return {}
    kept = json.loads((folder.path / _LISTING).read_bytes())
    absent = {place: kept[place] for place in gone if place in kept}
    for place in absent:
        log.warning(f"The recordings are not in {place}. Going on with their stored features.")
    return absent


def _digest(paths: Iterable[Path], absent: Listing, workers: Workers) -> dict[Path, str | OSError]:
    """Of each file's bytes. Names and times say too little about what a file holds."""
    known = {Path(place, file): d for place, own in absent.items() for file, d in own.items()}

    def digested(path: Path) -> str | OSError:
        if path in known:
            return known[path] or "never read"  # which the feature store has nothing for
        try:
            return file_digest(path)
        except OSError as error:
            return error

    paths = list(paths)
    parts = workers.in_order(lambda part: list(map(digested, paths[part])), chunks(len(paths), 64))
    return dict(zip(paths, (one for part in parts for one in part), strict=True))


def _identified(manifest: Manifest, digests: Mapping[Path, str | OSError]) -> Manifest:
    def identified(one: Utterance) -> Utterance:
        if isinstance(found := digests[one.path], OSError):
            return replace(one, left_out=f"unreadable: {found.strerror}")
        return replace(one, file_digest=found)

    utterances = (one if one.left_out else identified(one) for one in manifest.utterances)
    return replace(manifest, utterances=tuple(utterances))
