"""A recording's Praat TextGrid, or its Audacity labels, as a sheet."""

import bisect
import re
from collections.abc import Iterator
from pathlib import Path

from ser.corpora.columns import Columns, advice
from ser.corpora.headers import best_for, plain
from ser.corpora.sheets import Row, Sheet
from ser.corpora.text import check_rows
from ser.runtime.errors import SerError, counted

_NO_SPEECH = "no-speech"  # which ser writes for a recording without any
# Praat's own rule: of both its text formats, only the quoted texts and the free numbers count.
_TOKEN = re.compile(r'"((?:[^"]|"")*)"|(?<![^\s=])([-+]?[\d.]+(?:e[-+]?\d+)?)(?!\S)|![^\n]*')
_TIMES = re.compile(r"\s*[\d.,]+(?:e[-+]?\d+)?\t[\d.,]+(?:e[-+]?\d+)?\t")
_OUR_TIER = re.compile(r"emotion(?:-(\d+))?(?:-speaker-(.+))?")
_OUR_LABEL = re.compile(r"(.*?) \((?:speaker (.+?))?(?:(?:, )?channel (\d+))?\)")

Interval = tuple[int, str, str, str]  # its line, start, end and text


def is_textgrid(text: str) -> bool:
    return "ooTextFile" in text[:100] or text.startswith("ooBinaryFile")


def is_audacity(text: str) -> bool:
    return bool(_TIMES.match(text.lstrip().partition("\n")[0].rstrip("\r")))


def textgrid_sheet(path: Path, text: str, columns: Columns) -> Sheet:
    """A row for each interval of the label tier. Other tiers give what they say at its middle."""
    try:
        tiers = list(_tiers(text))
    except (StopIteration, RuntimeError, ValueError):
        raise SerError(
            f"{path} is not a whole TextGrid. Save it in Praat as a text file."
        ) from None
    check_rows(path, sum(len(own) for _, own in tiers))
    names = [name for name, _ in tiers]
    if wanted := columns.named.get("label"):
        chosen = [name for name in names if plain(name) == plain(wanted)]
    else:
        chosen = [name for name in names if _OUR_TIER.fullmatch(name)]
        chosen = chosen or [name for name in names if name == best_for("label", names)]
        chosen = chosen or names * (len(names) == 1)
    if not chosen:
        raise SerError(f"{path} has no tier of labels. {advice(names, 'label')}")

    others = {name: own for name, own in tiers if name not in chosen}
    rows: list[Row] = []
    for name, intervals in (tier for tier in tiers if tier[0] in chosen):
        ours = _OUR_TIER.fullmatch(name)
        channel, speaker = ours.groups("") if ours else ("", "")
        for line, start, end, label in intervals:
            if label not in ("", _NO_SPEECH):
                beside = (_at(own, (float(start) + float(end)) / 2) for own in others.values())
                rows.append((line, [path.name, start, end, label, channel, speaker, *beside]))
    return _sheet(path, [wanted or "label", "channel", "speaker", *others], rows)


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
        points += start == end
        if label != _NO_SPEECH and start != end:
            rows.append((line, [path.name, start, end, label, channel, speaker]))
    notes = [f"{path.name}: skipped {counted(points, 'label')} at a point in time."] * bool(points)
    return _sheet(path, ["label", "channel", "speaker"], rows).noting(notes)


def _sheet(path: Path, names: list[str], rows: list[Row]) -> Sheet:
    """Without the channel and the speaker, unless there are any."""
    header = ["file", "start", "end", *names]
    used = [n for n in range(len(header)) if n not in (4, 5) or any(row[n] for _, row in rows)]
    return Sheet(
        path, [header[n] for n in used], [(at, [row[n] for n in used]) for at, row in rows]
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
