"""`ser predict`: files and streams to predictions, going on past a bad file."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import TypeAlias, cast

from ser.audio import RATE
from ser.audio.channel import Segment
from ser.audio.decode import BARE, open_sound
from ser.audio.live import RawFormat, open_stream
from ser.audio.read import stream, utterance
from ser.audio.segment import PAUSE_SECONDS, as_one_utterance
from ser.audio.sound import Sound
from ser.audio.turns import Turn, make_segmenter
from ser.corpora import find_audio, speaker_from_name
from ser.features.imported import NOT_FROM_AUDIO
from ser.pipeline.baseline import check_correctable, with_baseline
from ser.pipeline.prediction import Piece, Prediction, extract, predict
from ser.pipeline.recogniser import Recogniser
from ser.pipeline.timeline import Joiner, pooled
from ser.runtime.errors import AudioError, SerError
from ser.runtime.workers import Workers

STDIN = Path("-")


@dataclass(frozen=True)
class Segmentation:
    per_channel: bool = False
    pause: float = PAUSE_SECONDS
    whole: bool = False
    turns: Mapping[Path, list[Turn]] | None = None
    speakers: str | None = None  # for a per-speaker model, who is one: "one", "folder" or "file"
    raw: RawFormat | None = None  # of standard input, and of files without a header


@dataclass(frozen=True)
class FileEnd:
    """Follows a file's predictions. With a `failure`, they may be only some of them."""

    duration: float = 0.0
    failure: str | None = None


Event: TypeAlias = tuple[Path, Prediction | FileEnd]


def expand(inputs: Sequence[Path]) -> list[Path]:
    """The files, each once. A folder without audio stands for itself, and will fail."""
    files: list[Path] = []
    for given in inputs:
        files += (find_audio(given) if given != STDIN and given.is_dir() else []) or [given]
    return list(dict.fromkeys(files))


def check(model: Recogniser, files: Sequence[Path], how: Segmentation) -> None:
    """Refuse what cannot be done, before anything is read."""
    if not all(extractor.from_audio for extractor in model.extractors):
        raise SerError(NOT_FROM_AUDIO)
    if how.speakers and not model.per_speaker:
        raise SerError("--speakers is for a model trained with training.per_speaker: true.")
    if how.speakers and how.turns:
        raise SerError("--turns says who the speakers are. Leave out --speakers.")
    if model.per_speaker and not (how.speakers or how.turns or all(map(speaker_from_name, files))):
        raise SerError(
            "This model normalises each speaker by their own recordings. Say who is one "
            "speaker: --speakers one (all inputs), folder, or file (for long recordings), "
            "or --turns."
        )
    if model.per_speaker and STDIN in files:
        raise SerError(
            "This model needs all of a speaker's speech first, so it cannot answer live."
        )


def corrected(
    model: Recogniser, baseline: Sequence[Path], how: Segmentation, workers: Workers
) -> Recogniser:
    """The model, corrected by the ordinary speech in these files and folders."""
    check_correctable(model)
    if STDIN in baseline:
        raise SerError("--baseline takes files and folders, not standard input.")

    def segments(path: Path) -> Iterator[Segment]:
        for part in _segments(model, path, Segmentation(how.per_channel, how.pause, raw=how.raw)):
            if isinstance(part, Segment):
                yield part
            elif part.failure:
                raise SerError(f"--baseline {path}: {part.failure}.")

    pieces = (workers.in_order(partial(extract, model), segments(p)) for p in expand(baseline))
    return with_baseline(model, [list(own) for own in pieces])


