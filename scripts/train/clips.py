"""A bank of altered clips as band powers, from which the detector's training scenes are mixed."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.ndimage
import scipy.signal
import soxr

from scripts.train import synthetic
from ser.audio import HOP, RATE
from ser.audio.bands import STEP, band_powers
from ser.audio.decode import open_sound
from ser.audio.degrade.changes import telephone
from ser.audio.degrade.draws import Random, coloured, excerpt, log_uniform
from ser.audio.degrade.rooms import reverberated, synthetic_response
from ser.audio.read import read, stream
from ser.audio.speech import find_speech, levels
from ser.runtime.errors import AudioError

UNSURE = -1  # the label of frames that are not learnt from
_CLIP_SAMPLES = 5 * RATE
_FADE_SAMPLES = 2 * HOP


@dataclass(frozen=True)
class Clip:
    power: np.ndarray  # frames x bands; its loud frames sum to about 1
    labels: np.ndarray  # 1 for speech, 0, or UNSURE


def clip_of(signal: np.ndarray, speech: np.ndarray | None = None) -> Clip:
    power = band_powers(np.pad(signal, (192, STEP)).astype(np.float32))
    power /= np.quantile(power.sum(axis=1), 0.9) + 0.02 * power.sum(axis=1).max() + 1e-20
    labels = np.zeros(len(power), np.int8)
    if speech is not None:
        speech = np.pad(speech, (0, len(power)))[: len(power)]
        # Edges are vague, and a room rings on after the voice.
        labels[scipy.ndimage.binary_dilation(speech, np.ones(9), origin=-2)] = UNSURE
        labels[speech] = 1
    return Clip(power, labels)


def spoken_frames(signal: np.ndarray) -> np.ndarray:
    """By the level of a clean recording. Gaps of up to a quarter of a second count as speech."""
    span, level = find_speech(signal), levels(signal)[0]
    noise, peak = np.quantile(level, [0.05, 0.98])
    active = level > min(max(peak - 30, noise + 9), peak - 10)
    active[: span.start // HOP] = active[span.stop // HOP :] = False
    active = scipy.ndimage.binary_opening(active, np.ones(3))
    return scipy.ndimage.binary_closing(np.pad(active, 25), np.ones(25))[25:-25][:: STEP // HOP]


def transmitted(random: Random, signal: np.ndarray, room_odds: float = 0.4) -> np.ndarray:
    """Perhaps through a room, an overloaded microphone and a telephone line."""
    if random.random() < room_odds:
        signal = reverberated(np.pad(signal, (0, RATE // 3)), synthetic_response(random))
    signal = (signal / (np.abs(signal).max() + 1e-20)).astype(np.float32)
    if random.random() < 0.15:
        signal = np.clip(signal * log_uniform(random, 1.5, 15), -1, 1)
    if random.random() < 0.15 and signal.any():
        return telephone(signal)
    return signal


def at_random_speed(
    random: Random, signal: np.ndarray, slowest: float, fastest: float
) -> np.ndarray:
    factor = log_uniform(random, slowest, fastest)
    return soxr.resample(signal.astype(np.float32), RATE * factor, RATE, "LQ")


def some_speech(random: Random, signal: np.ndarray) -> np.ndarray:
    """Up to five seconds of it, in a somewhat higher or lower voice."""
    start = random.integers(max(1, len(signal) - _CLIP_SAMPLES))
    return at_random_speed(random, signal[start : start + _CLIP_SAMPLES], 0.78, 1.3)


def one_word(random: Random, signal: np.ndarray) -> np.ndarray:
    """Up to about a second around a loud moment, cut at dips in the level, and in silence."""
    level = levels(signal)[0]
    middle = random.choice(np.flatnonzero(level > level.max() - 10))
    earliest = max(0, middle - random.integers(12, 55))
    latest = min(len(level), middle + random.integers(18, 65))
    start = earliest + level[earliest : max(earliest + 1, middle - 6)].argmin()
    stop = latest - level[min(latest - 1, middle + 12) : latest][::-1].argmin()
    word = signal[start * HOP : stop * HOP]
    fades = scipy.signal.windows.tukey(len(word), 2 * _FADE_SAMPLES / len(word))
    return np.pad(word * fades.astype(np.float32), 3 * HOP)


def speech_clips(random: Random, path: Path | None, count: int) -> list[Clip]:
    """Of one recording, or without one, of synthetic speech."""
    recording = read(path) if path else None
    clips = []
    for _ in range(count):
        signal = some_speech(random, synthetic.spoken(random) if recording is None else recording)
        if random.random() < 0.35:
            signal = one_word(random, signal)
        try:
            speech = spoken_frames(signal)
        except AudioError:
            continue
        manner = random.random()
        if path and manner < 0.06:
            signal = synthetic.whispered(random, signal)
        elif path and manner < 0.13:
            signal = synthetic.sobbed(random, signal)
        if speech.sum() >= 9:
            clips.append(clip_of(transmitted(random, signal), speech))
    return clips


def talkers(random: Random, paths: list[Path]) -> list[np.ndarray]:
    """The speech of each recording, at one level."""
    voices = []
    for path in paths:
        signal = some_speech(random, read(path))
        voices.append(signal[find_speech(signal)] / signal.std())
    return voices


def overlap_clips(random: Random, paths: list[Path], count: int) -> list[Clip]:
    """Two or three people who talk at once, which is speech."""
    voices, clips = talkers(random, paths), []
    for _ in range(count):
        signal = np.zeros(_CLIP_SAMPLES, np.float32)
        speech = np.zeros(_CLIP_SAMPLES // STEP, bool)
        for number in random.choice(len(voices), random.integers(2, 4), replace=False):
            start = random.integers(2 * RATE)
            voice = np.pad(voices[number], (start, _CLIP_SAMPLES))[:_CLIP_SAMPLES]
            signal += log_uniform(random, 0.4, 1) * voice
            speech |= spoken_frames(voice)
        clips.append(clip_of(transmitted(random, signal, room_odds=0.25), speech))
    return clips


def crowd_clips(random: Random, paths: list[Path], count: int) -> list[Clip]:
    """The chatter of five people or more, which is a background."""
    voices, clips = talkers(random, paths), []
    for _ in range(count):
        size = round(log_uniform(random, 5, len(voices)))
        signal = np.zeros(_CLIP_SAMPLES, np.float32)
        for number in random.choice(len(voices), size, replace=False):
            signal += log_uniform(random, 0.4, 1) * excerpt(voices[number], _CLIP_SAMPLES, random)
        signal = coloured(signal, random, slope_db=random.uniform(-3, 1), ripple_db=2)
        clips.append(clip_of(transmitted(random, signal, room_odds=0.7)[:_CLIP_SAMPLES]))
    return clips


def sound_clips(random: Random, path: Path, count: int) -> list[Clip]:
    """Excerpts of a recording that is not speech, at many speeds, and some of them backwards."""
    with open_sound(path) as sound:
        whole = np.concatenate(list(itertools.islice(stream(sound), 8)))[:, 0]
    clips = []
    for _ in range(count):
        signal = whole[random.integers(max(1, len(whole) - 6 * RATE)) :][: 6 * RATE]
        signal = at_random_speed(random, signal, 0.55, 1.6)[:_CLIP_SAMPLES]
        if random.random() < 0.15:
            signal = signal[::-1]
        clips.append(clip_of(transmitted(random, np.pad(signal, (0, STEP)))))
    return clips


def synthetic_clips(random: Random, make, count: int) -> list[Clip]:
    return [clip_of(transmitted(random, make(random))) for _ in range(count)]


def music_clips(random: Random, soundfont: Path, count: int) -> list[Clip]:
    pieces = synthetic.music(random, soundfont, count)
    return [clip_of(transmitted(random, piece)) for piece in pieces]
