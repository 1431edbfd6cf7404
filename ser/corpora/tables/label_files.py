"""Whatever holds labels, as sheets: a table of any kind, a Kaldi folder, or annotations."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from ser.corpora.files import extension, list_files, without_extension
from ser.corpora.tables.columns import Columns
from ser.corpora.tables.elan import elan_sheet, is_elan
from ser.corpora.tables.kaldi import SCRIPT, kaldi_sheet
from ser.corpora.tables.parquet import dataset_sheets, parquet_sheet
from ser.corpora.tables.records import json_sheet
from ser.corpora.tables.shapes import refuse_traces
from ser.corpora.tables.sheets import Sheet, delimited_sheet, workbook_sheet
from ser.corpora.tables.table_text import check_rows, decoded, read_bytes
from ser.corpora.tables.tiers import audacity_sheet, is_audacity, is_textgrid, textgrid_sheet
from ser.corpora.unpack import PARQUET, audio_rows, is_packed
from ser.runtime.errors import SerError

_METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
_EXTENSIONS = frozenset({"textgrid", "eaf", "txt", "csv", "jsonl", PARQUET})
_JSON = re.compile(r"(?i)\.(?:jsonl?|ndjson)(?:\.(?:gz|bz2|xz|zip))?\Z")


@dataclass(frozen=True)
class Sources:
    """Reads label files as sheets, each only once: `read` keeps what each path gave."""

    columns: Columns = field(default_factory=Columns)
    encoding: str | None = None
    read: dict[Path, list[Sheet]] = field(default_factory=dict)

    def named(self, path: Path) -> list[Sheet]:
        """The sheets of a file, or of a folder that is Kaldi's or that holds annotations."""
        if path not in self.read:
            self.read[path] = self._named(path)
        return self.read[path]

    def beside(self, root: Path, files: Sequence[str]) -> list[Sheet]:
        """The tables that hold these recordings or lie with them, or else their annotations."""
        if root not in self.read and root.is_dir():
            self.read[root] = self._in_folder(root, files)
        return self.read.get(root, [])

    def _named(self, path: Path) -> list[Sheet]:
        folder = path if path.is_dir() else path.parent
        is_column = path.name.startswith("utt2")
        if (path.is_dir() or path.name == SCRIPT or is_column) and (folder / SCRIPT).is_file():
            has_labels = is_column and path.name != "utt2spk" and "label" not in self.columns.named
            return [kaldi_sheet(folder, self.encoding, path.name if has_labels else "")]
        if not path.is_dir():
            return [self._sheet(path)]
        if sheets := self._in_folder(path, None):
            return sheets
        if sheet := self._first_table(path):
            refuse_traces(sheet)
        raise SerError(
            f"{path} is a folder, but has no {SCRIPT}, {_METADATA[0]}, TextGrids, ELAN files or "
            "Audacity labels. Name the table itself."
        )

    def _first_table(self, folder: Path) -> Sheet | None:
        with suppress(SerError):
            if tables := list_files(folder, {"csv", "tsv"}):
                return self._sheet(folder / tables[0])
        return None

    def _in_folder(self, root: Path, files: Sequence[str] | None) -> list[Sheet]:
        """The sheets of a folder's label files, or else of its Parquet shards.

        `files` are the recordings, or None if the user has named this folder for the labels.
        """
        found = list_files(root, _EXTENSIONS)
        packed = any(map(is_packed, files or ()))
        names = [] if packed else self._label_files(root, found, files)
        sheets = [
            replace(self._sheet(root / name), folder=name.rpartition("/")[0]) for name in names
        ]
        if not sheets:
            shards = [name for name in found if extension(name) == PARQUET]
            if files is not None:
                shards = [name for name in shards if audio_rows(root / name)]
            sheets = dataset_sheets(root, shards)
        check_rows(root, sum(len(sheet.rows) for sheet in sheets))
        return sheets

    def _label_files(self, root: Path, found: list[str], files: Sequence[str] | None) -> list[str]:
        """The metadata tables among those found, or else the annotations of one kind."""
        if tables := [name for name in found if PurePosixPath(name).name in _METADATA]:
            return tables
        stems = set(map(without_extension, files or ()))
        paired = [name for name in found if files is None or name.rpartition(".")[0] in stems]
        if textgrids := [name for name in paired if extension(name) == "textgrid"]:
            return textgrids
        if elan_files := [name for name in found if extension(name) == "eaf"]:
            return elan_files  # each names its recording, and so needs no pair
        texts = [name for name in paired if extension(name) == "txt"]
        return [name for name in texts if is_audacity(self._text(root / name))]

    def _text(self, path: Path) -> str:
        text, _ = decoded(path, read_bytes(path), self.encoding)
        return text

    def _no_encoding(self, kind: str) -> list[str]:
        """A note if corpus.encoding is set, which this kind of file ignores."""
        return [f"corpus.encoding has no effect on {kind}."] if self.encoding else []

    def _sheet(self, path: Path) -> Sheet:
        """Read one file, in the format that its name or its content shows."""
        if extension(path.name) in (PARQUET, "pq", "parq"):
            return parquet_sheet(path, path.name).noting(self._no_encoding("Parquet"))
        content = read_bytes(path)
        if content.startswith(b"\xd0\xcf\x11\xe0"):
            raise SerError(
                f"{path} is an XLS file or has a password. Save it as CSV or plain XLSX."
            )
        if content.startswith(b"PK\x03\x04"):
            return workbook_sheet(path, content, self.columns).noting(self._no_encoding("XLSX"))
        text, notes = decoded(path, content, self.encoding)
        if is_textgrid(text):
            return textgrid_sheet(path, text, self.columns).noting(notes)
        if is_elan(text):
            return elan_sheet(path, text, self.columns).noting(notes)
        if _JSON.search(path.name) or text.lstrip()[:2] in ('{"', "[{"):
            check_rows(path, text.count("\n{"))
            return json_sheet(path, text, self.columns).noting(notes)
        check_rows(path, max(text.count("\n"), text.count("\r")))
        if is_audacity(text) and not self.columns.by_number:
            return audacity_sheet(path, text).noting(notes)
        return delimited_sheet(path, text, self.columns).noting(notes)
