"""Keep each predicted timeline as a TextGrid, Audacity labels or a plot, in the run folder."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ser.audio import HOP
from ser.audio.decode import open_sound
from ser.audio.read import stream
from ser.pipeline.prediction import Prediction
from ser.report.annotations import audacity_labels, textgrid
from ser.runtime.arrays import Array
from ser.store.folder import Content, RunFolder, Update, open_folder

PLACE = "predictions"

_FILES_PER_UPDATE = 100


@dataclass(frozen=True)
class Timeline:
    path: Path
    duration: float
    predictions: list[Prediction]


class Annotator:
    """`kinds` are among textgrid, audacity and plot. Files are published in groups."""

    def __init__(self, kinds: Collection[str], labels: Sequence[str], out: Path) -> None:
        self._kinds, self._labels, self._out = kinds, labels, out
        self._waiting: list[Timeline] = []
        self._taken: set[str] = set()
        self.written = 0

    def add(self, timeline: Timeline) -> None:
        self._waiting.append(timeline)
        if len(self._waiting) >= _FILES_PER_UPDATE:
            self.flush()

    def flush(self) -> None:
        if not self._waiting:
            return
        with open_folder(self._out) as folder:
            update = Update(folder)
            for timeline in self._waiting:
                documents = _documents(timeline, self._kinds, self._labels)
                stem = _free_stem(timeline.path.stem, documents, self._taken, folder)
                for suffix, content in documents.items():
                    name, source = stem + suffix, str(timeline.path.resolve())
                    update.stage(name, source, {name: content}, precious=True)
            update.publish()
        self._waiting, self.written = [], self.written + len(update.written)


def _free_stem(stem: str, suffixes: Collection[str], taken: set[str], folder: RunFolder) -> str:
    """Recordings in different folders often share a name, and so may a file of the user's."""
    numbered = (f"{PLACE}/{stem}" + f"-{n}" * (n > 1) for n in itertools.count(1))
    free = next(
        name
        for name in numbered
        if name.casefold() not in taken and not any(folder.foreign(name + end) for end in suffixes)
    )
    taken.add(free.casefold())
    return free


def _documents(
    timeline: Timeline, kinds: Collection[str], labels: Sequence[str]
) -> dict[str, Content]:
    documents: dict[str, Content] = {}
    if "audacity" in kinds:
        documents[".txt"] = audacity_labels(timeline.predictions)
    if "textgrid" in kinds:
        documents[".TextGrid"] = textgrid(timeline.predictions, timeline.duration)
    if "plot" in kinds:
        from ser.report.waveform import timeline_plot

        peaks = _peaks(timeline.path, mix=timeline.predictions[0].channel is None)
        documents[".png"] = timeline_plot(timeline.path.name, peaks, timeline.predictions, labels)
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
