"""Write the chain's rows: to standard output, or to a file that resumes."""

import io
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO, TypeAlias

from ser.batch.journal import Entry, journal_of, open_journal
from ser.batch.resume import refuse_edits, resumed
from ser.inference.chain import Chain, Event
from ser.inference.listening import End
from ser.inference.recordings import Recording
from ser.inference.summary import Summaries
from ser.inference.timeline import Timeline
from ser.pipeline.file import format_2_digest, model_digest
from ser.pipeline.prediction import Prediction
from ser.pipeline.recogniser import Recogniser
from ser.report.writers import WRITERS, Columns
from ser.runtime.digests import digest
from ser.runtime.errors import SerError, counted
from ser.runtime.progress import log, silenced

Sink: TypeAlias = Callable[[Timeline], None]  # gets each recording that was read to its end

# By the output's extension. One that names no format, such as .out, gets CSV.
_FORMS = {".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl", ".txt": "table"}
_NOT_WRITTEN = {
    *(".tsv", ".tab", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers"),
    *(".parquet", ".feather", ".arrow", ".sqlite", ".db", ".h5", ".npz", ".npy", ".pkl", ".mat"),
    *(".arff", ".sav", ".dta", ".rds", ".xml", ".yaml", ".yml"),
    *(".srt", ".vtt", ".ass", ".eaf", ".textgrid", ".rttm", ".ctm", ".lab"),
    *(".html", ".htm", ".md", ".tex", ".pdf", ".doc", ".docx", ".rtf", ".png", ".jpg", ".svg"),
    *(".gz", ".bz2", ".xz", ".zst", ".zip", ".ser", ".wav", ".flac", ".mp3"),
}


@dataclass(frozen=True)
class Output:
    path: Path | None  # None for standard output
    form: str  # a key of `WRITERS`
    summary: bool  # whether a row is a whole speaker or channel

    @classmethod
    def of(cls, path: Path | None, form: str | None, *, summary: bool) -> "Output":
        """Without a `form`, the path's extension decides it."""
        if path is None:
            return cls(None, form or "table", summary)
        extension = path.suffix.lower()
        if extension in _NOT_WRITTEN and not journal_of(path).exists():
            raise SerError(
                f"--output {path}: ser does not write {extension} files. Name one that ends in "
                ".csv, .json, .jsonl or .txt."
            )
        return cls(path, form or _FORMS.get(extension, "csv"), summary)

    def write_audio(
        self,
        chain: Chain,
        recordings: Sequence[Recording],
        settings: Sequence[object],
        sink: Sink | None,
    ) -> int:
        """Label the recordings, and return how many could not be read.

        A file is resumed only under the same model and `settings`.
        """
        model = chain.model
        speakers = sorted({turn.speaker for r in recordings for turn in r.turns or ()})
        if chain.names_speakers and not speakers:
            speakers = ["speaker"]  # their names are not known yet, so the heading sets the width
        columns = Columns(
            labels=model.labels,
            targets=model.targets,
            speakers=speakers,
            summary=self.summary,
            errors=self.path is not None,
        )
        if self.path is None or any(recording.live for recording in recordings):
            return self._write_once(columns, chain.label(recordings), sink)

        digests = {1: format_2_digest, 2: model_digest}  # by the journal's format

        def key(journal_format: int) -> str:
            return digest(digests[journal_format](model), *settings, self.form, self.summary)

        with open_journal(self.path, key) as journal:
            with silenced():
                self._write(columns, journal.history(), expected := io.StringIO(), sink=None)
            refuse_edits(self.path, expected.getvalue().encode(errors="backslashreplace").decode())
            with _create(self.path) as stream:
                failures = self._write(columns, resumed(journal, chain, recordings), stream, sink)
            self._keep_replaced(journal.replaced(), columns, Path(f"{self.path}.replaced"))
            return failures

    def _keep_replaced(self, entries: Sequence[Entry], columns: Columns, path: Path) -> None:
        """A changed file looks just like a new recording under an archived one's name."""
        if not entries:
            return
        with _create(path) as stream, silenced():
            events = (event for entry in entries for event in entry.events)
            self._write(columns, events, stream, sink=None)
        log.warning(f"The earlier rows of {counted(len(entries), 'changed file')} are in {path}.")

    def write_rows(self, model: Recogniser, rows: Iterable[Event]) -> None:
        """For predictions that took no time, and so need no resuming."""
        self._write_once(Columns(labels=model.labels, targets=model.targets), rows, sink=None)

    def _write_once(self, columns: Columns, events: Iterable[Event], sink: Sink | None) -> int:
        if self.path and self.path.exists():
            raise SerError(f"{self.path} exists, and ser will not overwrite it. Name another.")
        with _create(self.path) if self.path else nullcontext(sys.stdout) as stream:
            return self._write(columns, events, stream, sink)

    def _write(
        self, columns: Columns, events: Iterable[Event], stream: TextIO, sink: Sink | None
    ) -> int:
        """Write each row as it comes, and count the failures. Without a `sink`, none is kept."""
        rows: list[Prediction] = []
        summaries, failures = Summaries(), 0
        with closing(WRITERS[self.form](columns, stream)) as writer:
            for path, event in events:
                if not isinstance(event, End):
                    writer.add(str(path), event)
                    summaries.add(event)
                    if sink:
                        rows.append(event)
                    continue
                if event.failure:
                    log.error(f"{path}: {event.failure}")
                    writer.fail(str(path), event.failure)
                    failures += 1
                else:
                    writer.end_file(str(path), summaries.in_order())
                    if sink:
                        sink(Timeline(path, event.duration, rows))
                rows, summaries = [], Summaries()
        return failures


def _create(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")
