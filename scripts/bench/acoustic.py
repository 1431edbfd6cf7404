"""The `acoustic` preset beside openSMILE's ComParE, in accuracy and in speed.

ComParE goes through `--features`, computed both from the files as they are and from ser's trimmed
and levelled speech. Finished work is kept in --work. Needs the peers extra.
"""

import json
import os
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from scripts.common import (
    ONE_THREAD,
    arguments,
    corpora,
    empty_store,
    ser,
    table_head,
    table_row,
    timed,
)

os.environ.update(ONE_THREAD)

import numpy as np
import soundfile

from ser.audio import RATE
from ser.audio.read import read
from ser.audio.speech import prepare
from ser.corpora import find_audio

PATTERNS = {"EMOVO": "{label}-{speaker}-*", "EmoTale": "??_{speaker}_{label}_*"}
OPENSMILE = """
import sys, opensmile
smile = opensmile.Smile(opensmile.FeatureSet.ComParE_2016, opensmile.FeatureLevel.Functionals)
smile.process_files(sys.argv[2:]).to_csv(sys.argv[1])
"""
ROUNDS = 3


def compare_table(folder: Path, table: Path) -> Path:
    if not table.exists():
        timed(sys.executable, "-c", OPENSMILE, f"{table}.part", *find_audio(folder), cores=1)
        Path(f"{table}.part").rename(table)
    return table


def changed(folder: Path, copy: Path, change: Callable[[np.ndarray], np.ndarray]) -> Path:
    for path in find_audio(folder):
        if not (target := (copy / path.relative_to(folder)).with_suffix(".wav")).exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(target, change(read(path)), RATE, "FLOAT")
    return copy


def loudest_second(signal: np.ndarray) -> np.ndarray:
    energy = np.cumsum(np.r_[0, np.square(signal, dtype=float)])
    start = np.argmax(energy[RATE:] - energy[:-RATE]) if len(signal) > RATE else 0
    return signal[start : start + RATE]


def accuracy(sources: dict[str, list[str]], work: Path, *, short: bool) -> None:
    """Print the table of UA. ComParE is flattered: its best of ten is picked on the test folds."""
    rows: dict[str, list[float]] = defaultdict(list)
    for corpus, (folder, *options) in sources.items():
        place = work / (f"{corpus}-loudest" if short else corpus)
        audio = changed(Path(folder), place / "audio", loudest_second) if short else Path(folder)
        trimmed = changed(audio, place / "trimmed" / audio.name, prepare)
        runs = {
            "acoustic": ("-c", "acoustic", "--set", "evaluation.compare="),
            "ComParE": ("--features", compare_table(audio, place / "compare.csv")),
            "ComParE, trimmed": ("--features", compare_table(trimmed, place / "trimmed.csv")),
        }
        scores = []
        for name, how in runs.items():
            ser("evaluate", audio, *options, *how, "-o", place / name)
            results = json.loads((place / name / "evaluation" / "results.json").read_text())
            scores.append([method["ua"] for method in results["methods"].values()])
            rows[name].append(scores[-1][0])
        rows["ComParE, the best of ten"].append(np.max(scores[1:]))
    table_head("UA, loudest second" if short else "UA, whole clips", *sources, "Mean")
    for name, by_corpus in rows.items():
        table_row(name, *(f"{ua:.1f}" for ua in (*by_corpus, statistics.fmean(by_corpus))))


def speed(folder: Path) -> None:
    """Whole processes on one core, each ending in a table on disk."""

    def both() -> tuple[float, float]:
        with tempfile.TemporaryDirectory() as out:
            os.environ["SER_CACHE"] = empty_store(out)
            ours = ser("extract", folder, "-c", "acoustic", "-o", out, "-j", 1, cores=1)
            without_writing = OPENSMILE.replace("to_csv", "to_pickle")
            files = find_audio(folder)
            theirs = timed(sys.executable, "-c", without_writing, f"{out}/table", *files, cores=1)
        return ours.seconds, theirs.seconds

    ours, theirs = map(statistics.median, zip(*(both() for _ in range(ROUNDS)), strict=True))
    table_head("EMO-DB, one core", "Seconds", "Times ser's")
    table_row("`ser extract -c acoustic`", f"{ours:.1f}", "1")
    table_row("openSMILE ComParE", f"{theirs:.1f}", f"{theirs / ours:.1f}")


def main() -> None:
    parser, others = arguments(__doc__), ("EMOVO", "EmoTale", "BanglaSER")
    for name in others:
        parser.add_argument(f"--{name.lower()}", type=Path, required=True, help="its recordings")
    parser.add_argument("--work", type=Path, default=Path("ser-run/acoustic"))
    tables = "whole", "loudest", "speed"
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    given = parser.parse_args()
    sources = corpora(given.data.resolve())
    for name in others:
        pattern = ["--set", f"corpus.pattern={PATTERNS[name]}"] if name in PATTERNS else []
        sources[name] = [str(getattr(given, name.lower()).resolve()), *pattern]
    for table in given.tables:
        if table == "speed":
            speed(Path(sources["EMO-DB"][0]))
        else:
            accuracy(sources, given.work.resolve(), short=table == "loudest")
        print()


if __name__ == "__main__":
    main()
