"""Tell the user which recordings are not used."""

from ser.corpora.manifest import Manifest
from ser.runtime.errors import SerError, counted, some_of
from ser.runtime.progress import log


def report_left_out(manifest: Manifest) -> None:
    for reason, files in manifest.left_out.items():
        log.warning(f"Left out {counted(len(files), 'recording')} ({reason}): {some_of(files, 3)}")
    if problem := misplaced_times(manifest):
        raise SerError(problem)


def misplaced_times(manifest: Manifest) -> str | None:
    """Where many rows lie past the end, the others are not to be trusted either."""
    timed = sum(one.start is not None or one.end is not None for one in manifest.usable)
    if (count := len(manifest.left_out.get("past the end", ()))) <= max(1, timed):
        return None
    return (
        f"The times of {count:,} rows lie past the end of their files. If the clips are cut "
        "already, add --set corpus.columns.start=null --set corpus.columns.end=null. If they are "
        "milliseconds, end their headers in _ms."
    )
