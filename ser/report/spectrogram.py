"""The picture of the tracks behind one recording's features."""

import numpy as np
from matplotlib.axes import Axes

from ser.audio import FRAMES_PER_SECOND, RATE
from ser.features.tracks import Tracks
from ser.report import canvas
from ser.runtime.arrays import Array
from ser.runtime.jit import kernels_in_cache

_DYNAMIC_RANGE_DB = 60


@canvas.look()
@kernels_in_cache()
def tracks_plot(title: str, tracks: Tracks) -> bytes:
    """A PNG of the formants on the spectrogram, under panels for the pitch and the energy."""
    times = tracks.start + np.arange(len(tracks.pitch)) / FRAMES_PER_SECOND
    figure = canvas.figure(9.0, 6.4, title)
    pitch, energy, spectrum = figure.subplots(3, sharex=True, height_ratios=(1.2, 1, 3.2))

    pitch.plot(times, tracks.pitch, ".-", c=canvas.BLUE, ms=2.5, lw=1)
    pitch.set_ylabel("Pitch (Hz)")
    if np.isnan(tracks.pitch).all():
        pitch.set(title="No voiced frames", yticks=[])
    energy.plot(times, tracks.energy, c=canvas.GREEN, lw=1.2)
    energy.set_ylabel("Energy (dB)")
    for axes in (pitch, energy):
        axes.grid()

    _draw_spectrogram(spectrum, tracks, times)
    figure.align_ylabels()
    return canvas.render(figure, "png")


def _draw_spectrogram(spectrum: Axes, tracks: Tracks, times: Array) -> None:
    import librosa.display  # here, so that what it compiles is kept in ser's cache

    loudest = tracks.spectrogram.max()
    librosa.display.specshow(
        tracks.spectrogram.T,
        x_coords=times,
        y_coords=np.linspace(0, RATE / 2, tracks.spectrogram.shape[1]),
        x_axis="s",
        y_axis="hz",
        cmap="Greys",
        vmin=loudest - _DYNAMIC_RANGE_DB,
        vmax=loudest,
        ax=spectrum,
    )
    inks = (canvas.VERMILION, canvas.SKY, canvas.ORANGE)
    for i, (formant, ink) in enumerate(zip(tracks.formants, inks, strict=True)):
        spectrum.plot(
            times, formant, canvas.marker(i), c=ink, ms=3.5, mec="white", mew=0.3, label=f"F{i + 1}"
        )
    spectrum.set(xlim=(0, tracks.duration), ylim=(0, RATE / 2))
    spectrum.set(xlabel="Time (s)", ylabel="Frequency (Hz)")
    spectrum.legend(loc="upper right", ncols=3, frameon=True, markerscale=2, handletextpad=0)
