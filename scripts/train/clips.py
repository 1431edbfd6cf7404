"""A bank of altered clips as band powers, from which the detector's training scenes are mixed."""

import functools
import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.ndimage
import scipy.signal
import soxr

from scripts.train import synthetic
from scripts.train.synthetic import Random, between
from ser.audio import HOP, RATE
from ser.audio.decode import open_sound
from ser.audio.degrade import telephone
from ser.audio.detector import STEP, band_powers
from ser.audio.read import read, stream
from ser.audio.speech import find_speech, levels
from ser.runtime.errors import AudioError

UNSURE = -1  # the label of frames that are not learnt from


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


@functools.cache
def room(path: Path) -> np.ndarray:
    response = read(path)
    return response[np.abs(response).argmax() :][:RATE]


def transmitted(random: Random, signal: np.ndarray, rooms: list[Path]) -> np.ndarray:
    """Perhaps through a room, an overloaded microphone and a telephone line."""
    if random.random() < 0.4:
        response = room(rooms[random.integers(len(rooms))]).copy()
        response[40:] *= between(random, 0.1, 1.2)
        signal = scipy.signal.fftconvolve(signal, response)[: len(signal) + RATE // 4]
    signal = (signal / (np.abs(signal).max() + 1e-20)).astype(np.float32)
    if random.random() < 0.15:
        signal = np.clip(signal * between(random, 1.5, 15), -1, 1)
    return telephone(signal) if random.random() < 0.15 and signal.any() else signal


def at_random_speed(
    random: Random, signal: np.ndarray, slowest: float, fastest: float
) -> np.ndarray:
    factor = between(random, slowest, fastest)
    return soxr.resample(signal.astype(np.float32), RATE * factor, RATE, "LQ")


def speech_clips(random: Random, path: Path | None, count: int, rooms: list[Path]) -> list[Clip]:
    """Of one recording, or without one, of synthetic speech."""
    clips, whole = [], read(path) if path else None
    for _ in range(count):
        signal = synthetic.spoken(random) if whole is None else whole
        signal = signal[random.integers(max(1, len(signal) - 5 * RATE)) :][: 5 * RATE]
        signal = at_random_speed(random, signal, 0.82, 1.35)
        try:
            speech = spoken_frames(signal)
        except AudioError:
            continue
        if path and (kind := random.random()) < 0.2:
            signal = (synthetic.whispered if kind < 0.12 else synthetic.sobbed)(random, signal)
        if speech.sum() >= 10:
            clips.append(clip_of(transmitted(random, signal, rooms), speech))
    return clips


def sound_clips(random: Random, path: Path, count: int, rooms: list[Path]) -> list[Clip]:
    """Excerpts of a recording that is not speech, at many speeds, and some of them backwards."""
    with open_sound(path) as sound:
        whole = np.concatenate(list(itertools.islice(stream(sound), 16)))[:, 0]
    clips = []
    for _ in range(count):
        signal = whole[random.integers(max(1, len(whole) - 6 * RATE)) :][: 6 * RATE]
        signal = at_random_speed(random, signal, 0.55, 1.6)[: 5 * RATE]
        if random.random() < 0.15:
            signal = signal[::-1]
        clips.append(clip_of(transmitted(random, np.pad(signal, (0, STEP)), rooms)))
    return clips


def synthetic_clips(random: Random, make, count: int, rooms: list[Path]) -> list[Clip]:
    return [clip_of(transmitted(random, make(random), rooms)) for _ in range(count)]


def music_clips(random: Random, soundfont: Path, count: int, rooms: list[Path]) -> list[Clip]:
    pieces = synthetic.music(random, soundfont, count)
    return [clip_of(transmitted(random, piece, rooms)) for piece in pieces]
