"""Progress on standard error: a bar in a terminal, occasional lines in a log."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("ser")

_REDRAW_SECONDS = 0.1
_LOG_SECONDS = 10.0


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount of work done. Silent unless `log` is at INFO."""
    drawn = sys.stderr.isatty() and log.isEnabledFor(logging.INFO)
    display = _bar if drawn else _lines
    interval_seconds = _REDRAW_SECONDS if drawn else _LOG_SECONDS
    done = 0
    shown_at = time.monotonic()
    with display(title, total) as show:

        def advance(amount: int) -> None:
            nonlocal done, shown_at
            done += amount
            if time.monotonic() - shown_at > interval_seconds:
                shown_at = time.monotonic()
                show(done)

        yield advance


@contextmanager
def silenced() -> Iterator[None]:
    """Keep the log quiet, for going over again what has been said once."""
    was_disabled = log.disabled
    log.disabled = True
    try:
        yield
    finally:
        log.disabled = was_disabled


@contextmanager
def _lines(title: str, total: int) -> Iterator[Callable[[int], None]]:
    yield lambda done: log.info(f"{title}: {done:,} of {total:,}")


@contextmanager
def _bar(title: str, total: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    # No refresh thread: `-j 1` promises one thread in all.
    with Progress(console=Console(stderr=True), auto_refresh=False, transient=True) as bar:
        task = bar.add_task(title, total=total)
        bar.refresh()
        yield lambda done: bar.update(task, completed=done, refresh=True)
