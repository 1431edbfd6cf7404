"""Compute the features that the cache lacks, in parallel over files."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ser.audio import RATE
from ser.audio.degrade import DEGRADATIONS
from ser.audio.read import read_spans
from ser.features.sets import FEATURE_SETS, Analysis
from ser.runtime.arrays import Array, chunks
from ser.runtime.errors import AudioError
from ser.runtime.progress import progress
from ser.runtime.workers import Workers
from ser.stages.cache import Cache, CachedRows
from ser.stages.clips import OK, Clip, by_file, sound_digest

ORIGINAL = "original"

_MOST_FILES_PER_TASK = 32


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
    if clip.has_changed():
        raise AudioError("unreadable: it changed while it was being read")
    yield _facts_key(clip), json.dumps([clip.duration, sound_digest(signal)]).encode()
    for view in task.views:
        try:
            heard = signal if view == ORIGINAL else DEGRADATIONS[view](signal)
            (values,) = task.analysis(heard).values()
        except AudioError:  # if degrading left nothing to analyse, the original stands in
            (values,) = task.analysis(signal).values()
        if not np.isfinite(values).all():
            raise AudioError("damaged: its features are not finite")
        yield _key(task.analysis.identities[0], view, clip), values.astype(np.float32).tobytes()
