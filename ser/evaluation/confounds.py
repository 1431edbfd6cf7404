"""How well the label can be guessed without listening for the emotion."""

from collections.abc import Iterator, Mapping

import numpy as np

from ser.runtime.arrays import Array

_BINS = 8
_HIGH = 0.25  # of the way from chance to a perfect score
_SURE = 3  # standard errors above chance


def confounds(labels: Array, traits: Mapping[str, Array], copies: Array) -> dict[str, float]:
    """The UA of a lookup table on each trait that varies. A recording's copies have no say."""
    y = np.unique(labels, return_inverse=True)[1]
    once = np.unique(copies, return_index=True)[1]
    varying = {name: own[once] for name, own in traits.items() if len(np.unique(own)) > 1}
    return {name: _left_out_ua(_categories(own), y[once]) for name, own in varying.items()}


def warnings(found: Mapping[str, float], labels: Array) -> Iterator[str]:
    """One for each that is high, and more than luck."""
    counts = np.unique(labels, return_counts=True)[1]
    chance = 1 / len(counts)
    error = np.sqrt(chance * (1 - chance) * (1 / counts).sum()) / len(counts)
    for name, ua in found.items():
        if ua / 100 - chance > max(_HIGH * (1 - chance), min(_SURE * error, 0.9 * (1 - chance))):
            yield (
                f"Confound: the label can be guessed from the {name} alone, with a UA of {ua:.1f} "
                f"where chance is {100 * chance:.1f}. The result may measure that, and not emotion."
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
