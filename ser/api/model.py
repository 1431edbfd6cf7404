"""Predictions from Python."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ser.api.audio import Audio, StrPath, name_of, open_audio
from ser.api.stream import Stream
from ser.audio import RATE
from ser.audio.live import RawFormat
from ser.audio.read import stream, utterance
from ser.audio.rttm import assign_turns
from ser.audio.segment import PAUSE_SECONDS, as_one_utterance
from ser.audio.turns import Turn, make_segmenter
from ser.commands.models import Prior, with_only, with_prior, with_thresholds
from ser.commands.predict import expand
from ser.pipeline.baseline import check_correctable, with_baseline
from ser.pipeline.file import GENERAL, load_recogniser, to_bytes
from ser.pipeline.prediction import Piece, Prediction, extract, predict
from ser.pipeline.recogniser import Recogniser
from ser.pipeline.timeline import Joiner, pooled
from ser.runtime.atomic import write_atomically
from ser.runtime.errors import SerError
from ser.runtime.threads import one_thread


def load_model(path: StrPath = GENERAL, *, weights: StrPath | None = None) -> "Model":
    """A model file, or the built-in model. `weights` is where its encoder's weights are."""
    return Model(load_recogniser(Path(path), None if weights is None else os.fspath(weights)))


@dataclass(frozen=True, repr=False)
class Model:
    """A trained recogniser, from `train` or `load_model`.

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
        """The ratings that it gives, if it was trained on ratings and so has no labels."""
        return self._recogniser.targets

    @property
    def prior(self) -> dict[str, float]:
        """How common it takes each label to be."""
        return dict(self._recogniser.prior)

    def with_only(self, labels: Sequence[str]) -> "Model":
        """A model that chooses among these labels alone, as with `--only`."""
        names = labels.split(",") if isinstance(labels, str) else labels
        return Model(with_only(self._recogniser, names))

    def with_prior(self, prior: Prior) -> "Model":
        """As with `--prior`: "equal", or shares by label. Other labels divide what is left."""
        return Model(with_prior(self._recogniser, prior))

    def with_thresholds(self, thresholds: Mapping[str, float]) -> "Model":
        """As with `--threshold`: each label is given exactly where it is at least that probable."""
        return Model(with_thresholds(self._recogniser, thresholds))

    def with_baseline(
        self, audio: Audio | list[Audio], rate: int | None = None, *, per_channel: bool = False
    ) -> "Model":
        """As with `--baseline`: corrected by the ordinary speech in a file, folder or list."""
        check_correctable(self._recogniser)
        recordings: list[Audio] = []
        for one in audio if isinstance(audio, list) else [audio]:
            recordings += expand([Path(one)]) if isinstance(one, str | os.PathLike) else [one]
        pieces = [self._pieces(one, rate, per_channel, PAUSE_SECONDS) for one in recordings]
        return Model(with_baseline(self._recogniser, pieces))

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
        model, recordings = self._recogniser, []
        for audio in utterances:
            with one_thread(), open_audio(audio, rate) as sound:
                signal = utterance(sound)
                own = [extract(model, one) for one in as_one_utterance(signal, model.lengths)]
            recordings.append((own, len(signal) / RATE))
        pieces = [piece for own, _ in recordings for piece in own]
        predictions = iter(predict(model, pieces, ["the speaker"] * len(pieces)))
        return [
            replace(pooled(next(predictions) for _ in own), start=0.0, end=seconds)
            for own, seconds in recordings
        ]

    def timeline(
        self,
        audio: Audio,
        rate: int | None = None,
        *,
        per_channel: bool = False,
        pause: float = PAUSE_SECONDS,
        turns: StrPath | None = None,
    ) -> list[Prediction]:
        """The rows of `ser predict`, for a recording of any length.

        Args:
            per_channel: whether to take each channel by itself, and not their mix.
            pause: the seconds without speech that end an utterance.
            turns: an RTTM file that says who speaks when.
        """
        path = Path(name_of(audio))
        own = assign_turns([path], Path(turns))[path] if turns else None
        pieces = self._pieces(audio, rate, per_channel, pause, own)
        speakers = [p.segment.speaker or f"channel {p.segment.channel or 1}" for p in pieces]
        return Joiner().join(pieces, predict(self._recogniser, pieces, speakers))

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
        raw = RawFormat(rate, encoding, channels)
        return Stream(self._recogniser, raw, per_channel=per_channel, pause=pause)

    def _pieces(
        self,
        audio: Audio,
        rate: int | None,
        per_channel: bool,
        pause: float,
        turns: list[Turn] | None = None,
    ) -> list[Piece]:
        model = self._recogniser
        with one_thread(), open_audio(audio, rate) as sound:
            channels = sound.channels if per_channel else 1
            segmenter = make_segmenter(model.lengths, pause, channels, turns, name_of(audio))
            pieces = []
            for block in stream(sound, mix=not per_channel):
                pieces += [extract(model, one) for one in segmenter.push(block)]
            return pieces + [extract(model, one) for one in segmenter.flush()]
