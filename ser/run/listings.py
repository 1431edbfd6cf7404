"""A run folder's record of the files in its corpus, and of the cells in its label tables.

With that record, a command whose features are stored needs no audio.
"""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from ser.corpora.files import list_audio
from ser.corpora.tables.sheets import Sheet
from ser.corpora.unpack import paths_of
from ser.runtime.arrays import chunks
from ser.runtime.digests import digest, file_digest
from ser.runtime.progress import log
from ser.runtime.workers import Workers
from ser.store.folder import RunFolder, Update

Listing: TypeAlias = dict[str, str | None]  # a folder's files, each with its digest if one is known

_SHEETS = "sheets"  # sets the record of a folder's labels apart from its listing
_FILES_PER_TASK = 64


class Listings:
    """Some folders' files as they are now or, where the audio is gone, as they were recorded."""

    def __init__(self, run: RunFolder, folders: Iterable[Path], tables: Iterable[Path]) -> None:
        self.sheets: dict[Path, list[Sheet]] = {}  # by their source; reading the labels adds more
        self._run = run
        self._absent: list[Path] = []
        self._listings = {folder: self._list(folder) for folder in folders}
        if self._absent:  # a table often lies beside the recordings, and has gone with them
            gone = [table for table in tables if not table.exists()]
            for path in (*gone, *self._absent):
                if record := self._record(path / _SHEETS):
                    self.sheets[path] = _read_sheets(record)

    def files(self, folder: Path) -> list[str]:
        return list(self._listings[folder])

    def digests(self, paths: Sequence[Path], workers: Workers) -> dict[Path, str | OSError]:
        """A digest of each file's bytes, or why there is none. The listings remember them."""
        places = {folder: paths_of(folder, files) for folder, files in self._listings.items()}
        recorded = {
            places[folder][file]: known
            for folder, listing in self._listings.items()
            for file, known in listing.items()
        }

        def digest_of(path: Path) -> str | OSError:
            try:
                return file_digest(path)
            except FileNotFoundError as error:  # it is gone, or it is a link to what is
                if known := recorded.get(path):
                    return known
                # For one that was never read, any digest will do for which the store has nothing.
                return digest(str(path)) if self._absent else error
            except OSError as error:
                return error

        batches = (paths[part] for part in chunks(len(paths), _FILES_PER_TASK))
        found = {}
        for batch in workers.in_order(lambda batch: {p: digest_of(p) for p in batch}, batches):
            found.update(batch)
        for folder, listing in self._listings.items():
            for file in listing:
                if isinstance(new := found.get(places[folder][file]), str):
                    listing[file] = new
        return found

    def keep(self, update: Update) -> None:
        """Have them published with the command's first results."""
        records = {folder: json.dumps(listing) for folder, listing in self._listings.items()}
        for path, sheets in self.sheets.items():
            records[path / _SHEETS] = json.dumps(list(map(vars, sheets)), default=str)
        for path, content in records.items():
            update.stage(_record_name(path), "", {_record_name(path): content})

    def _list(self, folder: Path) -> Listing:
        record = self._record(folder)
        recorded: Listing = json.loads(record.read_bytes()) if record else {}
        present = [] if recorded and not folder.exists() else list_audio(folder)
        if recorded and not present:
            log.warning(f"The recordings are not in {folder}. Going on with their stored features.")
            self._absent.append(folder)
            return recorded
        return {file: recorded.get(file) for file in present}

    def _record(self, path: Path) -> Path | None:
        """The run folder's record of a folder or a table, if it has an intact one."""
        name = _record_name(path)
        return self._run.path / name if self._run.intact(name, "") else None


def _record_name(path: Path) -> str:
    return f".ser/sources/{digest(str(path))}"


def _read_sheets(record: Path) -> list[Sheet]:
    stored = json.loads(record.read_bytes())
    return [Sheet(**fields | {"path": Path(fields["path"])}) for fields in stored]
