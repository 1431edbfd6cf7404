"""Keep users' text as text in spreadsheets and terminals."""

import csv
import io
import re
from collections.abc import Collection, Iterable

# Leading apostrophes count too, so that guarding can always be undone.
_FORMULA = re.compile(r"'*(?![+-]\d+(\.\d+)?\Z)[=+\-@\t\r]")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def guard_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguard_cell(text: str) -> str:
    """The inverse of `guard_cell`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Rows as CSV, with text cells guarded and None left empty."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(
        [guard_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return out.getvalue()


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match.group())[1:-1], text)


def rating_headers(targets: Iterable[str], taken: Collection[str]) -> list[str]:
    """The column header of each target: its name, prefixed if another column has that."""
    return [f"rating_{name}" if name.casefold() in taken else name for name in targets]
