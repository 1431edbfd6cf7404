"""All the rows of one recording."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ser.inference.chain import Event
from ser.inference.listening import End
from ser.inference.summary import Summaries, Summary
from ser.pipeline.prediction import Prediction


@dataclass(frozen=True)
class Timeline:
    """One recording's rows.

    Attributes:
        path: the recording's.
        duration: in seconds.
        rows: those of `ser predict`.
        error: why it could not be read, if it could not. Its rows may then be only some of them.
    """

    path: Path
    duration: float
    rows: list[Prediction]
    error: str | None = None

    @property
    def summaries(self) -> list[Summary]:
        """One for each speaker or channel, as with `--summary`."""
        return Summaries(self.rows).in_order()


def timelines(events: Iterable[Event]) -> Iterator[Timeline]:
    """Gather the chain's events, and give each recording as soon as it has ended."""
    rows: list[Prediction] = []
    for path, event in events:
        if isinstance(event, End):
            yield Timeline(path, event.duration, rows, event.failure)
            rows = []
        else:
            rows.append(event)
