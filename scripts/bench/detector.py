"""The speech detector beside Silero VAD, on the same audio. Needs the peers extra.

DATA holds a folder for each set, under `sounds/` (not speech), `music/`, `speech/` and `words/`,
and under `conversations/` recordings with RTTM files. docs/speech.md says which were used.
"""

import argparse
import itertools
import math
import os
import time
from pathlib import Path

from scripts.common import ONE_THREAD, table_head, table_row

os.environ.update(ONE_THREAD)

import numpy as np
from silero_vad import get_speech_timestamps_sequence, load_silero_vad

from ser.audio import RATE
from ser.audio.bands import Spectrogram
from ser.audio.decode import open_sound
from ser.audio.detector import Detector
from ser.audio.lengths import Lengths
from ser.audio.read import stream
from ser.audio.rttm import read_rttm
from ser.audio.segment import Segmenter
from ser.audio.speech import find_speech
from ser.corpora import find_audio
from ser.runtime.errors import AudioError

MAX_CLIPS, EXCERPT_SAMPLES = 600, 5 * RATE
SILERO = load_silero_vad(sequence=True)  # its fastest form


def ours(signal: np.ndarray) -> list[tuple[float, float]]:
    segmenter = Segmenter(Lengths())
    pieces = segmenter.push(signal[:, None]) + segmenter.flush()
    return [(piece.start, piece.end) for piece in pieces if piece.speech is not None]


def silero(signal: np.ndarray) -> list[tuple[float, float]]:
    """With its default settings."""
    found = get_speech_timestamps_sequence(signal, SILERO)
    return [(span["start"] / RATE, span["end"] / RATE) for span in found]


DETECTORS = (ours, silero)


def opening(path: Path, blocks: int = 8) -> np.ndarray:
    """Each block lasts up to 30 s."""
    with open_sound(path) as sound:
        return np.concatenate(list(itertools.islice(stream(sound), blocks)))[:, 0]


def clips(folder: Path) -> list[np.ndarray]:
    """At most `MAX_CLIPS`, evenly spaced. What lasts over 20 s gives clips of 5 s."""
    files, found = find_audio(folder), []
    for path in files[:: math.ceil(len(files) / MAX_CLIPS)]:
        try:
            signal = opening(path, 8 if len(files) < 20 else 3)
        except AudioError:
            continue
        starts = range(0, len(signal) - EXCERPT_SAMPLES, EXCERPT_SAMPLES)
        found += (
            [signal[at : at + EXCERPT_SAMPLES] for at in starts]
            if len(signal) > 4 * EXCERPT_SAMPLES
            else [signal]
        )
    return found[:: math.ceil(len(found) / MAX_CLIPS)]


