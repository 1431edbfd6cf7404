"""Training scenes: speech and other sounds in turn, over a background, through a channel.

Band powers are added, which ignores interference but makes a scene far cheaper than its clips.
"""

from dataclasses import dataclass

import numpy as np

from scripts.train.clips import UNSURE, Clip
from scripts.train.synthetic import Random, between
from ser.audio.detector import BANDS, DELAY, HORIZON, relative_levels

FRAMES = 240


@dataclass(frozen=True)
class Bank:
    """Each is a list of groups of clips. Every group is drawn equally often."""

    speech: list[list[Clip]]
    sounds: list[list[Clip]]
    noise: list[list[Clip]]


def draw(random: Random, groups: list[list[Clip]], most: int) -> Clip:
    """Up to `most` frames of a clip, coloured as another microphone would."""
    group = groups[random.integers(len(groups))]
    clip = group[random.integers(len(group))]
    spoken = np.flatnonzero(clip.labels == 1)
    if len(spoken) and most < 50:
        first = max(0, random.choice(spoken) - most // 2)
    else:
        first = random.integers(max(1, len(clip.labels) - most))
    part = slice(first, first + most)
    knots = random.normal(0, between(random, 0.2, 1.5), random.integers(2, 9))
    gains = np.exp(np.interp(np.linspace(0, len(knots) - 1, BANDS), np.arange(len(knots)), knots))
    power = clip.power[part] * gains.astype(np.float32)
    power *= (clip.power[part].sum() + 1e-20) / (power.sum() + 1e-20)
    return Clip(power, clip.labels[part])


def decibels(random: Random, low: float, high: float) -> float:
    return 10 ** (random.uniform(low, high) / 10)


def scene(random: Random, bank: Bank) -> tuple[np.ndarray, np.ndarray]:
    """The detector's input, frames x bands, and the targets of its two outputs, frames x 2."""
    power, labels = np.zeros((FRAMES, BANDS), np.float32), np.zeros(FRAMES, np.int8)
    share_of_speech = random.choice([0, 0.5, 1], p=[0.42, 0.28, 0.3])
    snippet = random.random() < 0.4  # a recording of one word or noise, ahead of the rest
    at, end = 0 if snippet else int(random.choice([0, random.integers(60)])), None
    while at < FRAMES:
        opening = snippet and end is None
        speaks = random.random() < (0.7 if opening else share_of_speech)
        brief = opening or random.random() < (0.25 if speaks else 0.1)
        most = random.integers(14, 45) if brief else FRAMES
        clip = draw(random, bank.speech if speaks else bank.sounds, most)
        frames = slice(at, at + len(clip.labels))
        gain = decibels(random, -10, 4) if speaks else decibels(random, -15, 10)
        power[frames] += gain * clip.power[: FRAMES - at]
        labels[frames] = clip.labels[: FRAMES - at]
        at = frames.stop + (DELAY if opening else int(random.choice([0, between(random, 3, 70)])))
        end = frames.stop if opening else end

    for groups, odds, loudest in ((bank.sounds, 0.35, -8), (bank.noise, 0.6, -8)):
        if random.random() < odds:
            clip = draw(random, groups, FRAMES)
            power[: len(clip.power)] += decibels(random, -45, loudest) * clip.power
    if (line := random.random()) < 0.35:  # band 45 is at 3.4 kHz, and band 48 at 4
        top = random.uniform(44, 49) if line < 0.25 else random.uniform(40, 62)
        bands = np.arange(BANDS)
        slopes = np.maximum(bands - top, 0) * between(random, 1, 8) + np.maximum(
            random.uniform(-3, 6) - bands, 0
        )
        power *= np.exp(-np.minimum(slopes, 30)).astype(np.float32)
    if end is None and random.random() < 0.4:
        end = random.integers(15, FRAMES - DELAY)
    if end is not None:  # a recording ends there, and the detector is flushed
        power[end : end + DELAY], labels[end : end + DELAY] = 0, 0

    ahead = np.lib.stride_tricks.sliding_window_view(np.pad(labels[1:], (0, HORIZON)), HORIZON)
    coming = np.where((ahead == 1).any(axis=1), 1, ahead.min(axis=1))
    targets = np.pad(np.c_[labels, coming], ((DELAY, 0), (0, 0)), constant_values=UNSURE)
    power *= 100
    return relative_levels(power, power.sum(axis=1)), targets[:FRAMES]
