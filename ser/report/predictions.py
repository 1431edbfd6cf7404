"""Predictions as a table, CSV or JSON, each row written as soon as it is known.

`ser predict` loads this before its first result, so it imports nothing heavy.
"""

import json
import textwrap
import unicodedata
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TextIO

from ser.pipeline.prediction import Prediction, summarise
from ser.pipeline.task import NO_SPEECH
from ser.runtime.progress import log
from ser.runtime.text import csv_text, printable

_WIDTH = 80


class Writer(ABC):
    """Nothing is written before the first row, so a command that fails early prints nothing."""

    def __init__(self, labels: Sequence[str], stream: TextIO) -> None:
        self._labels, self._stream, self._started = labels, stream, False

    @abstractmethod
    def add(self, file: str, prediction: Prediction) -> None: ...

    def end_file(self, file: str, timeline: list[Prediction]) -> None:
        for summary in _summaries(timeline):
            log.info(f"{file}: {summary}")

    def close(self) -> None:
        self._stream.flush()

    def _write(self, text: str) -> None:
        self._started = True
        self._stream.write(text)
        self._stream.flush()

    def _record(self, file: str, prediction: Prediction) -> dict[str, str | float | None]:
        chances = {"confidence": prediction.confidence} | {
            f"p_{label}": prediction.probabilities.get(label) for label in self._labels
        }
        return {
            "file": file,
            "channel": prediction.channel or "mix",
            "start": round(prediction.start, 3),
            "end": round(prediction.end, 3),
            "label": prediction.label,
            **{key: None if p is None else round(p, 6) for key, p in chances.items()},
            "unfamiliar": prediction.unfamiliar,
        }


class TableWriter(Writer):
    """The file comes last or, if it would pass 80 columns there, on a line above its rows."""

    _named = ""

    def add(self, file: str, prediction: Prediction) -> None:
        if not self._started:
            self._line(self._cells("ch.", "start", "end", "label", "conf") + "file")
        cells = self._cells(
            str(prediction.channel or "mix"),
            f"{prediction.start:.2f}",
            f"{prediction.end:.2f}",
            prediction.label,
            "" if prediction.confidence is None else f"{prediction.confidence:.0%}",
        )
        doubt = " (unfamiliar)" * prediction.unfamiliar
        if _width(cells + file + doubt) <= _WIDTH:
            self._line(cells + file + doubt)
            return
        if self._named != file:
            self._line(f"{file}:")
            self._named = file
        self._line((cells + doubt.strip()).rstrip())

    def end_file(self, file: str, timeline: list[Prediction]) -> None:
        for summary in _summaries(timeline):
            for line in textwrap.wrap(
                printable(f"{file}: {summary}"), _WIDTH, subsequent_indent="  "
            ):
                self._line(line)

    def _cells(self, channel: str, start: str, end: str, label: str, sure: str) -> str:
        widest = max(_width(name) for name in (*self._labels, NO_SPEECH))
        return (
            f"{channel:3} {start:>8} {end:>8}  {label}{' ' * (widest - _width(label))} {sure:>4}  "
        )

    def _line(self, text: str) -> None:
        self._write(printable(text) + "\n")


class CsvWriter(Writer):
    def add(self, file: str, prediction: Prediction) -> None:
        record = self._record(file, prediction)
        if not self._started:
            self._row(list(record))
        _, channel, start, end, label, *chances, unfamiliar = record.values()
        decimals = (None if p is None else f"{p:.6f}" for p in chances)
        self._row([file, channel, start, end, label, *decimals, json.dumps(unfamiliar)])

    def close(self) -> None:
        if not self._started:
            self._row(list(self._record("", Prediction(None, 0, 0))))

    def _row(self, cells: Sequence[object]) -> None:
        # A file must read back intact; a terminal must not be steered.
        row = csv_text([cells]).removesuffix("\n")
        self._write((printable(row) if self._stream.isatty() else row) + "\n")


class JsonWriter(Writer):
    def add(self, file: str, prediction: Prediction) -> None:
        self._write(
            (",\n" if self._started else "[\n") + json.dumps(self._record(file, prediction))
        )

    def close(self) -> None:
        self._write("\n]\n" if self._started else "[]\n")


WRITERS: dict[str, type[Writer]] = {"table": TableWriter, "csv": CsvWriter, "json": JsonWriter}


def _summaries(timeline: Sequence[Prediction]) -> Iterator[str]:
    """A line for each channel that has several segments."""
    for overall in summarise(timeline):
        parts = [part for part in timeline if part.channel == overall.channel]
        if len(parts) < 2:
            continue
        seconds: dict[str, float] = defaultdict(float)
        for part in parts:
            seconds[part.label] += part.end - part.start
        total, ranked = sum(seconds.values()), sorted(seconds, key=lambda label: -seconds[label])
        shares = ", ".join(f"{label} {seconds[label] / total:.0%}" for label in ranked)
        where = f" on channel {overall.channel}" if overall.channel else ""
        doubt = " (unfamiliar)" * overall.unfamiliar
        yield f"{overall.label} overall{where}{doubt}; {total:.1f} s of speech: {shares}"


def _width(text: str) -> int:
    """In a terminal, where a Chinese character takes two columns."""
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in printable(text))
