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

_BANDS = {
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
    *(f"{band}_{value}" for band in _BANDS for value in DESCRIPTOR),
    *(f"pitch_{value}" for value in DESCRIPTOR + _SLOPES),
    *(f"zcr_{value}" for value in WITH_DELTAS),
    *(f"duration_{value}" for value in _DURATIONS),
    *(f"{track}_{value}" for track in _FORMANTS for value in DESCRIPTOR),
    *(f"mfcc{n}_{value}" for n in range(spectrum.CEPSTRA) for value in WITH_DELTA),
)

_SHORTEST_SLOPE = 4  # frames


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
    frames = describe(_steadied(everywhere, np.ones(len(power) - 1, bool)))
    voice = describe(_steadied(while_voiced, joined), joined)

    return np.concatenate(
        [
            frames[:4].ravel(),
            voice[0],
            _pitch_slopes(voiced, pitch),
            frames[4, : len(WITH_DELTAS)],
            _durations(hertz),
            voice[1:].ravel(),
            frames[5:, : len(WITH_DELTA)].ravel(),
        ],
        dtype=np.float32,
    )


def _steadied(contours: Array, joined: Array) -> Array:
    """Smoothed over 50 ms, so that extremes depend less on where the frames happen to fall."""
    return smooth(smooth(np.ascontiguousarray(contours, np.float32), joined), joined)


def band_levels(power: Array) -> Array:
    """Frames x 4 bands, in decibels above the noise floor."""
    return 10 * np.log10(power @ _band_averages())


@functools.cache
def _band_averages() -> Array:
    hertz = spectrum.FREQUENCIES
    inside = np.array([(low <= hertz) & (hertz < high) for low, high in _BANDS.values()]).T
    return (inside / (spectrum.NOISE_FLOOR @ inside)).astype(np.float32)


@kernel
def _crossing_rate(speech: Array) -> Array:
    """Sign changes per sample in each 10 ms."""
    rate = np.empty(len(speech) // HOP, np.float32)
    for frame in range(len(rate)):
        samples, crossings = speech[frame * HOP :], 0
        for i in range(HOP - 1):
            crossings += (samples[i] < 0) != (samples[i + 1] < 0)
        rate[frame] = crossings / (HOP - 1)
    return rate


@kernel
def _pitch_slopes(frames: Array, pitch: Array) -> Array:
    """`_SLOPES` in semitones a second, by least squares over all voiced frames and each segment."""
    slopes = np.zeros(len(_SLOPES))
    rises = falls = start = 0
    for stop in range(1, len(frames) + 2):
        overall = stop > len(frames)
        if stop < len(frames) and frames[stop] == frames[stop - 1] + 1:
            continue
        first, last = (0, len(frames)) if overall else (start, stop)
        start = stop
        if last - first < _SHORTEST_SLOPE:
            continue
        n = t = y = tt = ty = 0.0
        for i in range(first, last):
            time = frames[i] / FRAMES_PER_SECOND
            n, t, y = n + 1, t + time, y + pitch[i]
            tt, ty = tt + time * time, ty + time * pitch[i]
        slope = (n * ty - t * y) / (n * tt - t * t)
        if overall:
            slopes[0] = slope
        elif slope > 0:
            rises, slopes[1], slopes[2] = rises + 1, slopes[1] + slope, max(slopes[2], slope)
        else:
            falls, slopes[3], slopes[4] = falls + 1, slopes[3] - slope, max(slopes[4], -slope)
    slopes[1] /= max(rises, 1)
    slopes[3] /= max(falls, 1)
    return slopes


@kernel
def _durations(hertz: Array) -> Array:
    """`_DURATIONS`. Ratios are unvoiced to voiced; speech rate is voiced segments a second."""
    values = np.zeros(len(_DURATIONS))
    frames, segments, longest = values[0:2], values[2:4], values[4:6]
    run, previous = 0, -1
    for pitch in hertz:
        kind = 0 if pitch > 0 else 1
        run = run + 1 if kind == previous else 1
        frames[kind] += 1
        segments[kind] += run == 1
        longest[kind] = max(longest[kind], run / FRAMES_PER_SECOND)
        previous = kind
    values[6] = frames[1] / max(frames[0], 1)
    values[7] = segments[1] / max(segments[0], 1)
    values[8] = segments[0] * FRAMES_PER_SECOND / len(hertz)
    return values
