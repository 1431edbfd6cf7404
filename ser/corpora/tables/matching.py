"""Pair a table's rows with the files in a folder."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import unquote

from ser.corpora.files import extension, loose_path, tails, tidy_path
from ser.corpora.manifest import NO_FILE, Manifest, Utterance
from ser.corpora.tables.channels import are_mono
from ser.corpora.tables.columns import advice
from ser.corpora.tables.consensus import as_one
from ser.corpora.tables.label_table import Table
from ser.corpora.unpack import paths_of
from ser.corpora.vocabulary import FILING
from ser.runtime.errors import SerError, some_of

NO_ROW = "no row in the table"
NO_LABEL = "no label in the table"

_UPLOAD_PREFIX = re.compile(r"(?<![^/])[0-9a-f]{8,32}(?:-[0-9a-f]{4,12}){0,4}[-_](?=[^/]+\Z)")

Spelling = Callable[[str], str]


class _Index:
    """Finds files by a path typed elsewhere: longer, shorter, or in another case or format."""

    def __init__(
        self,
        root: Path,
        files: Sequence[str],
        of_file: Spelling = loose_path,
        of_row: Spelling = loose_path,
    ) -> None:
        self.files, self.exact, self.of_file, self.of_row = files, set(files), of_file, of_row
        self.base = root.resolve().as_posix()

    @cached_property
    def by_tail(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for file in self.files:
            path = self.of_file(file)
            for tail in (f"/{path}", *tails(path)):  # a leading slash marks the whole path
                index[tail].append(file)
        return dict(index)

    @cached_property
    def folders(self) -> set[str]:
        inside = {self.of_file(file).partition("/")[0] for file in self.files if "/" in file}
        return inside - {self.base.rpartition("/")[2].casefold()}

    def find(self, typed: str) -> list[str]:
        if typed in self.exact:
            return [typed]
        path = self.of_row(typed)
        whole, *shorter = (f"/{tail}" for tail in tails(path))
        if path.partition("/")[0] in self.folders:  # then it starts here, and means that folder
            shorter = []
        files = next(filter(None, map(self.by_tail.get, (whole, path, *shorter))), [])
        if len(files) < 2:
            return files
        best = max(self.likeness(typed, file) for file in files)
        return [file for file in files if self.likeness(typed, file) == best]

    def likeness(self, typed: str, file: str) -> tuple[int, bool, bool]:
        """How much of the file's own path the typed one has right."""
        ours, theirs = tails(loose_path(f"{self.base}/{file}")), tails(loose_path(typed))
        shared = len(set(ours) & set(theirs))
        if shared == len(theirs) > file.count("/"):  # right and complete, if not absolute
            shared = len(ours)
        same_spelling = tidy_path(typed).endswith(tidy_path(file))
        return shared, extension(typed) == extension(file), same_spelling


def match_table(root: Path, files: Sequence[str], table: Table) -> Manifest:
    """Every row and every file, with those that lack the other left out."""
    if not (located := locate(root, files, table.path, table.rows)):
        line, row = next(iter(table.rows.items()))
        raise SerError(
            f"No file in {table.path} is in {root}: line {line} has '{row.file}', and the files "
            f"are like '{files[0]}'. Paths start at the recordings' folder. "
            f"{advice(table.header, 'file')}"
        )
    labelled = any(row.label or row.ratings for row in table.rows.values())
    same: dict[str, dict[str, Utterance]] = defaultdict(dict)  # each utterance's rows, by line
    for line, row in table.rows.items():
        if (file := located.get(row.file)) is None:
            row = replace(row, file=tidy_path(row.file), left_out=row.left_out or NO_FILE)
        elif file != row.file:
            row = replace(row, file=file)
        same[row.id][line] = row
    rows = {next(iter(own)): as_one(own, table) for own in same.values()}
    for line, row in rows.items():
        if labelled and not (row.label or table.questions.targets or row.left_out):
            rows[line] = replace(row, left_out=NO_LABEL)

    usable = {line: row for line, row in rows.items() if not row.left_out}
    if table.channels_unclear:
        _check_mono(root, table.path, usable)
    _check_filled(table.path, usable, "corpus")
    for corpus in {row.corpus for row in usable.values()}:
        own = {line: row for line, row in usable.items() if row.corpus == corpus}
        _check_filled(table.path, own, "speaker")
        _check_filled(table.path, own, "fold")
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


def share_table(files: Mapping[Path, Sequence[str]], table: Table) -> dict[Path, Table]:
    """Each folder's own rows. A folder that the table is not about gets none."""
    typed = {row.file for row in table.rows.values()}
    fits: dict[Path, dict[str, int]] = {}  # how much of its file's path each typed path has right
    for folder, own in files.items():
        index = _Index(folder, own)
        found = {path: matches[0] for path in typed if (matches := index.find(path))}
        # Bare names such as `7.wav` may fit a few files of another corpus by chance.
        named = any(_names_folder(path, file, folder) for path, file in found.items())
        if named or 2 * len(found) >= min(len(typed), len(own)):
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
    return {folder: replace(table, rows=own) for folder, own in rows.items()}


