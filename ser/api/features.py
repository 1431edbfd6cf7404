"""Features from Python."""

from pathlib import Path

import numpy as np

from ser.api.audio import Audio, open_audio
from ser.audio.read import utterance
from ser.audio.speech import prepare
from ser.config.load import read_values, validate
from ser.runtime.arrays import Array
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
    extractors = validate(read_values(config)).extractors
    with one_thread():
        with open_audio(audio, rate) as sound:
            speech = [prepare(utterance(sound))]
        values = [one.summary(one.extract(speech)[0]) for one in extractors]
    return np.concatenate(values, dtype=np.float32)


def feature_names(config: str | Path = "default") -> list[str]:
    """The names of the values that `extract_features` gives. docs/features.md has their units."""
    return [name for one in validate(read_values(config)).extractors for name in one.summary_names]
