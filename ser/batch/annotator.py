"""Keep each predicted timeline as a TextGrid, Audacity labels or a plot, in the run folder."""

import itertools
import os
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from ser.audio import HOP
from ser.audio.decode import open_sound
from ser.audio.read import stream
from ser.inference.recordings import STDIN
from ser.inference.timeline import Timeline
from ser.report.annotations import audacity_labels, textgrid
from ser.runtime.arrays import Array
from ser.runtime.digests import digest
from ser.runtime.errors import counted
from ser.runtime.progress import log
from ser.store.folder import Content, RunFolder, Update, open_folder

PLACE = "predictions"

_FILES_PER_UPDATE = 100


class Annotator:
    """`kinds` are among textgrid, audacity and plot. Files are published in groups."""

    def __init__(
        self, kinds: Collection[str], labels: Sequence[str], out: Path, files: Sequence[Path]
    ) -> None:
        self._kinds, self._labels, self._out = kinds, labels, out
        self._files = set(files)
        self._uses = Counter(name.casefold() for path in files for name in _names(path))
        self._waiting: list[Timeline] = []
        self._written = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._flush()
        log.info(f"Wrote {counted(self._written, 'file')} in {self._out / PLACE}.")

    def add(self, timeline: Timeline) -> None:
        # A batch also has the rows of recordings that it no longer names, or that have gone.
        if timeline.path in self._files and (timeline.path == STDIN or timeline.path.exists()):
            self._waiting.append(timeline)
        if len(self._waiting) >= _FILES_PER_UPDATE:
            self._flush()

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        if not waiting:
            return
        with open_folder(self._out) as folder:
            update = Update(folder)
            for timeline in waiting:
                documents = documents_of(timeline, self._kinds, self._labels)
                source = _source(timeline.path)
                stem = self._free_stem(timeline.path, documents, folder)
                for suffix, content in documents.items():
                    update.stage(stem + suffix, source, {stem + suffix: content}, precious=True)
            update.publish()
        self._written += len(update.written)

    def _free_stem(self, path: Path, suffixes: Collection[str], folder: RunFolder) -> str:
        """With as many of its folders as tell it from the other recordings, now or earlier."""

        def taken(name: str) -> bool:
            record = folder.state.stages.get(name)
            return folder.foreign(name) or (record is not None and record.key != _source(path))

        distinct = [name for name in _names(path) if self._uses[name.casefold()] == 1]
        # Only names that differ in nothing but case are left for these.
        last_resorts = (f"{path.stem}-{digest(_source(path), n)[:8]}" for n in itertools.count())
        stems = (f"{PLACE}/{name}" for name in itertools.chain(distinct, last_resorts))
        return next(stem for stem in stems if not any(taken(stem + end) for end in suffixes))


def _source(path: Path) -> str:
    return str(path.resolve())


def _names(path: Path) -> list[str]:
    """`call`, `monday/call`, and so on up; then the same with the extension."""
    if path == STDIN:
        return ["stdin"]
    _, *folders, _ = Path(os.path.normpath(path.absolute())).parts
    return [
        "/".join([*folders[len(folders) - depth :], name])
        for name in (path.stem, path.name)
        for depth in range(len(folders) + 1)
    ]


def documents_of(
    timeline: Timeline, kinds: Collection[str], labels: Sequence[str]
) -> dict[str, Content]:
    """The files of these kinds, by their extensions."""
    documents: dict[str, Content] = {}
    if "audacity" in kinds:
        documents[".txt"] = audacity_labels(timeline.rows)
    if "textgrid" in kinds:
        documents[".TextGrid"] = textgrid(timeline.rows, timeline.duration)
    if "plot" in kinds:
        from ser.report.waveform import timeline_plot

        peaks = _peaks(timeline.path, mix=timeline.rows[0].channel is None)
        documents[".png"] = timeline_plot(str(timeline.path), peaks, timeline.rows, labels)
    return documents


def _peaks(path: Path, *, mix: bool) -> Array:
    """Frames x channels: the largest magnitude in each 10 ms."""
    with open_sound(path) as sound:
        rest, peaks = np.zeros((0, 1 if mix else sound.channels), np.float32), []
        for block in stream(sound, mix=mix):
            joined = np.concatenate([rest, np.abs(block)])
            whole, rest = np.split(joined, [len(joined) // HOP * HOP])
            peaks.append(whole.reshape(-1, HOP, joined.shape[1]).max(axis=1))
    return np.concatenate(peaks)
