"""The changes that a degraded copy combines. Most draw their strength, from slight to severe."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import soxr

from ser.audio import RATE
from ser.audio.degrade.babble import babble, synthetic_voices
from ser.audio.degrade.draws import Random, coloured, excerpt
from ser.audio.degrade.recorded import NOTHING, Recorded
from ser.audio.degrade.rooms import reverberated, synthetic_response, without_delay
from ser.audio.speech import find_speech
from ser.runtime.arrays import Array

Change: TypeAlias = Callable[[Array, Random], Array]

_NOISE_BELOW_DB = 10, 30
_BABBLE_BELOW_DB = 6, 24
_MU = 255


@dataclass(frozen=True)
class Unchanged:
    def __call__(self, signal: Array, random: Random) -> Array:
        return signal


@dataclass(frozen=True)
class Telephone:
    def __call__(self, signal: Array, random: Random) -> Array:
        return telephone(signal)


@dataclass(frozen=True)
class Speed:
    """Played faster or slower, which moves pitch and formants as another speaker's would."""

    factor: float

    def __call__(self, signal: Array, random: Random) -> Array:
        return soxr.resample(signal, RATE * self.factor, RATE)


@dataclass(frozen=True)
class Room:
    responses: Recorded = NOTHING

    def __call__(self, signal: Array, random: Random) -> Array:
        if self.responses.has_its_turn(random):
            return reverberated(signal, without_delay(self.responses.draw(random)))
        return reverberated(signal, synthetic_response(random))


@dataclass(frozen=True)
class Noise:
    backgrounds: Recorded = NOTHING

    def __call__(self, signal: Array, random: Random) -> Array:
        if self.backgrounds.has_its_turn(random):
            noise = excerpt(self.backgrounds.draw(random), len(signal), random)
        else:
            noise = synthetic_noise(len(signal), random)
        return mixed(signal, noise, random.uniform(*_NOISE_BELOW_DB))


@dataclass(frozen=True)
class Babble:
    """Several voices at once, or several of the backgrounds, which may each be one voice."""

    backgrounds: Recorded = NOTHING

    def __call__(self, signal: Array, random: Random) -> Array:
        is_recorded = self.backgrounds.has_its_turn(random)
        voices = self.backgrounds.sounds if is_recorded else synthetic_voices()
        return mixed(signal, babble(voices, len(signal), random), random.uniform(*_BABBLE_BELOW_DB))


def changes_by_name(
    rooms: Recorded = NOTHING, backgrounds: Recorded = NOTHING
) -> dict[str, Change]:
    return {
        "room": Room(rooms),
        "babble": Babble(backgrounds),
        "noise": Noise(backgrounds),
        "telephone": Telephone(),
        "slower": Speed(0.9),
        "faster": Speed(1.1),
        "none": Unchanged(),
    }


def mixed(signal: Array, background: Array, below_db: float) -> Array:
    gain = 10 ** (-below_db / 20) * signal[find_speech(signal)].std() / (background.std() or 1)
    return signal + np.float32(gain) * background


def synthetic_noise(length: int, random: Random) -> Array:
    """From a hiss to a rumble."""
    white = random.standard_normal(length, np.float32)
    return coloured(white, random, slope_db=random.uniform(-5, 1), ripple_db=2)


def telephone(signal: Array) -> Array:
    """Through 8 kHz mu-law and back."""
    narrow = soxr.resample(signal * (0.5 / np.abs(signal).max()), RATE, 8_000)
    code = np.round(127 * np.log1p(_MU * np.abs(narrow)) / np.log1p(_MU))
    decoded = np.sign(narrow) * np.expm1(code / 127 * np.log1p(_MU)) / _MU
    return soxr.resample(decoded.astype(np.float32), 8_000, RATE)
