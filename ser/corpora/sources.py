"""Whatever holds labels, as sheets: a table of any kind, a Kaldi folder, or annotations."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from ser.corpora.annotations import audacity_sheet, is_audacity, is_textgrid, textgrid_sheet
from ser.corpora.columns import Columns
from ser.corpora.files import list_files, without_extension
from ser.corpora.kaldi import SCRIPT, kaldi_sheet
from ser.corpora.records import json_sheet
from ser.corpora.sheets import Sheet, delimited_sheet, workbook_sheet
from ser.corpora.text import check_rows, decoded, read_bytes
from ser.runtime.errors import SerError

_METADATA = ("metadata.csv", "metadata.jsonl")
_ANNOTATIONS = frozenset({"textgrid", "txt"})


@dataclass(frozen=True)
class Sources:
    """`read` keeps what each path gave. What is there already is not read again."""

    columns: Columns = field(default_factory=Columns)
    encoding: str | None = None
    read: dict[Path, list[Sheet]] = field(default_factory=dict)

    def named(self, path: Path) -> list[Sheet]:
        """A file, or a folder that is Kaldi's or that holds annotations."""
        if path not in self.read:
            folder = path if path.is_dir() else path.parent
            kaldi = path.is_dir() or path.name == SCRIPT or path.name.startswith("utt2")
            if kaldi and (folder / SCRIPT).is_file():
                given = path.name * (path.name != "utt2spk" and "label" not in self.columns.named)
                labels = given * given.startswith("utt2")
                self.read[path] = [kaldi_sheet(folder, self.encoding, labels)]
            elif not path.is_dir():
                self.read[path] = [self._sheet(path)]
            elif sheets := self._in_folder(path, None):
                self.read[path] = sheets
            else:
                raise SerError(
                    f"{path} is a folder, but has no {SCRIPT}, {_METADATA[0]}, TextGrids or "
                    "Audacity labels. Name the table itself."
                )
        return self.read[path]

    def beside(self, root: Path, files: Sequence[str]) -> list[Sheet]:
        """The metadata tables that lie with these recordings, or else their own annotations."""
        if root not in self.read and root.is_dir():
            self.read[root] = self._in_folder(root, set(map(without_extension, files)))
        return self.read.get(root, [])

    def _in_folder(self, root: Path, stems: set[str] | None) -> list[Sheet]:
        found = list_files(root, _ANNOTATIONS | {"csv", "jsonl"})
        if not (names := [name for name in found if PurePosixPath(name).name in _METADATA]):
            own = {name: name.rpartition(".") for name in found}
            own = {n: parts for n, parts in own.items() if stems is None or parts[0] in stems}
            grids = [name for name, parts in own.items() if parts[2].lower() == "textgrid"]
            texts = (name for name, parts in own.items() if parts[2].lower() == "txt")
            names = grids or [name for name in texts if is_audacity(self._text(root / name)[0])]
        sheets = [replace(self._sheet(root / n), folder=n.rpartition("/")[0]) for n in names]
        check_rows(root, sum(len(sheet.rows) for sheet in sheets))
        return sheets

    def _text(self, path: Path) -> tuple[str, list[str]]:
        return decoded(path, read_bytes(path), self.encoding)

    def _sheet(self, path: Path) -> Sheet:
        content = read_bytes(path)
        if content.startswith(b"\xd0\xcf\x11\xe0"):
            raise SerError(
                f"{path} is an XLS file or has a password. Save it as CSV or plain XLSX."
            )
        if content.startswith(b"PK\x03\x04"):
            ignored = ["corpus.encoding has no effect on XLSX."] * bool(self.encoding)
            return workbook_sheet(path, content, self.columns).noting(ignored)
        text, notes = decoded(path, content, self.encoding)
        if is_textgrid(text):
            return textgrid_sheet(path, text, self.columns).noting(notes)
        if path.suffix.lower() in (".json", ".jsonl", ".ndjson") or text.lstrip()[:2] in (
            '{"',
            "[{",
        ):
            check_rows(path, text.count("\n{"))
            return json_sheet(path, text, self.columns).noting(notes)
        check_rows(path, max(text.count("\n"), text.count("\r")))
        if is_audacity(text) and not self.columns.by_number:
            return audacity_sheet(path, text).noting(notes)
        return delimited_sheet(path, text, self.columns).noting(notes)
