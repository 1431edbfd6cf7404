"""`ser inspect`: what was understood of a corpus, and what is wrong with it. It keeps nothing."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ser.audio import RATE
from ser.audio.decode import open_sound
from ser.audio.read import read, read_spans
from ser.audio.speech import could_be_speech, find_speech
from ser.corpora import Corpus, Recording, emodb_problems
from ser.features.tracks import tracks
from ser.model.dataset import FEWEST_PER_LABEL
from ser.runtime.arrays import chunks
from ser.runtime.errors import AudioError, SerError, counted, some_of
from ser.runtime.progress import progress
from ser.stages.clips import OK, Clip, by_file, clips_of, left_out, sound_digest
from ser.stages.folder import RunFolder, open_folder
from ser.stages.request import Request, resolve
from ser.stages.run import load_corpus

_FULL_SCALE = 0.99
_CLIPPED_SHARE = 0.001  # of samples; a recording normalised to its peak touches it only once


@dataclass(frozen=True)
class _Look:
    clip: Clip
    rate: int = 0
    channels: int = 0
    clipped: bool = False
    speech: bool = True


def inspect(request: Request) -> dict[str, Any]:
    if request.source and request.names_one_recording:
        if request.config or request.labels or request.overrides:
            raise SerError("-c, --labels and --set apply to a folder, not to one recording.")
        corpus = Corpus(request.source.parent, "one file", (Recording(request.source.name),))
    else:
        corpus = load_corpus(resolve(request, RunFolder(request.out))[0].corpus)
    clips = clips_of(corpus)
    files = by_file(clip for clip in clips if clip.status == OK)
    looks = [_Look(clip) for clip in clips if clip.status != OK]
    with progress("Reading", len(files)) as advance:
        for task, found in request.workers.each(_look, [files[p] for p in chunks(len(files), 32)]):
            looks += found
            advance(len(task))
    looks.sort(key=lambda look: (look.clip.recording.file, look.clip.span[0] or 0))

    usable = [look for look in looks if look.clip.status == OK]
    seconds = [look.clip.duration or 0.0 for look in usable]
    speakers: dict[str, Counter[str | None]] = defaultdict(Counter)
    for recording in (look.clip.recording for look in usable if look.clip.recording.speaker):
        speakers[str(recording.speaker)][recording.label] += 1
    labels = Counter(str(k.clip.recording.label) for k in usable if k.clip.recording.label)
    return {
        "source": str(request.source or corpus.root),
        "layout": corpus.layout,
        "known_as": corpus.known_as,
        "found": len(looks),
        "usable": len(usable),
        "seconds": {f.__name__: f(seconds) for f in (sum, min, statistics.median, max) if seconds},
        "rates": dict(Counter(look.rate for look in usable).most_common()),
        "channels": dict(Counter(look.channels for look in usable).most_common()),
        "labels": dict(sorted(labels.items())),
        "speakers": dict(sorted(speakers.items())),
        "notes": [*corpus.notes, *filter(None, [corpus.why_unlabelled])],
        "problems": [*_file_problems(looks), *_corpus_problems(corpus, usable, labels, speakers)],
    }


def _look(files: Sequence[list[Clip]]) -> list[_Look]:
    looks = []
    for clips in files:
        try:
            with open_sound(clips[0].path) as sound:
                counts = [((np.abs(b) >= _FULL_SCALE).sum(), b.size) for b in sound.blocks]
        except AudioError as error:
            looks += [_Look(replace(clip, status=str(error))) for clip in clips]
            continue
        clipped = sum(n for n, _ in counts) > _CLIPPED_SHARE * sum(size for _, size in counts)
        signals = read_spans(clips[0].path, [clip.span for clip in clips])
        for clip, signal in zip(clips, signals, strict=True):
            try:
                if isinstance(signal, AudioError):
                    raise signal
                find_speech(signal)
            except AudioError as error:
                looks.append(_Look(replace(clip, status=str(error))))
                continue
            heard = replace(clip, duration=len(signal) / RATE, sound=sound_digest(signal))
            looks.append(_Look(heard, sound.rate, sound.channels, clipped, could_be_speech(signal)))
    return looks


def _file_problems(looks: list[_Look]) -> Iterator[str]:
    groups = {f"left out ({r})": files for r, files in left_out([k.clip for k in looks]).items()}
    groups["clipped"] = [look.clip.recording.file for look in looks if look.clipped]
    groups["too short or steady to be speech"] = [
        k.clip.recording.file for k in looks if not k.speech
    ]
    for problem, files in groups.items():
        if files:
            yield f"{counted(len(files), 'recording')} {problem}: {some_of(files)}"


def _corpus_problems(
    corpus: Corpus,
    usable: list[_Look],
    labels: Counter[str],
    speakers: dict[str, Counter[str | None]],
) -> Iterator[str]:
    by_sound, folds_of = defaultdict(list), defaultdict(set)
    for clip in (look.clip for look in usable):
        by_sound[clip.sound].append(clip.recording)
        folds_of[clip.recording.speaker].add(clip.recording.fold)
    twins = [same for same in by_sound.values() if len(same) > 1]
    disputed = [same for same in twins if len({recording.label for recording in same}) > 1]
    for groups, what in ((twins, "of duplicates"), (disputed, "of duplicates whose labels differ")):
        if groups:
            named = (f"({some_of((one.file for one in same), 3)})" for same in groups)
            yield f"{counted(len(groups), 'set')} {what}: {some_of(named)}"
    if len(labels) == 1:
        yield "Only one label; learning needs two."
    elif labels and (narrow := [name for name, own in speakers.items() if len(own) == 1]):
        yield f"{counted(len(narrow), 'speaker')} with a single emotion: {some_of(narrow)}"
    if scarce := [label for label, count in labels.items() if count < FEWEST_PER_LABEL]:
        yield f"Labels with fewer than {FEWEST_PER_LABEL} recordings: {some_of(scarce)}"
    if labels and len(speakers) < 2:
        yield "Speakers cannot be held out, so an evaluation will be speaker-dependent."
    elif shared := [name for name, folds in folds_of.items() if name and len(folds) > 1]:
        yield f"The table's folds share speakers, so they are speaker-dependent: {some_of(shared)}"
    if corpus.known_as == "emodb":
        yield from emodb_problems({k.clip.recording.file: k.clip.duration or 0 for k in usable})


def plot_recording(path: Path, out: Path) -> Path:
    """Draw one recording's tracks into the run folder, and return the picture's path."""
    from ser.report.waveform import tracks_plot

    try:
        picture = tracks_plot(path.name, tracks(read(path)))
    except AudioError as error:
        raise SerError(f"{path}: {error}") from error
    name = f"inspect/{path.stem}.png"
    with open_folder(out) as folder:
        folder.stage(name, str(path.resolve()), {name: picture}, precious=True)
        folder.publish({}, None, folder.memory)
    return out / name
