"""Utterances as cells of the CSV files."""

from collections.abc import Sequence

from ser.corpora.manifest import Utterance


def columns_in_use(utterances: Sequence[Utterance], *names: str) -> list[str]:
    """Those of an utterance's optional fields that this corpus has."""
    return [name for name in names if any(getattr(one, name) is not None for one in utterances)]


def cells(utterance: Utterance, names: Sequence[str]) -> list[object]:
    return [getattr(utterance, name) for name in names]
