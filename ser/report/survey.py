"""What `ser inspect` found, on standard output."""

from collections.abc import Iterator

from ser.report.plain import say, show
from ser.report.table import Column, Json, Table
from ser.runtime.errors import counted


def print_survey(survey: Json) -> None:
    say(survey["source"], bold=True)
    for name, fact in _facts(survey):
        say(fact, bullet=f"{name + ':':14}")
    if survey["labels"]:
        show(_by_emotion(survey))
    if survey["speakers"]:
        show(_by_speaker(survey))
    for title in ("notes", "problems"):
        if survey[title]:
            say()
            say(title.capitalize(), bold=True)
        for sentence in survey[title]:
            say(sentence, bullet="- ")
    if not survey["problems"]:
        say()
        say("No problems found.")


def _facts(survey: Json) -> Iterator[tuple[str, str]]:
    yield "Layout", survey["layout"]
    yield "Recordings", f"{survey['usable']:,} usable of {survey['found']:,} found"
    if not survey["usable"]:
        return
    total, shortest, median, longest = (
        survey["seconds"][k] for k in ("sum", "min", "median", "max")
    )
    spread = f" in all; each {shortest:.2f} to {longest:.2f} s, median {median:.2f} s"
    yield "Duration", _duration(total) + spread * (survey["usable"] > 1)
    yield "Sample rates", _tally({f"{rate} Hz": n for rate, n in survey["rates"].items()})
    yield "Channels", _tally(survey["channels"])


def _duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.2f} s"
    return f"{seconds / 60:.1f} min" if seconds < 3600 else f"{seconds / 3600:.1f} h"


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{value} ({counted(n, 'recording')})" for value, n in counts.items())


def _by_emotion(survey: Json) -> Table:
    total = sum(survey["labels"].values())
    columns = [
        Column("label", "Emotion"),
        Column("recordings", "Recordings", str),
        Column("share", "Share", "{:.0%}".format),
    ]
    rows = [[label, count, count / total] for label, count in survey["labels"].items()]
    return Table("Recordings by emotion", columns, rows)


def _by_speaker(survey: Json) -> Table:
    labels = survey["labels"]
    columns = [Column("speaker", "Speaker"), *(Column(n, n, str) for n in ("All", *labels))]
    rows = [
        [speaker, sum(own.values()), *(own.get(label, 0) for label in labels)]
        for speaker, own in survey["speakers"].items()
    ]
    return Table("Recordings by speaker", columns, rows)
