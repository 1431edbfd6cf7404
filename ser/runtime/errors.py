"""The errors that are a user's to fix, and the wording that they share."""

import difflib
from collections.abc import Iterable

CONFOUND = "Confound:"  # starts each warning that a result may not measure emotion


class SerError(Exception):
    """A problem with the input. The message names the cause and, where there is one, the fix."""


class AudioError(SerError):
    """One recording cannot be used. The message is the reason, without the file's name."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to `word`, or all of them."""
    by_lower = {choice.lower(): choice for choice in choices}
    if near := difflib.get_close_matches(word.lower(), by_lower, n=1):
        return f"Did you mean '{by_lower[near[0]]}'?"
    return f"Choose from: {some_of(by_lower.values(), 20)}."


def some_of(names: Iterable[str], most: int = 5) -> str:
    """The first few names, and a count of the rest."""
    listed = list(names)
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


def counted(number: int, noun: str) -> str:
    """A number with its noun: `1 file`, `2 files`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
