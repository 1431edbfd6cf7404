"""The GMM supervectors of Jiang et al. (2013): cepstral frames, and a mixture adapted to them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ser.features import spectrum
from ser.features.extractor import Extractor, Parameters, setting
from ser.learning.mixture import Mixture, fit_mixture
from ser.runtime.arrays import Array, Rows

_STATIC = (*(f"mfcc{n}" for n in range(1, spectrum.CEPSTRA + 1)), "energy")
_COLUMNS = tuple(f"{name}{order}" for order in ("", "_delta", "_delta2") for name in _STATIC)
_MAX_UBM_FRAMES = 60_000


@dataclass(frozen=True)
class Supervector(Extractor):
    """The universal background model (UBM) of the supervector set."""

    name = "supervector"
    paper = "gmm-svm"
    per_frame = True
    standardised = False

    components: int = setting(
        64, "Gaussians in the mixture.", least=1, most=2_048, decides_values=False
    )
    relevance: float = setting(
        16.0, "The relevance factor of MAP adaptation.", least=1e-6, most=1e6, decides_values=False
    )
    neutral: str | None = setting(
        "neutral",
        "The label whose training recordings the UBM is fitted on; if none has it, all.",
        decides_values=False,
    )
    background: str | None = setting(
        None,
        "Or a folder of other recordings to fit it on.",
        decides_values=False,
        path="recordings",
    )

    @property
    def names(self) -> Sequence[str]:
        return [f"frame_{column}" for column in _COLUMNS]

    def extract(self, batch: Sequence[Array]) -> list[Array]:
        return [cepstral_frames(speech) for speech in batch]

    def fit(
        self, values: Rows, labels: Array, background: Rows | None, random: np.random.Generator
    ) -> Parameters:
        """Fit the UBM to a bounded sample of the background, or of the neutral utterances."""
        if background is not None:
            values, rows = background, np.arange(len(background))
        else:
            neutral = np.flatnonzero([self._is_neutral(label) for label in labels])
            rows = neutral if len(neutral) else np.arange(len(values))
        enough_frames = max(_MAX_UBM_FRAMES, 200 * self.components)
        sample = []
        frame_count = 0
        for row in random.permutation(rows).tolist():
            sample.append(values[row])
            frame_count += len(sample[-1])
            if frame_count > enough_frames:
                break
        mixture = fit_mixture(np.vstack(sample), self.components)
        return {"weights": mixture.weights, "means": mixture.means, "variances": mixture.variances}

    def vector(self, values: Array, parameters: Parameters) -> Array:
        mixture = Mixture(parameters["weights"], parameters["means"], parameters["variances"])
        return mixture.supervector(values, self.relevance)

    @property
    def vector_names(self) -> Sequence[str]:
        return [f"gaussian{n + 1}_{column}" for n in range(self.components) for column in _COLUMNS]

    def notes(self, labels: Sequence[str]) -> Iterator[str]:
        if self.background:
            if self.neutral != Supervector.neutral:
                yield "supervector.neutral has no effect beside supervector.background."
        elif self.neutral and not any(map(self._is_neutral, labels)):
            yield f"No label is '{self.neutral}', so the UBM uses all training recordings."

    def _is_neutral(self, label: str) -> bool:
        return label.casefold() == (self.neutral or "").casefold()


def cepstral_frames(speech: Array) -> Array:
    """13 MFCCs and log energy, less their means, with deltas and accelerations: frames x 42."""
    power = spectrum.power_spectra(speech)
    energy = np.log(power[:, spectrum.FREQUENCIES < spectrum.HIGHEST_HZ].sum(axis=1))
    static = np.column_stack([spectrum.cepstra(power, first=1), energy])
    static -= static.mean(axis=0)
    velocity = _delta(static)
    return np.hstack([static, velocity, _delta(velocity)])


def _delta(values: Array) -> Array:
    """The least-squares slope over five frames."""
    padded = np.pad(values, ((2, 2), (0, 0)), mode="edge")
    return (padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10
