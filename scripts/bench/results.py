"""Regenerate the accuracy, cross-corpus, robustness and rooms tables of docs/results.md.

Finished work is kept in --work, so the script can be stopped and run again.
"""

import csv
import json
import os
from pathlib import Path

from scripts.common import ONE_THREAD, arguments, corpora, ser, table_head, table_row

os.environ.update(ONE_THREAD)

import numpy as np
from sklearn.metrics import recall_score

from scripts.bench.changes import CHANGES, Change, surroundings, write_changed

PRESETS = ("default", "fusion", "acoustic", "whisper-base", "whisper-small", "whisper-large")
VARIANTS = {
    "`default`, approximate path forced": ("default", "training.exact_rows=0"),
    "`default`, per-speaker normalisation (another protocol)": (
        "default",
        "training.per_speaker=true",
    ),
}


class Study:
    def __init__(self, data: Path, work: Path, presets: list[str]) -> None:
        self.data, self.work, self.presets = data.resolve(), work.resolve(), presets
        self.corpora = corpora(self.data)

    def chosen(self, *presets: str) -> list[str]:
        return [preset for preset in presets if preset in self.presets]

    def run(self, command: str, corpus: str, preset: str, *settings: str) -> Path:
        """In the corpus's one run folder, which keeps the finished folds of every preset."""
        values = {"evaluation.compare": "", "corpus.exclude": ""} | dict(
            s.split("=") for s in settings
        )
        overrides = [word for item in values.items() for word in ("--set", "=".join(item))]
        ser(command, *self.corpora[corpus], "-c", preset, "-o", self.work / corpus, *overrides)
        return self.work / corpus

    def folds(self, corpus: str) -> list[dict[str, str]]:
        """Each recording's file, label, speaker and fold: the table's, or else its speaker."""
        with (self.run("extract", corpus, "default") / "manifest.csv").open() as file:
            return [{"fold": row["speaker"]} | row for row in csv.DictReader(file)]

    def accuracy(self) -> None:
        table_head(
            "Features",
            *(f"{c} {what}" for c in self.corpora for what in ("UA (95% CI)", "WA", "ECE")),
        )
        rows = {f"`{preset}`": (preset,) for preset in self.presets}
        rows |= {name: how for name, how in VARIANTS.items() if how[0] in self.presets}
        for name, how in rows.items():
            cells = []
            for corpus in self.corpora:
                method = primary(self.run("evaluate", corpus, *how))
                low, high = method["ua_interval"]
                cells += [
                    f"{method['ua']:.1f} ({low:.0f}-{high:.0f})",
                    f"{method['wa']:.1f}",
                    f"{method['calibration_error']:.3f}",
                ]
            table_row(name, *cells)

    def transfer(self) -> None:
        pairs = list(zip(self.corpora, reversed(self.corpora), strict=True))
        table_head(
            "Preset", *(f"{a} to {b}: {what}" for a, b in pairs for what in ("UA", "unfamiliar"))
        )
        for preset in self.chosen(*PRESETS[:-1]):
            cells = []
            for trained, tested in pairs:
                model = self.run("train", trained, preset) / "model.ser"
                out = self.work / f"to-{tested}"
                ser("evaluate", *self.corpora[tested], "--model", model, "-o", out)
                cells += [f"{primary(out)['ua']:.1f}", f"{primary(out)['unfamiliar']:.0f}%"]
            table_row(f"`{preset}`", *cells)

    def together(self) -> None:
        """Both corpora in one run, with speakers held out and with corpora held out."""
        folders = [arguments[0] for arguments in self.corpora.values()]
        table_head("Held out", "Corpus", "Emotions", "UA (95% CI)")
        for protocol in ("speakers", "corpora"):
            settings = ("--set", f"evaluation.protocol={protocol}", "--set", "evaluation.compare=")
            ser("evaluate", *folders, *settings, "-o", self.work / "together")
            for name, rates in primary(self.work / "together")["per_corpus"].items():
                low, high = rates["ua_interval"]
                figure = f"{rates['ua']:.1f} ({low:.0f}-{high:.0f})"
                table_row(protocol, name, len(rates["labels"]), figure)

    def robustness(self) -> None:
        self.under(CHANGES, self.chosen("default", "whisper-base"), "changed")

    def rooms(self) -> None:
        changes = surroundings(self.data / "rooms", self.data / "read-speech")
        self.under(changes, self.chosen("default", "whisper-base", "whisper-small"), "rooms")

    def under(self, changes: dict[str, Change], presets: list[str], folder: str) -> None:
        """Each fold's model, from `ser train`, on changed versions of its held-out speakers."""
        columns = {}
        for corpus, (root, *_) in self.corpora.items():
            rows = self.folds(corpus)
            files, truth = ([row[column] for row in rows] for column in ("file", "label"))
            changed = write_changed(Path(root), files, changes, self.work / f"{folder}-{corpus}")
            for preset in presets:
                predicted = self.held_out(corpus, preset, rows, changed)
                labels = {
                    change: np.array([predicted[paths[file]] for file in files])
                    for change, paths in changed.items()
                }
                as_recorded = labels["as recorded"]
                columns[f"`{preset}`, {corpus}"] = [
                    f"{unweighted(truth, found):.1f} / {np.mean(found == as_recorded):.1%}"
                    for found in labels.values()
                ]
        table_head("UA / label unchanged", *columns)
        for cells in zip(changes, *columns.values(), strict=True):
            table_row(*cells)

    def held_out(
        self,
        corpus: str,
        preset: str,
        rows: list[dict[str, str]],
        changed: dict[str, dict[str, Path]],
    ) -> dict[Path, str]:
        """The label of each changed file, from a model that has not heard its speaker."""
        predicted = {}
        for fold in sorted({row["fold"] for row in rows}):
            held_out = [row["file"] for row in rows if row["fold"] == fold]
            model = self.run("train", corpus, preset, f"corpus.exclude={','.join(held_out)}")
            files = [paths[file] for paths in changed.values() for file in held_out]
            judged = ser("predict", *files, "-o", model, "--whole", "--format", "csv").rows()
            predicted |= {Path(row["file"]): row["label"] for row in judged}
        return predicted


def primary(out: Path) -> dict:
    results = json.loads((out / "evaluation" / "results.json").read_text())
    return results["methods"][results["primary"]]


def unweighted(truth, predicted) -> float:
    return 100 * recall_score(truth, predicted, labels=np.unique(truth), average="macro")


def main() -> None:
    tables = ("accuracy", "transfer", "together", "robustness", "rooms")
    parser = arguments(__doc__)
    parser.add_argument("--work", type=Path, default=Path("ser-run/results"))
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--presets", nargs="+", choices=PRESETS, default=PRESETS)
    given = parser.parse_args()
    for table in given.tables:
        getattr(Study(given.data, given.work, given.presets), table)()
        print()


if __name__ == "__main__":
    main()
