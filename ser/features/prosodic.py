"""The 408 prosodic and spectral features of Table 1 in Xu et al. (2016)."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ser.audio import FRAMES_PER_SECOND, HOP
from ser.features import spectrum
from ser.features.extractor import Extractor
from ser.features.formants import track_formants
from ser.features.functionals import DESCRIPTOR, WITH_DELTA, WITH_DELTAS, describe, smooth
from ser.features.pitch import semitones, track_pitch
from ser.runtime.arrays import Array
from ser.runtime.jit import kernel

_BANDS_HZ = {
    "energy": (0, spectrum.HIGHEST_HZ),
    "energy_low": (0, 500),
    "energy_mid": (500, 2_000),
    "energy_high": (2_000, spectrum.HIGHEST_HZ),
}
_SLOPES = ("slope", "rise_mean", "rise_max", "fall_mean", "fall_max")
_DURATIONS = (
    "voiced_frames",
    "unvoiced_frames",
    "voiced_segments",
    "unvoiced_segments",
    "longest_voiced",
    "longest_unvoiced",
    "frame_ratio",
    "segment_ratio",
    "speech_rate",
)
_FORMANTS = [f"formant{n}_{kind}" for kind in ("frequency", "bandwidth") for n in (1, 2, 3)]

NAMES = (
    *(f"{band}_{value}" for band in _BANDS_HZ for value in DESCRIPTOR),
    *(f"pitch_{value}" for value in DESCRIPTOR + _SLOPES),
    *(f"zcr_{value}" for value in WITH_DELTAS),
    *(f"duration_{value}" for value in _DURATIONS),
    *(f"{track}_{value}" for track in _FORMANTS for value in DESCRIPTOR),
    *(f"mfcc{n}_{value}" for n in range(spectrum.CEPSTRA) for value in WITH_DELTA),
)

_MIN_SLOPE_FRAMES = 4


@dataclass(frozen=True)
class Prosodic(Extractor):
    """The 408 prosodic and spectral features."""

    name = "prosodic"
    paper = "lddp"

    @property
    def names(self) -> Sequence[str]:
        return NAMES

    def extract(self, batch: Sequence[Array]) -> list[Array]:
        return [prosodic_features(speech) for speech in batch]


def prosodic_features(speech: Array) -> Array:
    """The values of `NAMES` for prepared speech."""
    power = spectrum.power_spectra(speech)
    hertz = track_pitch(speech)
    voiced = np.flatnonzero(hertz)
    joined = voiced[1:] - voiced[:-1] == 1

    everywhere = np.vstack(
        [band_levels(power).T, _crossing_rate(speech), spectrum.cepstra(power, first=0).T]
    )
    pitch = semitones(hertz[voiced])
    formants = track_formants(power[voiced], joined)
    while_voiced = np.vstack([pitch, formants[:3], np.log2(formants[3:])])
    overall = describe(_steadied(everywhere, np.ones(len(power) - 1, bool)))
    of_energy, of_crossings, of_cepstra = overall[:4], overall[4], overall[5:]
    of_voiced = describe(_steadied(while_voiced, joined), joined)
    of_pitch, of_formants = of_voiced[0], of_voiced[1:]

    return np.concatenate(
        [
            of_energy.ravel(),
            of_pitch,
            _pitch_slopes(voiced, pitch),
            of_crossings[: len(WITH_DELTAS)],
            _durations(hertz),
            of_formants.ravel(),
            of_cepstra[:, : len(WITH_DELTA)].ravel(),
        ],
        dtype=np.float32,
    )


def _steadied(contours: Array, joined: Array) -> Array:
    """Smooth over 50 ms, so that extremes depend less on where the frames happen to fall."""
    return smooth(smooth(np.ascontiguousarray(contours, np.float32), joined), joined)


def band_levels(power: Array) -> Array:
    """The level of each band, frames x 4, in decibels above the noise floor."""
    return 10 * np.log10(power @ _band_averages())


@functools.cache
def _band_averages() -> Array:
    hertz = spectrum.FREQUENCIES
    inside = np.array([(low <= hertz) & (hertz < high) for low, high in _BANDS_HZ.values()]).T
    return (inside / (spectrum.NOISE_FLOOR @ inside)).astype(np.float32)


@kernel
def _crossing_rate(speech: Array) -> Array:
    """Sign changes per sample in each 10 ms."""
    rate = np.empty(len(speech) // HOP, np.float32)
    for frame in range(len(rate)):
        samples = speech[frame * HOP :]
        crossings = 0
        for i in range(HOP - 1):
            if (samples[i] < 0) != (samples[i + 1] < 0):
                crossings += 1
        rate[frame] = crossings / (HOP - 1)
    return rate


def _pitch_slopes(frames: Array, pitch: Array) -> Array:
    """The values of `_SLOPES`, in semitones a second, from the pitch in the voiced `frames`."""
    overall, *by_run = _run_slopes(frames, pitch).tolist()
    rises = [slope for slope in by_run if slope > 0]
    falls = [-slope for slope in by_run if slope <= 0]
    return np.array([overall, *_mean_and_max(rises), *_mean_and_max(falls)])


def _mean_and_max(values: list[float]) -> tuple[float, float]:
    if not values:
        return 0.0, 0.0
    return sum(values) / len(values), max(values)


@kernel
def _run_slopes(frames: Array, pitch: Array) -> Array:
    """Least-squares slopes: over all `frames`, then over each run of them that is long enough."""
    if len(frames) < _MIN_SLOPE_FRAMES:
        return np.zeros(1)
    spans = [(0, len(frames))]
    start = 0
    for stop in range(1, len(frames) + 1):
        if stop == len(frames) or frames[stop] != frames[stop - 1] + 1:
            if stop - start >= _MIN_SLOPE_FRAMES:
                spans.append((start, stop))
            start = stop
    slopes = np.empty(len(spans))
    for number in range(len(spans)):
        start, stop = spans[number]
        count = sum_t = sum_y = sum_tt = sum_ty = 0.0
        for i in range(start, stop):
            time = frames[i] / FRAMES_PER_SECOND
            count += 1
            sum_t += time
            sum_y += pitch[i]
            sum_tt += time * time
            sum_ty += time * pitch[i]
        slopes[number] = (count * sum_ty - sum_t * sum_y) / (count * sum_tt - sum_t * sum_t)
    return slopes


@kernel
def _durations(hertz: Array) -> Array:
    """The values of `_DURATIONS`, from the pitch track.

    Ratios are unvoiced to voiced, and speech rate is voiced segments a second.
    """
    values = np.zeros(len(_DURATIONS))
    # Each is a view of two values: the voiced, then the unvoiced.
    frames, segments, longest = values[0:2], values[2:4], values[4:6]
    run, previous = 0, -1
    for pitch in hertz:
        kind = 0 if pitch > 0 else 1
        run = run + 1 if kind == previous else 1
        frames[kind] += 1
        if run == 1:
            segments[kind] += 1
        longest[kind] = max(longest[kind], run / FRAMES_PER_SECOND)
        previous = kind
    values[6] = frames[1] / max(frames[0], 1)
    values[7] = segments[1] / max(segments[0], 1)
    values[8] = segments[0] * FRAMES_PER_SECOND / len(hertz)
    return values
