"""Tell the user which recordings are not used."""

from ser.corpora.manifest import Manifest
from ser.runtime.errors import SerError, counted, some_of
from ser.runtime.progress import log


def report_left_out(manifest: Manifest) -> None:
    """Log each reason with some of its files, and stop if the times cannot be trusted."""
    for reason, files in manifest.left_out.items():
        log.warning(f"Left out {counted(len(files), 'recording')} ({reason}): {some_of(files, 3)}")
    if problem := misplaced_times(manifest):
        raise SerError(problem)


def misplaced_times(manifest: Manifest) -> str | None:
    """Describe the problem if most rows with times lie past the end of their files.

    Then the other rows are not to be trusted either.
    """
    timed = [u for u in manifest.usable if u.start is not None or u.end is not None]
    count = len(manifest.left_out.get("past the end", ()))
    if count <= max(1, len(timed)):
        return None
    return (
        f"The times of {count:,} rows lie past the end of their files. If the clips are cut "
        "already, add --set corpus.columns.start=null --set corpus.columns.end=null. If they are "
        "milliseconds, end their headers in _ms."
    )
