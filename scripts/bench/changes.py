"""The changes to the audio in the robustness table, written as real files.

They share no code with the degraded copies that ser trains on.
"""

import zlib
from collections.abc import Callable
from pathlib import Path

import av
import numpy as np
import scipy.signal
import soundfile

from ser.audio.read import read
from ser.audio.speech import find_speech
from ser.corpora import find_audio

RATE, TALKERS = 16_000, 6

Change = Callable[[Path, np.ndarray, np.random.Generator], None]


def wav(path: Path, signal: np.ndarray, rate: int = RATE, subtype: str = "PCM_16") -> None:
    soundfile.write(path, signal / max(1, np.abs(signal).max()), rate, subtype)


def padded(path: Path, signal: np.ndarray, random: np.random.Generator) -> None:
    before, after = random.normal(0, 10 ** (-66 / 20), (2, int(1.5 * RATE)))
    wav(path, np.r_[before, signal, after])


def mp3(path: Path, signal: np.ndarray, _: np.random.Generator) -> None:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libmp3lame", rate=RATE, layout="mono", bit_rate=64_000)
        frame = av.AudioFrame.from_ndarray(signal[None].astype("f"), format="fltp", layout="mono")
        frame.sample_rate = RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])


def noisy(snr: float) -> Change:
    return lambda path, x, random: wav(
        path, x + random.normal(0, x.std() * 10 ** (-snr / 20), len(x))
    )


def in_room(signal: np.ndarray, response: np.ndarray) -> np.ndarray:
    """With half a second of the room's ring after it."""
    from_direct_sound = response[max(0, np.abs(response).argmax() - 32) :]
    wet = scipy.signal.fftconvolve(signal, from_direct_sound)[: len(signal) + RATE // 2]
    return 0.5 * wet / np.abs(wet).max()


def with_babble(
    signal: np.ndarray, voices: list[np.ndarray], snr: float, random: np.random.Generator
) -> np.ndarray:
    """`snr` is against the speech, without the silence around it."""
    babble = np.zeros(len(signal))
    for number in random.choice(len(voices), TALKERS, replace=False):
        voice = voices[number] / voices[number].std()
        babble += np.resize(np.roll(voice, random.integers(len(voice))), len(signal))
    speech = signal[find_speech(signal.astype(np.float32))]
    return signal + babble * speech.std() / babble.std() * 10 ** (-snr / 20)


def surroundings(rooms: Path, readers: Path) -> dict[str, Change]:
    """From folders of impulse responses and of read speech."""
    responses, voices = ([read(path) for path in find_audio(folder)] for folder in (rooms, readers))
    return {
        "as recorded": CHANGES["as recorded"],
        "real rooms": lambda path, x, random: wav(
            path, in_room(x, responses[random.integers(len(responses))])
        ),
        "babble, 12 dB SNR": lambda path, x, random: wav(path, with_babble(x, voices, 12, random)),
    }


CHANGES: dict[str, Change] = {
    "as recorded": lambda path, x, _: wav(path, x),
    "20 dB quieter, 16-bit": lambda path, x, _: wav(path, x / 10),
    "1.5 s of noise at -66 dBFS at each end": padded,
    "48 kHz stereo": lambda path, x, _: wav(
        path, scipy.signal.resample_poly(np.c_[x, x], 3, 1), 48_000
    ),
    "64 kbit/s MP3": mp3,
    "8 kHz mu-law": lambda path, x, _: wav(
        path, scipy.signal.resample_poly(x, 1, 2), 8_000, "ULAW"
    ),
    "white noise, 20 dB SNR": noisy(20),
    "white noise, 10 dB SNR": noisy(10),
}


def write_changed(
    root: Path, files: list[str], changes: dict[str, Change], out: Path
) -> dict[str, dict[str, Path]]:
    """For each change, the path of each file's changed version."""
    paths: dict[str, dict[str, Path]] = {name: {} for name in changes}
    for file in files:
        signal = read(root / file).astype(float)
        for number, (name, change) in enumerate(changes.items()):
            path = (out / str(number) / file).with_suffix(".mp3" if change is mp3 else ".wav")
            path.parent.mkdir(parents=True, exist_ok=True)
            change(path, signal, np.random.default_rng(zlib.crc32(file.encode())))
            paths[name][file] = path
    return paths
