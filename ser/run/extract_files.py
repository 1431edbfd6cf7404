"""The files of `ser extract`: `manifest.csv`, `features.npz` and `features.csv`."""

from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np

from ser.corpora import Manifest
from ser.corpora.cells import cells, columns_in_use
from ser.features.extractor import Extractor
from ser.pipeline.dataset import View
from ser.runtime.arrays import chunks, scratch_matrix
from ser.runtime.errors import counted
from ser.runtime.progress import log
from ser.runtime.text import csv_text, rating_headers
from ser.store.folder import Content

FORMAT = 1
MANIFEST, FEATURES, FEATURES_CSV = "manifest.csv", "features.npz", "features.csv"


def extraction_files(
    manifest: Manifest, values: View, extractors: Sequence[Extractor], *, with_csv: bool
) -> dict[str, Content]:
    """`values` are those of the manifest's usable utterances."""
    files: dict[str, Content] = {MANIFEST: _manifest_csv(manifest)}
    if not (usable := manifest.usable):
        return files
    names = [name for extractor in extractors for name in extractor.summary_names]
    X = scratch_matrix(len(usable), len(names))
    for row, out in enumerate(X):
        np.concatenate([one.summary(values[one.name][row]) for one in extractors], out=out)
    columns = columns_in_use(usable, "start", "end", "channel")
    arrays: dict[str, Any] = {
        "X": X,
        "names": np.array(names),
        "files": np.array([one.file for one in usable]),
        "format": np.array(FORMAT),
        **{name: np.array([getattr(one, name) for one in usable], float) for name in columns},
    }

    def write_csv(file: BinaryIO) -> None:
        file.write(csv_text([["file", *columns, *names]]).encode())
        for part in chunks(len(X)):
            pairs = zip(usable[part], X[part], strict=True)
            rows = ([*cells(one, ["file", *columns]), *x] for one, x in pairs)
            file.write(csv_text(rows).encode(errors="backslashreplace"))

    files[FEATURES] = lambda file: np.savez(file, **arrays)
    if with_csv:
        files[FEATURES_CSV] = write_csv
    log.info(f"The table has {len(names):,} features from {counted(len(X), 'recording')}.")
    return files


def _manifest_csv(manifest: Manifest) -> str:
    utterances = manifest.utterances
    first = ["file", "label", "speaker"]
    optional = columns_in_use(utterances, "fold", "start", "end", "corpus", "channel", "split")
    header = [*first, "duration", "status", *optional]
    theirs = dict.fromkeys(name for one in utterances for name in one.columns)
    others = [name for name in theirs if name.casefold() not in header]
    targets = list(dict.fromkeys(name for one in utterances for name in one.ratings))
    rows = (
        [
            *cells(one, first),
            one.duration and round(one.duration, 4),
            one.left_out or "ok",
            *cells(one, optional),
            *map(one.columns.get, others),
            *map((one.targets if one.ratings else {}).get, targets),
        ]
        for one in utterances
    )
    return csv_text([[*header, *others, *rating_headers(targets, header)], *rows])
