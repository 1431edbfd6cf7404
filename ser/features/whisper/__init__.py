"""Features from the middle layers of a pretrained Whisper encoder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from ser.features.extractor import Extractor, setting
from ser.features.whisper.encoder import pooled_layers
from ser.features.whisper.prepared import Weights, device, find_weights
from ser.runtime.arrays import Array
from ser.runtime.libraries import ENCODER

_STATISTICS = ("mean", "std")


@dataclass(frozen=True)
class Whisper(Extractor):
    """Each chosen layer's output, pooled over time."""

    name = "whisper"
    section = "features"
    versions = (1, 2)  # the first had no `precision`, and was always float32
    libraries = ENCODER

    encoder: str = setting(
        "openai/whisper-base",
        "For whisper: a Hugging Face name, perhaps with @revision, or a folder.",
        decides_values=False,  # the weights do, wherever they are
        path="weights",
    )
    layers: tuple[int, ...] = setting(
        (2, 3, 4), "For whisper: the layers to pool, counted from 1.", least=1, most=1_000
    )
    pooling: tuple[Literal["mean", "std"], ...] = setting(
        _STATISTICS, "For whisper: what is taken of them over time: mean, std."
    )
    silence: float = setting(
        0.0, "For whisper: seconds of silence that the encoder hears at each end.", least=0, most=5
    )
    halve_from: int | None = setting(
        None,
        "For whisper: from this layer on, keep every second frame, which halves the work.",
        least=1,
        most=1_000,
    )
    precision: Literal["int8", "float32"] = setting(
        "int8", "For whisper: int8, or float32, which takes three times as long."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.version == 1:
            object.__setattr__(self, "precision", "float32")

    @property
    def names(self) -> Sequence[str]:
        return [
            f"whisper{layer}_{statistic}_{unit}"
            for layer in self.layers
            for statistic in self.pooling
            for unit in range(self._weights.architecture.width)
        ]

    @property
    def description(self) -> str:
        name = PurePath(self.encoder).name.partition("@")[0]
        return name if self.name in name.lower() else f"{self.name} ({name})"

    def notes(self, labels: Sequence[str]) -> Iterator[str]:
        if self.halve_from and self.halve_from > max(self.layers):
            yield "features.halve_from has no effect past the last of features.layers."

    def extract(self, batch: Sequence[Array]) -> list[Array]:
        wanted = [_STATISTICS.index(statistic) for statistic in self.pooling]
        weights = self._weights
        quantised = self.precision == "int8"
        values = []
        for speech in batch:
            pooled = pooled_layers(
                speech,
                weights,
                self.layers,
                self.silence,
                quantised=quantised,
                halve_from=self.halve_from,
            )
            values.append(pooled[:, wanted].ravel())
        return values

    @property
    def identity(self) -> str:
        return f"{super().identity} {device()}"

    @property
    def weights_digest(self) -> str:
        return self._weights.digest

    @property
    def _weights(self) -> Weights:
        return find_weights(self.encoder, max(self.layers))
