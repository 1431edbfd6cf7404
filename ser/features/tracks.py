"""Pitch, formants and energy on the recording's own time axis, for looking at."""

from dataclasses import dataclass

import numpy as np

from ser.audio import RATE
from ser.audio.speech import find_speech, prepare
from ser.features import spectrum
from ser.features.formants import track_weighted_formants
from ser.features.pitch import track_pitch
from ser.features.prosodic import band_levels
from ser.runtime.arrays import Array


@dataclass(frozen=True)
class Tracks:
    """One value every 10 ms from `start` on. Pitch and formants are NaN where unvoiced."""

    duration: float  # of the recording, in seconds
    start: float  # of the speech in it
    spectrogram: Array  # frames x bins from 0 to 8 kHz, in dB
    pitch: Array  # Hz
    formants: Array  # 3 x frames, in Hz
    energy: Array  # dB above the noise floor


def tracks(signal: Array) -> Tracks:
    """Trim a signal at 16 kHz to its speech, and follow the contours of that."""
    speech = prepare(signal)
    power = spectrum.power_spectra(speech)
    pitch = track_pitch(speech)
    voiced = np.flatnonzero(pitch)
    formants = np.full((3, len(pitch)), np.nan)
    formants[:, voiced] = track_weighted_formants(speech, voiced)[:3]
    return Tracks(
        duration=len(signal) / RATE,
        start=find_speech(signal).start / RATE,
        spectrogram=10 * np.log10(power),
        pitch=np.where(pitch > 0, pitch, np.nan),
        formants=formants,
        energy=band_levels(power)[:, 0],
    )
