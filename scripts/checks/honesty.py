"""Figures behind docs/honesty.md: false duplicates, the intervals' coverage, and rare emotions."""

import argparse
import csv
import tempfile
from pathlib import Path

import numpy as np
import scipy.signal

import ser
from scripts.common import table_head, table_row
from ser.audio.fingerprint import duplicate_pairs, fingerprint
from ser.audio.read import read
from ser.audio.speech import prepare
from ser.corpora import find_audio, read_manifest
from ser.evaluation import metrics
from ser.evaluation.significance import intervals


def found_duplicates(folders: list[Path]) -> None:
    """The waveforms' correlation is the independent check: two takes stay under about 0.35."""
    table_head("Corpus", "Recordings", "Pairs found", "Least correlation of a pair")
    for folder in folders:
        files, words = [], []
        for file in find_audio(folder):
            try:
                words.append(fingerprint(prepare(read(file))))
                files.append(file)
            except ser.SerError:
                continue
        pairs = {tuple(sorted(pair)) for pair in duplicate_pairs(words)}
        signals = ([prepare(read(files[n])) for n in pair] for pair in pairs)
        peaks = [
            abs(scipy.signal.correlate(x, y)).max() / np.sqrt((x @ x) * (y @ y)) for x, y in signals
        ]
        table_row(folder.name, f"{len(files):,}", len(pairs), f"{min(peaks):.2f}" if peaks else "")


def coverage() -> None:
    """Ten speakers, whose recalls lie within 12 points of the true ones. 300 trials a cell."""
    random, rare = np.random.default_rng(0), (0.3, 0.5, 0.7, 0.85)
    table_head("Class sizes", *(f"last recall {recall}" for recall in rare))
    for sizes in ((100, 100, 100), (300, 30), (400, 10), (400, 4)):
        y, count, cells = np.repeat(np.arange(len(sizes)), sizes), len(sizes), []
        for recalls in (np.r_[np.full(count - 1, 0.85), recall] for recall in rare):
            covered = []
            for _ in range(300):
                who = random.permutation(len(y)) % 10
                chances = (recalls + random.uniform(-0.12, 0.12, (10, count)))[who, y]
                wrong = random.random(len(y)) > chances
                said = np.where(wrong, (y + 1) % count, y)
                low, high = intervals(metrics.confusions(y, said, who, count), 1, random)["ua"]
                covered.append(low <= 100 * recalls.mean() <= high)
            cells.append(f"{100 * np.mean(covered):.0f}%")
        table_row(", ".join(map(str, sizes)), *cells)


def rare_emotions(cremad: Path) -> None:
    """All of CREMA-D's neutral clips, and enough of its anger and sadness to make a tenth."""
    usable, random = read_manifest(cremad).usable, np.random.default_rng(0)
    chosen = [utterance for utterance in usable if utterance.label == "neutral"]
    for label, count in (("anger", len(chosen) // 18), ("sadness", len(chosen) // 18)):
        chosen += random.choice(
            [utterance for utterance in usable if utterance.label == label], count, False
        ).tolist()
    with tempfile.TemporaryDirectory() as work:
        with (labels := Path(work, "labels.csv")).open("w") as file:
            csv.writer(file).writerows([("file", "label"), *((u.file, u.label) for u in chosen)])
        table_head("Prior", "Emotion", "Said", "Confidence", "Right")
        for prior in ("shares", "equal"):
            settings = {"evaluation.compare": [], "training.prior": prior}
            results = ser.evaluate(cremad, labels=labels, settings=settings)
            for label, detection in results.of_primary.detection.items():
                table_row(
                    prior,
                    label,
                    detection.said,
                    f"{detection.confidence or 0:.1f}",
                    f"{detection.right or 0:.1f}",
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cremad", type=Path)
    parser.add_argument(
        "others", type=Path, nargs="*", help="more corpora to look for duplicates in"
    )
    given = parser.parse_args()
    rare_emotions(given.cremad)
    coverage()
    found_duplicates([given.cremad, *given.others])


if __name__ == "__main__":
    main()