def predict_files(
    model: Recogniser, files: Sequence[Path], how: Segmentation, workers: Workers
) -> Iterator[Event]:
    """Each row as soon as it is known."""

    def extracted(item: tuple[Path, Segment | FileEnd]) -> tuple[Path, Piece | FileEnd]:
        path, part = item
        return path, part if isinstance(part, FileEnd) else extract(model, part)

    segments = ((path, part) for path in files for part in _segments(model, path, how))
    # Threads read ahead, which on a live stream would mean waiting.
    parts = (Workers() if STDIN in files else workers).in_order(extracted, segments)
    predicted = (
        _by_speaker(model, list(parts), how) if model.per_speaker else _at_once(model, parts)
    )

    joiner = Joiner()
    held: list[Prediction] = []  # of a file that is to get one row
    for path, part, prediction in predicted:
        if isinstance(part, FileEnd):
            rows = [replace(pooled(held), start=0.0, end=part.duration)] if held else joiner.flush()
            yield from ((path, row) for row in rows)
            yield path, part
            held = []
        elif prediction and how.whole:
            held.append(prediction)
        elif prediction:
            yield from ((path, row) for row in joiner.push(prediction, last=part.segment.last))


def _segments(model: Recogniser, path: Path, how: Segmentation) -> Iterator[Segment | FileEnd]:
    try:
        if path.is_dir() and path != STDIN:
            raise AudioError("no audio files in this folder")
        if how.turns and path not in how.turns:
            raise AudioError("no turns: the RTTM file does not name it")
        turns = how.turns[path] if how.turns else None
        with _open(path, how.raw) as sound:
            if how.whole:
                signal = utterance(sound)
                yield from as_one_utterance(signal, model.lengths)
                samples = len(signal)
            else:
                channels = sound.channels if how.per_channel else 1
                segmenter = make_segmenter(model.lengths, how.pause, channels, turns, str(path))
                samples = 0
                try:
                    for block in stream(sound, mix=not how.per_channel):
                        yield from segmenter.push(block)
                        samples += len(block)
                except AudioError:
                    if path == STDIN:  # it cannot be read again, so keep the speech that was heard
                        yield from (s for s in segmenter.flush() if s.speech is not None)
                    raise
                yield from segmenter.flush()
        yield FileEnd(samples / RATE)
    except AudioError as error:
        yield FileEnd(failure=str(error))


@contextmanager
def _open(path: Path, raw: RawFormat | None) -> Iterator[Sound]:
    if path == STDIN:
        yield open_stream(cast(BufferedIOBase, sys.stdin.buffer), raw)
    elif raw and is_bare(path) and os.access(path, os.R_OK):
        with path.open("rb") as file:
            yield open_stream(file, raw)
    else:
        with open_sound(path) as sound:
            yield sound


def is_bare(path: Path) -> bool:
    """Whether it may be samples with no word of their rate."""
    return path == STDIN or path.suffix.lower() in BARE


Predicted: TypeAlias = Iterator[tuple[Path, Piece | FileEnd, Prediction | None]]


def _at_once(model: Recogniser, parts: Iterable[tuple[Path, Piece | FileEnd]]) -> Predicted:
    for path, part in parts:
        yield path, part, predict(model, [part])[0] if isinstance(part, Piece) else None


def _by_speaker(
    model: Recogniser, parts: list[tuple[Path, Piece | FileEnd]], how: Segmentation
) -> Predicted:
    """Nothing can be said of a speaker until all of their recordings have been read."""
    pieces = [(path, part) for path, part in parts if isinstance(part, Piece)]
    speakers = [_speaker(path, piece.segment, how.speakers) for path, piece in pieces]
    predictions = iter(predict(model, [piece for _, piece in pieces], speakers))
    for path, part in parts:
        yield path, part, next(predictions) if isinstance(part, Piece) else None


def _speaker(path: Path, segment: Segment, rule: str | None) -> str:
    if segment.speaker:  # a diariser's names mean nothing outside their file
        return f"{segment.speaker} in {path}"
    names = {"one": "all inputs", "folder": path.resolve().parent, "file": path}
    name = names[rule] if rule else speaker_from_name(path)
    return f"{name}, channel {segment.channel}" if segment.channel else str(name)
