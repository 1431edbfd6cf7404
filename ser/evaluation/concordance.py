"""How well numbers agree. Each rate takes `moments`, and is the mean over their targets."""

from collections.abc import Callable

import numpy as np

from ser.runtime.arrays import Array


def moments(true: Array, predicted: Array, groups: Array, weights: Array | float = 1) -> Array:
    """The sums of 1, x, y, x^2, y^2 and xy for each group, where x is true and y predicted.

    Both are entries x targets, and the result is groups x targets x 6. Like confusion matrices,
    those of several speakers add up.
    """
    centre = true.mean(axis=0)
    x, y = true - centre, predicted - centre
    terms = np.stack([np.ones_like(x), x, y, x * x, y * y, x * y], axis=-1)
    sums = np.zeros((groups.max() + 1, *terms.shape[1:]))
    np.add.at(sums, groups, terms * np.reshape(weights, (-1, 1, 1)))
    return sums


def ccc(sums: Array) -> Array:
    """Lin's (1989) concordance correlation coefficient: r, less for another mean or spread."""
    bias, var_true, var_predicted, covariance = _central(sums)
    return _ratio(2 * covariance, var_true + var_predicted + bias**2).mean(axis=-1)


def pearson(sums: Array) -> Array:
    """Pearson's r, or 0 where either side is constant."""
    _, var_true, var_predicted, covariance = _central(sums)
    return _ratio(covariance, np.sqrt(var_true * var_predicted)).mean(axis=-1)


def rmse(sums: Array) -> Array:
    bias, var_true, var_predicted, covariance = _central(sums)
    return np.sqrt(np.maximum(var_true + var_predicted - 2 * covariance + bias**2, 0)).mean(axis=-1)


RATES: dict[str, Callable[[Array], Array]] = {"ccc": ccc, "r": pearson, "rmse": rmse}


def _central(sums: Array) -> tuple[Array, Array, Array, Array]:
    """The difference of the means, the two variances and the covariance."""
    _, x, y, xx, yy, xy = np.moveaxis(sums / np.maximum(sums[..., :1], 1e-300), -1, 0)
    return y - x, _variance(x, xx), _variance(y, yy), xy - x * y


def _variance(mean: Array, mean_square: Array) -> Array:
    """The variance, or 0 where it is no more than rounding."""
    variance = mean_square - mean * mean
    return np.where(variance > 1e-12 * mean_square, variance, 0)


def _ratio(part: Array, whole: Array) -> Array:
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > 0).clip(-1, 1)
