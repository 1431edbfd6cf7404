"""`ser predict` from its inputs to where its rows go: standard output, or a file that resumes."""

import functools
import hashlib
import io
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TextIO

from ser.commands.journal import journal_of, open_journal
from ser.commands.predict import STDIN, Event, Segmentation, predict_files
from ser.commands.present import TimelineSink, present
from ser.commands.resume import refuse_edits, resumed
from ser.pipeline.file import model_digest, to_bytes
from ser.pipeline.recogniser import Recogniser
from ser.report.predictions import WRITERS, Columns
from ser.runtime.digests import digest
from ser.runtime.errors import SerError
from ser.runtime.progress import silenced
from ser.runtime.workers import Workers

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


def run_batch(
    model: Recogniser,
    files: Sequence[Path],
    how: Segmentation,
    workers: Workers,
    *,
    form: str,
    summary: bool,
    output: Path | None,
    sink: TimelineSink | None,
) -> int:
    """Returns how many of the files could not be read."""
    speakers = sorted({turn.speaker for own in (how.turns or {}).values() for turn in own})
    columns = Columns(model.labels, speakers, summary, output is not None, model.targets)
    predict = functools.partial(predict_files, model, how=how, workers=workers)

    def write(events: Iterable[Event], stream: TextIO, sink: TimelineSink | None) -> int:
        with closing(WRITERS[form](columns, stream)) as writer:
            return present(events, writer, sink)

    if output is None:
        return write(predict(files), sys.stdout, sink)
    if STDIN in files:  # a stream cannot be read again, so there is nothing to resume
        with _create(output, new=True) as stream:
            return write(predict(files), stream, sink)

    with open_journal(output, _journal_keys(model, how, form, summary)) as journal:
        with silenced():
            write(journal.history(), expected := io.StringIO(), None)
        refuse_edits(output, expected.getvalue().encode(errors="backslashreplace").decode())
        events = resumed(journal, files, how.turns or {}, predict, separable=not model.per_speaker)
        with _create(output) as stream:
            return write(events, stream, sink)


def _journal_keys(model: Recogniser, how: Segmentation, form: str, summary: bool) -> dict[int, str]:
    """A digest of the model and the options, as each format of the journal makes it."""
    options = (
        f"Segmentation(per_channel={how.per_channel}, pause={how.pause}, whole={how.whole}, "
        f"turns=None, speakers={how.speakers!r}, raw={how.raw!r})",
        bool(how.turns),
        form,
        summary,
    )
    as_first_saved = hashlib.sha256(to_bytes(model, written_by="0.2.0")).hexdigest()
    return {1: digest(as_first_saved, *options), 2: digest(model_digest(model), *options)}


def write_events(
    model: Recogniser, events: Iterable[Event], form: str, output: Path | None
) -> None:
    """For predictions that took no time, and so need no resuming."""
    columns = Columns(model.labels, targets=model.targets)
    with (
        _create(output, new=True) if output else nullcontext(sys.stdout) as stream,
        closing(WRITERS[form](columns, stream)) as writer,
    ):
        present(events, writer)


def output_form(output: Path | None, named: str | None) -> str:
    """The format of the rows: the one that --format has `named`, or else the output's own."""
    if output is None:
        return named or "table"
    extension = output.suffix.lower()
    if extension in _NOT_WRITTEN and not journal_of(output).exists():
        raise SerError(
            f"--output {output}: ser does not write {extension} files. Name one that ends in .csv, "
            ".json, .jsonl or .txt."
        )
    return named or _FORMS.get(extension, "csv")


def _create(path: Path, *, new: bool = False) -> TextIO:
    if new and path.exists():
        raise SerError(f"{path} exists, and ser will not overwrite it. Name another.")
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")
