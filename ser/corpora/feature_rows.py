"""Give each utterance its row of a feature table."""

import posixpath
from collections import defaultdict
from dataclasses import replace

from ser.corpora.feature_table import FeatureTable
from ser.corpora.files import tidy_path
from ser.corpora.manifest import NO_FILE, Manifest, Utterance
from ser.corpora.matching import locate
from ser.runtime.errors import SerError, some_of

NO_FEATURES = "no row in the feature table"

_SAME_TIME = 0.011  # seconds


def files_of(table: FeatureTable) -> list[str]:
    """Where there is no audio, the recordings that it names, from the folder that they share."""
    paths = sorted({tidy_path(row.file) for row in table.rows.values()})
    shared = posixpath.commonprefix([paths[0], paths[-1]]).rfind("/") + 1
    return [path[shared:].lstrip("/") for path in paths]


def with_rows(manifest: Manifest, table: FeatureTable) -> Manifest:
    """Rows go by their files' names and by any times, never by their order."""
    files = sorted({one.file for one in manifest.utterances if one.left_out != NO_FILE})
    located = locate(manifest.root, files, table.path, table.rows)
    by_file: dict[str | None, dict[str, Utterance]] = defaultdict(dict)
    for line, row in table.rows.items():
        by_file[located.get(row.file)][line] = row

    def matched(one: Utterance) -> Utterance:
        whole, rows = not one.start and one.end is None, by_file[one.file]
        own = {line: row for line, row in rows.items() if _fits(row, one, whole=whole)}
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
            f"and they are like '{manifest.usable[0].id}'."
        )
    return replace(manifest, utterances=utterances, notes=(*manifest.notes, *table.notes))


def _fits(row: Utterance, one: Utterance, *, whole: bool) -> bool:
    gaps = (row.start or 0) - (one.start or 0), (row.end or 0) - (one.end or row.end or 0)
    return row.channel in (None, one.channel) and (whole or max(map(abs, gaps)) < _SAME_TIME)
