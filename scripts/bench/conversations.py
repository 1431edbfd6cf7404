"""Length, padding and quick turns: each fold's model on its held-out speakers.

EMO-DB in five speaker-disjoint folds. A clip's label in a conversation is the one that covers
most of it.
"""

import os
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from scripts.common import ONE_THREAD, arguments, table_head, table_row

os.environ.update(ONE_THREAD)

import numpy as np

import ser
from ser.audio import RATE
from ser.audio.read import read
from ser.corpora import read_manifest
from ser.runtime.cores import usable_cores
from ser.runtime.workers import Workers

FOLDS = 5


def repeated(signal: np.ndarray) -> np.ndarray:
    return np.resize(signal, 14 * RATE)


def padded(signal: np.ndarray, random: np.random.Generator) -> np.ndarray:
    before, after = (random.normal(0, 1e-3, round(seconds * RATE)) for seconds in (0.6, 1.9))
    return np.r_[before, signal, after]


def conversation(clips: list[np.ndarray], random: np.random.Generator) -> tuple[np.ndarray, list]:
    parts, spans, length = [], [], 0
    for clip in clips:
        parts += [clip, random.normal(0, 1e-3, round(random.uniform(0.15, 0.35) * RATE))]
        spans.append((length / RATE, (length + len(clip)) / RATE))
        length += len(clip) + len(parts[-1])
    return np.concatenate(parts), spans


def covering(rows: list[ser.Prediction], start: float, end: float) -> str | None:
    seconds = Counter()
    for row in rows:
        seconds[row.label] += max(0, min(end, row.end) - max(start, row.start))
    return seconds.most_common(1)[0][0] if seconds.total() else None


def measure(task: tuple[Path, Path, int]) -> dict[str, list[bool]]:
    data, model_file, fold = task
    model = ser.load_model(model_file)
    random = np.random.default_rng(fold)
    scores = defaultdict(list)
    in_order = held_out(data, fold)
    utterances = [in_order[n] for n in random.permutation(len(in_order))]
    clips = [read(utterance.path) for utterance in utterances]

    def label(signal: np.ndarray) -> str:
        return covering(model.timeline(signal, RATE), 0, np.inf)

    for clip in clips:
        as_recorded = label(clip)
        scores["keep their label when repeated"].append(label(repeated(clip)) == as_recorded)
        scores["keep their label when padded"].append(label(padded(clip, random)) == as_recorded)
    for first in range(0, len(clips), 18):  # a conversation for every 18 clips
        signal, spans = conversation(clips[first : first + 18], random)
        truth = [utterance.label for utterance in utterances[first : first + 18]]
        with tempfile.TemporaryDirectory() as folder:
            lines = (
                f"SPEAKER a 1 {a:.3f} {b - a:.3f} <NA> <NA> {utterance.speaker} <NA> <NA>\n"
                for (a, b), utterance in zip(spans, utterances[first:], strict=False)
            )
            rttm = Path(folder, "a.rttm")
            rttm.write_text("".join(lines))
            plain, given = (model.timeline(signal, RATE, turns=turns) for turns in (None, rttm))
        for (start, end), right in zip(spans, truth, strict=True):
            alone = model.predict(signal[round(start * RATE) : round(end * RATE)], RATE)
            scores["right: one by one"].append(alone.label == right)
            scores["right: in quick turns"].append(covering(plain, start, end) == right)
            scores["right: with `--turns`"].append(covering(given, start, end) == right)
    return scores


def held_out(data: Path, fold: int) -> list:
    utterances = read_manifest(data / "emodb" / "wav").utterances
    speakers = sorted({utterance.speaker for utterance in utterances})[fold::FOLDS]
    return [utterance for utterance in utterances if utterance.speaker in speakers]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--presets", nargs="+", default=["default", "whisper-base"])
    parser.add_argument("--work", type=Path, default=Path("ser-run/conversations"))
    given, columns = parser.parse_args(), {}
    for preset in given.presets:
        tasks, scores = [], defaultdict(list)
        for fold in range(FOLDS):
            settings = {
                "corpus.exclude": [utterance.file for utterance in held_out(given.data, fold)]
            }
            out = given.work / f"{preset}-{fold}"
            ser.train(
                given.data / "emodb" / "wav",
                config=preset,
                settings=settings,
                out=out,
                jobs=usable_cores(),
            )
            tasks.append((given.data, out / "model.ser", fold))
        for _, of_fold in Workers(usable_cores()).each(measure, tasks):
            for name, values in of_fold.items():
                scores[name] += values
        columns[f"`{preset}`"] = scores
    table_head("% of clips", *columns)
    for name in scores:
        table_row(name, *(f"{100 * np.mean(column[name]):.1f}" for column in columns.values()))


if __name__ == "__main__":
    main()
