"""Pair a table's rows with the files in a folder."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ser.corpora.files import loose_path, tails, tidy_path
from ser.corpora.manifest import NO_FILE, Manifest, Utterance
from ser.corpora.tables.channels import are_mono
from ser.corpora.tables.columns import advice
from ser.corpora.tables.consensus import join_rows
from ser.corpora.tables.label_table import Table
from ser.corpora.tables.typed_paths import PathIndex, locate
from ser.corpora.unpack import paths_of
from ser.runtime.errors import SerError, some_of

NO_ROW = "no row in the table"
NO_LABEL = "no label in the table"


def match_table(root: Path, files: Sequence[str], table: Table) -> Manifest:
    """A manifest of every row and every file, with those that lack the other left out."""
    if not (located := locate(root, files, table.path, table.rows)):
        line, row = next(iter(table.rows.items()))
        raise SerError(
            f"No file in {table.path} is in {root}: line {line} has '{row.file}', and the files "
            f"are like '{files[0]}'. Paths start at the recordings' folder. "
            f"{advice(table.header, 'file')}"
        )
    labelled = any(row.label or row.ratings for row in table.rows.values())
    rows = _joined_rows(table, located)
    if labelled and not table.questions.targets:
        for line, row in rows.items():
            if not row.label and not row.left_out:
                rows[line] = replace(row, left_out=NO_LABEL)
    _check_usable(root, table, {line: row for line, row in rows.items() if not row.left_out})

    listed = set(located.values())
    unlisted = (Utterance(file, left_out=NO_ROW) for file in files if file not in listed)
    column = ", ".join(table.questions.targets) or "label"
    why = None if labelled else f"The {column} column of {table.path} is empty. Fill it in."
    return Manifest(
        root,
        "table",
        (*rows.values(), *unlisted),
        notes=table.notes,
        why_unlabelled=why,
        speakers_from="the label table",
    )


def _joined_rows(table: Table, located: Mapping[str, str]) -> dict[str, Utterance]:
    """The utterances by their first lines, each with the file that its rows mean."""
    by_id: dict[str, dict[str, Utterance]] = defaultdict(dict)  # each utterance's rows, by line
    for line, row in table.rows.items():
        file = located.get(row.file)
        if file is None:
            row = replace(row, file=tidy_path(row.file), left_out=row.left_out or NO_FILE)
        elif file != row.file:
            row = replace(row, file=file)
        by_id[row.id][line] = row
    return {next(iter(rows)): join_rows(rows, table) for rows in by_id.values()}


def _check_usable(root: Path, table: Table, usable: Mapping[str, Utterance]) -> None:
    if table.channels_unclear:
        _check_mono(root, table.path, usable)
    _check_filled(table.path, usable, "corpus")
    for corpus in {row.corpus for row in usable.values()}:
        corpus_rows = {line: row for line, row in usable.items() if row.corpus == corpus}
        _check_filled(table.path, corpus_rows, "speaker")
        _check_filled(table.path, corpus_rows, "fold")


def share_table(files: Mapping[Path, Sequence[str]], table: Table) -> dict[Path, Table]:
    """Share the rows among the folders. One that the table is not about gets none."""
    typed = {row.file for row in table.rows.values()}
    fits: dict[Path, dict[str, int]] = {}  # how much of its file's path each typed path has right
    for folder, folder_files in files.items():
        index = PathIndex(folder, folder_files)
        matches = {path: index.find(path) for path in typed}
        found = {path: fitting[0] for path, fitting in matches.items() if fitting}
        # Bare names such as `7.wav` may fit a few files of another corpus by chance.
        named = any(_names_folder(path, file, folder) for path, file in found.items())
        if named or 2 * len(found) >= min(len(typed), len(folder_files)):
            fits[folder] = {path: index.likeness(path, file)[0] for path, file in found.items()}
    first = next(iter(fits or files))
    rows: dict[Path, dict[str, Utterance]] = defaultdict(dict)
    for line, row in table.rows.items():
        best = max((depths.get(row.file, 0) for depths in fits.values()), default=0)
        homes = [folder for folder, depths in fits.items() if depths.get(row.file) == best]
        if len(homes) > 1:
            raise SerError(
                f"{table.path}, line {line}: '{row.file}' could be in {homes[0]} or in {homes[1]}. "
                "Start its path with the folder's name, or give each folder its own --labels."
            )
        rows[homes[0] if homes else first][line] = row
    return {folder: replace(table, rows=share) for folder, share in rows.items()}


def _names_folder(typed: str, file: str, folder: Path) -> bool:
    return loose_path(f"{folder.name}/{file}") in tails(loose_path(typed))


def _check_mono(root: Path, path: Path, rows: Mapping[str, Utterance]) -> None:
    """Refuse a channel 1 that may be the first or the second, unless there is only one."""
    files = {row.file: line for line, row in rows.items() if row.channel}
    if not are_mono(paths_of(root, files).values()):
        raise SerError(
            f"{path}, line {next(iter(files.values()))}: channel 1 may be the first or the second, "
            "and no row has 0 or 2. If the table counts from 1, add --set corpus.first_channel=1; "
            "if from 0, corpus.first_channel=0."
        )


def _check_filled(path: Path, rows: Mapping[str, Utterance], column: str) -> None:
    """Refuse a column that is filled in some rows and blank in others."""
    blank = [line for line, row in rows.items() if not getattr(row, column)]
    if 0 < len(blank) < len(rows):
        raise SerError(
            f"{path} has no {column} on line {some_of(blank)}. "
            f"Fill in every {column}, or add --set corpus.columns.{column}=null."
        )
