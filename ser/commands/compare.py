"""`ser compare`: read finished runs, and write their table and plot."""

import csv
import io
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from ser.corpora import Utterance
from ser.evaluation.comparison import Comparison, compare
from ser.evaluation.describing import scoring_for
from ser.evaluation.finished_run import Entry, Run
from ser.evaluation.results import AnyResults, from_json
from ser.run.evaluation_files import EVALUATION, PREDICTIONS, RESULTS
from ser.runtime.digests import digest
from ser.runtime.errors import SerError
from ser.runtime.text import unguard_cell
from ser.store.folder import Content, Update, open_folder

PLACE = "comparison"


def compare_runs(places: Sequence[Path], *, paired: bool) -> Comparison:
    """Compare finished runs.

    A place is a run folder, or any folder of it that has a `results.json`, or that file.
    """
    if len(places) < 2:
        raise SerError("Name two or more finished runs, as in `ser compare run-a run-b`.")
    folders = [_evaluation_in(place) for place in places]
    for n, folder in enumerate(folders):
        if folder in folders[:n]:
            raise SerError(f"{places[n]} is named twice.")
    runs = [_read_run(name, folder) for name, folder in zip(_names(folders), folders, strict=True)]
    return compare(runs, paired=paired)


def write_comparison(by_format: Mapping[str, Content], out: Path) -> list[str]:
    """Write the files in `out`, and return their names. Earlier ones are kept in `previous/`."""
    files = {f"{PLACE}.{suffix}": content for suffix, content in by_format.items()}
    with open_folder(out) as folder:
        update = Update(folder)
        update.stage(PLACE, digest(by_format["csv"]), files, precious=True)
        update.publish()
        return update.written


def _evaluation_in(place: Path) -> Path:
    """The folder that has the place's `results.json`."""
    for file in (place / EVALUATION / RESULTS, place / RESULTS, place):
        if file.is_file() and file.name == RESULTS:
            return file.parent.resolve()
    if not place.exists():
        raise SerError(f"{place} does not exist. Name run folders.")
    raise SerError(f"{place} has no finished evaluation. Run `ser evaluate -o {place}`.")


def _names(folders: Sequence[Path]) -> list[str]:
    """A name for each evaluation: its run folder's or, if those are alike, more of its path."""
    homes = [folder.parent if folder.name == EVALUATION else folder for folder in folders]
    names = [home.name for home in homes]
    if len(set(names)) == len(names):
        return names
    common = Path(os.path.commonpath([home.parent for home in homes]))
    return [home.relative_to(common).as_posix() for home in homes]


def _read_run(name: str, folder: Path) -> Run:
    results = from_json((folder / RESULTS).read_bytes(), str(folder / RESULTS))
    path = folder / PREDICTIONS
    try:
        entries = _read_entries(path.read_text(encoding="utf-8-sig"), results)
    except (OSError, ValueError, LookupError, TypeError, csv.Error) as error:
        raise SerError(f"{path} is missing or damaged. Run `ser evaluate` again.") from error
    if len(entries) != results.corpus.recordings * results.protocol.repeats:
        raise SerError(f"{path} does not match {RESULTS}. Run `ser evaluate` again.")
    return Run(name, results, entries)


def _read_entries(text: str, results: AnyResults) -> list[Entry]:
    """The primary method's entries in the text of `predictions.csv`."""
    rows_by_test: dict[tuple[int, str], list[dict[str, str]]] = defaultdict(list)
    for guarded in csv.DictReader(io.StringIO(text)):
        if guarded["method"] == results.primary:
            row = {column: unguard_cell(cell) for column, cell in guarded.items()}
            rows_by_test[int(row["repeat"]), _utterance_id(row)].append(row)

    scoring = scoring_for(results.targets)
    return [
        Entry(
            file=rows[0]["file"],
            part=utterance_id.removeprefix(rows[0]["file"]),
            source=rows[0].get("source", ""),
            speaker=rows[0]["speaker"],
            repeat=repeat,
            fold=rows[0]["fold"],
            true=scoring.read_answer(rows, "label"),
            predicted=scoring.read_answer(rows, "predicted"),
        )
        for (repeat, utterance_id), rows in rows_by_test.items()
    ]


def _utterance_id(row: Mapping[str, str]) -> str:
    utterance = Utterance(
        row["file"],
        start=float(row["start"]) if row.get("start") else None,
        end=float(row["end"]) if row.get("end") else None,
        channel=int(row.get("channel") or 0),
    )
    return utterance.id
