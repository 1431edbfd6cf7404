"""How crowd platforms and reviewers mark an answer that is not to count."""

import re
from collections.abc import Iterable

from ser.corpora.tables.headers import plain

REJECTED = "answer rejected"

_YES = r"true|yes|x|1(?:\.0)?"
# By a column's header, the cells that reject its row.
_MARKS = {
    "(?:assignment|annotation|answer|review)status": "rejected",
    "wascancelled|tainted": _YES,
}
# Without raters, these may be about a caller's claim or order.
_MARKS_OF_RATERS = {
    "(?:submission|approval)?status": "rejected|returned",
    "(?:is)?rejected": _YES,
    "reject": "(?!(?:false|no|0|n/?a|nan|null)$).+",  # a requester on MTurk writes the reason
}


def rejection_marks(headers: Iterable[str], *, has_raters: bool) -> dict[str, re.Pattern[str]]:
    """For each header that may reject a row, the cells that do."""
    marks = _MARKS | _MARKS_OF_RATERS if has_raters else _MARKS
    return {
        header: re.compile(cells, re.IGNORECASE)
        for header in headers
        for pattern, cells in marks.items()
        if re.fullmatch(pattern, plain(header))
    }
