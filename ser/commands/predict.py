"""`ser predict`: files and folders to a stream of predictions, going on past a bad file."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ser.audio.decode import open_sound
from ser.audio.segment import PAUSE_SECONDS, Segment, segments, unsplit
from ser.corpora import find_audio, speaker_from_name
from ser.pipeline.prediction import (
    Prediction,
    SegmentFeatures,
    extract,
    predict,
    worth_reporting,
)
from ser.pipeline.recogniser import Recogniser
from ser.runtime.errors import AudioError, SerError
from ser.runtime.workers import Workers


@dataclass(frozen=True)
class Segmentation:
    per_channel: bool
    pause: float
    whole: bool
    speakers: str | None  # who is one speaker: "one", "folder" or "file"


@dataclass(frozen=True)
class FileEnd:
    """Follows a file's predictions. With a `failure`, they may be only some of them."""

    duration: float = 0.0
    failure: str | None = None


def predict_files(
    model: Recogniser, inputs: Sequence[Path], how: Segmentation, workers: Workers
) -> Iterator[tuple[Path, Prediction | FileEnd]]:
    """Each prediction as soon as it is known."""
    files, failures = _expand(inputs)
    _check(model, files, how)
    yield from failures

    def extracted(item: tuple[Path, Segment | FileEnd]) -> tuple[Path, SegmentFeatures | FileEnd]:
        path, part = item
        return path, part if isinstance(part, FileEnd) else extract(model, part)

    parts = _reportable(workers.in_order(extracted, _segments(files, how)))
    if model.per_speaker:
        yield from _by_speaker(model, list(parts), how)
    else:
        for path, part in parts:
            yield path, part if isinstance(part, FileEnd) else predict(model, [part])[0]


def _expand(inputs: Sequence[Path]) -> tuple[list[Path], list[tuple[Path, FileEnd]]]:
    files: list[Path] = []
    failures = []
    for given in inputs:
        try:
            if not (found := find_audio(given) if given.is_dir() else [given]):
                raise SerError("no audio files in this folder")
            files += found
        except SerError as error:
            failures.append((given, FileEnd(failure=str(error))))
    return list(dict.fromkeys(files)), failures


def _check(model: Recogniser, files: Sequence[Path], how: Segmentation) -> None:
    if how.whole and (how.per_channel or how.pause != PAUSE_SECONDS):
        raise SerError("--whole does no splitting, so it takes no --per-channel or --pause.")
    if how.speakers and not model.per_speaker:
        raise SerError("--speakers is for a model trained with training.per_speaker: true.")
    if model.per_speaker and not how.speakers and not all(map(speaker_from_name, files)):
        raise SerError(
            "This model normalises each speaker by their own recordings. Say who is one "
            "speaker: --speakers one (all inputs), folder, or file (for long recordings)."
        )


def _segments(files: Sequence[Path], how: Segmentation) -> Iterator[tuple[Path, Segment | FileEnd]]:
    for path in files:
        try:
            with open_sound(path) as sound:
                split = segments(sound, per_channel=how.per_channel, pause=how.pause)
                for segment in [unsplit(sound)] if how.whole else split:
                    yield path, segment
            yield path, FileEnd(segment.end)  # the last one spans the file
        except AudioError as error:
            yield path, FileEnd(failure=str(error))


def _reportable(
    parts: Iterable[tuple[Path, SegmentFeatures | FileEnd]],
) -> Iterator[tuple[Path, SegmentFeatures | FileEnd]]:
    for (path, ended), group in itertools.groupby(
        parts, lambda p: (p[0], isinstance(p[1], FileEnd))
    ):
        if ended:
            yield from group
        else:
            own = (part for _, part in group if isinstance(part, SegmentFeatures))
            yield from ((path, part) for part in worth_reporting(own))


def _by_speaker(
    model: Recogniser, parts: list[tuple[Path, SegmentFeatures | FileEnd]], how: Segmentation
) -> Iterator[tuple[Path, Prediction | FileEnd]]:
    """Nothing can be said of a speaker until all of their recordings have been read."""
    spoken = [(path, part) for path, part in parts if isinstance(part, SegmentFeatures)]
    speakers = [_speaker(path, part.channel, how.speakers) for path, part in spoken]
    predictions = iter(predict(model, [part for _, part in spoken], speakers))
    for path, part in parts:
        yield path, part if isinstance(part, FileEnd) else next(predictions)


def _speaker(path: Path, channel: int | None, rule: str | None) -> str:
    names = {"one": "all inputs", "folder": path.resolve().parent, "file": path}
    name = names[rule] if rule else speaker_from_name(path)
    return f"{name}, channel {channel}" if channel else str(name)
