"""Hand each prediction, as it comes, to the writer and to whatever wants whole timelines."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeAlias

from ser.commands.predict import Event, FileEnd
from ser.pipeline.prediction import Prediction
from ser.pipeline.timeline import Summary
from ser.report.predictions import Writer
from ser.runtime.progress import log

TimelineSink: TypeAlias = Callable[[Path, float, list[Prediction]], None]  # with its duration


def present(events: Iterable[Event], writer: Writer, sink: TimelineSink | None = None) -> int:
    """Returns how many files could not be read. Without a `sink`, no row is kept."""
    summaries: dict[tuple[int, str], Summary] = defaultdict(Summary)
    rows: list[Prediction] = []
    failures = 0
    for path, event in events:
        if not isinstance(event, FileEnd):
            writer.add(str(path), event)
            summaries[event.voice].add(event)
            rows += [event] if sink else []
            continue
        if event.failure:
            log.error(f"{path}: {event.failure}")
            writer.fail(str(path), event.failure)
            failures += 1
        else:
            writer.end_file(str(path), [summaries[voice] for voice in sorted(summaries)])
            if sink:
                sink(path, event.duration, rows)
        summaries, rows = defaultdict(Summary), []
    return failures
