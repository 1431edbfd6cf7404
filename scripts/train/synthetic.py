"""Synthetic sound for the detector: kinds of speech and non-speech that the recordings lack."""

import itertools
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import scipy.signal

from ser.audio import RATE
from ser.audio.degrade.draws import Random, log_uniform
from ser.audio.read import read
from ser.audio.synthesis import Manner, Voice, babble

LANGUAGES = "ar cmn de el en es fa fi fr hi hu id it ja ko pl pt ru sv sw ta th tr vi yue".split()  # noqa: SIM905
ONSETS, NUCLEI = [*"bdfghjklmnprstvwyz", "sh", "ch", "tr", ""], [*"aeiou", "ai", "on", "an", "es"]


def wander(random: Random, length: int, hertz: float) -> np.ndarray:
    """A curve of unit deviation that turns about `hertz` times a second."""
    knots = random.normal(size=int(length / RATE * hertz) + 2)
    return np.interp(np.linspace(0, len(knots) - 1, length), np.arange(len(knots)), knots)


def coloured(random: Random, signal: np.ndarray, decibels: float) -> np.ndarray:
    """Through a random fixed filter."""
    size = 2 ** int(np.ceil(np.log2(len(signal))))
    octaves = np.log2(np.fft.rfftfreq(size, 1 / RATE) + 30)
    knots = np.linspace(octaves[0], octaves[-1], random.integers(3, 24))
    gain = np.interp(octaves, knots, random.normal(0, decibels, len(knots)))
    return np.fft.irfft(np.fft.rfft(signal, size) * 10 ** (gain / 20))[: len(signal)]


def spoken(random: Random) -> np.ndarray:
    """espeak-ng on numbers and made-up words, or the demo's vowels."""
    if random.random() < 0.4:
        pitch = log_uniform(random, 90, 240)
        voice = Voice(pitch, 0.95 + (pitch - 90) / 600)
        return babble(
            voice, Manner(*random.uniform([-2, 0.6, 0.13, 0.6], [6, 4, 0.26, 1.6])), random
        )
    words = (
        str(random.integers(1_000))
        if random.random() < 0.4
        else "".join(
            random.choice(ONSETS) + random.choice(NUCLEI) for _ in range(random.integers(1, 4))
        )
        for _ in range(round(log_uniform(random, 0.6, 7)))
    )
    variant = random.choice(["m1", "m3", "m7", "f1", "f2", "f4", "whisper", "whisperf", "croak"])
    with tempfile.TemporaryDirectory() as folder:
        manner = "-p", random.integers(10, 99), "-s", random.integers(110, 220)
        voice = "-v", f"{random.choice(LANGUAGES)}+{variant}", "-w", Path(folder, "a.wav")
        subprocess.run(
            ["espeak-ng", *map(str, manner + voice), " ".join(words)],
            check=True,
            stderr=subprocess.DEVNULL,
        )
        return read(Path(folder, "a.wav"))


def whispered(random: Random, speech: np.ndarray) -> np.ndarray:
    """Noise under the speech's own spectral envelope, without its low end."""
    hertz, _, spectra = scipy.signal.stft(speech, RATE, nperseg=400, noverlap=300)
    cepstra = np.fft.irfft(np.log(np.abs(spectra) + 1e-6), axis=0)
    cepstra[26:-25] = 0
    envelope = np.exp(np.fft.rfft(cepstra, axis=0).real * random.uniform(0.8, 1.1))
    envelope /= np.sqrt(1 + (random.uniform(400, 1_000) / (hertz[:, None] + 1)) ** 4)
    noise = random.normal(size=envelope.shape) + 1j * random.normal(size=envelope.shape)
    return scipy.signal.istft(envelope * noise, RATE, nperseg=400, noverlap=300)[1][: len(speech)]


def sobbed(random: Random, speech: np.ndarray) -> np.ndarray:
    """With a tremor in its pitch and its level."""
    time, hertz = np.arange(len(speech)), random.uniform(4, 9)
    tremor = np.sin(2 * np.pi * hertz * time / RATE + wander(random, len(time), 3))
    lag = random.uniform(0.02, 0.08) * RATE / (2 * np.pi * hertz)
    return np.interp(time + lag * tremor, time, speech) * (1 + random.uniform(0.2, 0.7) * tremor)


def oscillator(random: Random, hertz: np.ndarray) -> np.ndarray:
    """A sine, or a richer wave."""
    count = min(int(random.choice([1, 3, 8, 40])), max(1, int(0.48 * RATE / hertz.max())))
    harmonics = np.arange(1, count + 1, random.choice([1, 1, 2]), dtype=np.float32)
    phase = (2 * np.pi * np.cumsum(hertz / RATE) % (2 * np.pi)).astype(np.float32)
    return harmonics ** -random.uniform(0.3, 2) @ np.sin(np.outer(harmonics, phase))


def events(random: Random, make, on: tuple[float, float], off: tuple[float, float]) -> np.ndarray:
    """About five seconds of `make(length)`, with gaps. Half of the time they keep a beat."""
    parts, (sounding, quiet) = [], (log_uniform(random, *on), log_uniform(random, *off))
    jitter = random.choice([0, 0.5])
    while sum(map(len, parts)) < 5 * RATE:
        lengths = np.array([sounding, quiet]) * RATE * random.lognormal(0, jitter, 2)
        parts += [make(int(lengths[0]) + 16), np.zeros(int(lengths[1]))]
    return np.concatenate(parts)


