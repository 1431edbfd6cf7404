"""A timeline in the formats that Praat and Audacity open beside the recording."""

from collections.abc import Iterator, Sequence

from ser.pipeline.prediction import Prediction
from ser.runtime.text import printable


def by_voice(predictions: Sequence[Prediction]) -> dict[tuple[int, str], list[Prediction]]:
    """Group predictions by voice, in order. Each voice's are in order of time."""
    voices: dict[tuple[int, str], list[Prediction]] = {}
    for prediction in sorted(predictions, key=lambda p: (p.voice, p.start)):
        voices.setdefault(prediction.voice, []).append(prediction)
    return voices


def textgrid(predictions: Sequence[Prediction], duration: float) -> str:
    """The timeline in Praat's long text format, with an interval tier for each voice."""
    duration = round(duration, 6)
    tiers = by_voice(predictions) or {(0, ""): []}
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', ""]
    lines += ["xmin = 0", f"xmax = {duration}", "tiers? <exists>", f"size = {len(tiers)}"]
    lines += ["item []:"]
    for number, (voice, rows) in enumerate(tiers.items(), 1):
        intervals = list(_intervals(rows, duration))
        lines += [
            f"    item [{number}]:",
            '        class = "IntervalTier"',
            f"        name = {_quoted(_tier_name(voice))}",
            "        xmin = 0",
            f"        xmax = {duration}",
            f"        intervals: size = {len(intervals)}",
        ]
        for i, (start, end, label) in enumerate(intervals, 1):
            lines += [
                f"        intervals [{i}]:",
                f"            xmin = {start}",
                f"            xmax = {end}",
                f"            text = {_quoted(label)}",
            ]
    return "\n".join(lines) + "\n"


def _tier_name(voice: tuple[int, str]) -> str:
    channel, speaker = voice
    name = "emotion"
    if channel:
        name += f"-{channel}"
    if speaker:
        name += f"-speaker-{speaker}"
    return name


def _intervals(rows: Sequence[Prediction], duration: float) -> Iterator[tuple[float, float, str]]:
    """The start, end and text of a tier's intervals.

    Praat wants a tier tiled exactly: no gaps, no overlaps and no interval of length 0.
    """
    edges = []  # each time, with the text of what ends there
    for row in rows:
        edges += [(row.start, ""), (row.end, row.text)]
    edges.append((duration, ""))
    start = 0.0
    for time, text in edges:
        end = min(round(time, 6), duration)
        if end > start:
            yield start, end, text
            start = end


def _quoted(text: str) -> str:
    return '"' + printable(text).replace('"', '""') + '"'


def audacity_labels(predictions: Sequence[Prediction]) -> str:
    """The timeline as Audacity's labels. There is one track, so the text says whose it is."""
    lines = []
    for row in sorted(predictions, key=lambda p: (p.start, p.voice)):
        text = printable(row.text)
        if whose := voice_name(row.voice, speaker_prefix="speaker "):
            text += f" ({printable(whose)})"
        lines.append(f"{row.start:.6f}\t{row.end:.6f}\t{text}\n")
    return "".join(lines)


def voice_name(voice: tuple[int, str], speaker_prefix: str = "") -> str:
    """Such as `Ann, channel 2`. It is empty if neither is known."""
    channel, speaker = voice
    parts = []
    if speaker:
        parts.append(speaker_prefix + speaker)
    if channel:
        parts.append(f"channel {channel}")
    return ", ".join(parts)
