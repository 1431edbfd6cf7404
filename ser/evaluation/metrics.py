"""Recognition rates in percent. Each takes confusion matrices in its last two axes."""

from collections.abc import Callable

import numpy as np

from ser.runtime.arrays import Array


def confusions(truth: Array, predicted: Array, groups: Array, classes: int) -> Array:
    """Count each group's confusions: groups x true x predicted. The arguments hold indices."""
    counts = np.zeros((groups.max() + 1, classes, classes))
    np.add.at(counts, (groups, truth, predicted), 1)
    return counts


def recalls(confusion: Array) -> Array:
    return _percent(_right(confusion), confusion.sum(axis=-1))


def precisions(confusion: Array) -> Array:
    return _percent(_right(confusion), confusion.sum(axis=-2))


def f1_scores(confusion: Array) -> Array:
    return _percent(2 * _right(confusion), confusion.sum(axis=-1) + confusion.sum(axis=-2))


def weighted_accuracy(confusion: Array) -> Array:
    """The share of utterances that are right: the papers' recognition rate and hit rate."""
    return _percent(_right(confusion).sum(axis=-1), confusion.sum(axis=(-2, -1)))


def unweighted_accuracy(confusion: Array) -> Array:
    """The mean recall of the classes that occur."""
    return _mean_over_present(recalls(confusion), confusion)


def macro_f1(confusion: Array) -> Array:
    return _mean_over_present(f1_scores(confusion), confusion)


RATES: dict[str, Callable[[Array], Array]] = {
    "wa": weighted_accuracy,
    "ua": unweighted_accuracy,
    "f1": macro_f1,
}


def calibration_error(confidence: Array, right: Array) -> float:
    """The expected gap between confidence and accuracy, over bins of equal width; from 0 to 1."""
    counts, mean_confidence, share_right = reliability(confidence, right)
    return float(np.abs(mean_confidence - share_right) @ counts / counts.sum())


def reliability(confidence: Array, right: Array, bins: int = 10) -> tuple[Array, Array, Array]:
    """The count, mean confidence and share that is right, for each bin that has predictions."""
    bin_numbers = np.minimum((confidence * bins).astype(int), bins - 1)
    which = np.unique(bin_numbers, return_inverse=True)[1]
    counts = np.bincount(which)
    return counts, np.bincount(which, confidence) / counts, np.bincount(which, right) / counts


def _right(confusion: Array) -> Array:
    return np.diagonal(confusion, axis1=-2, axis2=-1)


def _percent(part: Array, whole: Array) -> Array:
    return 100 * part / np.maximum(whole, 1e-300)


def _mean_over_present(rates: Array, confusion: Array) -> Array:
    present = confusion.sum(axis=-1) > 0
    return np.where(present, rates, 0).sum(axis=-1) / present.sum(axis=-1)
