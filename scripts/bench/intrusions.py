"""Rows that `ser predict` gives to what is not this speaker's speech: a cafe, and an echo.

The turns are EMO-DB's and RAVDESS's recordings. Levels are beside the power of the speech.
"""

import itertools
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.signal

from scripts.bench.changes import wav
from scripts.common import arguments, ser, table_head, table_row
from ser.audio import RATE
from ser.audio.read import read
from ser.audio.speech import find_speech
from ser.corpora import find_audio

TURNS, SCENES = 8, 12
SLACK_SECONDS = 0.25  # around a turn, which a row may take
DELAYS_MS, ECHOES_DB = (0, 30, 150, 310, 500), (10, 20, 30, 40)

Span = tuple[float, float]


@dataclass(frozen=True)
class Scene:
    signal: np.ndarray  # frames x channels
    turns: list[list[Span]]  # of each channel


def sentences(files: list[Path], random: np.random.Generator) -> list[np.ndarray]:
    """`TURNS` of them without their silence, all at one level."""
    signals = [read(files[number]) for number in random.choice(len(files), TURNS, replace=False)]
    spoken = [signal[find_speech(signal)] for signal in signals]
    return [0.03 * sentence / sentence.std() for sentence in spoken]


def in_turn(said: list[np.ndarray], gaps: np.ndarray, channels: int) -> Scene:
    """Each sentence after its gap, in seconds, and on the channels in turn."""
    signal = np.zeros((sum(map(len, said)) + round((np.abs(gaps).sum() + 2) * RATE), channels))
    turns, end = [[] for _ in range(channels)], 0
    for number, (sentence, gap) in enumerate(zip(said, gaps, strict=True)):
        start = max(0, end + round(gap * RATE))
        end = start + len(sentence)
        signal[start:end, number % channels] += sentence
        turns[number % channels].append((start / RATE, end / RATE))
    return Scene(signal, turns)


def over(
    background: np.ndarray, below_db: float, files: list[Path], random: np.random.Generator
) -> Scene:
    """Two speakers in mono, of whom every second turn is 6 dB quieter."""
    said = sentences(files, random)
    said[1::2] = [sentence / 2 for sentence in said[1::2]]
    scene = in_turn(said, random.uniform(1, 9, TURNS), channels=1)
    sound = np.resize(np.roll(background, random.integers(len(background))), len(scene.signal))
    sound *= np.concatenate(said).std() / sound.std() * 10 ** (-below_db / 20)
    return Scene(scene.signal + sound[:, None], scene.turns)


def with_echo(
    delay_ms: float,
    below_db: float,
    files: list[Path],
    random: np.random.Generator,
    room: np.ndarray | None = None,
) -> Scene:
    """A call whose first channel also has the second, by telephone. Some turns overlap."""
    gaps = random.uniform(-0.8, 1.5, TURNS)
    scene = in_turn(sentences(files, random), gaps, channels=2)
    band = scipy.signal.butter(4, [300, 3_400], "bandpass", fs=RATE, output="sos")
    far = scene.signal[:, 1]
    echo = scipy.signal.sosfilt(band, np.roll(far, round(delay_ms * RATE / 1_000)))
    if room is not None:
        echo = scipy.signal.fftconvolve(echo, room[np.abs(room).argmax() :])[: len(far)]
    scene.signal[:, 0] += echo * far.std() / echo.std() * 10 ** (-below_db / 20)
    return Scene(scene.signal + random.normal(0, 3e-5, scene.signal.shape), scene.turns)


def predicted(scenes: list[Scene]) -> list[list[list[Span]]]:
    """The times of the rows of each scene's channels."""
    with tempfile.TemporaryDirectory() as folder:
        for number, scene in enumerate(scenes):
            wav(Path(folder, f"{number}.wav"), scene.signal, subtype="FLOAT")
        rows = ser("predict", folder, "--per-channel", "--format", "csv").rows()
    spans = defaultdict(list)
    for row in rows:
        if row["label"] != "no-speech":
            channel = int(row["channel"]) - 1 if row["channel"].isdigit() else 0
            spans[Path(row["file"]).stem, channel].append((float(row["start"]), float(row["end"])))
    return [
        [spans[str(number), channel] for channel in range(len(scene.turns))]
        for number, scene in enumerate(scenes)
    ]


def covered(span: Span, others: list[Span], slack: float = 0) -> float:
    """The share of a span that others cover."""
    times = np.arange(*span, 0.01)
    inside = [(start - slack <= times) & (times < end + slack) for start, end in others]
    return float(np.any(inside, axis=0).mean()) if others else 0


def scores(scenes: list[Scene], found: list[list[list[Span]]]) -> list[str]:
    """Rows that are mostly not a turn, invented seconds a minute, and % of turns mostly found."""
    false_rows, invented, heard = 0, 0, []
    for scene, channels in zip(scenes, found, strict=True):
        for turns, rows in zip(scene.turns, channels, strict=True):
            heard += [covered(turn, rows) > 0.5 for turn in turns]
            for start, end in rows:
                share = covered((start, end), turns, SLACK_SECONDS)
                invented += (1 - share) * (end - start)
                if share < 0.5:
                    false_rows += 1
    minutes = sum(len(scene.signal) for scene in scenes) / RATE / 60
    return [str(false_rows), f"{invented / minutes:.1f}", f"{100 * np.mean(heard):.1f}"]


def settings(files: list[Path], cafe: np.ndarray, rooms: list[Path]) -> dict[str, list[Scene]]:
    random = np.random.default_rng(0)
    echoes = list(itertools.product(DELAYS_MS, ECHOES_DB))
    return {
        **{
            f"a cafe {below_db} dB down": [
                over(cafe, below_db, files, random) for _ in range(SCENES)
            ]
            for below_db in (30, 20, 15)
        },
        "a line's echo": [with_echo(*echo, files, random) for echo in echoes],
        "an echo through a room": [
            with_echo(*echo, files, random, read(room))
            for echo, room in zip(echoes, itertools.cycle(rooms))
        ],
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--cafe", type=Path, required=True, help="a recording of one")
    given = parser.parse_args()
    files = find_audio(given.data / "emodb" / "wav") + find_audio(given.data / "ravdess")[::3]
    rooms = find_audio(given.data / "rooms")
    table_head("With", "Turns", "False rows", "Invented, s a minute", "Turns found, %")
    for name, scenes in settings(files, read(given.cafe), rooms).items():
        table_row(name, TURNS * len(scenes), *scores(scenes, predicted(scenes)))


if __name__ == "__main__":
    main()
