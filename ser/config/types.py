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
    def check(value: str) -> str:
        if (name := value.strip().lower()) not in choices:
            raise ValueError(f"'{value}' is not known. {suggest(value, choices)}")
        return name

    return AfterValidator(check)


def encoding(name: str) -> str:
    try:
        "text".encode(name)
    except LookupError:
        raise ValueError(f"'{name}' is no text encoding. Try utf-8, cp1250 or shift_jis.") from None
    return name


def prior(value: Any) -> str | dict[str, float]:
    if isinstance(value, dict):
        return TypeAdapter(dict[str, float]).validate_python(value)
    if (word := str(value).strip().lower()) not in ("shares", "equal"):
        raise ValueError("write shares, equal, or shares by label, such as {neutral: 0.8}.")
    return word


def scale(value: Any) -> tuple[float, float]:
    """From [1, 5], or from such text as `1,5`, `1..5` or `1 to 5`."""
    ends = re.split(r",|\.\.| to ", value.strip("[] ")) if isinstance(value, str) else value
    try:
        low, high = map(float, ends)
    except (TypeError, ValueError):
        raise ValueError("write its lowest and highest value, such as 1,5.") from None
    if not -math.inf < low < high < math.inf:
        raise ValueError("its lowest value comes first, as in 1,5.")
    return low, high


def _as_list(value: Any) -> Any:
    return () if value is None else value if isinstance(value, list | tuple) else (value,)


def _not_empty(values: tuple[T, ...]) -> tuple[T, ...]:
    if not values:
        raise ValueError("it needs at least one value.")
    return values


# A single value stands for a list of one.
List = Annotated[
    tuple[T, ...], BeforeValidator(_as_list), AfterValidator(lambda v: tuple(dict.fromkeys(v)))
]
Some = Annotated[List[T], AfterValidator(_not_empty)]
# One path is kept as text, and several as a tuple.
Paths = Annotated[
    str | tuple[str, ...] | None,
    BeforeValidator(
        lambda v: v if not isinstance(v, list | tuple) or v[1:] else next(iter(v), None)
    ),
]


def checked(annotation: Any, setting: Setting, default: object = None) -> Any:
    """An extractor's plain annotation, as the type that validates it like any other setting."""
    if get_origin(annotation) is tuple:
        kind: Any = List if default == () else Some
        return kind[checked(get_args(annotation)[0], setting)]
    if get_origin(annotation) is Literal:
        return Annotated[str, one_of(get_args(annotation))]
    return Annotated[annotation, Field(ge=setting.least, le=setting.most)]
