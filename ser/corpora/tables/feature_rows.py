"""Give each utterance its row of a feature table."""

from bisect import bisect
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from ser.corpora.files import from_shared_folder, tidy_path
from ser.corpora.manifest import NO_FILE, Manifest, Utterance
from ser.corpora.tables.feature_table import FeatureTable
from ser.corpora.tables.typed_paths import locate
from ser.runtime.errors import SerError, some_of

NO_FEATURES = "no row in the feature table"

_TOLERANCE_SECONDS = 0.011


def files_of(table: FeatureTable) -> list[str]:
    """The recordings that the table names, as paths from the folder that they share."""
    return from_shared_folder(sorted({tidy_path(row.file) for row in table.rows.values()}))


def stand_in_root(table: FeatureTable) -> Path:
    """A folder that cannot exist, named after the recordings' folder or else after the table."""
    first = min(tidy_path(row.file) for row in table.rows.values())
    shared_folder = Path(first.removesuffix(files_of(table)[0]))
    return table.path / (shared_folder.name.strip(".") or table.path.stem)


def with_rows(manifest: Manifest, table: FeatureTable) -> Manifest:
    """Give each utterance its features. Rows go by file names and times, never by their order."""
    finder = _RowFinder(manifest, table)
    utterances = []
    for utterance in manifest.utterances:
        if not utterance.left_out:
            features = finder.features_of(utterance)
            left_out = None if features else NO_FEATURES
            utterance = replace(utterance, imported=features, left_out=left_out)
        utterances.append(utterance)
    if manifest.usable and not any(utterance.imported for utterance in utterances):
        line, row = next(iter(table.rows.items()))
        raise SerError(
            f"No row of {table.path} is for one of the recordings: line {line} has '{row.id}', "
            f"and they are like '{manifest.usable[0].id}' in {manifest.root}. If the features are "
            "from a copy in another folder, take that folder out of their names."
        )
    return replace(manifest, utterances=tuple(utterances), notes=(*manifest.notes, *table.notes))


class _RowFinder:
    """Finds the row of a feature table that is for an utterance."""

    def __init__(self, manifest: Manifest, table: FeatureTable) -> None:
        files = sorted({u.file for u in manifest.utterances if u.left_out != NO_FILE})
        located = locate(manifest.root, files, table.path, table.rows)
        self.table = table
        self.starts: dict[str | None, list[tuple[float, str]]] = defaultdict(list)  # with lines
        for start, line in sorted((row.start or 0, line) for line, row in table.rows.items()):
            self.starts[located.get(table.rows[line].file)].append((start, line))
        self.channels: dict[str, int | None] = {}  # that each line has been given to

    def features_of(self, utterance: Utterance) -> bytes | None:
        """The values of its row, or None if it has no row."""
        path = self.table.path
        rows = self._fitting(utterance)
        for line in rows:
            if self.channels.setdefault(line, utterance.channel) != utterance.channel:
                raise SerError(
                    f"{path}, line {line} fits any channel of {utterance.file}. Give its channel."
                )
        if len({row.imported for row in rows.values()}) > 1:
            raise SerError(
                f"{path} has several rows for {utterance.id}, on lines {some_of(rows, 3)}. Give "
                "one for each recording, such as openSMILE's functionals, or label each stretch."
            )
        for row in rows.values():
            if not (_is_whole(utterance) and row.start):
                return row.imported
        return None

    def _fitting(self, utterance: Utterance) -> dict[str, Utterance]:
        """By line, the rows with its file, times and channel. Any times fit a whole recording."""
        starts = self.starts[utterance.file]
        if not _is_whole(utterance):
            start = utterance.start or 0
            first = bisect(starts, (start - _TOLERANCE_SECONDS, ""))
            last = bisect(starts, (start + _TOLERANCE_SECONDS, ""))
            starts = starts[first:last]
        rows = self.table.rows
        return {line: rows[line] for _, line in starts if _fits(rows[line], utterance)}


def _is_whole(utterance: Utterance) -> bool:
    return not utterance.start and utterance.end is None


def _fits(row: Utterance, utterance: Utterance) -> bool:
    """Whether the row has the utterance's end and channel."""
    ends_alike = utterance.end is None or abs((row.end or 0) - utterance.end) < _TOLERANCE_SECONDS
    return ends_alike and row.channel in (None, utterance.channel)
