"""Tables in shapes that ser does not read, so that a refusal can say what to do."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence

from ser.corpora.files import loose_path
from ser.corpora.tables.answers import number
from ser.corpora.tables.columns import Columns
from ser.corpora.tables.headers import best_for, plain
from ser.corpora.tables.sheets import Sheet
from ser.runtime.errors import SerError, some_of

_CLOCK = re.compile(r"(?:frame)?(?:t|time|timestamp)?(?:in)?(?:s|sec|seconds|ms)?")
_CLOCK_STEPS = 10  # so many equal ones make a clock
_MANY_COLUMNS = 8
_SURVEY = {"responseid", "startdate"}  # Qualtrics's


def refuse_traces(sheet: Sheet) -> None:
    """Refuse time-continuous ratings, which have a row for each moment."""
    if best_for("end", sheet.header) or best_for("duration", sheet.header):
        return
    for column, name in enumerate(sheet.header):
        if not plain(name) or not _CLOCK.fullmatch(plain(name)):
            continue
        rows = [cells for _, cells in sheet.rows[: _CLOCK_STEPS + 1] if column < len(cells)]
        numbers = (number(cells[column]) for cells in rows)
        times = [time for time in numbers if time is not None]
        steps = [later - earlier for earlier, later in itertools.pairwise(times)]
        even = all(step > 0 and math.isclose(step, steps[0], rel_tol=0.1) for step in steps)
        if len(steps) == _CLOCK_STEPS and even and not _names_several_files(sheet.header, rows):
            raise SerError(
                f"{sheet.path} has time-continuous ratings: a row for each step of {steps[0]:g} "
                f"in '{name}'. ser learns from stretches of speech. Cut the ratings into "
                "stretches of a few seconds, in one table with the columns file, start, end and "
                "each stretch's mean rating."
            )


def _names_several_files(header: list[str], rows: Sequence[list[str]]) -> bool:
    name = best_for("file", header)
    if not name:
        return False
    index = header.index(name)
    return len({cells[index] if index < len(cells) else None for cells in rows}) > 1


def refuse_wide(sheet: Sheet, columns: Columns, files: Iterable[str]) -> None:
    """Refuse a survey's export, which has a row for each listener."""
    if "file" in columns.named or "file" in sheet.roles:
        return
    stems = {loose_path(file).rpartition("/")[2] for file in files}
    recordings = [name for name in sheet.header if _names_a_recording(name, stems)]
    has_files = best_for("file", sheet.header)
    survey = _SURVEY.issubset(map(plain, sheet.header))
    if len(recordings) >= _MANY_COLUMNS or (not has_files and (survey or len(recordings) > 1)):
        examples = f" ({some_of(recordings, 3)})" if recordings else ""
        raise SerError(
            f"{sheet.path} is a wide table, with a column for each recording{examples} and a row "
            "for each listener. Turn it round, so that it has one header and a row for each "
            "answer, with the columns file, rater and label. In pandas, that is `melt`."
        )


def _names_a_recording(header: str, stems: set[str]) -> bool:
    """Whether it is one of the stems, alone or with a question's name before or after it."""
    name = loose_path(header)
    readings: Sequence[str] = name, name.partition("_")[2], name.rpartition("_")[0]
    return any(len(text) > 2 and not text.isdigit() and text in stems for text in readings)
