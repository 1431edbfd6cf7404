"""The recordings that a config names, each with a digest of its file.

A run folder keeps their listing and their tables, so a command whose features are stored needs no
audio.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from ser.config.schema import ORDINARY, Config, CorpusSettings
from ser.corpora import Manifest, Utterance, read_manifest
from ser.corpora.files import list_audio
from ser.learning.classifiers import CLASSIFIERS
from ser.runtime.arrays import chunks
from ser.runtime.digests import digest, file_digest
from ser.runtime.errors import counted, some_of
from ser.runtime.progress import log
from ser.runtime.workers import Workers
from ser.store.folder import RunFolder, Update

Listing: TypeAlias = dict[str, str | None]  # a folder's files, each with its digest if one is known


@dataclass(frozen=True)
class Recordings:
    corpus: Manifest
    backgrounds: Mapping[str, Manifest]  # unlabelled ones, by the name of what uses them
    listings: Mapping[Path, Listing]  # by folder


def find_recordings(config: Config, folder: RunFolder, workers: Workers) -> Recordings:
    places = {one.name: Path(p[1]) for one in config.extractors if (p := one.path("recordings"))}
    if config.values[ORDINARY] and CLASSIFIERS[config.recipe.method.classifier].takes_nuisance:
        places[ORDINARY] = Path(config.values[ORDINARY])
    listings: dict[Path, Listing] = {}
    absent = False
    for place in (*config.corpus.folders, *places.values()):
        kept: Listing = json.loads(copy.read_bytes()) if (copy := _copy(place, folder)) else {}
        present = [] if kept and not place.exists() else list_audio(place)
        if kept and not present:
            log.warning(f"The recordings are not in {place}. Going on with their stored features.")
            absent = True
        listings[place] = {file: kept.get(file) for file in present or kept}

    def list_files(place: Path) -> list[str]:
        return list(listings[place])

    tables = [  # a table often lies beside the recordings, and goes with them
        (_copy(table, folder) or table) if absent and not table.exists() else table
        for table in config.corpus.tables
    ]
    corpus = read_corpus(config.corpus, tables, list_files)
    backgrounds = {
        name: read_manifest(place, layout="unlabelled", list_files=list_files)
        for name, place in places.items()
    }

    known = {place / file: d for place, listing in listings.items() for file, d in listing.items()}
    wanted = (one.path for manifest in (corpus, *backgrounds.values()) for one in manifest.usable)
    digests = _digest(list(dict.fromkeys(wanted)), known, absent, workers)
    for place, listing in listings.items():
        listing |= {f: d for f in listing if isinstance(d := digests.get(place / f), str)}
    identified = {name: _identified(one, digests) for name, one in backgrounds.items()}
    return Recordings(_identified(corpus, digests), identified, listings)


def read_corpus(
    settings: CorpusSettings,
    tables: Sequence[Path],
    list_files: Callable[[Path], list[str]] = list_audio,
) -> Manifest:
    choices = settings.model_dump(exclude={"path", "labels"})
    return read_manifest(*settings.folders, tables=tables, list_files=list_files, **choices)


def keep_listings(recordings: Recordings, settings: CorpusSettings, update: Update) -> None:
    """They are published with the command's first results."""
    listings = {place: json.dumps(own).encode() for place, own in recordings.listings.items()}
    tables = {table: table.read_bytes() for table in settings.tables if table.is_file()}
    for path, content in (listings | tables).items():
        update.stage(_copy_name(path), "", {_copy_name(path): content})


def report_left_out(manifest: Manifest) -> None:
    for reason, files in manifest.left_out.items():
        log.warning(f"Left out {counted(len(files), 'recording')} ({reason}): {some_of(files, 3)}")


def _copy_name(path: Path) -> str:
    return f".ser/sources/{digest(str(path))}"


def _copy(path: Path, folder: RunFolder) -> Path | None:
    """The run folder's copy of a table, or its listing of a folder."""
    return folder.path / _copy_name(path) if folder.intact(_copy_name(path), "") else None


def _digest(
    paths: Sequence[Path], known: Mapping[Path, str | None], absent: bool, workers: Workers
) -> dict[Path, str | OSError]:
    """Of each file's bytes. Names and times say too little about what a file holds."""

    def digested(path: Path) -> str | OSError:
        try:
            return file_digest(path)
        except FileNotFoundError as error:  # it is gone, or it is a link to what is
            # For one that was never read, any digest will do for which the store has nothing.
            return known.get(path) or (digest(str(path)) if absent else error)
        except OSError as error:
            return error

    parts = workers.in_order(lambda part: list(map(digested, paths[part])), chunks(len(paths), 64))
    return dict(zip(paths, (one for part in parts for one in part), strict=True))


def _identified(manifest: Manifest, digests: Mapping[Path, str | OSError]) -> Manifest:
    def identified(one: Utterance) -> Utterance:
        if isinstance(found := digests[one.path], OSError):
            return replace(one, left_out=f"unreadable: {found.strerror}")
        return replace(one, file_digest=found)

    utterances = (one if one.left_out else identified(one) for one in manifest.utterances)
    return replace(manifest, utterances=tuple(utterances))
