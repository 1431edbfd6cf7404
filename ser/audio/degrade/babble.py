"""Babble, and synthetic voices to make it of. They mouth nonsense, and are nobody's speech."""

import functools
from collections.abc import Sequence

import numpy as np
import scipy.fft

from ser.audio import RATE
from ser.audio.degrade.draws import Random, coloured, excerpt, log_uniform
from ser.runtime.arrays import Array

_VOICES = 16
_VOICE_FRAMES = 600
_HOP_SAMPLES = 160
_WINDOW_SAMPLES = 2 * _HOP_SAMPLES
_FFT_SIZE = 512
_HERTZ = np.fft.rfftfreq(_FFT_SIZE, 1 / RATE).astype(np.float32)
_TALKERS = 3, 9

# The lowest and highest of each formant of a man, and its bandwidth.
_LOWEST_HZ = (250, 850, 2_200, 3_300, 4_300)
_HIGHEST_HZ = (750, 2_200, 2_900, 3_700, 4_800)
_BANDWIDTHS_HZ = (90, 120, 170, 250, 400)
_FORMANT_GAINS = (1, 0.45, 0.25, 0.12, 0.04)

_VOWEL, _MURMUR, _HISS, _CLOSURE, _PAUSE = range(5)
_CONSONANT_SHARES = {_MURMUR: 0.42, _HISS: 0.3, _CLOSURE: 0.22, _PAUSE: 0.06}
_FRAMES = {_VOWEL: (6, 18), _MURMUR: (4, 9), _HISS: (5, 12), _CLOSURE: (4, 9), _PAUSE: (15, 50)}
_VOICING = np.array([1, 0.35, 0, 0.02, 0])  # the amplitude of each kind of sound
_FRICTION = np.array([0.01, 0.003, 0.12, 0.005, 0])


def babble(voices: Sequence[Array], length: int, random: Random) -> Array:
    """`length` samples of a few of the voices at once."""
    crowd = np.zeros(length, np.float32)
    for talker in random.integers(len(voices), size=random.integers(*_TALKERS)):
        crowd += log_uniform(random, 0.5, 1) * excerpt(voices[talker], length, random)
    return coloured(crowd, random, slope_db=random.uniform(-2, 1), ripple_db=2)


@functools.cache
def synthetic_voices() -> list[Array]:
    """The same every time, so they are made once."""
    random = np.random.default_rng(0)
    return [_voice(pitch_hz, random) for pitch_hz in np.geomspace(90, 250, _VOICES)]


def _voice(pitch_hz: float, random: Random) -> Array:
    """Some seconds of syllables, as a buzz and a hiss through moving filters."""
    kinds, frames = _sounds(random)
    sound_of_frame = np.repeat(np.arange(len(kinds)), frames)[:_VOICE_FRAMES]
    middles = np.cumsum(frames) - frames / 2

    def gliding(targets: Array) -> Array:
        return np.interp(np.arange(_VOICE_FRAMES), middles, targets).astype(np.float32)

    tract = 0.8 + pitch_hz / 550  # higher voices have shorter ones
    formants = tract * random.uniform(_LOWEST_HZ, _HIGHEST_HZ, (len(kinds), len(_BANDWIDTHS_HZ)))
    formants[kinds == _MURMUR, 0] = 270
    mouth = np.zeros((_VOICE_FRAMES, len(_HERTZ)), np.float32)
    for targets, bandwidth, gain in zip(formants.T, _BANDWIDTHS_HZ, _FORMANT_GAINS, strict=True):
        mouth += gain / (1 + ((_HERTZ - gliding(targets)[:, None]) / bandwidth) ** 2)
    mouth += 0.5 / (1 + (_HERTZ / 250) ** 4)  # the lowest harmonics are always strong
    hiss_hz = random.uniform(2_500, 7_000, len(kinds))[sound_of_frame, None]
    teeth = 1 / (1 + ((_HERTZ - hiss_hz) / 1_500) ** 2)

    stress = random.lognormal(0, 0.4, len(kinds))
    voicing = (stress * _VOICING[kinds])[sound_of_frame, None]
    friction = (stress * _FRICTION[kinds])[sound_of_frame, None]
    semitones = gliding(np.convolve(random.normal(0, 1.2, len(kinds)), np.ones(4), "same"))
    buzz = _buzz(pitch_hz * 2 ** (semitones / 12))
    hiss = random.standard_normal(len(buzz))
    voice = _filtered(buzz, voicing * mouth) + _filtered(hiss, friction * teeth)
    return voice / voice.std()


def _sounds(random: Random) -> tuple[Array, Array]:
    """The kinds of a run of consonants and vowels in turn, and how many frames each lasts."""
    syllables = _VOICE_FRAMES // 10
    kinds = np.full(2 * syllables, _VOWEL)
    shares = list(_CONSONANT_SHARES.values())
    kinds[::2] = random.choice(list(_CONSONANT_SHARES), syllables, p=shares)
    return kinds, np.array([random.integers(*_FRAMES[kind]) for kind in kinds])


def _buzz(pitch_hz: Array) -> Array:
    """Harmonics of equal strength, up to the highest that fits, for a pitch in each frame."""
    phase = np.pi * np.cumsum(np.repeat(pitch_hz, _HOP_SAMPLES), dtype=np.float64) / RATE
    harmonics = int(RATE / 2 / pitch_hz.max())
    buzz = np.sin((2 * harmonics + 1) * phase) / np.sin(phase) - 1
    return buzz / buzz.std()


def _filtered(source: Array, gains: Array) -> Array:
    """`source` through a filter that changes: `gains` is frames x frequencies."""
    padded = np.pad(source.astype(np.float32), (0, _HOP_SAMPLES))
    frames = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW_SAMPLES)[::_HOP_SAMPLES]
    window = np.sin(np.pi * np.arange(_WINDOW_SAMPLES, dtype=np.float32) / _WINDOW_SAMPLES)
    spectra = scipy.fft.rfft(frames * window, _FFT_SIZE) * gains.astype(np.float32)
    frames = scipy.fft.irfft(spectra)[:, :_WINDOW_SAMPLES] * window
    return (frames[:, :_HOP_SAMPLES] + np.roll(frames[:, _HOP_SAMPLES:], 1, axis=0)).ravel()
