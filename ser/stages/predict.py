"""`ser predict`: files and folders to a stream of predictions, going on past a bad file."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ser.audio.decode import open_sound
from ser.audio.segment import PAUSE_SECONDS, Segment, segments, unsplit
from ser.corpora import find_audio, speaker_from_name
from ser.model.prediction import Heard, Prediction, hear, judge, summarise, worth_reporting
from ser.model.recogniser import Recogniser
from ser.report.predictions import Writer
from ser.runtime.errors import AudioError, SerError
from ser.runtime.progress import log
from ser.runtime.workers import Workers


@dataclass(frozen=True)
class Listening:
    per_channel: bool
    pause: float
    whole: bool
    speakers: str | None
    summary: bool


@dataclass(frozen=True)
class Timeline:
    path: Path
    duration: float
    predictions: list[Prediction]


class Batch:
    """Iterating writes each prediction as it is made, and yields each finished file's timeline."""

    def __init__(
        self,
        model: Recogniser,
        inputs: Sequence[Path],
        how: Listening,
        writer: Writer,
        workers: Workers,
    ) -> None:
        self._model, self._how, self._writer, self._workers = model, how, writer, workers
        self.failed: list[Path] = []
        self._durations: dict[Path, float] = {}
        self._files = list(dict.fromkeys(path for given in inputs for path in self._expand(given)))
        if how.whole and (how.per_channel or how.pause != PAUSE_SECONDS):
            raise SerError("--whole does no splitting, so it takes no --per-channel or --pause.")
        if how.speakers and not model.per_speaker:
            raise SerError("--speakers is for a model trained with training.per_speaker: true.")
        if model.per_speaker and not how.speakers and not all(map(speaker_from_name, self._files)):
            raise SerError(
                "This model normalises each speaker by their own recordings. Say who is one "
                "speaker: --speakers one (all inputs), folder, or file (for long recordings)."
            )

    def __iter__(self) -> Iterator[Timeline]:
        judged = self._by_speaker if self._model.per_speaker else self._one_by_one
        for path, predictions in judged(self._heard_files()):
            timeline = []
            for prediction in predictions:
                timeline.append(prediction)
                if not self._how.summary:
                    self._writer.add(str(path), prediction)
            if path in self.failed:
                continue
            if not self._how.summary:
                self._writer.end_file(str(path), timeline)
            for overall in summarise(timeline) if self._how.summary else ():
                self._writer.add(str(path), overall)
            yield Timeline(path, self._durations[path], timeline)

    def _expand(self, given: Path) -> list[Path]:
        try:
            found = find_audio(given) if given.is_dir() else [given]
        except SerError as error:
            self._fail(given, str(error))
            return []
        if not found:
            self._fail(given, "no audio files in this folder")
        return found

    def _fail(self, path: Path, reason: str) -> None:
        log.error(f"{path}: {reason}")
        self.failed.append(path)

    def _segments(self) -> Iterator[tuple[Path, Segment]]:
        how = self._how
        for path in self._files:
            try:
                with open_sound(path) as sound:
                    split = segments(sound, per_channel=how.per_channel, pause=how.pause)
                    for segment in [unsplit(sound)] if how.whole else split:
                        self._durations[path] = segment.end  # the last one spans the file
                        yield path, segment
            except AudioError as error:
                self._fail(path, str(error))

    def _heard_files(self) -> Iterator[tuple[Path, Iterator[Heard]]]:
        heard = self._workers.in_order(lambda s: (s[0], hear(self._model, s[1])), self._segments())
        for path, group in itertools.groupby(heard, key=lambda pair: pair[0]):
            yield path, worth_reporting(one for _, one in group)

    def _one_by_one(
        self, files: Iterable[tuple[Path, Iterator[Heard]]]
    ) -> Iterator[tuple[Path, Iterable[Prediction]]]:
        for path, utterances in files:
            yield path, (judge(self._model, [heard])[0] for heard in utterances)

    def _by_speaker(
        self, files: Iterable[tuple[Path, Iterator[Heard]]]
    ) -> Iterator[tuple[Path, Iterable[Prediction]]]:
        """Nothing can be said of a speaker until all of their recordings have been heard."""
        everything = [(path, heard) for path, utterances in files for heard in utterances]
        speakers = [self._speaker(path, heard.channel) for path, heard in everything]
        judged = iter(judge(self._model, [heard for _, heard in everything], speakers))
        for path, group in itertools.groupby(everything, key=lambda pair: pair[0]):
            yield path, [next(judged) for _ in group]

    def _speaker(self, path: Path, channel: int | None) -> str:
        names = {"one": "all inputs", "folder": path.resolve().parent, "file": path}
        name = names[self._how.speakers] if self._how.speakers else speaker_from_name(path)
        return f"{name}, channel {channel}" if channel else str(name)
