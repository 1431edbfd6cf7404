"""The recordings that a config names, each with a digest of its file.

A run folder keeps their listing and their tables, so a command whose features are stored needs no
audio.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from ser.audio.read import sample_digest
from ser.config.schema import ORDINARY, Config, CorpusSettings
from ser.corpora import Manifest, Utterance, read_manifest
from ser.corpora.files import list_audio
from ser.corpora.labels import DROPPED
from ser.corpora.manifest import TIE
from ser.corpora.tables.feature_rows import files_of, stand_in_root, with_rows
from ser.corpora.tables.feature_table import FeatureTable
from ser.corpora.tables.sheets import Sheet
from ser.corpora.unpack import paths_of
from ser.learning.classifiers import CLASSIFIERS
from ser.run.memory import NO_RECORDINGS
from ser.runtime.arrays import chunks
from ser.runtime.digests import digest, file_digest
from ser.runtime.errors import SerError
from ser.runtime.progress import log
from ser.runtime.workers import Workers
from ser.store.folder import RunFolder, Update

Listing: TypeAlias = dict[str, str | None]  # a folder's files, each with its digest if one is known

_SHEETS = "sheets"  # sets the copy of a folder's labels apart from its listing


@dataclass(frozen=True)
class Recordings:
    corpus: Manifest
    with_contested: Manifest  # the same, but that no recording is left out for its votes
    backgrounds: Mapping[str, Manifest]  # unlabelled ones, by the name of what uses them
    listings: Mapping[Path, Listing]  # by folder
    sheets: Mapping[Path, list[Sheet]]  # by the table or folder that they came from


def find_recordings(
    config: Config, folder: RunFolder, workers: Workers, features: FeatureTable | None = None
) -> Recordings:
    if not config.corpus.folders:
        return _without_audio(config.corpus, features)
    places = {one.name: Path(p[1]) for one in config.extractors if (p := one.path("recordings"))}
    nuisance = CLASSIFIERS[config.recipe.method.classifier].takes_nuisance and not config.numeric
    if config.values[ORDINARY] and nuisance:
        places[ORDINARY] = Path(config.values[ORDINARY])
    listings: dict[Path, Listing] = {}
    absent: list[Path] = []
    for place in (*config.corpus.folders, *places.values()):
        kept: Listing = json.loads(copy.read_bytes()) if (copy := _copy(place, folder)) else {}
        present = [] if kept and not place.exists() else list_audio(place)
        if kept and not present:
            log.warning(f"The recordings are not in {place}. Going on with their stored features.")
            absent.append(place)
        listings[place] = {file: kept.get(file) for file in present or kept}

    def list_files(place: Path) -> list[str]:
        return list(listings[place])

    # A table often lies beside the recordings, and goes with them.
    tables = *config.corpus.tables, *filter(None, [config.corpus.speakers])
    gone = [path for path in tables if not path.exists()] + absent if absent else []
    copies = {path: copy for path in gone if (copy := _copy(path / _SHEETS, folder))}
    sheets = {path: _sheets(copy) for path, copy in copies.items()}
    as_read = read_corpus(config.corpus, list_files, sheets)
    corpus = _with_contested(as_read)
    if features:
        corpus = with_rows(corpus, features)
    backgrounds = {
        name: read_manifest(place, layout="unlabelled", list_files=list_files)
        for name, place in places.items()
    }

    paths = {place: paths_of(place, listing) for place, listing in listings.items()}
    known = {paths[place][f]: d for place, listing in listings.items() for f, d in listing.items()}
    wanted = (one.path for manifest in (corpus, *backgrounds.values()) for one in manifest.usable)
    digests = _digest(list(dict.fromkeys(wanted)), known, bool(absent), workers)
    for place, listing in listings.items():
        listing |= {f: d for f in listing if isinstance(d := digests.get(paths[place][f]), str)}
    identified = {name: _identified(one, digests) for name, one in backgrounds.items()}
    corpus = _identified(corpus, digests)
    return Recordings(_without_contested(corpus, as_read), corpus, identified, listings, sheets)


def _is_contested(utterance: Utterance) -> bool:
    """Whether it is left out for how its raters' votes fell."""
    return utterance.left_out in (TIE, DROPPED) and len(utterance.votes) > 1


def _with_contested(manifest: Manifest) -> Manifest:
    utterances = (replace(u, left_out=None) if _is_contested(u) else u for u in manifest.utterances)
    return replace(manifest, utterances=tuple(utterances))


def _without_contested(manifest: Manifest, as_read: Manifest) -> Manifest:
    pairs = zip(manifest.utterances, as_read.utterances, strict=True)
    return replace(manifest, utterances=tuple(old if _is_contested(old) else u for u, old in pairs))


def read_corpus(
    settings: CorpusSettings,
    list_files: Callable[[Path], list[str]] = list_audio,
    sheets: dict[Path, list[Sheet]] | None = None,
) -> Manifest:
    choices = settings.model_dump(exclude={"path", "labels"})
    return read_manifest(
        *settings.folders, tables=settings.tables, sheets=sheets, list_files=list_files, **choices
    )


def _without_audio(settings: CorpusSettings, features: FeatureTable | None) -> Recordings:
    """The recordings that a feature table names. Their rows stand in for their samples."""
    if not features:
        raise SerError(NO_RECORDINGS)
    named = settings.model_copy(update={"path": str(stand_in_root(features))})
    as_read = read_corpus(named, lambda _: files_of(features))
    manifest = with_rows(_with_contested(as_read), features)
    utterances = (
        replace(
            one,
            file_digest=digest(one.file),
            sample_digest=sample_digest(np.frombuffer(one.imported, np.float32)),
        )
        if one.imported
        else one
        for one in manifest.utterances
    )
    manifest = replace(manifest, utterances=tuple(utterances), has_audio=False)
    return Recordings(_without_contested(manifest, as_read), manifest, {}, {}, {})


def keep_listings(recordings: Recordings, update: Update) -> None:
    """They are published with the command's first results."""
    listings = {place: json.dumps(own) for place, own in recordings.listings.items()}
    sheets = {
        path / _SHEETS: json.dumps([vars(one) for one in own], default=str)
        for path, own in recordings.sheets.items()
    }
    for path, content in (listings | sheets).items():
        update.stage(_copy_name(path), "", {_copy_name(path): content})


def _sheets(copy: Path) -> list[Sheet]:
    return [Sheet(**one | {"path": Path(one["path"])}) for one in json.loads(copy.read_bytes())]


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
