"""Recordings as files on disk: what they hold, and whether they can be used."""

import functools
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ser.audio.read import Span
from ser.corpora import Corpus, Recording
from ser.runtime.arrays import Array, chunks
from ser.runtime.errors import counted, some_of
from ser.runtime.progress import log
from ser.runtime.workers import Workers
from ser.stages.cache import file_digest

OK = "ok"


@dataclass(frozen=True)
class Clip:
    """A recording, and what reading it showed."""

    recording: Recording
    path: Path
    status: str = OK
    content: str = ""  # a digest of the file's bytes and the span; features are kept under it
    stamp: tuple[int, int] = (0, 0)  # the file's size and time when they were digested
    duration: float | None = None
    sound: int = 0  # a digest of the decoded samples, the same in any lossless container

    @property
    def span(self) -> Span:
        return self.recording.start, self.recording.end

    def has_changed(self) -> bool:
        """Since its bytes were digested."""
        return not self.path.exists() or _stamp(self.path) != self.stamp


def clips_of(corpus: Corpus) -> list[Clip]:
    return [Clip(one, corpus.root / one.file, one.left_out or OK) for one in corpus.recordings]


def identify(corpus: Corpus, workers: Workers) -> list[Clip]:
    """Digest each file's bytes. Names and times say too little about what a file holds."""
    clips = clips_of(corpus)
    parts = (clips[part] for part in chunks(len(clips), 256))
    return [clip for part in workers.in_order(_digested, parts) for clip in part]


def _digested(clips: list[Clip]) -> list[Clip]:
    look = functools.cache(lambda path: (_stamp(path), file_digest(path)))  # for a file's parts

    def digested(clip: Clip) -> Clip:
        try:
            stamp, content = look(clip.path)
        except OSError as error:
            return replace(clip, status=f"unreadable: {error.strerror}")
        return replace(clip, content=f"{content} {clip.span[0]} {clip.span[1]}", stamp=stamp)

    return [digested(clip) if clip.status == OK else clip for clip in clips]


def by_file(clips: Iterable[Clip]) -> list[list[Clip]]:
    """Each file's clips, in the order in which one pass through it meets them."""
    files = defaultdict(list)
    for clip in sorted(clips, key=lambda clip: clip.span[0] or 0):
        files[clip.path].append(clip)
    return list(files.values())


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def sound_digest(signal: Array) -> int:
    return int.from_bytes(hashlib.sha256(np.ascontiguousarray(signal).data).digest()[:7])


def left_out(clips: Sequence[Clip]) -> dict[str, list[str]]:
    """File names, by the kind of reason."""
    files = defaultdict(list)
    for clip in clips:
        if clip.status != OK:
            files[clip.status.partition(":")[0]].append(clip.recording.file)
    return dict(files)


def report_left_out(clips: Sequence[Clip]) -> None:
    for reason, files in left_out(clips).items():
        log.warning(f"Left out {counted(len(files), 'recording')} ({reason}): {some_of(files, 3)}")


def column(clips: Sequence[Clip], name: str) -> Array | None:
    """One field of every recording, or None unless they all have it."""
    values = [getattr(clip.recording, name) for clip in clips]
    return None if None in values else np.array(values)


def extra_columns(clips: Sequence[Clip], names: Sequence[str]) -> list[str]:
    """Those of a recording's optional fields that this corpus uses."""
    return [n for n in names if any(getattr(clip.recording, n) is not None for clip in clips)]


def cells(clip: Clip, names: Sequence[str]) -> list[object]:
    return [getattr(clip.recording, name) for name in names]
