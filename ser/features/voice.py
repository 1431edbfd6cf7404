"""What the 408 lack: voice quality, spectral balance, and summaries that suit short speech."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ser.features import balance, harmonics, spectrum
from ser.features.contours import RATES, STATISTICS, correlations, modulation, outline, statistics
from ser.features.extractor import Extractor
from ser.features.formants import track_weighted_formants
from ser.features.periods import Perturbation, harmonicity, perturbation
from ser.features.pitch import semitones, track_pitch
from ser.runtime.arrays import Array

_LOUDNESS = 0.3  # the power law of hearing
_ENVELOPES, _CEPSTRA, _PARTS = 6, 8, 5
_PITCHES = np.arange(16, 54, 2)  # in semitones, the middles of a histogram's bins
_FORMANTS = [f"f{n}_{kind}" for kind in ("frequency", "bandwidth") for n in (1, 2, 3)]
_OUTLINED = ("f0", "loudness", "voicing")
_COUPLED = (*_OUTLINED, "hnr", "alpha_ratio", "flux", "mfcc1", "mfcc2", "mfcc3")
_MODULATED = (
    "f0",
    *(f"envelope{n + 1}" for n in range(_ENVELOPES)),
    *(f"mfcc{n}" for n in range(_CEPSTRA + 1)),
)
_DESCRIBED = (
    *("loudness", *balance.NAMES, *(f"band{n + 1}" for n in range(spectrum.MEL_BANDS))),
    *("f0", "hnr", *harmonics.NAMES),
)

NAMES = (
    *(f"{name}_{value}" for name in Perturbation._fields for value in ("mean", "median")),
    *(f"{contour}_{value}" for contour in _DESCRIBED for value in STATISTICS),
    *(f"{track}_{value}" for track in _FORMANTS for value in STATISTICS[:2]),
    *(f"f0_near{pitch}" for pitch in _PITCHES),
    *(f"modulation_{contour}_{rate}hz" for contour in _MODULATED for rate in RATES),
    *(f"correlation_{a}_{b}" for a, b in itertools.combinations(_COUPLED, 2)),
    *(f"outline_{contour}_{n + 1}" for contour in _OUTLINED for n in range(_PARTS)),
)


@dataclass(frozen=True)
class Voice(Extractor):
    """Voice quality, spectral balance and their movement."""

    name = "voice"
    share = 2  # its spectral half and the rest each count as a set

    @property
    def names(self) -> Sequence[str]:
        return NAMES

    def extract(self, batch: Sequence[Array]) -> list[Array]:
        return [voice_features(speech) for speech in batch]


def voice_features(speech: Array) -> Array:
    """The values of `NAMES` for prepared speech."""
    power, hertz = spectrum.power_spectra(speech), track_pitch(speech)
    voiced = np.flatnonzero(hertz)
    bands, shape = spectrum.mel_power(power).T, balance.spectral_balance(power)
    loudness = (bands**_LOUDNESS).sum(axis=0)
    weights = loudness - 0.9 * loudness.min()  # so that pauses have little say
    pitch, hnr = semitones(hertz[voiced]), harmonicity(speech, hertz)
    sparse = voiced[::2]  # enough for what is measured over long windows

    def bridged(values: Array) -> Array:
        """Across the unvoiced frames, about its median."""
        if not len(voiced):
            return np.zeros(len(hertz))
        return np.interp(np.arange(len(hertz)), voiced, values - _middles(values)[1])

    outlined = np.array([bridged(pitch), loudness / loudness.mean(), hertz > 0])
    envelopes = outline(bands.T, _ENVELOPES).T ** _LOUDNESS
    envelopes /= envelopes.mean(axis=1, keepdims=True)
    cepstra = spectrum.cepstra(power, first=0).T[: _CEPSTRA + 1]
    nearness = np.exp(-0.5 * ((pitch[:, None] - _PITCHES) / 2) ** 2)
    parts: list[ArrayLike] = [
        *(_middles(values) for values in perturbation(speech, hertz)),
        statistics(np.vstack([loudness, shape, 10 * np.log10(bands)]), weights),
        statistics(np.array([pitch, hnr]), weights[voiced]),
        statistics(harmonics.harmonic_levels(speech, sparse, hertz[sparse]), weights[sparse]),
        statistics(track_weighted_formants(speech, sparse), weights[sparse])[:, :2],
        np.sqrt(nearness.sum(axis=0) / max(len(voiced), 1)),
        modulation(np.vstack([outlined[0], envelopes, cepstra])),
        correlations(np.vstack([outlined, bridged(hnr), shape[[0, -1]], cepstra[1:4]])),
        outline(outlined, _PARTS),
    ]
    return np.concatenate([np.ravel(part) for part in parts], dtype=np.float32)


def _middles(values: Array) -> tuple[float, float]:
    """The mean and the median, which NumPy's own function is slow to find in so few."""
    ranked, count = np.sort(values), len(values)
    return (
        (ranked.sum() / count, (ranked[(count - 1) // 2] + ranked[count // 2]) / 2)
        if count
        else (0, 0)
    )