def _names_folder(typed: str, file: str, folder: Path) -> bool:
    return loose_path(f"{folder.name}/{file}") in tails(loose_path(typed))


def _check_mono(root: Path, path: Path, rows: Mapping[str, Utterance]) -> None:
    """Channel 1 means the same however channels are counted only if there is no other."""
    files = {row.file: line for line, row in rows.items() if row.channel}
    if not are_mono(paths_of(root, files).values()):
        raise SerError(
            f"{path}, line {next(iter(files.values()))}: channel 1 may be the first or the second, "
            "and no row has 0 or 2. If the table counts from 1, add --set corpus.first_channel=1; "
            "if from 0, corpus.first_channel=0."
        )


def _check_filled(path: Path, rows: Mapping[str, Utterance], column: str) -> None:
    blank = [line for line, row in rows.items() if not getattr(row, column)]
    if 0 < len(blank) < len(rows):
        raise SerError(
            f"{path} has no {column} on line {some_of(blank)}. "
            f"Fill in every {column}, or add --set corpus.columns.{column}=null."
        )


def locate(
    root: Path, files: Sequence[str], table: Path, rows: Mapping[str, Utterance]
) -> dict[str, str]:
    """The file that each typed path means, where there is one."""
    index = _Index(root, files)
    rows = _about(root, rows, index.exact)
    claims = _claims(index, table, rows)
    # Upload tools change a name, and put a random prefix before it: in the table or on the files.
    taken = {path for paths in claims.values() for path in paths}
    if rest := {line: row for line, row in rows.items() if row.file not in taken}:
        typed_paths = [row.file for row in rest.values()]
        spellings: list[tuple[Spelling, Spelling]] = [  # of a file, and of a row
            (_underscored, _without_prefix(typed_paths, _from_address)),
            (_as_uploaded, _without_prefix(typed_paths, _from_address)),
            (_without_prefix(files, _underscored), _from_address),
            (_without_prefix(files, _underscored), _as_uploaded),
        ]
        for of_file, of_row in spellings:
            more = _claims(_Index(root, files, of_file, of_row), table, rest)
            claims = more | claims
            taken = {path for paths in claims.values() for path in paths}
            rest = {line: row for line, row in rest.items() if row.file not in taken}
    located = {}
    for file, typed in claims.items():
        # `bob/1.wav` must not take Alice's `1.wav` when a row of its own fits better.
        if len(typed) > 1:
            best = max(index.likeness(path, file)[:2] for path in typed)
            typed = {path for path in typed if index.likeness(path, file)[:2] == best}
        located.update(dict.fromkeys(typed, file))
    return located


def _about(root: Path, rows: Mapping[str, Utterance], files: set[str]) -> dict[str, Utterance]:
    """Without those that are about another folder, such as `bob/2.wav` when `root` is `ann`."""
    root, folders = (
        root.resolve(),
        {line: tidy_path(r.file).split("/")[:-1] for line, r in rows.items()},
    )
    own = tidy_path(root.name).casefold()
    named = any(own in map(str.casefold, names) for names in folders.values())
    inside = {path.name.casefold() for path in root.glob("*/")}

    @cache
    def elsewhere(*names: str) -> bool:
        plain = [name.casefold() for name in names if name.strip(".")]
        if not plain or own in plain or not inside.isdisjoint(plain) or FILING.fullmatch(plain[-1]):
            return False
        return named or (plain[-1] not in own and os.path.isdir(root.parent / names[-1]))  # noqa: PTH112

    return {
        line: row
        for line, row in rows.items()
        if row.file in files or not elsewhere(*folders[line])
    }


def _claims(index: _Index, path: Path, rows: Mapping[str, Utterance]) -> dict[str, set[str]]:
    """The typed paths that fit each file."""
    claims = defaultdict(set)
    for line, row in rows.items():
        found = index.find(row.file)
        if len(found) > 1:
            raise SerError(
                f"{path}, line {line}: '{row.file}' could be {some_of(found)}. "
                f"Give its whole path from {index.base}."
            )
        if found:
            claims[found[0]].add(row.file)
    return claims


def _underscored(path: str) -> str:
    return loose_path(unquote(path)).replace(" ", "_")


def _from_address(path: str) -> str:
    """Without what an address adds to a path."""
    return _underscored(re.sub(r"\A.*\?d=|\?.*", "", unquote(path)))


def _as_uploaded(path: str) -> str:
    """As Label Studio names an upload: `call (1)` becomes `call_1`."""
    return re.sub(r"[^-\w./]", "", loose_path(path).replace(" ", "_"))


def _without_prefix(paths: Sequence[str], spelling: Spelling) -> Spelling:
    """The spelling, also without an upload's prefix if these paths have random ones."""
    prefixes = (found[0] for path in paths if (found := _UPLOAD_PREFIX.search(path)))
    if not any(re.search("[a-f]", prefix) for prefix in prefixes):  # digits alone may be a date
        return spelling
    return lambda path: _UPLOAD_PREFIX.sub("", spelling(path))
