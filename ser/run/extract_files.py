"""The files of `ser extract`: `manifest.csv`, `features.npz` and `features.csv`."""

from collections.abc import Sequence
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from ser.corpora import Manifest, Utterance
from ser.corpora.cells import cells, columns_in_use
from ser.features.extractor import Extractor
from ser.pipeline.dataset import View
from ser.runtime.arrays import Array, chunks, scratch_matrix
from ser.runtime.errors import counted
from ser.runtime.progress import log
from ser.runtime.text import csv_text, rating_headers
from ser.store.folder import Content

FORMAT = 1
MANIFEST, FEATURES, FEATURES_CSV = "manifest.csv", "features.npz", "features.csv"


def extraction_files(
    manifest: Manifest, values: View, extractors: Sequence[Extractor], *, with_csv: bool
) -> dict[str, Content]:
    """The stage's files by name. `values` are those of the manifest's usable utterances."""
    files: dict[str, Content] = {MANIFEST: _manifest_csv(manifest)}
    usable = manifest.usable
    if not usable:
        return files
    names = [name for extractor in extractors for name in extractor.summary_names]
    X = scratch_matrix(len(usable), len(names))
    for row, out in enumerate(X):
        np.concatenate([e.summary(values[e.name][row]) for e in extractors], out=out)
    log.info(f"The table has {len(names):,} features from {counted(len(X), 'recording')}.")

    files[FEATURES] = partial(_write_npz, usable, names, X)
    if with_csv:
        files[FEATURES_CSV] = partial(_write_csv, usable, names, X)
    return files


def _write_npz(usable: Sequence[Utterance], names: list[str], X: Array, file: BinaryIO) -> None:
    arrays: dict[str, Any] = {
        "X": X,
        "names": np.array(names),
        "files": np.array([utterance.file for utterance in usable]),
        "format": np.array(FORMAT),
    }
    for column in columns_in_use(usable, "start", "end", "channel"):
        arrays[column] = np.array([getattr(utterance, column) for utterance in usable], float)
    np.savez(file, **arrays)


def _write_csv(usable: Sequence[Utterance], names: list[str], X: Array, file: BinaryIO) -> None:
    columns = ["file", *columns_in_use(usable, "start", "end", "channel")]
    file.write(csv_text([[*columns, *names]]).encode())
    for part in chunks(len(X)):
        pairs = zip(usable[part], X[part], strict=True)
        rows = ([*cells(utterance, columns), *features] for utterance, features in pairs)
        file.write(csv_text(rows).encode(errors="backslashreplace"))


def _manifest_csv(manifest: Manifest) -> str:
    utterances = manifest.utterances
    first = ["file", "label", "speaker"]
    optional = columns_in_use(utterances, "fold", "start", "end", "corpus", "channel", "split")
    header = [*first, "duration", "status", *optional]
    from_tables = dict.fromkeys(name for utterance in utterances for name in utterance.columns)
    others = [name for name in from_tables if name.casefold() not in header]
    targets = list(dict.fromkeys(name for utterance in utterances for name in utterance.ratings))

    def row(utterance: Utterance) -> list[object]:
        mean_ratings = utterance.targets if utterance.ratings else {}
        return [
            *cells(utterance, first),
            None if utterance.duration is None else round(utterance.duration, 4),
            utterance.left_out or "ok",
            *cells(utterance, optional),
            *map(utterance.columns.get, others),
            *map(mean_ratings.get, targets),
        ]

    return csv_text([[*header, *others, *rating_headers(targets, header)], *map(row, utterances)])
