"""The synthetic corpus of `ser demo`."""

import io
import itertools
from pathlib import Path

import numpy as np
import soundfile

from ser.audio import RATE
from ser.audio.synthesis import Manner, Voice, babble
from ser.store.folder import Update, open_folder

VOICES = (
    Voice(105, 0.97),
    Voice(120, 1.0),
    Voice(135, 1.04),
    Voice(180, 1.1),
    Voice(200, 1.14),
    Voice(220, 1.18),
)
MANNERS = {
    "anger": Manner(pitch=5, melody=2.5, syllable=0.15, tilt=0.7),
    "happiness": Manner(pitch=5, melody=3.5, syllable=0.17, tilt=0.95),
    "neutral": Manner(pitch=0, melody=1.2, syllable=0.19, tilt=1.2),
    "sadness": Manner(pitch=-1.5, melody=0.8, syllable=0.24, tilt=1.45),
}
_TAKES = 5


def write_demo_corpus(out: Path) -> list[Path]:
    """Write `synthetic/<speaker>/<emotion>/` in the run folder, and return the recordings."""
    random, files = np.random.default_rng(0), {}
    for (number, voice), (emotion, manner), take in itertools.product(
        enumerate(VOICES, start=1), MANNERS.items(), range(1, _TAKES + 1)
    ):
        wav = io.BytesIO()
        soundfile.write(wav, babble(voice, manner, random), RATE, format="WAV")
        files[f"synthetic/speaker{number}/{emotion}/{take}.wav"] = wav.getvalue()
    with open_folder(out) as folder:
        update = Update(folder)
        update.stage("demo", "", files)
        update.publish()
    return [out / name for name in files]
