"""Times as people and programs write them."""

import re
import unicodedata
from collections.abc import Iterable

_TIME = re.compile(
    r"(?:(\d{1,4}) days?,? ?)?(?:(?:(\d{1,4}):)?(\d{1,4}):)?"
    r"((?:\d{1,9}(?:\.\d*)?|\.\d+)(?:e[+-]?\d\d?)?|(?<=days)) ?(?:s|sec)?"
)
_GROUPING = re.compile(r"(?<=\d)[ ,.'](?=\d{3}[.,]\d+\Z)")  # the first mark in 1,234.5 or 1.234,5
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


def has_decimal_commas(texts: Iterable[str]) -> bool:
    return any("," in text and not _THOUSANDS.fullmatch(text) for text in texts)


def seconds(text: str, per_second: int, *, decimal_commas: bool) -> float:
    """A ValueError ends a sentence about `text`. A clock's time has no other unit."""
    if _THOUSANDS.fullmatch(text) and not decimal_commas:
        either = f"{text.replace(',', '.')} or {text.replace(',', '')}"
        raise ValueError(f"could mean {either}. Write it as one of those.")
    plain = unicodedata.normalize("NFKC", text).lower().replace("day, ", "day ")
    if not (match := _TIME.fullmatch(_GROUPING.sub("", plain).replace(",", "."))):
        raise ValueError("is not a time. Write seconds, as in 62.5 or 1:02.5.")
    days, hours, minutes, rest = (float(part or 0) for part in match.groups())
    return 86_400 * days + 3_600 * hours + 60 * minutes + rest / (1 if ":" in plain else per_second)
