"""The picture of one recording's predicted timeline: each voice's waveform, over its answers."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from ser.audio import FRAMES_PER_SECOND
from ser.pipeline.prediction import Prediction
from ser.report import canvas
from ser.report.annotations import by_voice, voice_name
from ser.report.canvas import colour, legible, marker
from ser.runtime.arrays import Array

_WIDTH_INCHES = 9.0
_WAVEFORM_INCHES = 1.1
_MAX_WAVEFORM_POINTS = 1_500  # about one for each pixel
_MAX_AXIS_SECONDS = 300  # longer recordings are drawn in minutes


@canvas.look()
def timeline_plot(
    title: str, peaks: Array, predictions: Sequence[Prediction], labels: Sequence[str]
) -> bytes:
    """A PNG of the timeline. `peaks` is frames x channels. Without `labels`, ratings are drawn."""
    seconds = max(len(peaks), 1) / FRAMES_PER_SECOND
    unit, seconds_per_unit = ("s", 1) if seconds <= _MAX_AXIS_SECONDS else ("min", 60)
    end = seconds / seconds_per_unit
    answers = _LabelLanes(labels, end) if labels else _RatingLevels()
    voices = by_voice(predictions)
    heights = [_WAVEFORM_INCHES, answers.inches] * len(voices)
    height = 1 + sum(heights) + 0.3 * len(voices)
    figure = canvas.figure(_WIDTH_INCHES, height, title, answers.KEY)
    grid = figure.subplots(len(heights), sharex=True, height_ratios=heights)

    for wave, panel, (voice, rows) in zip(grid[::2], grid[1::2], voices.items(), strict=True):
        spoken = [
            replace(row, start=row.start / seconds_per_unit, end=row.end / seconds_per_unit)
            for row in rows
            if row.spoken
        ]
        channel, _ = voice
        _waveform(wave, peaks[:, (channel or 1) - 1], seconds_per_unit)
        name = legible(voice_name(voice) or "Waveform", 60)
        wave.set_title(name if spoken else f"{name}: no speech")
        answers.draw(panel, spoken, wave=wave, first_panel=grid[1])
    grid[-1].set(xlim=(0, end), xlabel=f"Time ({unit})")
    return canvas.render(figure, "png")


@dataclass(frozen=True)
class _LabelLanes:
    """Labels as bars, each in a lane of its own, so that colour is not the only cue."""

    KEY = "A bar's height in its lane is the confidence. Hatched bars are unfamiliar speech."

    labels: Sequence[str]
    end: float  # of the time axis

    @property
    def inches(self) -> float:
        return 0.24 * len(self.labels)

    def draw(
        self, panel: Axes, spoken: Sequence[Prediction], *, wave: Axes, first_panel: Axes
    ) -> None:
        """Draw the bars, and tint the waveform above them."""
        lanes = range(len(self.labels))
        for lane, unfamiliar in itertools.product(lanes, (False, True)):
            rows = [p for p in spoken if (p.label, p.unfamiliar) == (self.labels[lane], unfamiliar)]
            _boxes(wave, [(p.start, p.end, -1.1, 1.1) for p in rows], colour(lane), alpha=0.25)
            foot = lane + 0.45
            bars = [(p.start, p.end, foot, foot - 0.9 * (p.confidence or 0)) for p in rows]
            _boxes(panel, bars, colour(lane), alpha=1, hatched=unfamiliar)
        panel.set_yticks(lanes, [legible(label) for label in self.labels])
        panel.set_ylim(len(lanes) - 0.5, -0.5)
        panel.tick_params(axis="y", length=0)
        panel.hlines(np.arange(len(lanes)) - 0.5, 0, self.end, "#e6e6e6", lw=0.6)


class _RatingLevels:
    """Ratings as level lines, on a scale that all the voices share."""

    KEY = "Dotted lines are unfamiliar speech."

    inches = 1.6

    def draw(
        self, panel: Axes, spoken: Sequence[Prediction], *, wave: Axes, first_panel: Axes
    ) -> None:
        if not spoken:
            return
        panel.sharey(first_panel)
        starts, ends = np.array([(p.start, p.end) for p in spoken]).T
        styles: Any = [":" if p.unfamiliar else "-" for p in spoken]
        targets = spoken[0].ratings
        keys = []
        for i, target in enumerate(targets):
            levels = [p.ratings[target] for p in spoken]
            panel.hlines(levels, starts, ends, colour(i), styles)
            keys += panel.plot((starts + ends) / 2, levels, marker(i), c=colour(i), ms=4)
        panel.legend(keys, map(legible, targets), loc="upper left", bbox_to_anchor=(1, 1))
        panel.grid(axis="y")


def _waveform(axes: Axes, peaks: Array, seconds_per_unit: int) -> None:
    """Draw the envelope of one channel's peaks, scaled to its loudest."""
    frames_per_point = max(math.ceil(len(peaks) / _MAX_WAVEFORM_POINTS), 1)
    starts = np.arange(0, len(peaks), frames_per_point)
    envelope = np.maximum.reduceat(peaks, starts) / peaks.max(initial=1e-3)
    times = starts / FRAMES_PER_SECOND / seconds_per_unit
    axes.fill_between(times, -envelope, envelope, color="#333333", lw=0.3, zorder=2)
    axes.set(ylim=(-1.1, 1.1), yticks=[])


def _boxes(
    axes: Axes, edges: Sequence[Sequence[float]], fill: str, *, alpha: float, hatched: bool = False
) -> None:
    """Draw boxes, each given by its left, right and two other edges.

    They are one artist, since an hour has a thousand. Their outline keeps the narrowest visible.
    """
    corners = [[(x0, y0), (x1, y0), (x1, y1), (x0, y1)] for x0, x1, y0, y1 in edges]
    face, hatch = ("white", "/////") if hatched else (fill, None)
    axes.add_collection(
        PolyCollection(corners, fc=face, ec=fill, hatch=hatch, alpha=alpha, lw=0.4, snap=False)
    )
