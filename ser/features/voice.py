"""What the 408 lack: voice quality, spectral balance, and summaries that suit short speech."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ser.features import balance, harmonics, spectrum
from ser.features.contours import (
    MODULATION_HZ,
    STATISTICS,
    correlations,
    modulation,
    outline,
    statistics,
)
from ser.features.extractor import Extractor
from ser.features.formants import track_weighted_formants
from ser.features.periods import Perturbation, harmonicity, perturbation
from ser.features.pitch import semitones, track_pitch
from ser.runtime.arrays import Array

_LOUDNESS_EXPONENT = 0.3  # the power law of hearing
_ENVELOPES = 6
_CEPSTRA = 8
_OUTLINE_PARTS = 5
_PITCH_BINS_SEMITONES = np.arange(16, 54, 2)  # the middles of a histogram's bins
_FORMANTS = [f"f{n}_{kind}" for kind in ("frequency", "bandwidth") for n in (1, 2, 3)]
_OUTLINED = ("f0", "loudness", "voicing")
_COUPLED = (*_OUTLINED, "hnr", "alpha_ratio", "flux", "mfcc1", "mfcc2", "mfcc3")
_MODULATED = (
    "f0",
    *(f"envelope{n + 1}" for n in range(_ENVELOPES)),
    *(f"mfcc{n}" for n in range(_CEPSTRA + 1)),
)
_DESCRIBED = (
    "loudness",
    *balance.NAMES,
    *(f"band{n + 1}" for n in range(spectrum.MEL_BANDS)),
    "f0",
    "hnr",
    *harmonics.NAMES,
)

NAMES = (
    *(f"{name}_{value}" for name in Perturbation._fields for value in ("mean", "median")),
    *(f"{contour}_{value}" for contour in _DESCRIBED for value in STATISTICS),
    *(f"{track}_{value}" for track in _FORMANTS for value in STATISTICS[:2]),
    *(f"f0_near{pitch}" for pitch in _PITCH_BINS_SEMITONES),
    *(f"modulation_{contour}_{rate}hz" for contour in _MODULATED for rate in MODULATION_HZ),
    *(f"correlation_{a}_{b}" for a, b in itertools.combinations(_COUPLED, 2)),
    *(f"outline_{contour}_{n + 1}" for contour in _OUTLINED for n in range(_OUTLINE_PARTS)),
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
    power = spectrum.power_spectra(speech)
    bands = spectrum.mel_power(power).T
    shape = balance.spectral_balance(power)
    alpha_ratio, flux = shape[0], shape[-1]
    cepstra = spectrum.cepstra(power, first=0).T[: _CEPSTRA + 1]
    loudness = (bands**_LOUDNESS_EXPONENT).sum(axis=0)
    weights = loudness - 0.9 * loudness.min()  # so that pauses have little say
    envelopes = outline(bands.T, _ENVELOPES).T ** _LOUDNESS_EXPONENT
    envelopes /= envelopes.mean(axis=1, keepdims=True)

    hertz = track_pitch(speech)
    voiced = np.flatnonzero(hertz)
    sparse = voiced[::2]  # enough for what is measured over long windows
    pitch = semitones(hertz[voiced])
    hnr = harmonicity(speech, hertz)
    bridged_pitch = _bridged(pitch, voiced, len(hertz))
    bridged_hnr = _bridged(hnr, voiced, len(hertz))
    outlined = np.array([bridged_pitch, loudness / loudness.mean(), hertz > 0])

    parts: list[ArrayLike] = [
        [_mean_and_median(values) for values in perturbation(speech, hertz)],
        statistics(np.vstack([loudness, shape, 10 * np.log10(bands)]), weights),
        statistics(np.array([pitch, hnr]), weights[voiced]),
        statistics(harmonics.harmonic_levels(speech, sparse, hertz[sparse]), weights[sparse]),
        statistics(track_weighted_formants(speech, sparse), weights[sparse])[:, :2],
        _pitch_histogram(pitch),
        modulation(np.vstack([bridged_pitch, envelopes, cepstra])),
        correlations(np.vstack([outlined, bridged_hnr, alpha_ratio, flux, cepstra[1:4]])),
        outline(outlined, _OUTLINE_PARTS),
    ]
    return np.concatenate([np.ravel(part) for part in parts], dtype=np.float32)


def _bridged(values: Array, voiced: Array, frame_count: int) -> Array:
    """The `voiced` frames' values, less their median, interpolated across the other frames."""
    if len(voiced) == 0:
        return np.zeros(frame_count)
    _, median = _mean_and_median(values)
    return np.interp(np.arange(frame_count), voiced, values - median)


def _pitch_histogram(pitch: Array) -> Array:
    """The root of the share of frames whose pitch, in semitones, is near each bin's."""
    nearness = np.exp(-0.5 * ((pitch[:, None] - _PITCH_BINS_SEMITONES) / 2) ** 2)
    return np.sqrt(nearness.sum(axis=0) / max(len(pitch), 1))


def _mean_and_median(values: Array) -> tuple[float, float]:
    """The mean and the median, or zeros for no values. NumPy's median is slow on so few."""
    count = len(values)
    if count == 0:
        return 0.0, 0.0
    ranked = np.sort(values)
    return ranked.sum() / count, (ranked[(count - 1) // 2] + ranked[count // 2]) / 2
