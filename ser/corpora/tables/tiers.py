"""A recording's tiers, as in a Praat TextGrid, or its Audacity labels, as a sheet."""

import bisect
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ser.corpora.tables.columns import Columns, advice
from ser.corpora.tables.headers import best_for, plain
from ser.corpora.tables.sheets import Row, Sheet
from ser.corpora.tables.table_text import check_rows
from ser.runtime.errors import SerError, counted

_NO_SPEECH = "no-speech"  # which ser writes for a recording without any
# Praat's own rule: of both its text formats, only the quoted texts and the free numbers count.
_TOKEN = re.compile(r'"((?:[^"]|"")*)"|(?<![^\s=])([-+]?[\d.]+(?:e[-+]?\d+)?)(?!\S)|![^\n]*')
_TIMES = re.compile(r"\s*[\d.,]+(?:e[-+]?\d+)?\t[\d.,]+(?:e[-+]?\d+)?\t")
_OUR_TIER = re.compile(r"emotion(?:-(\d+))?(?:-speaker-(.+))?")
_OUR_LABEL = re.compile(r"(.*?) \((?:speaker (.+?))?(?:(?:, )?channel (\d+))?\)")

_TEXT, _NUMBER = 1, 2  # the groups of _TOKEN


class Interval(NamedTuple):
    """A stretch of a tier. Its times are seconds, as the text of a sheet's cells."""

    line: int
    start: str
    end: str
    text: str


@dataclass(frozen=True)
class Tier:
    name: str
    intervals: list[Interval]  # in order of time
    channel: str = ""
    speaker: str = ""
    aliases: tuple[str, ...] = ()
    untimed: int = 0  # annotations that have no times, and so are not among the intervals


def is_textgrid(text: str) -> bool:
    return "ooTextFile" in text[:100] or text.startswith("ooBinaryFile")


def is_audacity(text: str) -> bool:
    return bool(_TIMES.match(text.lstrip().partition("\n")[0].rstrip("\r")))


def textgrid_sheet(path: Path, text: str, columns: Columns) -> Sheet:
    """Read a TextGrid in either of Praat's text formats."""
    tiers = []
    try:
        for name, intervals in _interval_tiers(text):
            if ours := _OUR_TIER.fullmatch(name):
                channel, speaker = ours.groups("")
                tiers.append(
                    Tier("emotion", intervals, channel=channel, speaker=speaker, aliases=(name,))
                )
            else:
                tiers.append(Tier(name, intervals))
    except ValueError:
        raise SerError(
            f"{path} is not a whole TextGrid. Save it in Praat as a text file."
        ) from None
    return tier_sheet(path, path.name, tiers, columns)


def tier_sheet(path: Path, file: str, tiers: Sequence[Tier], columns: Columns) -> Sheet:
    """A row for each interval of the label tiers. Other tiers give what they say at its middle."""
    check_rows(path, sum(len(tier.intervals) for tier in tiers))
    wanted = columns.named.get("label")
    if not (chosen := _label_tiers(tiers, wanted, columns.questions.targets)):
        names = list(dict.fromkeys(tier.name for tier in tiers))
        raise SerError(f"{path} has no tier of labels. {advice(names, 'label')}")

    others = [tier for tier in tiers if tier not in chosen]
    names = list(dict.fromkeys(tier.name for tier in others))
    rows: list[Row] = []
    for tier in chosen:
        beside = {
            other.name: other.intervals for other in others if other.speaker in ("", tier.speaker)
        }
        for line, start, end, label in tier.intervals:
            if label not in ("", _NO_SPEECH):
                middle = (float(start) + float(end)) / 2
                cells = [_text_at(beside.get(name, []), middle) for name in names]
                rows.append((line, [file, start, end, label, tier.channel, tier.speaker, *cells]))
    header = wanted or chosen[0].name or "label"
    sheet = _sheet(path, [header, "channel", "speaker", *names], rows)
    if untimed := sum(tier.untimed for tier in chosen):
        return sheet.noting([f"{path.name}: skipped {counted(untimed, 'label')} without times."])
    return sheet


