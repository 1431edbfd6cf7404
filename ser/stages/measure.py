"""Compute the features that the cache lacks, in parallel over files."""

import functools
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ser.audio import RATE
from ser.audio.degrade import DEGRADATIONS
from ser.audio.read import Span, read_spans
from ser.corpora import Recording
from ser.features.sets import FEATURE_SETS, Analysis
from ser.runtime.arrays import Array, chunks
from ser.runtime.errors import AudioError
from ser.runtime.progress import progress
from ser.runtime.workers import Workers
from ser.stages.cache import Cache, CachedRows, file_digest

ORIGINAL = "original"
OK = "ok"

_MOST_FILES_PER_TASK = 32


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


def identify(root: Path, recordings: Sequence[Recording], workers: Workers) -> list[Clip]:
    """Digest each file's bytes. Names and times say too little about what a file holds."""
    files = [
        Clip(recording, root / recording.file, recording.left_out or OK) for recording in recordings
    ]
    parts = (files[part] for part in chunks(len(files), 256))
    return [clip for part in workers.in_order(_digested, parts) for clip in part]


def _digested(clips: list[Clip]) -> list[Clip]:
    look = functools.cache(lambda path: (_stamp(path), file_digest(path)))  # for a file's parts

    def digested(clip: Clip) -> Clip:
        try:
            stamp, content = look(clip.path)
        except OSError as error:
            return replace(clip, status=f"unreadable: {error.strerror}")
        return Clip(
            clip.recording, clip.path, OK, f"{content} {clip.span[0]} {clip.span[1]}", stamp
        )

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


@dataclass(frozen=True)
class _Task:
    analysis: Analysis
    views: tuple[str, ...]
    files: list[list[Clip]]


@dataclass(frozen=True)
class Measurer:
    analysis: Analysis  # pinned
    cache: Cache
    workers: Workers

    def measure(self, clips: Sequence[Clip], views: tuple[str, ...] = (ORIGINAL,)) -> list[Clip]:
        """The clips again, each either with its features in the cache or with a reason why not."""
        stored = self.cache.keys()
        failures: dict[str, Clip] = {}
        for name, identity in zip(self.analysis.sets, self.analysis.identities, strict=True):
            one_set = replace(self.analysis, sets=(name,), identities=(identity,))
            missing = {
                clip.content: clip
                for clip in clips
                if clip.status == OK
                and clip.content not in failures
                and any(_key(identity, view, clip) not in stored for view in views)
            }
            failures |= self._compute(one_set, views, list(missing.values()))
        return [self._described(clip, failures) for clip in clips]

    def view(self, clips: Sequence[Clip], view: str = ORIGINAL) -> dict[str, CachedRows]:
        extractors = self.analysis.extractors()
        return {
            name: CachedRows(
                self.cache,
                tuple(_key(identity, view, clip) for clip in clips),
                (-1, len(extractors[name].names)) if FEATURE_SETS[name].per_frame else (-1,),
            )
            for name, identity in zip(self.analysis.sets, self.analysis.identities, strict=True)
        }

    def _compute(
        self, analysis: Analysis, views: tuple[str, ...], clips: list[Clip]
    ) -> dict[str, Clip]:
        files = by_file(clips)
        size = min(_MOST_FILES_PER_TASK, len(files) // 32 + 1)
        tasks = [_Task(analysis, views, files[part]) for part in chunks(len(files), size)]
        title = f"Extracting {analysis.sets[0]}" + " from degraded copies" * (ORIGINAL not in views)
        failures: dict[str, Clip] = {}
        with progress(title, len(clips)) as advance:
            for task, (entries, failed) in self.workers.each(_run, tasks, analysis.warm_up):
                self.cache.put(entries)
                failures |= {clip.content: clip for clip in failed}
                advance(sum(map(len, task.files)))
        return failures

    def _described(self, clip: Clip, failures: dict[str, Clip]) -> Clip:
        if failed := failures.get(clip.content):
            return replace(clip, status=failed.status, duration=failed.duration)
        if clip.status != OK:
            return clip
        duration, sound = json.loads(self.cache.get(_facts_key(clip)) or b"")
        return replace(clip, duration=duration, sound=sound)


def _key(identity: str, view: str, clip: Clip) -> str:
    return f"{clip.content} {view} {identity}"


def _facts_key(clip: Clip) -> str:
    return f"{clip.content} facts"


def sound_digest(signal: Array) -> int:
    return int.from_bytes(hashlib.sha256(np.ascontiguousarray(signal).data).digest()[:7])


def _run(task: _Task) -> tuple[list[tuple[str, bytes]], list[Clip]]:
    entries, failed = [], []
    for clips in task.files:
        signals = read_spans(clips[0].path, [clip.span for clip in clips])
        for clip, signal in zip(clips, signals, strict=True):
            try:
                if isinstance(signal, AudioError):
                    raise signal
                clip = replace(clip, duration=len(signal) / RATE)
                entries += list(_entries(task, clip, signal))
            except AudioError as error:
                failed.append(replace(clip, status=str(error)))
    return entries, failed


def _entries(task: _Task, clip: Clip, signal: Array) -> Iterator[tuple[str, bytes]]:
    if not clip.path.exists() or _stamp(clip.path) != clip.stamp:
        raise AudioError("unreadable: it changed while it was being read")
    yield _facts_key(clip), json.dumps([clip.duration, sound_digest(signal)]).encode()
    for view in task.views:
        try:
            (values,) = task.analysis(
                signal if view == ORIGINAL else DEGRADATIONS[view](signal)
            ).values()
        except AudioError:  # if degrading left nothing to analyse, the original stands in
            (values,) = task.analysis(signal).values()
        if not np.isfinite(values).all():
            raise AudioError("damaged: its features are not finite")
        yield _key(task.analysis.identities[0], view, clip), values.astype(np.float32).tobytes()
