"""Time each command and API call on one core, on a small input and on one ten times larger.

The recordings are RAVDESS's. The long file strings them together, and a table cuts it up again.
The raters are synthetic.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from scripts.common import arguments, empty_store, ser, table_head, table_row, timed

RATE, SIZES = 16_000, (144, 1_440)
EACH_FILE = """
import pathlib, sys, ser
model = ser.load_model("run/model.ser")
for path in sorted(pathlib.Path("clips").iterdir()):
    {}(path)
"""


def write_inputs(files: list[Path]) -> None:
    Path("clips").mkdir()
    rows, now = ["file,start,end,label,speaker"], 0.0
    with soundfile.SoundFile("long.wav", "w", RATE, 1) as long:
        for path in files:
            Path("clips", path.name).symlink_to(path)
            samples = np.mean(soundfile.read(path, always_2d=True)[0], axis=1)
            long.write(samples)
            start, now = now, now + len(samples) / RATE
            rows.append(f"long.wav,{start},{now},emotion{path.name[7]},{path.stem[-2:]}")
    Path("long").mkdir()
    Path("long.wav").rename("long/long.wav")
    Path("rows.csv").write_text("\n".join(rows))
    answers = ["file,rater,label,arousal"]
    for path in files:
        for rater in range(4):
            level = (int(path.name[7]) + rater // 3) % 8  # the fourth rater disagrees
            answers.append(f"{path.name},{rater},{'abcdefgh'[level]},{level}")
    Path("raters.csv").write_text("\n".join(answers))


def timings() -> Iterator[tuple[str, float]]:
    spans = "extract", "long", "--labels", "rows.csv", "-o", "spans"
    raters = "evaluate", "clips", "--labels", "raters.csv", "--set"
    for name, words in {
        "`ser inspect`": ("inspect", "clips"),
        "`ser extract`": ("extract", "clips", "-o", "run"),
        "then `ser select`": ("select", "-o", "run"),
        "then `ser train`": ("train", "-o", "run"),
        "then `ser evaluate`": ("evaluate", "-o", "run"),
        "then `ser run`, with nothing to do": ("run", "-o", "run"),
        "then `evaluation.by`": ("evaluate", "-o", "run", "--set", "evaluation.by=duration"),
        "`ser evaluate` of ratings": (*raters, "corpus.target=arousal", "-o", "ratings"),
        "`ser evaluate` of soft labels": (*raters, "corpus.consensus=soft", "-o", "soft"),
        "`ser evaluate --features`": ("evaluate", "clips", "--features", "run/features.npz"),
        "`ser compare` of two runs": ("compare", "run", "ser-run"),
        "`ser predict` of the folder": ("predict", "clips", "-o", "run"),
        "`ser predict` of one long file": ("predict", "long", "-o", "run"),
        "the same, with `--plot --textgrid`": (
            "predict",
            "long",
            "-o",
            "run",
            "--plot",
            "--textgrid",
        ),
        "`ser extract` of a table's rows in that file": spans,
        "the same, with nothing to do": spans,
    }.items():
        yield name, ser(*words, cores=1).seconds
    for call in ("ser.extract_features", "model.predict"):
        seconds = timed(sys.executable, "-c", EACH_FILE.format(call), cores=1).seconds
        yield f"`{call}` on each file", seconds


def main() -> None:
    data = arguments(__doc__).parse_args().data.resolve()
    files = np.random.default_rng(0).permutation(sorted(data.glob("ravdess/*/*.flac"))).tolist()
    columns = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            os.environ["SER_CACHE"] = empty_store(folder)
            write_inputs(files[:size])
            columns.append(dict(timings()))
    table_head("Seconds", *(f"{size:,} recordings" for size in SIZES))
    for name in columns[0]:
        table_row(name, *(f"{column[name]:.1f}" for column in columns))


if __name__ == "__main__":
    main()
