"""Correct for a speaker, line or room by ordinary speech from it. Most error is such an offset."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ser.learning.ridge import balanced_weights
from ser.pipeline.dataset import Dataset, select
from ser.pipeline.frontend import Frontend
from ser.pipeline.prediction import Piece, view_of
from ser.pipeline.recipe import Recipe
from ser.pipeline.recogniser import Recogniser
from ser.pipeline.task import TIED
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError

FEWEST_SECONDS = 5  # of speech; a minute is better

# In another corpus than its own, a model finds the emotions closer together, and neutral with them.
_CONTRAST_ELSEWHERE = 0.6
_USUAL_DISTANCE = 1.2  # from the training rows, of a new speaker in the same setting


def neutral_rows(frontend: Frontend, data: Dataset, rows: Array, recipe: Recipe) -> Array | None:
    """The classes' centre, and where ordinary speech belongs in the setting calibrated for."""
    rows = rows[data.strata(rows) != TIED]
    if data.neutral not in (y := data.strata(rows)) or frontend.assembler.per_speaker:
        return None
    X, weights = frontend(select(data.views[0], rows)), balanced_weights(y)
    neutral = weights * (y == data.neutral)
    contrast = (
        _CONTRAST_ELSEWHERE if recipe.hold_out == "corpora" and "corpus" in data.groups else 1
    )
    mixed = (1 - contrast) * weights + contrast * neutral / neutral.sum()
    return np.array([weights, mixed], X.dtype) @ X


def check_correctable(model: Recogniser) -> None:
    if model.targets:
        raise SerError("A model of ratings has no neutral label, so it takes no baseline.")
    if model.per_speaker:
        raise SerError("This model normalises each speaker already, so it takes no baseline.")
    if model.neutral is None:
        raise SerError(
            "A baseline needs a model that has recorded where neutral speech lies. This one has "
            "no neutral label, or is from ser 0.1.0: train it again."
        )


def with_baseline(model: Recogniser, recordings: Sequence[Sequence[Piece]]) -> Recogniser:
    """A channel with enough speech of its own is corrected by that, and any other by all of it."""
    spoken, numbers = [], []
    for pieces in recordings:
        several = any((piece.segment.channel or 0) > 1 for piece in pieces)
        spoken += (own := [piece for piece in pieces if piece.values is not None])
        numbers += [(piece.segment.channel or 0) if several else 0 for piece in own]
    seconds = np.array([piece.seconds for piece in spoken])
    if seconds.sum() < FEWEST_SECONDS:
        raise SerError(
            f"The baseline has {seconds.sum():.1f} s of speech, and needs {FEWEST_SECONDS}. "
            "Give about a minute of ordinary speech."
        )
    X = model.pipeline.frontend(view_of(model, spoken))
    channels = np.array(numbers)
    shares = {n: seconds * (channels == n) for n in set(channels.tolist())} | {0: seconds}
    offsets = {
        n: offset(model, X, own) for n, own in sorted(shares.items()) if own.sum() >= FEWEST_SECONDS
    }
    return replace(model, offsets=offsets)


def offset(model: Recogniser, X: Array, seconds: Array) -> Array:
    """What takes ordinary rows to neutral or, the more unfamiliar they are, towards the centre."""
    assert model.neutral is not None
    (centre, neutral), shares = model.neutral, seconds / seconds.sum()
    contrast = min(1.0, _USUAL_DISTANCE / (shares @ model.novelty.density.distances(X)))
    return (shares @ X - centre - contrast * (neutral - centre)).astype(X.dtype)
