"""What `ser inspect` found, on standard output."""

import statistics
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ser.report.plain import say, show
from ser.report.table import Column, Table
from ser.runtime.errors import counted


@dataclass(frozen=True)
class Survey:
    """What a corpus holds. The counts are of its usable utterances."""

    source: str
    layout: str
    found: int
    durations: list[float]  # seconds
    rates: Mapping[int, int]
    channels: Mapping[int, int]
    corpora: Mapping[str, int]  # where there are several
    labels: Mapping[str, int]
    speakers: Mapping[str, Counter[str | None]]  # each one's labels
    notes: list[str]
    problems: list[str]
    ratings: Mapping[str, list[float]] = field(default_factory=dict)  # by target
    raters: Sequence[float] = ()  # how many, of each utterance that has several


def print_facts(title: str, facts: Mapping[str, str]) -> None:
    say(title, bold=True)
    for name, fact in facts.items():
        say(fact, bullet=f"{name + ':':14}")


def print_survey(survey: Survey) -> None:
    print_facts(survey.source, dict(_facts(survey)))
    if survey.labels:
        show(_by_emotion(survey))
    if survey.speakers:
        show(_by_speaker(survey))
    for title, sentences in (("Notes", survey.notes), ("Problems", survey.problems)):
        if sentences:
            say()
            say(title, bold=True)
        for sentence in sentences:
            say(sentence, bullet="- ")
    if not survey.problems:
        say()
        say("No problems found.")


def _facts(survey: Survey) -> Iterator[tuple[str, str]]:
    yield "Layout", survey.layout
    seconds = survey.durations
    yield "Recordings", f"{len(seconds):,} usable of {survey.found:,} found"
    if not seconds:
        return
    if survey.corpora:
        yield "Corpora", _tally(survey.corpora)
    if survey.ratings:
        ranges = [
            f"{target} {min(ratings):.3g} to {max(ratings):.3g}"
            for target, ratings in survey.ratings.items()
        ]
        yield "Ratings", ", ".join(ranges)
    if raters := survey.raters:
        each = f"{statistics.fmean(raters):.1f} on average"
        yield "Raters", f"{each}, for {counted(len(raters), 'recording')}"
    duration = _duration(sum(seconds))
    if len(seconds) > 1:
        spread = f"each {min(seconds):.2f} to {max(seconds):.2f} s"
        duration += f" in all; {spread}, median {statistics.median(seconds):.2f} s"
    yield "Duration", duration
    yield "Sample rates", _tally({f"{rate} Hz": n for rate, n in survey.rates.items()})
    yield "Channels", _tally(survey.channels)


def _duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.2f} s"
    return f"{seconds / 60:.1f} min" if seconds < 3600 else f"{seconds / 3600:.1f} h"


def _tally(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{value} ({counted(n, 'recording')})" for value, n in counts.items())


def _by_emotion(survey: Survey) -> Table:
    total = sum(survey.labels.values())
    columns = [
        Column("label", "Emotion"),
        Column("recordings", "Recordings", str),
        Column("share", "Share", "{:.0%}".format),
    ]
    rows = [[label, count, count / total] for label, count in survey.labels.items()]
    return Table("Recordings by emotion", columns, rows)


def _by_speaker(survey: Survey) -> Table:
    labels = survey.labels
    columns = [Column("speaker", "Speaker"), Column("All", "All", str)]
    columns += [Column(label, label, str) for label in labels]
    rows = [
        [speaker, sum(counts.values()), *(counts.get(label, 0) for label in labels)]
        for speaker, counts in survey.speakers.items()
    ]
    return Table("Recordings by speaker", columns, rows)
