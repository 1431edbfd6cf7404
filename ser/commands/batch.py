"""`ser predict` from its inputs to where its rows go: standard output, or a file that resumes."""

import functools
import io
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from ser.commands.predict import STDIN, Event, Segmentation, predict_files
from ser.commands.present import TimelineSink, present
from ser.pipeline.file import model_digest
from ser.pipeline.recogniser import Recogniser
from ser.report.predictions import WRITERS, Columns
from ser.runtime.digests import digest
from ser.runtime.errors import SerError
from ser.runtime.progress import silenced
from ser.runtime.workers import Workers

_FORMS = {".json": "json", ".jsonl": "jsonl", ".txt": "table"}  # by the output's extension


def run_batch(
    model: Recogniser,
    files: Sequence[Path],
    how: Segmentation,
    workers: Workers,
    *,
    form: str | None,
    summary: bool,
    output: Path | None,
    sink: TimelineSink | None,
) -> int:
    """Returns how many of the files could not be read."""
    speakers = sorted({turn.speaker for own in (how.turns or {}).values() for turn in own})
    columns = Columns(model.labels, speakers, summary, output is not None, model.targets)
    form = form or _form_of(output)
    predict = functools.partial(predict_files, model, how=how, workers=workers)

    def write(events: Iterable[Event], stream: TextIO, sink: TimelineSink | None) -> int:
        with closing(WRITERS[form](columns, stream)) as writer:
            return present(events, writer, sink)

    if output is None:
        return write(predict(files), sys.stdout, sink)
    if STDIN in files:  # a stream cannot be read again, so there is nothing to resume
        with _create(output, new=True) as stream:
            return write(predict(files), stream, sink)

    from ser.commands.resume import open_journal, refuse_edits

    weights = model_digest(model)
    options = repr(replace(how, turns=None)), bool(how.turns), form, summary
    with open_journal(output, digest(weights, *options)) as journal:
        with silenced():
            write(journal.history, expected := io.StringIO(), None)
        refuse_edits(output, expected.getvalue().encode(errors="backslashreplace").decode())
        with _create(output) as stream:
            stamps = {path: _stamp(path, how) for path in files}
            events = journal.resumed(stamps, predict, separable=not model.per_speaker)
            return write(events, stream, sink)


def _stamp(path: Path, how: Segmentation) -> str:
    """It changes when the file's predictions may."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return digest(status.st_size, status.st_mtime_ns, repr(how.turns and how.turns.get(path)))


def write_events(
    model: Recogniser, events: Iterable[Event], form: str | None, output: Path | None
) -> None:
    """For predictions that took no time, and so need no resuming."""
    columns = Columns(model.labels, targets=model.targets)
    with (
        _create(output, new=True) if output else nullcontext(sys.stdout) as stream,
        closing(WRITERS[form or _form_of(output)](columns, stream)) as writer,
    ):
        present(events, writer)


def _form_of(output: Path | None) -> str:
    return _FORMS.get(output.suffix.lower(), "csv") if output else "table"


def _create(path: Path, *, new: bool = False) -> TextIO:
    if new and path.exists():
        raise SerError(f"{path} exists, and ser will not overwrite it. Name another.")
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")
