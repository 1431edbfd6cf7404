"""Predictions from Python."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ser.api.audio import Audio, StrPath, open_audio
from ser.audio.segment import PAUSE_SECONDS, segments, unsplit
from ser.pipeline.file import load_recogniser, to_bytes
from ser.pipeline.prediction import Prediction, extract, predict, worth_reporting
from ser.pipeline.recogniser import Recogniser
from ser.runtime.atomic import write_atomically
from ser.runtime.errors import SerError


def load_model(path: StrPath, *, weights: StrPath | None = None) -> "Model":
    """Read a `model.ser`. `weights` names the folder of its encoder's weights, if they moved."""
    return Model(load_recogniser(Path(path), None if weights is None else os.fspath(weights)))


@dataclass(frozen=True, repr=False)
class Model:
    """A trained recogniser, from `train` or `load_model`.

    Its methods take `audio` and `rate` as `extract_features` does: a path, or samples shaped (n,),
    (n, channels) or (channels, n) with their rate in hertz.
    """

    _recogniser: Recogniser

    @property
    def labels(self) -> tuple[str, ...]:
        """Those that it chooses among."""
        return self._recogniser.labels

    def save(self, path: StrPath) -> None:
        """Write it as a `model.ser`, in place of any file at `path`."""
        write_atomically(Path(path), to_bytes(self._recogniser))

    def predict(self, audio: Audio, rate: int | None = None) -> Prediction:
        """One label for one utterance."""
        if self._recogniser.per_speaker:
            raise SerError("This model normalises each speaker: use predict_speaker or timeline.")
        return self.predict_speaker([audio], rate)[0]

    def predict_speaker(
        self, utterances: Sequence[Audio], rate: int | None = None
    ) -> list[Prediction]:
        """A label for each utterance of one speaker. A per-speaker model needs them together."""
        if isinstance(utterances, str | os.PathLike):
            raise SerError("predict_speaker takes a list of utterances.")
        features = []
        for audio in utterances:
            with open_audio(audio, rate) as sound:
                features.append(extract(self._recogniser, unsplit(sound)))
        return predict(self._recogniser, features, ["the speaker"] * len(features))

    def timeline(
        self,
        audio: Audio,
        rate: int | None = None,
        *,
        per_channel: bool = False,
        pause: float = PAUSE_SECONDS,
    ) -> list[Prediction]:
        """What `ser predict` gives: any length of audio, split at `pause` seconds of quiet."""
        with open_audio(audio, rate) as sound:
            parts = segments(sound, per_channel=per_channel, pause=pause)
            features = list(worth_reporting(extract(self._recogniser, part) for part in parts))
        speakers = [f"channel {one.channel or 1}" for one in features]
        return predict(self._recogniser, features, speakers)
