"""Live streams: how late an utterance is answered, and memory over ten hours through a pipe.

EMO-DB's clips follow each other with 0.8 to 2 s of faint noise between them.
"""

import itertools
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil
import soxr

import ser
from scripts.common import SER, arguments, table_head, table_row
from scripts.common import ser as command
from ser.audio import RATE
from ser.audio.read import read
from ser.corpora import find_audio

HOURS = 10


def utterances(clips: list[np.ndarray], rate: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Without end: a clip and the pause after it, as 16-bit samples."""
    random = np.random.default_rng(0)
    clips = [(soxr.resample(clip, RATE, rate) * 16_000).astype("<i2") for clip in clips]
    for n in itertools.cycle(random.permutation(len(clips))):
        yield clips[n], random.normal(0, 20, int(rate * random.uniform(0.8, 2))).astype("<i2")


def delays(model: ser.Model, clips: list[np.ndarray], rate: int) -> np.ndarray:
    """Seconds of audio, pushed 20 ms at a time, from each clip's end to its last row."""
    stream, step, now, ends, answered = model.stream(rate), rate // 50, 0, [], {}
    for clip, pause in itertools.islice(utterances(clips, rate), 200):
        ends.append((now + len(clip)) / rate)
        both = np.r_[clip, pause]
        for at in range(0, len(both), step):
            now += len(both[at : at + step])
            for row in stream.push(both[at : at + step]):
                answered[np.searchsorted(ends, row.start)] = now / rate
    return np.array([answered.get(n, np.inf) - end for n, end in enumerate(ends[:-1])])


def memory(model: Path, clips: list[np.ndarray]) -> None:
    table_head("Hours through `ser predict -`", "Resident MB")
    arguments = "predict", "-", "--rate", "8000", "--model", model, "--format", "jsonl", "-q"
    with subprocess.Popen(
        [*SER, *arguments], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as live:
        source, seconds = utterances(clips, 8_000), 0.0
        for hours in (0.1, 1, HOURS / 2, HOURS):
            while seconds < 3_600 * hours:
                seconds += live.stdin.write(np.concatenate(next(source)).tobytes()) / 16_000
            table_row(hours, f"{psutil.Process(live.pid).memory_info().rss / 1e6:.0f}")


def main() -> None:
    emodb = arguments(__doc__).parse_args().data / "emodb" / "wav"
    clips = [read(path) for path in find_audio(emodb)]
    with tempfile.TemporaryDirectory() as out:
        command("train", emodb, "-o", out)
        table_head("Rate", "Median delay, s", "Longest")
        for rate in (8_000, 16_000, 48_000):
            late = delays(ser.load_model(Path(out, "model.ser")), clips, rate)
            table_row(rate, f"{np.median(late):.2f}", f"{late.max():.2f}")
        print()
        memory(Path(out, "model.ser"), clips)


if __name__ == "__main__":
    main()
