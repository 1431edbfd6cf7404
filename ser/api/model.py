"""Predictions from Python."""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from ser.api.audio import Audio, StrPath, failure, recording_of, recordings_in
from ser.api.stream import Stream
from ser.audio.live import RawFormat
from ser.audio.segment import PAUSE_SECONDS
from ser.audio.turns import Turn
from ser.inference.baseline import with_baseline
from ser.inference.chain import Chain
from ser.inference.listening import Options
from ser.inference.recordings import GROUPINGS, Recording, with_speakers, with_turns
from ser.inference.restating import Shares, with_only, with_prior, with_thresholds
from ser.inference.summary import Summaries, Summary
from ser.inference.timeline import Timeline, timelines
from ser.inference.watching import Progress, Watcher
from ser.pipeline.file import GENERAL, load_recogniser, to_bytes
from ser.pipeline.prediction import Prediction
from ser.pipeline.recogniser import Recogniser
from ser.runtime.atomic import write_atomically
from ser.runtime.errors import SerError
from ser.runtime.workers import Workers

# An RTTM file, or each turn's start, end and speaker, and its channel if channels are taken apart.
Turns: TypeAlias = StrPath | Iterable[tuple[float, float, str] | tuple[float, float, str, int]]


def load_model(path: StrPath = GENERAL, *, weights: StrPath | None = None) -> "Model":
    """A model file, or the built-in model. `weights` is where its encoder's weights are."""
    return Model(load_recogniser(Path(path), None if weights is None else os.fspath(weights)))


