"""`ser compare`: read finished runs, and write their table and plot."""

import csv
import io
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from ser.corpora import Utterance
from ser.evaluation.comparison import Comparison, Entry, Run, compare
from ser.evaluation.results import AnyResults, RatingResults, from_json
from ser.run.evaluation_files import EVALUATION, PREDICTIONS, RESULTS
from ser.runtime.digests import digest
from ser.runtime.errors import SerError
from ser.runtime.text import unguard_cell
from ser.store.folder import Content, Update, open_folder

PLACE = "comparison"


def compare_runs(places: Sequence[Path], *, paired: bool) -> Comparison:
    """Each is a run folder, or any folder of it that has a `results.json`, or that file."""
    if len(places) < 2:
        raise SerError("Name two or more finished runs, as in `ser compare run-a run-b`.")
    folders = [_evaluation_in(place) for place in places]
    for n, folder in enumerate(folders):
        if folder in folders[:n]:
            raise SerError(f"{places[n]} is named twice.")
    homes = [folder.parent if folder.name == EVALUATION else folder for folder in folders]
    common = Path(os.path.commonpath([home.parent for home in homes]))
    distinct = len({home.name for home in homes}) == len(homes)
    names = [home.name if distinct else home.relative_to(common).as_posix() for home in homes]
    return compare(list(map(_run, names, folders)), paired=paired)


def write_comparison(by_format: Mapping[str, Content], out: Path) -> list[str]:
    """An earlier comparison there is kept, under `previous/`."""
    files = {f"{PLACE}.{suffix}": content for suffix, content in by_format.items()}
    with open_folder(out) as folder:
        update = Update(folder)
        update.stage(PLACE, digest(by_format["csv"]), files, precious=True)
        update.publish()
        return update.written


def _evaluation_in(place: Path) -> Path:
    for file in (place / EVALUATION / RESULTS, place / RESULTS, place):
        if file.is_file() and file.name == RESULTS:
            return file.parent.resolve()
    if not place.exists():
        raise SerError(f"{place} does not exist. Name run folders.")
    raise SerError(f"{place} has no finished evaluation. Run `ser evaluate -o {place}`.")


def _run(name: str, folder: Path) -> Run:
    results = from_json((folder / RESULTS).read_bytes(), str(folder / RESULTS))
    path = folder / PREDICTIONS
    try:
        entries = _entries(path.read_text(encoding="utf-8-sig"), results)
    except (OSError, ValueError, LookupError, TypeError, csv.Error) as error:
        raise SerError(f"{path} is missing or damaged. Run `ser evaluate` again.") from error
    if len(entries) != results.corpus.recordings * results.protocol.repeats:
        raise SerError(f"{path} does not match {RESULTS}. Run `ser evaluate` again.")
    return Run(name, results, entries)


def _entries(text: str, results: AnyResults) -> list[Entry]:
    tests: dict[tuple[int, str], list[dict[str, str]]] = defaultdict(list)
    for row in csv.DictReader(io.StringIO(text)):
        if row["method"] == results.primary:
            row = {key: unguard_cell(cell) for key, cell in row.items()}
            start, end = (float(row[key]) if row.get(key) else None for key in ("start", "end"))
            one = Utterance(row["file"], start=start, end=end, channel=int(row.get("channel") or 0))
            tests[int(row["repeat"]), one.id].append(row)

    def answer(rows: list[dict[str, str]], key: str) -> str | tuple[float, ...]:
        if isinstance(results, RatingResults):
            return tuple(float(row[key]) for row in sorted(rows, key=lambda row: row["target"]))
        return rows[0][key]

    return [
        Entry(
            *(rows[0]["file"], name.removeprefix(rows[0]["file"]), rows[0].get("source", "")),
            *(rows[0]["speaker"], repeat, rows[0]["fold"]),
            *(answer(rows, "label"), answer(rows, "predicted")),
        )
        for (repeat, name), rows in tests.items()
    ]