def _label_tiers(tiers: Sequence[Tier], wanted: str | None, targets: Sequence[str]) -> list[Tier]:
    """The tiers that the user names, or that are named like a label column, or the only ones."""
    names = list(dict.fromkeys(tier.name for tier in tiers))
    if not wanted and "emotion" in names:
        wanted = "emotion"
    aliases = [alias for tier in tiers for alias in tier.aliases]
    wanted = wanted or best_for("label", names) or best_for("label", aliases)
    if not wanted and len(names) == 1:
        return list(tiers)
    wanted = wanted or next(iter(targets), "")
    if not wanted:
        return []
    return [tier for tier in tiers if plain(wanted) in map(plain, (tier.name, *tier.aliases))]


def audacity_sheet(path: Path, text: str) -> Sheet:
    """Read Audacity's labels: a start, an end and a label on each line."""
    rows: list[Row] = []
    points = 0
    for line, content in enumerate(text.splitlines(), 1):
        if not content.strip("\x1a \t") or content.startswith("\\"):  # a label's frequencies
            continue
        cells = [cell.strip() for cell in content.split("\t")]
        if not _TIMES.match(content + "\t") or any(cells[3:]):
            raise SerError(f"{path}, line {line} is not a start, an end and a label, between tabs.")
        start, end = cells[:2]
        label = cells[2] if len(cells) > 2 else ""
        speaker = channel = ""
        if ours := _OUR_LABEL.fullmatch(label):
            label, speaker, channel = ours.groups("")
        if start == end:
            points += 1
        elif label != _NO_SPEECH:
            rows.append((line, [path.name, start, end, label, channel, speaker]))
    skipped = f"{path.name}: skipped {counted(points, 'label')} at a point in time."
    notes = [skipped] if points else []
    return _sheet(path, ["label", "channel", "speaker"], rows).noting(notes)


def _sheet(path: Path, names: list[str], rows: list[Row]) -> Sheet:
    """The sheet of these rows, without the channel's or the speaker's column if it is empty."""
    header = ["file", "start", "end", *names]
    optional = (4, 5)  # the channel and the speaker
    used = [
        index
        for index in range(len(header))
        if index not in optional or any(cells[index] for _, cells in rows)
    ]
    return Sheet(
        path,
        header=[header[n] for n in used],
        rows=[(line, [row[n] for n in used]) for line, row in rows],
        roles={"label": names[0]},
        first_channel=1,
    )


class _Tokens:
    """A TextGrid's texts and numbers, in order. Taking the wrong kind raises ValueError."""

    def __init__(self, text: str) -> None:
        self._line_starts = [found.end() for found in re.finditer(r"\r\n?|\n", text)]
        self._tokens = (found for found in _TOKEN.finditer(text) if found.lastindex)
        self.line = 0  # of the one last taken

    def take(self, kind: int) -> str:
        found = next(self._tokens, None)
        if found is None or found.lastindex != kind:
            raise ValueError
        self.line = bisect.bisect(self._line_starts, found.start()) + 1
        return found[kind].replace('""', '"').strip()

    def skip(self, *kinds: int) -> None:
        for kind in kinds:
            self.take(kind)

    def check_end(self) -> None:
        if next(self._tokens, None):
            raise ValueError


def _interval_tiers(text: str) -> Iterator[tuple[str, list[Interval]]]:
    """Yield the name and intervals of each tier that has them. ValueError if the text is broken."""
    tokens = _Tokens(text)
    tokens.skip(_TEXT, _TEXT, _NUMBER, _NUMBER)  # the file's type, class, start and end
    for _ in range(int(tokens.take(_NUMBER))):
        kind = tokens.take(_TEXT)
        name = tokens.take(_TEXT)
        tokens.skip(_NUMBER, _NUMBER)  # the tier's start and end
        size = int(tokens.take(_NUMBER))
        if kind == "IntervalTier":
            yield name, [_interval(tokens) for _ in range(size)]
        else:
            for _ in range(size):
                tokens.skip(_NUMBER, _TEXT)  # a point's time and text
    tokens.check_end()


def _interval(tokens: _Tokens) -> Interval:
    start = float(tokens.take(_NUMBER))
    line = tokens.line
    end = float(tokens.take(_NUMBER))
    return Interval(line, str(start), str(end), tokens.take(_TEXT))


def _text_at(intervals: list[Interval], time: float) -> str:
    """The text of the interval that holds this time, or "" if none does."""
    index = bisect.bisect(intervals, time, key=lambda interval: float(interval.start)) - 1
    if index >= 0 and time <= float(intervals[index].end):
        return intervals[index].text
    return ""
