"""Predictions as a table, CSV, JSON or JSON Lines, each row written as soon as it is known.

`ser predict` loads this before its first result, so it imports nothing heavy.
"""

import json
import textwrap
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TextIO, TypeAlias

from ser.inference.summary import Summary
from ser.pipeline.prediction import Prediction
from ser.pipeline.task import NO_SPEECH
from ser.runtime.progress import log
from ser.runtime.text import csv_text, printable, rating_headers

UNREADABLE = "unreadable"

_WIDTH = 80
_FIXED = (
    "file",
    "channel",
    "start",
    "end",
    "label",
    "confidence",
    "unfamiliar",
    "speaker",
    "error",
)

Record: TypeAlias = dict[str, str | float | None]


@dataclass(frozen=True)
class Columns:
    """What the rows hold beyond a prediction."""

    labels: Sequence[str]
    speakers: Sequence[str] = ()  # their names, if the turns are known
    summary: bool = False  # whether a row is a whole speaker or channel
    errors: bool = False  # whether a file that cannot be read gets a row
    targets: Sequence[str] = ()  # the names of the model's ratings

    @cached_property
    def ratings(self) -> dict[str, str]:
        """Each target's column."""
        return dict(zip(self.targets, rating_headers(self.targets, _FIXED), strict=True))

    def record(
        self, file: str, row: Prediction, summary: Summary | None = None, error: str | None = None
    ) -> Record:
        only_rated = bool(row.ratings) and not row.probabilities
        record: Record = {
            "file": file,
            "channel": row.channel or "mix",
            "start": None if error else round(row.start, 3),
            "end": None if error else round(row.end, 3),
            "label": _rounded(row.ratings[self.targets[0]]) if only_rated else row.label,
            "confidence": _rounded(row.confidence),
            **{f"p_{label}": _rounded(row.probabilities.get(label)) for label in self.labels},
            "unfamiliar": row.unfamiliar,
        }
        ratings = {key: _rounded(row.ratings.get(name)) for name, key in self.ratings.items()}
        if not self.labels:  # beside labels they come last, so that no other column moves
            record |= ratings
        if self.speakers:
            record["speaker"] = row.speaker
        if self.summary:
            record |= self._seconds(summary or Summary(row))
        if self.errors:
            record["error"] = error
        return record | ratings

    def _seconds(self, summary: Summary) -> Record:
        seconds = {f"seconds_{label}": summary.seconds.get(label, 0.0) for label in self.labels}
        if not self.labels:
            seconds["speech_seconds"] = summary.speech_seconds
        seconds["unfamiliar_seconds"] = summary.unfamiliar_seconds
        return {key: round(value, 2) for key, value in seconds.items()}


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 6)


class Writer(ABC):
    """Nothing is written before the first row, so a command that fails early prints nothing."""

    def __init__(self, columns: Columns, stream: TextIO) -> None:
        self.columns, self._stream, self._started = columns, stream, False

    def add(self, file: str, row: Prediction) -> None:
        if not self.columns.summary:
            self._row(self.columns.record(file, row))

    def end_file(self, file: str, summaries: Sequence[Summary]) -> None:
        for summary in summaries:
            if self.columns.summary:
                self._row(self.columns.record(file, summary.overall, summary))
            if summary.rows > 1:
                self._remark(f"{file}: {_in_words(summary)}")

    def fail(self, file: str, reason: str) -> None:
        if self.columns.errors:
            self._row(self.columns.record(file, Prediction(None, 0, 0, UNREADABLE), error=reason))

    def close(self) -> None:
        self._stream.flush()

    @abstractmethod
    def _row(self, record: Record) -> None: ...

    def _remark(self, text: str) -> None:
        if not self.columns.summary:
            log.info(text)

    def _write(self, text: str) -> None:
        self._started = True
        self._stream.write(text)
        self._stream.flush()


