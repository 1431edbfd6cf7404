"""Synthetic speech-like sound from a source and a filter, for the demo and for tests."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ser.audio import RATE
from ser.runtime.arrays import Array

# F1 to F3 of adult men, from Peterson and Barney (1952).
VOWELS = {
    "a": (730, 1_090, 2_440),
    "e": (530, 1_840, 2_480),
    "i": (270, 2_290, 3_010),
    "o": (570, 840, 2_410),
    "u": (440, 1_020, 2_240),
}
_UPPER_FORMANTS = (3_500, 4_500, 5_500, 6_500, 7_500)


@dataclass(frozen=True)
class Voice:
    pitch: float  # Hz
    tract: float  # multiplies the formants


@dataclass(frozen=True)
class Manner:
    pitch: float  # semitones above the voice's own
    melody: float  # semitones of movement within a syllable
    syllable: float  # seconds
    tilt: float  # harmonic n has amplitude n ** -tilt


def vowel(pitch: Array, formants: Sequence[float], tilt: float = 1.0) -> Array:
    """Harmonics of `pitch`, which gives hertz for each sample, through two-pole resonators."""
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    harmonics = np.arange(1, int(0.49 * RATE / pitch.max()) + 1)
    source = harmonics**-tilt @ np.sin(np.outer(harmonics, phase))
    delay = np.exp(-2j * np.pi * np.fft.rfftfreq(2 * len(source)))
    spectrum = np.fft.rfft(source, 2 * len(source))
    for hertz in (*formants, *_UPPER_FORMANTS):
        pole = np.exp((-np.pi * (50 + hertz / 25) + 2j * np.pi * hertz) / RATE)
        spectrum /= (1 - pole * delay) * (1 - pole.conjugate() * delay)
    sound = np.fft.irfft(spectrum)[: len(source)]
    return (0.5 * sound / np.abs(sound).max()).astype(np.float32)


def babble(voice: Voice, manner: Manner, random: np.random.Generator) -> Array:
    """A few syllables with a hiss before each, between short silences."""
    level = manner.pitch + random.normal(0, 1.2)
    pace, tilt = manner.syllable * random.lognormal(0, 0.12), manner.tilt + random.normal(0, 0.15)
    parts = [np.zeros(RATE // 10)]
    for name in random.choice(list(VOWELS), random.integers(5, 8)):
        time = np.linspace(0, 1, int(RATE * pace * random.uniform(0.75, 1.25)))
        semitones = level + manner.melody * np.sin(np.pi * time + random.uniform(0, 2 * np.pi))
        formants = [voice.tract * hertz for hertz in VOWELS[name]]
        sound = vowel(voice.pitch * 2 ** (semitones / 12), formants, tilt)
        hiss = np.diff(random.normal(0, 0.01, int(RATE * pace / 4)))
        parts += [hiss, sound * np.sin(np.pi * time) ** 0.5 * random.uniform(0.5, 1)]
    signal = np.concatenate([*parts, parts[0]])
    return (signal + random.normal(0, 2e-4, len(signal))).astype(np.float32)