@dataclass(frozen=True, repr=False)
class Model:
    """A trained recogniser, from `train` or `load_model`. Threads may share it.

    Its methods take `audio` and `rate` as `extract_features` does: a path, a file's content, or
    samples shaped (n,), (n, channels) or (channels, n) with their rate in hertz.
    """

    _recogniser: Recogniser

    @property
    def labels(self) -> tuple[str, ...]:
        """Those that it chooses among."""
        return self._recogniser.labels

    @property
    def targets(self) -> tuple[str, ...]:
        """The ratings that it gives, if any."""
        return self._recogniser.targets

    @property
    def prior(self) -> dict[str, float]:
        """How common it takes each label to be."""
        return dict(self._recogniser.label_head("prior").prior) if self.labels else {}

    def with_only(self, labels: Sequence[str]) -> "Model":
        """A model that chooses among these labels alone, as with `--only`."""
        names = labels.split(",") if isinstance(labels, str) else labels
        return Model(with_only(self._recogniser, names, "with_only"))

    def with_prior(self, prior: Shares) -> "Model":
        """As with `--prior`: "equal", or shares by label. Other labels divide what is left."""
        return Model(with_prior(self._recogniser, prior, "with_prior"))

    def with_thresholds(self, thresholds: Mapping[str, float]) -> "Model":
        """As with `--threshold`: each label is given exactly where it is at least that probable."""
        return Model(with_thresholds(self._recogniser, thresholds, "with_thresholds"))

    def with_baseline(
        self, audio: Audio | Iterable[Audio], rate: int | None = None, *, per_channel: bool = False
    ) -> "Model":
        """As with `--baseline`: corrected by the ordinary speech in a file, folder or list."""
        chain = Chain(self._recogniser, Options(per_channel))
        return Model(with_baseline(chain, recordings_in(audio, rate)))

    def save(self, path: StrPath) -> None:
        """Write it as a `model.ser`, in place of any file at `path`."""
        write_atomically(Path(path), to_bytes(self._recogniser))

    def predict(self, audio: Audio, rate: int | None = None) -> Prediction:
        """One label for a recording, as `ser predict --whole` gives."""
        if self._recogniser.per_speaker:
            raise SerError("This model normalises each speaker: use predict_speaker or timeline.")
        return self.predict_speaker([audio], rate)[0]

    def predict_speaker(
        self, utterances: Sequence[Audio], rate: int | None = None
    ) -> list[Prediction]:
        """A label for each utterance of one speaker. A per-speaker model needs them together."""
        if isinstance(utterances, str | os.PathLike | bytes):
            raise SerError("predict_speaker takes a list of utterances.")
        recordings = [
            replace(recording_of(audio, rate), speaker="the speaker") for audio in utterances
        ]
        events = Chain(self._recogniser, Options(whole=True)).label(recordings)
        return [_read_to_its_end(timeline).rows[0] for timeline in timelines(events)]

    def predict_table(self, path: StrPath) -> list[tuple[Path, Prediction]]:
        """As with `--features`: for each row of the table, its recording and its prediction."""
        from ser.inference.from_table import label_table

        return label_table(self._recogniser, Path(path))

    def timeline(
        self,
        audio: Audio,
        rate: int | None = None,
        *,
        per_channel: bool = False,
        pause: float = PAUSE_SECONDS,
        turns: Turns | None = None,
        progress: Callable[[Progress], None] | None = None,
        cancel: threading.Event | None = None,
    ) -> list[Prediction]:
        """The rows of `ser predict`, for a recording of any length.

        Args:
            per_channel: whether to take each channel by itself, and not their mix.
            pause: the seconds without speech that end an utterance.
            turns: who speaks when: an RTTM file, or a list of (start, end, speaker).
            progress: called as the audio is read.
            cancel: once any thread sets this, the call raises `Cancelled`.
        """
        recording = recording_of(audio, rate)
        if turns is not None:
            recording = replace(recording, turns=_turns_of(recording, turns))
        chain = Chain(
            self._recogniser, Options(per_channel, pause), watcher=Watcher(progress, cancel)
        )
        (timeline,) = timelines(chain.label([recording]))
        return _read_to_its_end(timeline).rows

    def summary(
        self,
        audio: Audio,
        rate: int | None = None,
        *,
        per_channel: bool = False,
        pause: float = PAUSE_SECONDS,
        turns: Turns | None = None,
        progress: Callable[[Progress], None] | None = None,
        cancel: threading.Event | None = None,
    ) -> list[Summary]:
        """One for each speaker or channel, as with `--summary`. It takes what `timeline` does."""
        rows = self.timeline(
            audio,
            rate,
            per_channel=per_channel,
            pause=pause,
            turns=turns,
            progress=progress,
            cancel=cancel,
        )
        return Summaries(rows).in_order()

    def timelines(
        self,
        audio: Audio | Iterable[Audio],
        rate: int | None = None,
        *,
        per_channel: bool = False,
        pause: float = PAUSE_SECONDS,
        whole: bool = False,
        turns: StrPath | None = None,
        speakers: str | None = None,
        jobs: int = 1,
        progress: Callable[[Progress], None] | None = None,
        cancel: threading.Event | None = None,
    ) -> Iterator[Timeline]:
        """Label a folder or a list as `ser predict` does, and give each recording when it is done.

        One that cannot be read has an `error`, and the others go on. The arguments are those of
        `timeline`, and:

        Args:
            whole: whether each recording gets one row, as from `predict`.
            turns: an RTTM file, which must name every recording.
            speakers: for a per-speaker model, who is one: "one", "folder" or "file".
            jobs: how many threads extract features.
        """
        if jobs < 1:
            raise SerError(f"jobs must be 1 or more, not {jobs}.")
        if whole and (per_channel or turns or pause != PAUSE_SECONDS):
            raise SerError("whole gives one row, so it takes no per_channel, turns or pause.")
        if not isinstance(turns, str | os.PathLike | None):
            raise SerError("Here, turns is an RTTM file. Give a list of turns to timeline.")
        if speakers and (turns or not self._recogniser.per_speaker or speakers not in GROUPINGS):
            raise SerError(
                f"speakers is one of {', '.join(GROUPINGS)}, for a per-speaker model without turns."
            )
        recordings = recordings_in(audio, rate)
        if turns:
            recordings = with_turns(recordings, Path(turns))
        elif self._recogniser.per_speaker:
            recordings = with_speakers(recordings, speakers)
        options = Options(per_channel, pause, whole)
        chain = Chain(self._recogniser, options, Workers(jobs), Watcher(progress, cancel))
        return timelines(chain.label(recordings))

    def stream(
        self,
        rate: int,
        *,
        channels: int = 1,
        encoding: str = "s16le",
        per_channel: bool = False,
        pause: float = PAUSE_SECONDS,
    ) -> Stream:
        """For live audio at `rate` hertz. The last two arguments are those of `timeline`.

        `encoding` is that of any bytes that are pushed: s16le, f32le, mulaw or alaw.
        """
        chain = Chain(self._recogniser, Options(per_channel, pause))
        return Stream(chain, RawFormat(rate, encoding, channels))


def _turns_of(recording: Recording, turns: Turns) -> Sequence[Turn] | None:
    if isinstance(turns, str | os.PathLike):
        return with_turns([recording], Path(turns))[0].turns
    found = []
    for turn in turns:
        try:
            start, end, speaker, *channel = turn
            found.append(Turn(float(start), float(end), str(speaker), *map(int, channel)))
        except (TypeError, ValueError):
            raise SerError(f"A turn is (start, end, speaker), and not {turn!r}.") from None
        if not 0 <= found[-1].start <= found[-1].end < math.inf or found[-1].channel < 1:
            raise SerError(f"The turn {turn!r} is not a stretch of a recording.")
    return found


def _read_to_its_end(timeline: Timeline) -> Timeline:
    if timeline.error:
        raise failure(timeline.path, timeline.error)
    return timeline
