"""A recording's tiers, as in a Praat TextGrid, or its Audacity labels, as a sheet."""

import bisect
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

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

Interval = tuple[int, str, str, str]  # its line, start, end and text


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
    tiers = []
    try:
        for name, intervals in _tiers(text):
            if ours := _OUR_TIER.fullmatch(name):
                channel, speaker = ours.groups("")
                tiers.append(Tier("emotion", intervals, channel, speaker, aliases=(name,)))
            else:
                tiers.append(Tier(name, intervals))
    except (StopIteration, RuntimeError, ValueError):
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
        beside = {o.name: o.intervals for o in others if o.speaker in ("", tier.speaker)}
        for line, start, end, label in tier.intervals:
            if label not in ("", _NO_SPEECH):
                middle = (float(start) + float(end)) / 2
                cells = [_at(beside.get(name, []), middle) for name in names]
                rows.append((line, [file, start, end, label, tier.channel, tier.speaker, *cells]))
    header = wanted or chosen[0].name or "label"
    sheet = _sheet(path, [header, "channel", "speaker", *names], rows)
    if untimed := sum(tier.untimed for tier in chosen):
        return sheet.noting([f"{path.name}: skipped {counted(untimed, 'label')} without times."])
    return sheet


def _label_tiers(tiers: Sequence[Tier], wanted: str | None, targets: Sequence[str]) -> list[Tier]:
    """Those that the user names, or that are named like a label column, or the only ones."""
    names = list(dict.fromkeys(tier.name for tier in tiers))
    if not wanted and "emotion" in names:
        wanted = "emotion"
    aliases = [alias for tier in tiers for alias in tier.aliases]
    wanted = wanted or best_for("label", names) or best_for("label", aliases)
    if not wanted and len(names) == 1:
        return list(tiers)
    wanted = wanted or next(iter(targets), "")
    fitting = (t for t in tiers if plain(wanted) in map(plain, (t.name, *t.aliases)))
    return list(fitting) if wanted else []


def audacity_sheet(path: Path, text: str) -> Sheet:
    rows: list[Row] = []
    points = 0
    for line, content in enumerate(text.splitlines(), 1):
        if not content.strip("\x1a \t") or content.startswith("\\"):  # a label's frequencies
            continue
        start, end, label, *more = [cell.strip() for cell in content.split("\t")] + [""] * 2
        if not _TIMES.match(content + "\t") or any(more):
            raise SerError(f"{path}, line {line} is not a start, an end and a label, between tabs.")
        ours = _OUR_LABEL.fullmatch(label)
        label, speaker, channel = ours.groups("") if ours else (label, "", "")
        if start == end:
            points += 1
        elif label != _NO_SPEECH:
            rows.append((line, [path.name, start, end, label, channel, speaker]))
    skipped = f"{path.name}: skipped {counted(points, 'label')} at a point in time."
    notes = [skipped] if points else []
    return _sheet(path, ["label", "channel", "speaker"], rows).noting(notes)


def _sheet(path: Path, names: list[str], rows: list[Row]) -> Sheet:
    """Without the channel and the speaker, unless there are any."""
    header = ["file", "start", "end", *names]
    used = [n for n in range(len(header)) if n not in (4, 5) or any(row[n] for _, row in rows)]
    return Sheet(
        path,
        header=[header[n] for n in used],
        rows=[(line, [row[n] for n in used]) for line, row in rows],
        roles={"label": names[0]},
        first_channel=1,
    )


def _tiers(text: str) -> Iterator[tuple[str, list[Interval]]]:
    """Those of intervals, by name."""
    starts = [found.end() for found in re.finditer(r"\r\n?|\n", text)]
    tokens = (found for found in _TOKEN.finditer(text) if found.lastindex)

    def take(kind: int) -> tuple[int, str]:
        if (found := next(tokens)).lastindex != kind:
            raise ValueError
        return bisect.bisect(starts, found.start()) + 1, found[kind].replace('""', '"').strip()

    *_, (_, count) = map(take, (1, 1, 2, 2, 2))
    for _ in range(int(count)):
        (_, kind), (_, name), _, _, (_, size) = map(take, (1, 1, 2, 2, 2))
        shape = (2, 2, 1) if kind == "IntervalTier" else (2, 1)
        items = [[take(part) for part in shape] for _ in range(int(size))]
        if kind == "IntervalTier":
            yield name, [(a[0], str(float(a[1])), str(float(b[1])), c[1]) for a, b, c in items]
    if next(tokens, None):  # more than its sizes say
        raise ValueError


def _at(intervals: list[Interval], time: float) -> str:
    found = bisect.bisect(intervals, time, key=lambda interval: float(interval[1])) - 1
    return intervals[found][3] if found >= 0 and time <= float(intervals[found][2]) else ""
