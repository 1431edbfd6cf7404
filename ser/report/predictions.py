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

from ser.pipeline.prediction import Prediction
from ser.pipeline.task import NO_SPEECH
from ser.pipeline.timeline import Summary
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
    targets: Sequence[str] = ()  # of a model of ratings, which has no labels

    @cached_property
    def ratings(self) -> dict[str, str]:
        """Each target's column."""
        return dict(zip(self.targets, rating_headers(self.targets, _FIXED), strict=True))

    def record(
        self, file: str, row: Prediction, summary: Summary | None = None, error: str | None = None
    ) -> Record:
        chances = {"confidence": row.confidence}
        chances |= {f"p_{label}": row.probabilities.get(label) for label in self.labels}
        record: Record = {
            "file": file,
            "channel": row.channel or "mix",
            "start": None if error else round(row.start, 3),
            "end": None if error else round(row.end, 3),
            "label": float(row.label) if row.ratings else row.label,
            **{key: None if p is None else round(p, 6) for key, p in chances.items()},
            "unfamiliar": row.unfamiliar,
        }
        for name, key in self.ratings.items():
            record[key] = round(row.ratings[name], 6) if row.ratings else None
        if self.speakers:
            record["speaker"] = row.speaker
        if self.summary:
            spent = summary or Summary()
            seconds = {f"seconds_{label}": spent.seconds.get(label, 0.0) for label in self.labels}
            seconds |= {"speech_seconds": row.speech_seconds} if self.targets else {}
            seconds["unfamiliar_seconds"] = spent.unfamiliar_seconds
            record |= {key: round(value, 2) for key, value in seconds.items()}
        if self.errors:
            record["error"] = error
        return record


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
            said = self.columns.targets or ("label", "conf")
            self._line(self._cells("ch.", "speaker", "start", "end", *said) + "file")
        cells = self._cells(
            str(record["channel"]),
            str(record.get("speaker") or ""),
            *("" if record[key] is None else f"{record[key]:.2f}" for key in ("start", "end")),
            *self._said(record),
        )
        file, remark = (
            record["file"],
            record.get("error") or "unfamiliar" * bool(record["unfamiliar"]),
        )
        doubt = f" ({remark})" if remark else ""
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
        label, sure = record["label"], record["confidence"]
        if not self.columns.targets:
            return [str(label), "" if sure is None else f"{sure:.0%}"]
        if isinstance(label, str):
            return [label, *[""] * (len(self.columns.targets) - 1)]
        return [f"{record[key]:.2f}" for key in self.columns.ratings.values()]

    def _cells(self, *cells: str) -> str:
        channel, speaker, start, end, *said = cells
        speakers = self.columns.speakers
        who = f" {_padded(speaker, ['speaker', *speakers])}" if speakers else ""
        if targets := self.columns.targets:
            what = " ".join(_padded(a, [b, NO_SPEECH]) for a, b in zip(said, targets, strict=True))
        else:
            what = f"{_padded(said[0], [*self.columns.labels, NO_SPEECH])} {said[1]:>4}"
        return f"{channel:3}{who} {start:>8} {end:>8}  {what}  "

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
    overall, total = summary.overall, sum(summary.seconds.values())
    ranked = sorted(summary.seconds.items(), key=lambda pair: -pair[1])
    shares = ", ".join(f"{label} {seconds / total:.0%}" for label, seconds in ranked)
    shares = "" if overall.ratings else f": {shares}"
    if summary.unfamiliar_seconds:
        shares += f"; {summary.unfamiliar_seconds / total:.0%} of it unfamiliar"
    who = f" for {overall.speaker}" if overall.speaker else ""
    where = f" on channel {overall.channel}" if overall.channel else ""
    doubt = " (unfamiliar)" * overall.unfamiliar
    return f"{overall.text} overall{who}{where}{doubt}; {total:.1f} s of speech{shares}"


def _padded(text: str, fellows: Sequence[str]) -> str:
    return text + " " * (max(map(_width, fellows)) - _width(text))


def _width(text: str) -> int:
    """In a terminal, where a Chinese character takes two columns."""
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in printable(text))
