"""The recordings that a config names, as manifests in which each file has its digest."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ser.audio.read import sample_digest
from ser.config.schema import ORDINARY, SURROUNDINGS, Config, CorpusSettings
from ser.corpora import Manifest, Utterance, read_manifest
from ser.corpora.files import list_audio
from ser.corpora.manifest import DROPPED, TIE
from ser.corpora.tables.feature_rows import files_of, stand_in_root, with_rows
from ser.corpora.tables.feature_table import FeatureTable
from ser.corpora.tables.sheets import Sheet
from ser.learning.classifiers import CLASSIFIERS
from ser.run.listings import Listings
from ser.run.memory import NO_RECORDINGS
from ser.runtime.digests import digest
from ser.runtime.errors import SerError
from ser.runtime.workers import Workers
from ser.store.folder import RunFolder, Update


@dataclass(frozen=True)
class Manifests:
    corpus: Manifest
    with_contested: Manifest  # the same, but that no recording is left out for its votes
    backgrounds: Mapping[str, Manifest]  # unlabelled ones, by the name of what uses them
    listings: Listings | None  # None without audio

    @property
    def contested(self) -> Manifest:
        """Only those that are left out for their votes, which raters are still scored on."""
        pairs = zip(self.corpus.utterances, self.with_contested.utterances, strict=True)
        utterances = tuple(restored for original, restored in pairs if _is_contested(original))
        return replace(self.with_contested, utterances=utterances)


def find_recordings(
    config: Config, folder: RunFolder, workers: Workers, features: FeatureTable | None = None
) -> Manifests:
    """Read the config's folders and tables. `features` gives each utterance its imported row."""
    settings = config.corpus
    if not settings.folders:
        return _without_audio(settings, features)
    background_folders = _background_folders(config)
    tables = [*settings.tables, settings.speakers] if settings.speakers else settings.tables
    listings = Listings(folder, [*settings.folders, *background_folders.values()], tables)

    as_read = read_corpus(settings, listings.files, listings.sheets)
    corpus = _with_contested(as_read)
    if features:
        corpus = with_rows(corpus, features)
    backgrounds = {
        name: read_manifest(path, layout="unlabelled", list_files=listings.files)
        for name, path in background_folders.items()
    }

    manifests = corpus, *backgrounds.values()
    paths = dict.fromkeys(utterance.path for manifest in manifests for utterance in manifest.usable)
    digests = listings.digests(list(paths), workers)
    corpus = _with_digests(corpus, digests)
    return Manifests(
        corpus=_without_contested(corpus, as_read),
        with_contested=corpus,
        backgrounds={name: _with_digests(other, digests) for name, other in backgrounds.items()},
        listings=listings,
    )


def keep_listings(recordings: Manifests, update: Update) -> None:
    if recordings.listings:
        recordings.listings.keep(update)


def read_corpus(
    settings: CorpusSettings,
    list_files: Callable[[Path], list[str]] = list_audio,
    sheets: dict[Path, list[Sheet]] | None = None,
) -> Manifest:
    choices = settings.model_dump(exclude={"path", "labels"})
    return read_manifest(
        *settings.folders, tables=settings.tables, sheets=sheets, list_files=list_files, **choices
    )


def _background_folders(config: Config) -> dict[str, Path]:
    """The folders of unlabelled sound that are in use, by the extractor or setting of each."""
    folders = {}
    for extractor in config.extractors:
        if setting := extractor.path("recordings"):
            folders[extractor.name] = Path(setting[1])
    classifier = CLASSIFIERS[config.recipe.method.classifier]
    if config.values[ORDINARY] and classifier.takes_nuisance and not config.numeric:
        folders[ORDINARY] = Path(config.values[ORDINARY])
    for key in SURROUNDINGS:
        if config.values[key] and config.uses_surroundings(key):
            folders[key] = Path(config.values[key])
    return folders


def _without_audio(settings: CorpusSettings, features: FeatureTable | None) -> Manifests:
    """The recordings that a feature table names. Their rows stand in for their samples."""
    if not features:
        raise SerError(NO_RECORDINGS)

    def digested(utterance: Utterance) -> Utterance:
        if not utterance.imported:
            return utterance
        row = np.frombuffer(utterance.imported, np.float32)
        return replace(
            utterance, file_digest=digest(utterance.file), sample_digest=sample_digest(row)
        )

    settings = settings.model_copy(update={"path": str(stand_in_root(features))})
    as_read = read_corpus(settings, lambda _: files_of(features))
    corpus = with_rows(_with_contested(as_read), features)
    corpus = replace(corpus, utterances=tuple(map(digested, corpus.utterances)), has_audio=False)
    return Manifests(_without_contested(corpus, as_read), corpus, backgrounds={}, listings=None)


def _with_digests(manifest: Manifest, digests: Mapping[Path, str | OSError]) -> Manifest:
    def digested(utterance: Utterance) -> Utterance:
        if utterance.left_out:
            return utterance
        found = digests[utterance.path]
        if isinstance(found, OSError):
            return replace(utterance, left_out=f"unreadable: {found.strerror}")
        return replace(utterance, file_digest=found)

    return replace(manifest, utterances=tuple(map(digested, manifest.utterances)))


def _is_contested(utterance: Utterance) -> bool:
    """Whether it is left out for how its raters' votes fell."""
    return utterance.left_out in (TIE, DROPPED) and len(utterance.votes) > 1


def _with_contested(manifest: Manifest) -> Manifest:
    utterances = (replace(u, left_out=None) if _is_contested(u) else u for u in manifest.utterances)
    return replace(manifest, utterances=tuple(utterances))


def _without_contested(manifest: Manifest, as_read: Manifest) -> Manifest:
    pairs = zip(manifest.utterances, as_read.utterances, strict=True)
    return replace(manifest, utterances=tuple(old if _is_contested(old) else u for u, old in pairs))
