"""A timeline in the formats that Praat and Audacity open beside the recording."""

from collections.abc import Iterator, Sequence

from ser.pipeline.prediction import Prediction
from ser.runtime.text import printable


def by_voice(predictions: Sequence[Prediction]) -> dict[tuple[int, str], list[Prediction]]:
    """Channels and speakers in order, and each one's predictions in order of time."""
    voices: dict[tuple[int, str], list[Prediction]] = {}
    for prediction in sorted(predictions, key=lambda p: (p.voice, p.start)):
        voices.setdefault(prediction.voice, []).append(prediction)
    return voices


def textgrid(predictions: Sequence[Prediction], duration: float) -> str:
    """Praat's long text format, with an interval tier for each channel or speaker."""
    duration = round(duration, 6)
    tiers = by_voice(predictions) or {(0, ""): []}
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', ""]
    lines += ["xmin = 0", f"xmax = {duration}", "tiers? <exists>", f"size = {len(tiers)}"]
    lines += ["item []:"]
    for number, (voice, parts) in enumerate(tiers.items(), 1):
        name = "-".join(
            str(part) for part in ("emotion", voice[0], voice[1] and f"speaker-{voice[1]}") if part
        )
        intervals = list(_intervals(parts, duration))
        lines += [
            f"    item [{number}]:",
            '        class = "IntervalTier"',
            f"        name = {_quoted(name)}",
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


def _intervals(parts: Sequence[Prediction], duration: float) -> Iterator[tuple[float, float, str]]:
    """Praat wants a tier tiled exactly: no gaps, no overlaps and no interval of length 0."""
    edges = [edge for part in parts for edge in ((part.start, ""), (part.end, part.text))]
    start = 0.0
    for time, label in [*edges, (duration, "")]:
        if (end := min(round(time, 6), duration)) > start:
            yield start, end, label
            start = end


def _quoted(text: str) -> str:
    return '"' + printable(text).replace('"', '""') + '"'


def audacity_labels(predictions: Sequence[Prediction]) -> str:
    """Start, end and text between tabs. There is one track, so the text says whose it is."""
    return "".join(
        f"{p.start:.6f}\t{p.end:.6f}\t{printable(p.text)}"
        + (f" ({printable(whose)})\n" if (whose := voice_name(p.voice, "speaker ")) else "\n")
        for p in sorted(predictions, key=lambda p: (p.start, p.voice))
    )


def voice_name(voice: tuple[int, str], title: str = "") -> str:
    channel, speaker = voice
    return ", ".join(
        filter(None, [speaker and title + speaker, f"channel {channel}" if channel else ""])
    )
