"""Find the files that the paths typed in a table mean."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import unquote

from ser.corpora.files import extension, loose_path, tails, tidy_path
from ser.corpora.manifest import Utterance
from ser.corpora.vocabulary import FILING
from ser.runtime.errors import SerError, some_of

_UPLOAD_PREFIX = re.compile(r"(?<![^/])[0-9a-f]{8,32}(?:-[0-9a-f]{4,12}){0,4}[-_](?=[^/]+\Z)")

Spelling = Callable[[str], str]  # gives a path the form in which it is compared


class PathIndex:
    """Finds files by a path typed elsewhere: longer, shorter, or in another case or format."""

    def __init__(
        self,
        root: Path,
        files: Sequence[str],
        of_file: Spelling = loose_path,
        of_row: Spelling = loose_path,
    ) -> None:
        self.files = files
        self.exact = set(files)
        self.of_file = of_file
        self.of_row = of_row
        self.base = root.resolve().as_posix()

    @cached_property
    def by_tail(self) -> dict[str, list[str]]:
        """The files by each ending of their paths."""
        index = defaultdict(list)
        for file in self.files:
            path = self.of_file(file)
            for tail in (f"/{path}", *tails(path)):  # a leading slash marks the whole path
                index[tail].append(file)
        return dict(index)

    @cached_property
    def folders(self) -> set[str]:
        """The folders directly inside the root, but for one with the root's name."""
        inside = {self.of_file(file).partition("/")[0] for file in self.files if "/" in file}
        return inside - {self.base.rpartition("/")[2].casefold()}

    def find(self, typed: str) -> list[str]:
        """The files that the typed path fits best: none, one, or several that fit alike."""
        if typed in self.exact:
            return [typed]
        path = self.of_row(typed)
        whole, *shorter = (f"/{tail}" for tail in tails(path))
        keys = [whole, path]
        # A path that starts with one of our folders means that folder, so no shorter one will do.
        if path.partition("/")[0] not in self.folders:
            keys += shorter
        files = next((self.by_tail[key] for key in keys if key in self.by_tail), [])
        if len(files) < 2:
            return files
        best = max(self.likeness(typed, file) for file in files)
        return [file for file in files if self.likeness(typed, file) == best]

    def likeness(self, typed: str, file: str) -> tuple[int, bool, bool]:
        """Rank a fit: by the parts of the path that agree, then extension, then spelling."""
        ours = tails(loose_path(f"{self.base}/{file}"))
        theirs = tails(loose_path(typed))
        shared = len(set(ours) & set(theirs))
        if shared == len(theirs) > file.count("/"):  # right and complete, if not absolute
            shared = len(ours)
        same_spelling = tidy_path(typed).endswith(tidy_path(file))
        return shared, extension(typed) == extension(file), same_spelling


def locate(
    root: Path, files: Sequence[str], table: Path, rows: Mapping[str, Utterance]
) -> dict[str, str]:
    """The file that each typed path means, where there is one."""
    index = PathIndex(root, files)
    rows = _without_other_folders(root, rows, index.exact)
    claims = _claims(index, table, rows)
    unmatched = _unmatched(rows, claims)
    if unmatched:
        for of_file, of_row in _upload_spellings(files, [row.file for row in unmatched.values()]):
            respelt = PathIndex(root, files, of_file, of_row)
            claims = _claims(respelt, table, unmatched) | claims
            unmatched = _unmatched(unmatched, claims)
    located = {}
    for file, typed in claims.items():
        # `bob/1.wav` must not take Alice's `1.wav` when another row fits better.
        if len(typed) > 1:
            best = max(index.likeness(path, file)[:2] for path in typed)
            typed = {path for path in typed if index.likeness(path, file)[:2] == best}
        located.update(dict.fromkeys(typed, file))
    return located


def _unmatched(
    rows: Mapping[str, Utterance], claims: Mapping[str, set[str]]
) -> dict[str, Utterance]:
    taken = {path for paths in claims.values() for path in paths}
    return {line: row for line, row in rows.items() if row.file not in taken}


def _upload_spellings(
    files: Sequence[str], typed: Sequence[str]
) -> list[tuple[Spelling, Spelling]]:
    """The spellings of a file and of a row to try, in order.

    Upload tools change a name, and put a random prefix before it: in the table or on the files.
    """
    bare_row = _without_prefix(typed, _from_address)
    bare_file = _without_prefix(files, _underscored)
    return [
        (_underscored, bare_row),
        (_as_uploaded, bare_row),
        (bare_file, _from_address),
        (bare_file, _as_uploaded),
    ]


def _without_other_folders(
    root: Path, rows: Mapping[str, Utterance], files: set[str]
) -> dict[str, Utterance]:
    """The rows that are not about another folder, as `bob/2.wav` is when `root` is `ann`."""
    root = root.resolve()
    folders = {line: tuple(tidy_path(row.file).split("/")[:-1]) for line, row in rows.items()}
    root_name = tidy_path(root.name).casefold()
    root_is_named = any(root_name in map(str.casefold, names) for names in folders.values())
    inside = {path.name.casefold() for path in root.glob("*/")}

    @cache
    def is_elsewhere(names: tuple[str, ...]) -> bool:
        folded = [name.casefold() for name in names if name.strip(".")]
        if not folded or root_name in folded or not inside.isdisjoint(folded):
            return False
        if FILING.fullmatch(folded[-1]):
            return False
        if root_is_named:
            return True
        return folded[-1] not in root_name and os.path.isdir(root.parent / names[-1])  # noqa: PTH112

    return {
        line: row
        for line, row in rows.items()
        if row.file in files or not is_elsewhere(folders[line])
    }


def _claims(index: PathIndex, path: Path, rows: Mapping[str, Utterance]) -> dict[str, set[str]]:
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
    """The loose path, unquoted and with underscores for spaces."""
    return loose_path(unquote(path)).replace(" ", "_")


def _from_address(path: str) -> str:
    """The underscored path, without what a web address adds to it."""
    return _underscored(re.sub(r"\A.*\?d=|\?.*", "", unquote(path)))


def _as_uploaded(path: str) -> str:
    """The path as Label Studio names an upload: `call (1)` becomes `call_1`."""
    return re.sub(r"[^-\w./]", "", loose_path(path).replace(" ", "_"))


def _without_prefix(paths: Sequence[str], spelling: Spelling) -> Spelling:
    """The spelling, also without an upload's prefix if these paths have random ones."""
    matches = (_UPLOAD_PREFIX.search(path) for path in paths)
    prefixes = (match[0] for match in matches if match)
    if not any(re.search("[a-f]", prefix) for prefix in prefixes):  # digits alone may be a date
        return spelling
    return lambda path: _UPLOAD_PREFIX.sub("", spelling(path))
