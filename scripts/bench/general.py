"""The model card's figures: the built-in model on corpora and speech that it was not fitted on."""

import argparse
import csv
import os
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

from scripts import common
from scripts.common import ONE_THREAD, table_head, table_row

os.environ.update(ONE_THREAD)

import numpy as np

import ser
from scripts.bench.changes import CHANGES, Change, surroundings, write_changed
from ser.audio import RATE
from ser.audio.read import read
from ser.config.load import validate
from ser.config.schema import START, Config
from ser.corpora import find_audio
from ser.evaluation.adapting_fold import adapting_contenders, run_adapting_fold
from ser.evaluation.metrics import calibration_error
from ser.evaluation.nested import FoldTask
from ser.evaluation.protocol import Fold
from ser.examples.making import Examples, make_examples
from ser.inference.baseline import offset
from ser.run.inputs import find_recordings
from ser.run.start import starting_point
from ser.runtime.cores import usable_cores
from ser.runtime.workers import Workers
from ser.store.database import feature_store
from ser.store.extraction import Extraction
from ser.store.folder import RunFolder

DRAWS, LABELS = 12, (2, 5, 20, 60)


def codes(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


SETTINGS = {
    "RAVDESS": {"corpus.merge": {"neutral": "calm"}},
    "EMOVO": {
        "corpus.pattern": "{label}-{speaker}-*",
        "corpus.merge": codes(
            "anger=rab disgust=dis fear=pau happiness=gio neutral=neu sadness=tri surprise=sor"
        ),
    },
    "EmoTale": {
        "corpus.pattern": "??_{speaker}_{label}_*",
        "corpus.merge": codes("anger=A happiness=H neutral=N sadness=S"),
        "corpus.drop": "B",
    },
}


@dataclass(frozen=True)
class Corpus:
    folder: Path
    config: Config
    examples: Examples

    @classmethod
    def read(cls, folder: Path, settings: dict, scratch: Path) -> "Corpus":
        values = settings | {"corpus.path": str(folder), START: "general"}
        config, start = starting_point(validate(values), scratch, None)
        workers = Workers(usable_cores())
        extraction = Extraction(config.extractors, feature_store(), scratch, workers)
        found = extraction.originals(find_recordings(config, RunFolder(scratch), workers).corpus)
        return cls(folder, config, make_examples(*found, {}, extraction, config, start))

    @property
    def truth(self) -> np.ndarray:
        return np.array([utterance.label for utterance in self.examples.utterances])

    def rows(self) -> np.ndarray:
        return self.examples.base.frontend(self.examples.for_model.data.views[0])

    def through_the_command(self, changes: dict[str, Change], scratch: Path) -> list[float]:
        """UA under each change, among its own labels and with equal priors."""
        files = [utterance.file for utterance in self.examples.utterances]
        options = "--model", "general", "--whole", "--prior", "equal", "--format", "csv"
        options += "--only", ",".join(np.unique(self.truth))
        figures = []
        for paths in write_changed(self.folder, files, changes, scratch).values():
            rows = common.ser("predict", *paths.values(), *options).rows()
            labels = {Path(row["file"]): row["label"] for row in rows}
            figures.append(ua(self.truth, np.array([labels[path] for path in paths.values()])))
        return figures

    def predict(self, X: np.ndarray, *, as_shipped: bool = False) -> tuple[np.ndarray, ...]:
        """Labels, confidence and unfamiliarity; by default among its own, with equal priors."""
        head, pooling = self.examples.base.head, self.examples.for_model.pooling
        if not as_shipped:
            head = replace(head, prior=dict.fromkeys(self.examples.whole.task.labels, 1))
        p, unfamiliar = pooling(head.probabilities(X)), pooling(head.novelty(X)[:, None])
        return np.array(head.labels)[p.argmax(axis=1)], p.max(axis=1), unfamiliar[:, 0] > 0.5

    def with_baseline(self, random: np.random.Generator) -> float:
        """UA on the other recordings, given 20 neutral ones."""
        X, pooling = self.rows(), self.examples.for_model.pooling
        given = random.choice(np.flatnonzero(self.truth == "neutral"), 20, replace=False)
        seconds = np.where(np.isin(pooling.utterance, given), pooling.seconds, 0)
        labels = self.predict(X - offset(self.examples.base.head, X, seconds))[0]
        return ua(np.delete(self.truth, given), np.delete(labels, given))

    def adapted(self, count: int, random: np.random.Generator) -> list[float]:
        """UA on a third of the speakers, given `count` of the others' clips of each emotion."""
        examples, truth = self.examples, self.truth
        speakers = np.array([utterance.speaker for utterance in examples.utterances])
        names = np.unique(speakers)
        test = np.isin(speakers, random.permutation(names)[: len(names) // 3])
        pools = (np.flatnonzero(~test & (truth == label)) for label in np.unique(truth))
        train = np.concatenate([random.permutation(pool)[:count] for pool in pools])
        pooling = examples.for_model.pooling
        test_rows = np.flatnonzero(test[pooling.utterance])
        train_rows = np.flatnonzero(np.isin(pooling.utterance, train))
        fold = Fold(1, "", test=test_rows, train=train_rows)
        rivals = adapting_contenders(examples.base)
        data, recipe = examples.for_model.data, self.config.recipe
        task = FoldTask(data, recipe, rivals, fold, pooling=pooling, base=examples.base)
        done = run_adapting_fold(task)
        return [ua(truth[test], np.array(done.outcomes[name].predicted)) for name in rivals]


def ua(truth: np.ndarray, labels: np.ndarray) -> float:
    return 100 * np.mean([np.mean(labels[truth == label] == label) for label in np.unique(truth)])


def acted(corpora: dict[str, Corpus], women: dict[str, set[str]]) -> None:
    columns = []
    for name, corpus in corpora.items():
        truth, random = corpus.truth, np.random.default_rng(0)
        labels, confidence, unfamiliar = corpus.predict(corpus.rows())
        shipped = corpus.predict(corpus.rows(), as_shipped=True)[0]
        female = np.array(
            [utterance.speaker in women[name] for utterance in corpus.examples.utterances]
        )
        columns.append(
            {
                "UA": ua(truth, labels),
                "UA, women": ua(truth[female], labels[female]),
                "UA, men": ua(truth[~female], labels[~female]),
                "UA with 20 neutral clips as `--baseline`": np.mean(
                    [corpus.with_baseline(random) for _ in range(DRAWS)]
                ),
                "calibration error, in points": 100
                * calibration_error(confidence, labels == truth),
                "marked unfamiliar": 100 * unfamiliar.mean(),
                **{f"{a} found": 100 * np.mean(labels[truth == a] == a) for a in np.unique(truth)},
                "default prior, all seven labels: UA": ua(truth, shipped),
                "the same: anger found": 100 * np.mean(shipped[truth == "anger"] == "anger"),
            }
        )
    table_head("%", *corpora, "Mean")
    for row in columns[0]:
        cells = [f"{column[row]:.1f}" if row in column else "" for column in columns]
        table_row(row, *cells, f"{np.mean([c[row] for c in columns if row in c]):.1f}")


def changed(corpora: dict[str, Corpus], changes: dict[str, Change], scratch: Path) -> None:
    columns = [
        corpus.through_the_command(changes, scratch / name) for name, corpus in corpora.items()
    ]
    table_head("UA", *corpora, "Mean")
    for name, *figures in zip(changes, *columns, strict=True):
        table_row(name, *(f"{figure:.1f}" for figure in (*figures, np.mean(figures))))


def adapting(corpora: dict[str, Corpus]) -> None:
    table_head("Clips of each emotion", "Adapted", "Unadapted", "From scratch")
    for count in LABELS:
        random = np.random.default_rng(0)
        figures = [
            corpus.adapted(count, random) for corpus in corpora.values() for _ in range(DRAWS)
        ]
        table_row(count, *(f"{figure:.1f}" for figure in np.mean(figures, axis=0)))


def ordinary(sets: dict[str, list[Path]]) -> None:
    model = ser.load_model()
    table_head("% of the speech", "Neutral", "Unfamiliar")

    def show(name: str, rows: list[ser.Prediction]) -> None:
        seconds = [row.speech_seconds for row in rows]
        shares = ([row.label == "neutral" for row in rows], [row.unfamiliar for row in rows])
        table_row(name, *(f"{100 * np.average(marks, weights=seconds):.0f}" for marks in shares))

    for name, files in sets.items():
        show(name, [row for file in files for row in model.timeline(file)])
    halves = sets["meetings"][::2], sets["meetings"][1::2]
    rows = []
    for given, tested in (halves, halves[::-1]):
        corrected = model.with_baseline(given)
        rows += [row for file in tested for row in corrected.timeline(file)]
    show("meetings, with the other half of them as `--baseline`", rows)

    speech = np.concatenate([read(file) for file in sets["read speech"]])
    start = time.perf_counter()
    model.timeline(speech, RATE)
    print(f"\n{len(speech) / RATE / (time.perf_counter() - start):.0f} times real time.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("ravdess", "emovo", "emotale", "rooms", "readers", "prompts", "meetings"):
        parser.add_argument(f"--{name}", type=Path, required=True, help="its folder")
    tables = "changed", "acted", "adapting", "ordinary"
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    given = parser.parse_args()
    with (given.emotale / "speaker_info.csv").open() as file:
        emotale = {row["speaker"] for row in csv.DictReader(file) if row["gender"] == "F"}
    women = {
        "RAVDESS": {f"{n:02}" for n in range(2, 25, 2)},
        "EMOVO": {"f1", "f2", "f3"},
        "EmoTale": emotale,
    }
    with tempfile.TemporaryDirectory() as scratch:
        corpora = {
            name: Corpus.read(getattr(given, name.lower()), settings, Path(scratch))
            for name, settings in SETTINGS.items()
        }
        if "changed" in given.tables:
            changes = surroundings(given.rooms, given.readers)
            changes["8 kHz mu-law"] = CHANGES["8 kHz mu-law"]
            changed(corpora, changes, Path(scratch))
        if "acted" in given.tables:
            acted(corpora, women)
        if "adapting" in given.tables:
            adapting(corpora)
    if "ordinary" in given.tables:
        meetings = [file for file in find_audio(given.meetings) if file.stem != "empty"]
        sets = {"read speech": find_audio(given.readers), "meetings": meetings}
        ordinary(sets | {"telephone prompts": find_audio(given.prompts)[::5]})


if __name__ == "__main__":
    main()
