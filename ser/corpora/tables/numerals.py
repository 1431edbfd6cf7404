"""Numbers with commas and points in them, which only the rest of their table can explain."""

import re
from collections.abc import Iterable

_WITH_POINT = re.compile(r"[+-]?(?:\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})\.\d+(?:[eE][+-]?\d+)?")
_WITH_COMMA = re.compile(r"[+-]?(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+),\d+(?:[eE][+-]?\d+)?")
_WHOLE_IN_GROUPS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})+")
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,761


class AmbiguousNumber(ValueError):
    pass


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that these cells certainly use for decimals: a point, a comma, both or neither."""
    return {mark for cell in cells if (mark := _certain_mark(cell.strip()))}


def with_decimal_point(cell: str, marks: set[str]) -> str:
    """The cell as Python writes numbers, given its table's `decimal_marks`. Text stays as it is."""
    cell = cell.strip().replace("\N{MINUS SIGN}", "-")
    if _WHOLE_IN_GROUPS.fullmatch(cell):
        return re.sub("[.,]", "", cell)
    if not _AMBIGUOUS.fullmatch(cell):
        mark = _certain_mark(cell)
    elif len(marks) == 1:
        (mark,) = marks
    elif not marks and "." in cell:
        mark = "."
    else:
        raise AmbiguousNumber(f"'{cell}' could be a fraction or thousands")
    if mark == ".":
        return cell.replace(",", "")
    if mark == ",":
        return cell.replace(".", "").replace(",", ".")
    return cell


def _certain_mark(cell: str) -> str | None:
    if _AMBIGUOUS.fullmatch(cell):
        return None
    if _WITH_POINT.fullmatch(cell):
        return "."
    if _WITH_COMMA.fullmatch(cell):
        return ","
    return None
