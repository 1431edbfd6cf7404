"""Training scenes: speech and other sounds in turn, over a background, through a channel.

Band powers are added, which ignores interference but makes a scene far cheaper than its clips.
"""

from dataclasses import dataclass

import numpy as np

from scripts.train.clips import UNSURE, Clip
from ser.audio.bands import BANDS
from ser.audio.degrade.draws import Random, log_uniform
from ser.audio.detector import DELAY, HORIZON, relative_levels

FRAMES = 240
_BAND_NUMBERS = np.arange(BANDS)


@dataclass(frozen=True)
class Bank:
    """Each is a list of groups of clips. Every group is drawn equally often."""

    speech: list[list[Clip]]
    sounds: list[list[Clip]]
    music: list[list[Clip]]
    crowds: list[list[Clip]]
    noise: list[list[Clip]]


def scene(random: Random, bank: Bank) -> tuple[np.ndarray, np.ndarray]:
    """The detector's input, frames x bands, and the targets of its two outputs, frames x 2."""
    power, labels, end = foreground(random, bank)
    power = through_a_channel(random, power + background(random, bank))
    if end is None and random.random() < 0.3:
        end = random.integers(15, FRAMES - DELAY)
    if end is not None:  # a recording ends there, and the detector is flushed
        power[end : end + DELAY] = 0
        labels[end : end + DELAY] = 0

    ahead = np.lib.stride_tricks.sliding_window_view(np.pad(labels[1:], (0, HORIZON)), HORIZON)
    coming = np.where((ahead == 1).any(axis=1), 1, ahead.min(axis=1))
    targets = np.pad(np.c_[labels, coming], ((DELAY, 0), (0, 0)), constant_values=UNSURE)
    power *= 100
    return relative_levels(power, power.sum(axis=1)), targets[:FRAMES]


def foreground(random: Random, bank: Bank) -> tuple[np.ndarray, np.ndarray, int | None]:
    """Clips in turn: their power and labels, and where the first ends if it is all of a file."""
    power, labels = np.zeros((FRAMES, BANDS), np.float32), np.zeros(FRAMES, np.int8)
    share_of_speech = random.choice([0, 0.5, 1], p=[0.3, 0.25, 0.45])
    start, end = 0, None
    if random.random() < 0.25:
        clip = event(random, bank, speaks=random.random() < 0.65, most=random.integers(14, 70))
        end = len(clip.labels)
        power[:end], labels[:end] = clip.power, clip.labels
        start = end + DELAY
    elif random.random() < 0.7:
        start = random.integers(90)
    while start < FRAMES:
        most = random.integers(14, 45) if random.random() < 0.12 else FRAMES
        clip = event(random, bank, speaks=random.random() < share_of_speech, most=most)
        frames = slice(start, start + len(clip.labels))
        power[frames] = clip.power[: FRAMES - start]
        labels[frames] = clip.labels[: FRAMES - start]
        start = frames.stop
        if random.random() < 0.7:
            start += round(log_uniform(random, 4, 110))
    return power, labels, end


def event(random: Random, bank: Bank, *, speaks: bool, most: int) -> Clip:
    if not speaks:
        clip = draw(random, bank.sounds + bank.music, most)
        return Clip(clip.power * power_ratio(random, -15, 10), clip.labels)
    clip = draw(random, bank.speech, most)
    if random.random() < 0.35:
        clip = drawled(random, clip, most)
    return Clip(clip.power * power_ratio(random, -7, 3), clip.labels)


def drawled(random: Random, clip: Clip, most: int) -> Clip:
    """With an uneven and mostly slower pace, as in hesitations and words that are said alone."""
    count = len(clip.labels)
    knots = random.normal(0.25, 0.5, count // 12 + 2)
    lengths = np.exp(np.interp(np.linspace(0, len(knots) - 1, count), np.arange(len(knots)), knots))
    ends = np.cumsum(lengths)
    frames = np.searchsorted(ends, np.arange(min(ends[-1], most)))
    # Without some flutter, frames that repeat exactly would give speech away.
    flutter = random.lognormal(0, 0.15, (len(frames), BANDS)).astype(np.float32)
    return Clip(clip.power[frames] * flutter, clip.labels[frames])


def background(random: Random, bank: Bank) -> np.ndarray:
    power = np.zeros((FRAMES, BANDS), np.float32)
    for groups, odds, faintest_db, loudest_db in (
        (bank.sounds, 0.2, -40, -5),
        (bank.music, 0.22, -16, 2),
        (bank.crowds, 0.2, -30, -8),
        (bank.noise, 0.55, -50, -5),
    ):
        if random.random() < odds:
            clip = draw(random, groups, FRAMES)
            power[: len(clip.power)] += power_ratio(random, faintest_db, loudest_db) * clip.power
    return power


def through_a_channel(random: Random, power: np.ndarray) -> np.ndarray:
    """Perhaps with its band limited, and its contrasts changed as by a compressor or a gate."""
    line = random.random()
    if line < 0.35:  # band 45 is at 3.4 kHz, and band 48 at 4
        top = random.uniform(44, 49) if line < 0.25 else random.uniform(40, 62)
        slopes = np.maximum(_BAND_NUMBERS - top, 0) * log_uniform(random, 1, 8)
        slopes += np.maximum(random.uniform(-3, 6) - _BAND_NUMBERS, 0)
        power = power * np.exp(-np.minimum(slopes, 30)).astype(np.float32)
    if random.random() < 0.3:
        power = power ** np.float32(log_uniform(random, 0.8, 1.35))
    return power


def draw(random: Random, groups: list[list[Clip]], most: int) -> Clip:
    """Up to `most` frames of a clip, coloured as another microphone would."""
    group = groups[random.integers(len(groups))]
    clip = group[random.integers(len(group))]
    spoken = np.flatnonzero(clip.labels == 1)
    if len(spoken) and most < FRAMES:
        first = max(0, spoken[random.integers(len(spoken))] - most // 2)
    else:
        first = random.integers(max(1, len(clip.labels) - most))
    part = slice(first, first + most)
    knots = random.normal(0, log_uniform(random, 0.2, 1.5), random.integers(2, 9))
    gains = np.exp(np.interp(np.linspace(0, len(knots) - 1, BANDS), np.arange(len(knots)), knots))
    power = clip.power[part] * gains.astype(np.float32)
    power *= (clip.power[part].sum() + 1e-20) / (power.sum() + 1e-20)
    return Clip(power, clip.labels[part])


def power_ratio(random: Random, low_db: float, high_db: float) -> float:
    return 10 ** (random.uniform(low_db, high_db) / 10)
