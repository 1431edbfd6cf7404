"""One row of a label table: its cells by role, and the times in them."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from ser.corpora.tables.columns import Column
from ser.corpora.tables.sheets import UNCOMPUTED
from ser.corpora.tables.table_text import BLANKS
from ser.corpora.tables.times import seconds
from ser.runtime.errors import SerError

_FORMULA_ERRORS = frozenset({"#DIV/0!", "#NAME?", "#NUM!", "#REF!", "#VALUE!"})
TIME_ROLES = ("start", "end", "duration")

Cells: TypeAlias = dict[str, str]  # those of one row that hold something, by role


def filled_cells(
    where: str, row: Sequence[str], header: Sequence[str], columns: Mapping[str, Column]
) -> Cells:
    """The row's cells that hold something, by role."""
    if extra := next(filter(None, row[len(header) :]), None):
        raise SerError(
            f"{where}: '{extra}' is beyond the last column. "
            "Give it a header, or put its whole cell in quotation marks."
        )
    used = {row[n] for column in columns.values() for n in column.indices if n < len(row)}
    if UNCOMPUTED in used:
        raise SerError(f"{where}: a formula has no stored value. Open the file, and save it again.")
    if broken := _FORMULA_ERRORS & used:
        raise SerError(f"{where}: {min(broken)} is a failed formula. Correct it.")
    cells = ((role, column.read(row)) for role, column in columns.items())
    # NA may be someone's initials.
    return {
        role: cell
        for role, cell in cells
        if cell not in BLANKS or (role, cell) == ("speaker", "NA")
    }


def span_of(
    where: str, row: Cells, columns: Mapping[str, Column], *, decimal_commas: bool
) -> tuple[float | None, float | None]:
    """The row's start and end in seconds, from any two of start, end and duration."""
    times = {}
    for role in TIME_ROLES:
        if role not in row:
            continue
        per_second = columns[role].per_second if role in columns else 1
        try:
            times[role] = seconds(row[role], per_second, decimal_commas=decimal_commas)
        except ValueError as error:
            other = f"If that column is no {role}, add --set corpus.columns.{role}=null."
            raise SerError(f"{where}: the {role} '{row[role]}' {error} {other}") from None
    start, end = times.get("start"), times.get("end")
    if "duration" in times:
        if end is None:
            end = round((start or 0) + times["duration"], 9)
        elif start is None:
            start = max(0, round(end - times["duration"], 9))
    if end is not None and end <= (start or 0):
        raise SerError(f"{where}: the end '{row.get('end', end)}' is not after the start.")
    return start, end
