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
    """Whether any of these has a comma that cannot be a mark between thousands."""
    return any("," in text and not _THOUSANDS.fullmatch(text) for text in texts)


def seconds(text: str, per_second: int, *, decimal_commas: bool) -> float:
    """The time in seconds. A bare number is in units of which `per_second` make a second.

    The message of a ValueError ends a sentence about `text`.
    """
    if _THOUSANDS.fullmatch(text) and not decimal_commas:
        either = f"{text.replace(',', '.')} or {text.replace(',', '')}"
        raise ValueError(f"could mean {either}. Write it as one of those.")
    plain = unicodedata.normalize("NFKC", text).lower().replace("day, ", "day ")
    match = _TIME.fullmatch(_GROUPING.sub("", plain).replace(",", "."))
    if not match:
        raise ValueError("is not a time. Write seconds, as in 62.5 or 1:02.5.")
    days, hours, minutes, rest = (float(part or 0) for part in match.groups())
    if ":" not in plain:  # a clock's time has no other unit
        rest /= per_second
    return 86_400 * days + 3_600 * hours + 60 * minutes + rest
