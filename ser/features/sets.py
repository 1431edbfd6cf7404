"""The feature sets, and the one path from a signal to their values."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from ser.audio.speech import prepare
from ser.features import frames, prosodic, whisper
from ser.features.weights import read_weights
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError


@dataclass(frozen=True)
class Extractor:
    names: tuple[str, ...]
    compute: Callable[[Array], Array]
    fingerprint: str = ""  # of whatever else the values depend on


@dataclass(frozen=True)
class FeatureSet:
    summary: str
    version: int  # raise it whenever the values change, in `ser.audio` or here
    load: Callable[["Analysis"], Extractor]
    per_frame: bool = False  # one row a frame, which a fitted mixture turns into a supervector


def _load_whisper(analysis: "Analysis") -> Extractor:
    weights = read_weights(analysis.encoder, max(analysis.layers))
    pooled = [whisper.STATISTICS.index(statistic) for statistic in analysis.pooling]
    names = tuple(
        f"whisper{layer}_{statistic}_{unit}"
        for layer in analysis.layers
        for statistic in analysis.pooling
        for unit in range(weights.width)
    )

    def compute(speech: Array) -> Array:
        values = whisper.pooled_layers(speech, weights, analysis.layers, analysis.silence)
        return values[:, pooled].ravel()

    settings = f"{analysis.layers} {analysis.pooling} {analysis.silence}"
    return Extractor(names, compute, f"{settings} {weights.fingerprint}")


FEATURE_SETS = {
    "prosodic": FeatureSet(
        "the 408 prosodic and spectral features",
        1,
        lambda _: Extractor(prosodic.NAMES, prosodic.prosodic_features),
    ),
    "supervector": FeatureSet(
        "GMM supervectors of cepstral frames",
        1,
        lambda _: Extractor(frames.NAMES, frames.cepstral_frames),
        per_frame=True,
    ),
    "whisper": FeatureSet("the middle layers of a Whisper encoder", 1, _load_whisper),
}


@dataclass(frozen=True)
class Analysis:
    """Which features to compute. Once pinned, it refuses to compute any but those very ones."""

    sets: tuple[str, ...]
    encoder: str
    layers: tuple[int, ...]
    pooling: tuple[str, ...]
    silence: float
    identities: tuple[str, ...] = ()  # for each set, everything that decides its values

    def pinned(self) -> "Analysis":
        return replace(self, identities=tuple(_identity(self, name) for name in self.sets))

    def extractors(self) -> dict[str, Extractor]:
        for name, identity in zip(self.sets, self.identities, strict=False):
            if _identity(self, name) != identity:
                cause = f"the weights in {self.encoder}" if name == "whisper" else "this version's"
                raise SerError(f"The model was trained on other {name} features than {cause}.")
        return {name: _load(self, name) for name in self.sets}

    def __call__(self, signal: Array) -> dict[str, Array]:
        """Each set's values for one mono utterance at 16 kHz."""
        speech = prepare(signal)
        return {name: one.compute(speech) for name, one in self.extractors().items()}

    def warm_up(self) -> None:
        """Load, and if need be compile, all that a call needs."""
        self(np.sin(np.arange(4_000, dtype=np.float32) / 10))

    def column_names(self) -> list[str]:
        """The names of the values in `as_row`."""
        return [
            f"{column}_{statistic}" if statistic else column
            for name, extractor in self.extractors().items()
            for statistic in (("mean", "std") if FEATURE_SETS[name].per_frame else ("",))
            for column in extractor.names
        ]


def as_row(blocks: Iterable[Array]) -> Array:
    """One vector for a table. Frames, which have no fixed length, give their mean and deviation."""
    return np.concatenate(
        [block if block.ndim == 1 else np.r_[block.mean(0), block.std(0)] for block in blocks]
    )


def _identity(analysis: Analysis, name: str) -> str:
    return f"{name} {FEATURE_SETS[name].version} {_load(analysis, name).fingerprint}".strip()


def _load(analysis: Analysis, name: str) -> Extractor:
    return _load_once(replace(analysis, identities=()), name)


@functools.lru_cache(maxsize=8)
def _load_once(analysis: Analysis, name: str) -> Extractor:
    return FEATURE_SETS[name].load(analysis)
