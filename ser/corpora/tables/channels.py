"""Whether a table counts its channels from 0 or from 1."""

import itertools
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from ser.runtime.errors import SerError

_NAMED = {"mix": None, "left": 1, "right": 2}
_FILES_OPENED = 100


def is_channel(cell: str) -> bool:
    """Whether it is a channel's name or number, and not a word such as `phone`."""
    return cell in _NAMED or bool(re.fullmatch(r"[0-9]{1,2}", cell))


def channel_of(where: str, cell: str, first: int) -> int | None:
    """The cell's channel, counted from 1. None for all channels mixed."""
    if cell in _NAMED:
        return _NAMED[cell]
    if int(cell) < first:
        raise SerError(f"{where} has the channel {cell}, but corpus.first_channel is {first}.")
    return int(cell) - first + 1


def first_channel(numbers: Mapping[Path, Collection[int]]) -> int | None:
    """The number of the first channel, from those in each sheet. None if they are all 1."""
    from_zero = {path: max(used) for path, used in numbers.items() if 0 in used}
    if not from_zero:
        return 1 if any(max(used) > 1 for used in numbers.values()) else None
    highest = max(1, *from_zero.values())
    for path, used in numbers.items():
        if max(used) > highest:
            raise SerError(
                f"{next(iter(from_zero))} counts channels from 0, but {path} seems to count from "
                "1. Number them alike. If both count from 0, add --set corpus.first_channel=0."
            )
    return 0


def are_mono(paths: Iterable[Path]) -> bool:
    """Whether the first of these recordings have one channel, as far as they are present."""
    import soundfile

    present = (path for path in itertools.islice(paths, _FILES_OPENED) if path.exists())
    try:
        return all(soundfile.info(path).channels == 1 for path in present)
    except (soundfile.SoundFileError, TypeError):  # it is in a format that says so elsewhere
        return False
