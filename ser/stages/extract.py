"""`ser extract`: recordings to `manifest.csv` and `features.npz`."""

from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np

from ser.features.sets import as_row
from ser.runtime.arrays import chunks, scratch_matrix
from ser.runtime.errors import SerError, counted
from ser.runtime.progress import log
from ser.runtime.text import csv_text
from ser.stages.clips import OK, Clip, cells, extra_columns
from ser.stages.folder import Content
from ser.stages.run import Run

FORMAT = 1
OUTPUTS = ("manifest.csv", "features.npz")


def extract(run: Run, *, with_csv: bool = False) -> None:
    if run.fresh("extract", ["features.csv"] * with_csv):
        return
    usable = [clip for clip in run.clips if clip.status == OK]
    files: dict[str, Content] = {"manifest.csv": _manifest(run.clips)}
    if not usable:
        run.deliver("extract", files)
        raise SerError(f"None of the recordings in {run.corpus.root} can be used.")

    names, view = run.measurer.analysis.column_names(), run.measurer.view(usable)
    X = scratch_matrix(len(usable), len(names))
    for row in range(len(X)):
        X[row] = as_row(rows[row] for rows in view.values())
    columns = extra_columns(usable, ("start", "end"))
    arrays: dict[str, Any] = {
        "X": X,
        "names": np.array(names),
        "files": np.array([clip.recording.file for clip in usable]),
        "format": np.array(FORMAT),
        **{c: np.array([getattr(clip.recording, c) for clip in usable], float) for c in columns},
    }
    files["features.npz"] = lambda file: np.savez(file, **arrays)

    def write_csv(file: BinaryIO) -> None:
        file.write(csv_text([["file", *columns, *names]]).encode())
        for part in chunks(len(X)):
            rows = (
                [*cells(clip, ["file", *columns]), *x]
                for clip, x in zip(usable[part], X[part], strict=True)
            )
            file.write(csv_text(rows).encode(errors="backslashreplace"))

    if with_csv:
        files["features.csv"] = write_csv
    log.info(f"Extracted {len(names):,} features from {counted(len(X), 'recording')}.")
    run.deliver("extract", files)


def _manifest(clips: Sequence[Clip]) -> str:
    first, extra = ["file", "label", "speaker"], extra_columns(clips, ("fold", "start", "end"))
    rows = (
        [
            *cells(clip, first),
            clip.duration and round(clip.duration, 4),
            clip.status,
            *cells(clip, extra),
        ]
        for clip in clips
    )
    return csv_text([[*first, "duration", "status", *extra], *rows])
