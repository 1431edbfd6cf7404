"""Give each utterance its row of a feature table."""

from bisect import bisect
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from ser.corpora.files import from_shared_folder, tidy_path
from ser.corpora.manifest import NO_FILE, Manifest, Utterance
from ser.corpora.tables.feature_table import FeatureTable
from ser.corpora.tables.matching import locate
from ser.runtime.errors import SerError, some_of

NO_FEATURES = "no row in the feature table"

_SAME_TIME = 0.011  # seconds


def files_of(table: FeatureTable) -> list[str]:
    """Where there is no audio, the recordings that it names, from the folder that they share."""
    return from_shared_folder(sorted({tidy_path(row.file) for row in table.rows.values()}))


def stand_in_root(table: FeatureTable) -> Path:
    """A folder for them that cannot exist, named after their own or else after the table."""
    first = min(tidy_path(row.file) for row in table.rows.values())
    return table.path / (
        Path(first.removesuffix(files_of(table)[0])).name.strip(".") or table.path.stem
    )


def with_rows(manifest: Manifest, table: FeatureTable) -> Manifest:
    """Rows go by their files' names and by any times, never by their order."""
    files = sorted({one.file for one in manifest.utterances if one.left_out != NO_FILE})
    located = locate(manifest.root, files, table.path, table.rows)
    by_file: dict[str | None, list[tuple[float, str]]] = defaultdict(list)  # starts and lines
    for start, line in sorted((row.start or 0, line) for line, row in table.rows.items()):
        by_file[located.get(table.rows[line].file)].append((start, line))
    channels: dict[str, int | None] = {}  # that each line has been given to

    def matched(one: Utterance) -> Utterance:
        whole, near = not one.start and one.end is None, by_file[one.file]
        if not whole:
            first, last = (
                bisect(near, ((one.start or 0) + t, "")) for t in (-_SAME_TIME, _SAME_TIME)
            )
            near = near[first:last]
        own = {line: row for _, line in near if _fits(row := table.rows[line], one)}
        for line in (line for line in own if channels.setdefault(line, one.channel) != one.channel):
            raise SerError(
                f"{table.path}, line {line} fits any channel of {one.file}. Give its channel."
            )
        if len({row.imported for row in own.values()}) > 1:
            raise SerError(
                f"{table.path} has several rows for {one.id}, on lines {some_of(own, 3)}. Give one "
                "for each recording, such as openSMILE's functionals, or label each stretch."
            )
        found = next((row.imported for row in own.values() if not (whole and row.start)), None)
        return replace(one, imported=found, left_out=None if found else NO_FEATURES)

    utterances = tuple(one if one.left_out else matched(one) for one in manifest.utterances)
    if manifest.usable and not any(one.imported for one in utterances):
        line, row = next(iter(table.rows.items()))
        raise SerError(
            f"No row of {table.path} is for one of the recordings: line {line} has '{row.id}', "
            f"and they are like '{manifest.usable[0].id}' in {manifest.root}. If the features are "
            "from a copy in another folder, take that folder out of their names."
        )
    return replace(manifest, utterances=utterances, notes=(*manifest.notes, *table.notes))


def _fits(row: Utterance, one: Utterance) -> bool:
    ends_alike = one.end is None or abs((row.end or 0) - one.end) < _SAME_TIME
    return ends_alike and row.channel in (None, one.channel)
