"""Features from Python."""

import functools
from pathlib import Path

import numpy as np

from ser.api.audio import Audio, failure, recording_of
from ser.audio.read import utterance
from ser.audio.speech import prepare
from ser.config.load import read_values, validate
from ser.config.presets import find_config
from ser.features.extractor import Extractor
from ser.runtime.arrays import Array
from ser.runtime.errors import AudioError
from ser.runtime.threads import one_thread


def extract_features(
    audio: Audio, rate: int | None = None, *, config: str | Path = "default"
) -> Array:
    """One utterance's row of `features.npz`.

    Args:
        audio: a path; a file's content, as bytes or an open file; or samples, as floats or
            integer PCM shaped (n,), (n, channels) or (channels, n).
        rate: the samples' rate in hertz. A file states its own.
        config: a preset or a YAML file, which decides the feature sets.

    Returns:
        Float32 values of shape (features,), in the order of `feature_names`.
    """
    extractors = _extractors(config)
    recording = recording_of(audio, rate)
    with one_thread():
        try:
            with recording.open() as sound:
                speech = prepare(utterance(sound))
        except AudioError as error:
            raise failure(recording.path, error) from error
        values = [extractor.summary(extractor.extract([speech])[0]) for extractor in extractors]
    return np.concatenate(values, dtype=np.float32)


def feature_names(config: str | Path = "default") -> list[str]:
    """The names of the values that `extract_features` gives. docs/features.md has their units."""
    return [name for extractor in _extractors(config) for name in extractor.summary_names]


def _extractors(config: str | Path) -> tuple[Extractor, ...]:
    path = find_config(config).resolve()
    status = path.stat()
    return _parsed(path, status.st_mtime_ns, status.st_size)


@functools.lru_cache(maxsize=8)
def _parsed(path: Path, *_stamp: int) -> tuple[Extractor, ...]:
    """Parsing a config takes longer than extracting a sentence's features."""
    return validate(read_values(path)).extractors
