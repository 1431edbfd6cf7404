"""The kinds of value that a setting may hold."""

import math
import re
from collections.abc import Collection
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter

from ser.features.extractor import Setting
from ser.runtime.errors import suggest

T = TypeVar("T")


def one_of(choices: Collection[str]) -> AfterValidator:
    """A validator that takes one of `choices`, in any case, and suggests the nearest."""

    def check(value: str) -> str:
        name = value.strip().lower()
        if name not in choices:
            raise ValueError(f"'{value}' is not known. {suggest(value, choices)}")
        return name

    return AfterValidator(check)


def parse_encoding(name: str) -> str:
    """Return the name of a text encoding, or raise `ValueError` if Python has no such one."""
    try:
        "text".encode(name)
    except LookupError:
        raise ValueError(f"'{name}' is no text encoding. Try utf-8, cp1250 or shift_jis.") from None
    return name


def parse_prior(value: Any) -> str | dict[str, float]:
    """Read `shares`, `equal`, or a share for each of some labels."""
    if isinstance(value, dict):
        return TypeAdapter(dict[str, float]).validate_python(value)
    word = str(value).strip().lower()
    if word not in ("shares", "equal"):
        raise ValueError("write shares, equal, or shares by label, such as {neutral: 0.8}.")
    return word


def parse_scale(value: Any) -> tuple[float, float]:
    """Read the ends of a scale from [1, 5], or from such text as `1,5`, `1..5` or `1 to 5`."""
    ends = re.split(r",|\.\.| to ", value.strip("[] ")) if isinstance(value, str) else value
    try:
        low, high = map(float, ends)
    except (TypeError, ValueError):
        raise ValueError("write its lowest and highest value, such as 1,5.") from None
    if not -math.inf < low < high < math.inf:
        raise ValueError("its lowest value comes first, as in 1,5.")
    return low, high


def _as_list(value: Any) -> Any:
    if value is None:
        return ()
    return value if isinstance(value, list | tuple) else (value,)


def _unwrap_single(value: Any) -> Any:
    """Turn a list of one value into that value, and an empty list into None."""
    if not isinstance(value, list | tuple) or len(value) > 1:
        return value
    return value[0] if value else None


def _without_repeats(values: tuple[T, ...]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(values))


def _not_empty(values: tuple[T, ...]) -> tuple[T, ...]:
    if not values:
        raise ValueError("it needs at least one value.")
    return values


# A single value stands for a list of one.
List = Annotated[tuple[T, ...], BeforeValidator(_as_list), AfterValidator(_without_repeats)]
Some = Annotated[List[T], AfterValidator(_not_empty)]
# One path is kept as text, and several as a tuple.
Paths = Annotated[str | tuple[str, ...] | None, BeforeValidator(_unwrap_single)]


def checked(annotation: Any, setting: Setting, default: object = None) -> Any:
    """An extractor's plain annotation, as the type that validates it like any other setting."""
    if get_origin(annotation) is tuple:
        kind: Any = List if default == () else Some
        return kind[checked(get_args(annotation)[0], setting)]
    if get_origin(annotation) is Literal:
        return Annotated[str, one_of(get_args(annotation))]
    return Annotated[annotation, Field(ge=setting.least, le=setting.most)]