def loudest(signal: np.ndarray, length: int = 6 * RATE // 10) -> np.ndarray:
    energy = np.cumsum(np.r_[0, signal.astype(float) ** 2])
    start = int((energy[length:] - energy[:-length]).argmax()) if len(signal) > length else 0
    return signal[start : start + length]


def heard(signals: list[np.ndarray]) -> list[float]:
    return [100 * np.mean([bool(detect(signal)) for signal in signals]) for detect in DETECTORS]


def words(folder: Path) -> list[np.ndarray]:
    """The clips that have from 0.3 to 1.3 s of sound."""
    return [
        signal
        for signal in clips(folder)
        if signal.any() and 0.3 <= len(signal[find_speech(signal)]) / RATE <= 1.3
    ]


def heard_over_music(sentences: list[np.ndarray], music: list[np.ndarray]) -> list[float]:
    """Each starts 2 s into music of its own power, and counts if half of it is found."""
    random, found = np.random.default_rng(0), []
    for recording in sentences:
        sentence = recording[find_speech(recording)]
        signal = np.resize(music[random.integers(len(music))], len(sentence) + 3 * RATE)
        spoken = slice(2 * RATE, 2 * RATE + len(sentence))
        signal *= sentence.std() / signal[spoken].std()
        signal[spoken] += sentence
        signal /= 2 * np.abs(signal).max()
        masks = [mask(detect(signal), len(signal) / RATE) for detect in DETECTORS]
        found.append([speech[200:-100].mean() > 0.5 for speech in masks])
    return list(100 * np.mean(found, axis=0))


def mask(spans: list[tuple[float, float]], seconds: float, bridged: float = 0.5) -> np.ndarray:
    """Every 10 ms. A turn includes its short pauses, so both detectors' are filled in alike."""
    speech = np.zeros(round(100 * seconds), bool)
    for (start, end), (following, _) in itertools.pairwise([*sorted(spans), (np.inf, 0)]):
        stop = max(end, following) if following - end < bridged else end
        speech[round(100 * start) : round(100 * stop)] = True
    return speech


def conversations(folder: Path) -> None:
    turns = {}
    for path in folder.rglob("*.rttm"):
        turns |= read_rttm(path)
    signals = {path.stem: opening(path) for path in find_audio(folder) if path.stem in turns}
    spans = {name: [(turn.start, turn.end) for turn in turns[name]] for name in signals}
    truth = np.concatenate([mask(spans[name], len(x) / RATE, 0) for name, x in signals.items()])
    count = sum(map(len, spans.values()))
    table_head(
        f"{len(signals)} conversations, {count} turns",
        "Turns heard",
        "Speech missed",
        "False alarm",
        "Both",
    )
    for name, detect in zip(("ser", "Silero VAD"), DETECTORS, strict=True):
        masks = {name: mask(detect(x), len(x) / RATE) for name, x in signals.items()}
        found = np.concatenate(list(masks.values()))
        hits = sum(
            masks[n][round(100 * a) : round(100 * b)].any() for n in spans for a, b in spans[n]
        )
        missed, false = (truth & ~found).sum() / truth.sum(), (found & ~truth).sum() / truth.sum()
        table_row(
            name, *(f"{100 * share:.1f}" for share in (hits / count, missed, false, missed + false))
        )

    signal = np.concatenate(list(signals.values()))
    blocks = np.array_split(signal, len(signal) // (30 * RATE))

    def detecting() -> None:
        spectrogram, detector = Spectrogram(), Detector()
        for block in blocks:
            detector.push(spectrogram.push(block))

    print()
    table_head("One core", "Times real time")
    for name, work in {
        "ser's detector": detecting,
        "ser's whole segmenter": lambda: [ours(block) for block in blocks],
        "Silero VAD, a block at a time": lambda: SILERO.audio_forward(signal),
    }.items():
        table_row(name, f"{len(signal) / RATE / min(seconds_of(work) for _ in range(7)):,.0f}")


def seconds_of(work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def sounds_table(data: Path) -> None:
    table_head("Not speech: % refused", "Clips", "ser", "Silero VAD")
    for folder in sorted([*data.glob("sounds/*"), *data.glob("music/*")]):
        signals = clips(folder)
        table_row(folder.name, len(signals), *(f"{100 - share:.1f}" for share in heard(signals)))


def speech_table(data: Path) -> None:
    music = [clip for folder in sorted(data.glob("music/*")) for clip in clips(folder)]
    music = [clip for clip in music if clip[2 * RATE : 3 * RATE].std() > 1e-3]
    forms = ("Whole", "Loudest 0.6 s", "Over music")
    table_head("Speech: % heard", "Clips", *(f"{a}: {b}" for a in forms for b in ("ser", "Silero")))
    for folder in sorted(data.glob("speech/*")):
        signals = [signal for signal in clips(folder) if signal.any()]
        shares = heard(signals) + heard([loudest(signal) for signal in signals])
        shares += heard_over_music(signals, music)
        table_row(folder.name, len(signals), *(f"{share:.1f}" for share in shares))


def words_table(data: Path) -> None:
    table_head("Words: % heard", "Clips", "ser", "Silero VAD", "In silence: ser", "Silero VAD")
    for folder in sorted(data.glob("words/*")):
        signals = words(folder)
        shares = heard(signals) + heard([np.pad(signal, 2 * RATE) for signal in signals])
        table_row(folder.name, len(signals), *(f"{share:.1f}" for share in shares))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    for table in sounds_table, speech_table, words_table:
        table(data)
        print()
    conversations(data / "conversations")


if __name__ == "__main__":
    main()