def tones(random: Random) -> np.ndarray:
    """Keypads, dial and ring tones, beeps and little tunes."""
    kind, fixed = (
        random.integers(3),
        [log_uniform(random, 300, 3_000) for _ in range(random.integers(1, 3))],
    )
    seed = random.integers(2**32)

    def tone(length: int) -> np.ndarray:
        keypad = random.choice([697, 770, 852, 941]), random.choice([1_209, 1_336, 1_477, 1_633])
        pitches = (keypad, fixed, [fixed[0] * 2 ** (random.integers(-12, 7) / 12)])[kind]
        if kind == 0:
            return sum(np.sin(2 * np.pi * f * np.arange(length) / RATE) for f in pitches)
        return sum(oscillator(np.random.default_rng(seed), np.full(length, f)) for f in pitches)

    return events(random, tone, (0.05, 1.2), (0.01, 1))


def siren(random: Random) -> np.ndarray:
    """Wails, yelps, two-tone horns and engines."""
    phase = 2 * np.pi * log_uniform(random, 0.15, 14) * np.arange(5 * RATE) / RATE
    shapes = np.sin(phase), scipy.signal.sawtooth(phase, random.random()), np.sign(np.sin(phase))
    octaves = random.uniform(0.05, 0.7) * shapes[random.integers(3)]
    return coloured(random, oscillator(random, log_uniform(random, 60, 1_500) * 2**octaves), 7)


def cries(random: Random) -> np.ndarray:
    """Chirps, squeaks and howls: a gliding pitch under a filter that, unlike a mouth, stays put."""
    centre, rough, turns = (
        log_uniform(random, 200, 4_000),
        log_uniform(random, 0.003, 0.1),
        log_uniform(random, 1, 20),
    )
    seed = random.integers(2**32)

    def cry(length: int) -> np.ndarray:
        octaves = 0.2 * wander(random, length, turns) + rough * wander(random, length, 150)
        wave = oscillator(np.random.default_rng(seed), centre * 2**octaves)
        return wave * np.hanning(length) ** 0.5

    return coloured(random, events(random, cry, (0.05, 1.5), (0.03, 1)), 8)


def knocks(random: Random) -> np.ndarray:
    """Clicks, steps, rustles and bells."""
    modes = [log_uniform(random, 100, 6_000) for _ in range(random.integers(0, 8))]
    decay, hiss = log_uniform(random, 1, 30), log_uniform(random, 0.01, 3)

    def knock(length: int) -> np.ndarray:
        time = np.arange(length) / RATE
        ringing = sum(random.random() * np.sin(2 * np.pi * mode * time) for mode in modes)
        return (ringing + hiss * random.normal(size=length)) * np.exp(-decay * time / time[-1])

    return coloured(random, events(random, knock, (0.03, 1), (0.005, 0.8)), 10)


def noise(random: Random) -> np.ndarray:
    """Steady or gusting, perhaps with mains hum."""
    length = 5 * RATE
    pole = random.choice([0, 0.9, 0.99])
    signal = coloured(random, scipy.signal.lfilter([1], [1, -pole], random.normal(size=length)), 6)
    signal *= np.exp(
        random.choice([0, 0, 1])
        * random.random()
        * wander(random, length, log_uniform(random, 0.5, 12))
    )
    hum = oscillator(random, np.full(length, random.choice([50, 60, 100, 120])))
    signal /= signal.std()
    return signal + hum if random.random() < 0.2 else signal


def music(random: Random, soundfont: Path, pieces: int = 40) -> list[np.ndarray]:
    """Six seconds each of one to three General MIDI instruments, on random notes with bends."""
    notes: list[tuple[float, bytes]] = []
    for piece in range(pieces):
        start, beat, key = 7 * piece, random.uniform(0.1, 0.5), random.integers(12)
        for channel in random.choice([0, 1, 2, 9], random.integers(1, 4), replace=False):
            # Not 52 to 54 or 85, which are recorded voices.
            program = random.choice(np.setdiff1d(np.arange(128), [52, 53, 54, 85]))
            if channel == 9:  # the drums
                program = 0
            notes.append((start, bytes([0xC0 + channel, program])))
            time, degree, bends = start, random.integers(21, 42), random.random() < 0.4
            while (end := time + beat * random.choice([1, 1, 2, 4])) < start + 6:
                degree = int(np.clip(degree + random.integers(-3, 4), 18, 48))
                pitch = key + 12 * (degree // 7) + (0, 2, 4, 5, 7, 9, 11)[degree % 7]
                notes.append((time, bytes([0x90 + channel, pitch, random.integers(50, 127)])))
                notes.append(
                    (end - 0.3 * beat * random.random(), bytes([0x80 + channel, pitch, 0]))
                )
                depth = 25 if bends else 0
                curve = depth * wander(random, int((end - time) * RATE), 6)[:: RATE // 50]
                for step, bend in enumerate(np.clip(64 + curve, 0, 127).astype(int)):
                    notes.append((time + step / 50, bytes([0xE0 + channel, 0, bend])))
                time = end
    notes.sort(key=lambda note: note[0])
    ticks = [0, *(round(200 * time) for time, _ in notes)]  # 100 to a beat of half a second
    track = b"".join(
        bytes([0x80 | (b - a) >> 7, (b - a) & 0x7F]) + message
        for (a, b), (_, message) in zip(itertools.pairwise(ticks), notes, strict=True)
    )
    track += b"\0\xff\x2f\0"
    with tempfile.TemporaryDirectory() as folder:
        midi, wav = Path(folder, "a.mid"), Path(folder, "a.wav")
        midi.write_bytes(b"MThd\0\0\0\6\0\0\0\1\0\x64MTrk" + len(track).to_bytes(4) + track)
        command = ["fluidsynth", "-qni", "-r", RATE, "-F", wav, soundfont, midi]
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        signal = read(wav)
    return [signal[7 * piece * RATE :][: 6 * RATE] for piece in range(pieces)]


NON_SPEECH = (tones, siren, cries, knocks)
