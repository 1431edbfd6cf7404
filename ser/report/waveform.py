"""Pictures of one recording: its predicted timeline, and the tracks behind its features."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from ser.audio import FRAMES_PER_SECOND, RATE
from ser.pipeline.prediction import Prediction
from ser.report import canvas
from ser.report.annotations import by_voice, voice_name
from ser.report.canvas import colour, legible, marker
from ser.runtime.arrays import Array
from ser.runtime.jit import kernels_in_cache

if TYPE_CHECKING:  # importing it loads the pitch and formant trackers
    from ser.features.tracks import Tracks

_WIDTH = 9.0  # inches
_MOST_COLUMNS = 1_500  # of a waveform: about one for each pixel
_LONGEST_IN_SECONDS = 300  # longer recordings are drawn in minutes
_DYNAMIC_RANGE = 60  # dB, of the spectrogram


@canvas.look()
def timeline_plot(
    title: str, peaks: Array, predictions: Sequence[Prediction], labels: Sequence[str]
) -> bytes:
    """`peaks` is frames x channels. Without `labels`, the predictions are ratings."""
    voices, duration = by_voice(predictions), max(len(peaks), 1) / FRAMES_PER_SECOND
    unit, seconds = ("s", 1) if duration <= _LONGEST_IN_SECONDS else ("min", 60)
    heights = [1.1, 0.24 * len(labels) or 1.6] * len(voices)
    key = "A bar's height in its lane is the confidence. " * bool(labels)
    key += f"{'Hatched bars' if labels else 'Dotted lines'} are unfamiliar speech."
    figure = canvas.figure(_WIDTH, 1 + sum(heights) + 0.3 * len(voices), title, key)
    grid = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    for wave, lanes, (voice, parts) in zip(grid[::2], grid[1::2], voices.items(), strict=True):
        spoken = [
            replace(p, start=p.start / seconds, end=p.end / seconds) for p in parts if p.spoken
        ]
        _waveform(wave, peaks[:, (voice[0] or 1) - 1], seconds)
        wave.set_title(legible(voice_name(voice) or "Waveform", 60) + ": no speech" * (not spoken))
        if labels:
            _lanes(wave, lanes, spoken, labels, duration / seconds)
        elif spoken:
            lanes.sharey(grid[1])
            _levels(lanes, spoken)
    grid[-1].set(xlim=(0, duration / seconds), xlabel=f"Time ({unit})")
    return canvas.render(figure, "png")


def _lanes(
    wave: Axes, lanes: Axes, spoken: Sequence[Prediction], labels: Sequence[str], end: float
) -> None:
    """Each emotion has one, so colour is not the only cue."""
    for (i, label), unfamiliar in itertools.product(enumerate(labels), (False, True)):
        own = [p for p in spoken if (p.label, p.unfamiliar) == (label, unfamiliar)]
        _boxes(wave, [(p.start, p.end, -1.1, 1.1) for p in own], colour(i), 0.25)
        bars = [(p.start, p.end, i + 0.45, i + 0.45 - 0.9 * (p.confidence or 0)) for p in own]
        _boxes(lanes, bars, colour(i), 1, hatched=unfamiliar)
    lanes.set_yticks(range(len(labels)), [legible(label) for label in labels])
    lanes.set_ylim(len(labels) - 0.5, -0.5)
    lanes.tick_params(axis="y", length=0)
    lanes.hlines(np.arange(len(labels)) - 0.5, 0, end, "#e6e6e6", lw=0.6)


def _levels(axes: Axes, spoken: Sequence[Prediction]) -> None:
    starts, ends = np.array([(p.start, p.end) for p in spoken]).T
    styles: Any = [":" if p.unfamiliar else "-" for p in spoken]
    keys = []
    for i, name in enumerate(spoken[0].ratings):
        levels = [p.ratings[name] for p in spoken]
        axes.hlines(levels, starts, ends, colour(i), styles)
        keys += axes.plot((starts + ends) / 2, levels, marker(i), c=colour(i), ms=4)
    axes.legend(keys, map(legible, spoken[0].ratings), loc="upper left", bbox_to_anchor=(1, 1))
    axes.grid(axis="y")


def _waveform(axes: Axes, peaks: Array, seconds: int) -> None:
    starts = np.arange(0, len(peaks), math.ceil(len(peaks) / _MOST_COLUMNS) or 1)
    envelope = np.maximum.reduceat(peaks, starts) / peaks.max(initial=1e-3)
    times = starts / FRAMES_PER_SECOND / seconds
    axes.fill_between(times, -envelope, envelope, color="#333333", lw=0.3, zorder=2)
    axes.set(ylim=(-1.1, 1.1), yticks=[])


def _boxes(
    axes: Axes, edges: Sequence[Sequence[float]], fill: str, alpha: float, *, hatched: bool = False
) -> None:
    """As one artist, since an hour has a thousand; their outline keeps the narrowest visible."""
    corners = [[(x0, y0), (x1, y0), (x1, y1), (x0, y1)] for x0, x1, y0, y1 in edges]
    face, hatch = ("white", "/////") if hatched else (fill, None)
    axes.add_collection(
        PolyCollection(corners, fc=face, ec=fill, hatch=hatch, alpha=alpha, lw=0.4, snap=False)
    )


@canvas.look()
@kernels_in_cache()
def tracks_plot(title: str, tracks: "Tracks") -> bytes:
    """Formants share the spectrogram's axis. Pitch and energy stand over it, each on its own."""
    import librosa.display  # slow to import, and a timeline does not need it

    times = tracks.start + np.arange(len(tracks.pitch)) / FRAMES_PER_SECOND
    figure = canvas.figure(_WIDTH, 6.4, title)
    pitch, energy, spectrum = figure.subplots(3, sharex=True, height_ratios=(1.2, 1, 3.2))

    pitch.plot(times, tracks.pitch, ".-", c=canvas.BLUE, ms=2.5, lw=1)
    pitch.set_ylabel("Pitch (Hz)")
    if np.isnan(tracks.pitch).all():
        pitch.set(title="No voiced frames", yticks=[])
    energy.plot(times, tracks.energy, c=canvas.GREEN, lw=1.2)
    energy.set_ylabel("Energy (dB)")
    for axes in (pitch, energy):
        axes.grid()

    loudest = tracks.spectrogram.max()
    librosa.display.specshow(
        tracks.spectrogram.T,
        x_coords=times,
        y_coords=np.linspace(0, RATE / 2, tracks.spectrogram.shape[1]),
        x_axis="s",
        y_axis="hz",
        cmap="Greys",
        vmin=loudest - _DYNAMIC_RANGE,
        vmax=loudest,
        ax=spectrum,
    )
    inks = (canvas.VERMILION, canvas.SKY, canvas.ORANGE)
    for i, (formant, ink) in enumerate(zip(tracks.formants, inks, strict=True)):
        spectrum.plot(
            times, formant, marker(i), c=ink, ms=3.5, mec="white", mew=0.3, label=f"F{i + 1}"
        )
    spectrum.set(xlim=(0, tracks.duration), ylim=(0, RATE / 2))
    spectrum.set(xlabel="Time (s)", ylabel="Frequency (Hz)")
    spectrum.legend(loc="upper right", ncols=3, frameon=True, markerscale=2, handletextpad=0)
    figure.align_ylabels()
    return canvas.render(figure, "png")
