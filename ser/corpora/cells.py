"""Utterances as cells of the CSV files."""

from collections.abc import Sequence

from ser.corpora.manifest import Utterance


def columns_in_use(utterances: Sequence[Utterance], *names: str) -> list[str]:
    """Return those of the named fields that at least one of the utterances has a value for."""
    return [name for name in names if any(getattr(u, name) is not None for u in utterances)]


def cells(utterance: Utterance, names: Sequence[str]) -> list[object]:
    """Return the utterance's values of the named fields."""
    return [getattr(utterance, name) for name in names]