class TableWriter(Writer):
    """The file comes last or, if it would pass 80 columns there, on a line above its rows."""

    _named = ""

    def _row(self, record: Record) -> None:
        if not self._started:
            headings = ["label", "conf"] if self.columns.labels else []
            said = [*headings, *self.columns.targets]
            self._line(self._cells("ch.", "speaker", "start", "end", said) + "file")
        start, end = (
            "" if record[key] is None else f"{record[key]:.2f}" for key in ("start", "end")
        )
        speaker = str(record.get("speaker") or "")
        cells = self._cells(str(record["channel"]), speaker, start, end, self._said(record))
        remark = record.get("error") or ("unfamiliar" if record["unfamiliar"] else "")
        file, doubt = record["file"], f" ({remark})" if remark else ""
        if _width(f"{cells}{file}{doubt}") <= _WIDTH:
            self._line(f"{cells}{file}{doubt}")
            return
        if self._named != file:
            self._line(f"{file}:")
            self._named = str(file)
        self._line((cells + doubt.strip()).rstrip())

    def _remark(self, text: str) -> None:
        for line in textwrap.wrap(printable(text), _WIDTH, subsequent_indent="  "):
            self._line(line)

    def _said(self, record: Record) -> list[str]:
        """The label and its confidence, if the model has labels, and then any ratings."""
        label, confidence = record["label"], record["confidence"]
        values = (record[key] for key in self.columns.ratings.values())
        ratings = ["" if value is None else f"{value:.2f}" for value in values]
        if self.columns.labels:
            return [str(label), "" if confidence is None else f"{confidence:.0%}", *ratings]
        if isinstance(label, str):  # no-speech or unreadable
            ratings[0] = label
        return ratings

    def _cells(self, channel: str, speaker: str, start: str, end: str, said: Sequence[str]) -> str:
        columns, parts = self.columns, []
        who = f" {_padded(speaker, ['speaker', *columns.speakers])}" if columns.speakers else ""
        if columns.labels:
            label, confidence, *said = said
            parts = [_padded(label, [*columns.labels, NO_SPEECH]), f"{confidence:>4}"]
        for text, target in zip(said, columns.targets, strict=True):
            parts.append(_padded(text, [target, NO_SPEECH]))
        return f"{channel:3}{who} {start:>8} {end:>8}  {' '.join(parts)}  "

    def _line(self, text: str) -> None:
        self._write(printable(text) + "\n")


class CsvWriter(Writer):
    def close(self) -> None:
        if not self._started:
            self._line(list(self.columns.record("", Prediction(None, 0, 0))))

    def _row(self, record: Record) -> None:
        if not self._started:
            self._line(list(record))
        chances = ("confidence", *(f"p_{label}" for label in self.columns.labels))
        decimals = {key: f"{record[key]:.6f}" for key in chances if record[key] is not None}
        cells = record | decimals | {"unfamiliar": json.dumps(record["unfamiliar"])}
        self._line(list(cells.values()))

    def _line(self, cells: Sequence[object]) -> None:
        # A file must read back intact; a terminal must not be steered.
        line = csv_text([cells]).removesuffix("\n")
        self._write((printable(line) if self._stream.isatty() else line) + "\n")


class JsonWriter(Writer):
    def _row(self, record: Record) -> None:
        self._write((",\n" if self._started else "[\n") + json.dumps(record))

    def close(self) -> None:
        self._write("\n]\n" if self._started else "[]\n")


class JsonLinesWriter(Writer):
    def _row(self, record: Record) -> None:
        self._write(json.dumps(record) + "\n")


WRITERS: dict[str, type[Writer]] = {
    "table": TableWriter,
    "csv": CsvWriter,
    "json": JsonWriter,
    "jsonl": JsonLinesWriter,
}


def _in_words(summary: Summary) -> str:
    overall, total = summary.overall, summary.speech_seconds
    text = f"{overall.text} overall"
    if overall.speaker:
        text += f" for {overall.speaker}"
    if overall.channel:
        text += f" on channel {overall.channel}"
    if overall.unfamiliar:
        text += " (unfamiliar)"
    text += f"; {total:.1f} s of speech"
    if ranked := sorted(summary.seconds.items(), key=lambda pair: -pair[1]):
        text += ": " + ", ".join(f"{label} {seconds / total:.0%}" for label, seconds in ranked)
    if summary.unfamiliar_seconds:
        text += f"; {summary.unfamiliar_seconds / total:.0%} of it unfamiliar"
    return text


def _padded(text: str, fellows: Sequence[str]) -> str:
    return text + " " * (max(map(_width, fellows)) - _width(text))


def _width(text: str) -> int:
    """In a terminal, where a Chinese character takes two columns."""
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in printable(text))
