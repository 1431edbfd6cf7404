"""How well the label can be guessed without listening for the emotion."""

from collections.abc import Mapping

import numpy as np

from ser.runtime.arrays import Array
from ser.runtime.errors import CONFOUND

_BINS = 8
_HIGH = 0.25  # of the way from chance to a perfect score
_HIGH_FOR_ONE = 0.7  # the same, for one label against the rest
_SURE = 3  # standard errors above chance


def confounds(
    labels: Array, traits: Mapping[str, Array], copies: Array, called: str = "the label"
) -> tuple[dict[str, float], list[str]]:
    """The UA of a lookup table on each trait that varies, and a warning for each that is high.

    A recording's copies have no say in its guess.
    """
    once = np.unique(copies, return_index=True)[1]
    labels, found, warnings = labels[once], {}, []
    for name, values in traits.items():
        if len(np.unique(values[once])) < 2:
            continue
        x = _categories(values[once])
        found[name] = _left_out_ua(x, labels)
        questions = {called: (labels, _HIGH)}
        questions |= {f"{a} or not": (labels == a, _HIGH_FOR_ONE) for a in np.unique(labels)}
        for what, (y, high) in questions.items():
            if _beyond_luck(ua := _left_out_ua(x, y), y, high):
                warnings.append(
                    f"{CONFOUND} {what} can be guessed from the {name} alone, with a UA of "
                    f"{ua:.1f} where chance is {100 / len(np.unique(y)):.1f}. The result may "
                    "measure that, and not emotion."
                )
                break
    return found, warnings


def confounds_of_ratings(
    ratings: Mapping[str, Array], traits: Mapping[str, Array], copies: Array
) -> list[str]:
    """The warnings, for whether each rating is low, middling or high."""
    warnings = []
    for name, values in ratings.items():
        levels = np.array([f"{word} {name}" for word in ("low", "middling", "high")])
        thirds = levels[np.searchsorted(np.quantile(values, (1 / 3, 2 / 3)), values)]
        warnings += confounds(thirds, traits, copies, f"low, middling or high {name}")[1]
    return warnings


def _beyond_luck(ua: float, y: Array, high: float) -> bool:
    counts = np.unique(y, return_counts=True)[1]
    chance = 1 / len(counts)
    error = np.sqrt(chance * (1 - chance) * (1 / counts).sum()) / len(counts)
    return bool(
        ua / 100 - chance > max(high * (1 - chance), min(_SURE * error, 0.9 * (1 - chance)))
    )


def _categories(values: Array) -> Array:
    if values.dtype.kind == "f":
        bins = np.clip(len(values) // 8, 2, _BINS)
        values = np.digitize(values, np.quantile(values, np.arange(1, bins) / bins), right=True)
    return np.unique(values, return_inverse=True)[1]


def _left_out_ua(x: Array, y: Array) -> float:
    """Each row gets the class in which its category is most likely, judging by the other rows."""
    y = np.unique(y, return_inverse=True)[1]
    counts, own = np.zeros((x.max() + 1, y.max() + 1)), np.eye(y.max() + 1)[y]
    np.add.at(counts, (x, y), 1)
    likelihoods = (counts[x] - own) / np.maximum(counts.sum(axis=0) - own, 1)
    best = np.isclose(likelihoods, likelihoods.max(axis=1, keepdims=True))
    right = (best * own).sum(axis=1) / best.sum(axis=1)
    return float(100 * np.mean(np.bincount(y, right) / np.bincount(y)))
