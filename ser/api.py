"""Features and predictions from Python, by the same path as the command line."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from ser.audio.decode import open_sound
from ser.audio.read import utterance
from ser.audio.segment import PAUSE_SECONDS, segments, unsplit
from ser.audio.sound import Sound, sound_from_array
from ser.config.load import read_values, validate
from ser.features.sets import Analysis, as_row
from ser.model.file import load_recogniser
from ser.model.prediction import Prediction, hear, judge, worth_reporting
from ser.model.recogniser import Recogniser
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError, SerError

Audio: TypeAlias = str | os.PathLike[str] | Array


def extract_features(
    audio: Audio, rate: int | None = None, *, config: str | Path = "default"
) -> Array:
    """One utterance's row of `features.npz`, as float32.

    `audio` is a path, or samples (floats or integer PCM, one or more channels) with their `rate`.
    `config` is a preset or a YAML file, and decides the feature sets.
    """
    with _open(audio, rate) as sound:
        return as_row(_analysis(config)(utterance(sound)).values())


def feature_names(config: str | Path = "default") -> list[str]:
    """The names of the values that `extract_features` gives."""
    return _analysis(config).column_names()


def load_model(path: str | os.PathLike[str], *, weights: str | None = None) -> "Model":
    """Read a `model.ser`. `weights` names the folder of its encoder's weights, if they moved."""
    return Model(load_recogniser(Path(path), weights))


@dataclass(frozen=True, repr=False)
class Model:
    """A trained recogniser. Its methods take audio as `extract_features` does."""

    _recogniser: Recogniser

    @property
    def labels(self) -> tuple[str, ...]:
        return self._recogniser.labels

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
        heard = []
        for audio in utterances:
            with _open(audio, rate) as sound:
                heard.append(hear(self._recogniser, unsplit(sound)))
        return judge(self._recogniser, heard, ["the speaker"] * len(heard))

    def timeline(
        self,
        audio: Audio,
        rate: int | None = None,
        *,
        per_channel: bool = False,
        pause: float = PAUSE_SECONDS,
    ) -> list[Prediction]:
        """What `ser predict` gives: a recording of any length, split at its pauses."""
        with _open(audio, rate) as sound:
            parts = segments(sound, per_channel=per_channel, pause=pause)
            heard = list(worth_reporting(hear(self._recogniser, part) for part in parts))
        return judge(self._recogniser, heard, [f"channel {one.channel or 1}" for one in heard])


def _analysis(config: str | Path) -> Analysis:
    return validate(read_values(config)).features.analysis


@contextmanager
def _open(audio: Audio, rate: int | None) -> Iterator[Sound]:
    if not isinstance(audio, str | os.PathLike):
        if rate is None:
            raise SerError("Samples need their rate, such as rate=16000.")
        yield sound_from_array(audio, rate)
        return
    if rate is not None:
        raise SerError("A file states its own rate. Give `rate` only with an array.")
    try:
        with open_sound(Path(audio)) as sound:
            yield sound
    except AudioError as error:
        raise AudioError(f"{os.fspath(audio)}: {error}") from error
