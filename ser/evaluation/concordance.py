"""How well numbers agree. Each rate takes `moments`, and is the mean over their targets."""

from collections.abc import Callable

import numpy as np

from ser.runtime.arrays import Array


def moments(true: Array, predicted: Array, groups: Array, weights: Array | float = 1) -> Array:
    """Groups x targets x 6, from entries x targets: the sums of 1, x, y, x^2, y^2 and xy.

    Like confusion matrices, those of several speakers add up.
    """
    x, y = true - true.mean(axis=0), predicted - true.mean(axis=0)
    terms = np.stack([np.ones_like(x), x, y, x * x, y * y, x * y], axis=-1)
    sums = np.zeros((groups.max() + 1, *terms.shape[1:]))
    np.add.at(sums, groups, terms * np.reshape(weights, (-1, 1, 1)))
    return sums


def ccc(sums: Array) -> Array:
    """Lin's (1989) concordance correlation coefficient: r, less for another mean or spread."""
    bias, of_true, of_predicted, shared = _central(sums)
    return _ratio(2 * shared, of_true + of_predicted + bias**2).mean(axis=-1)


def pearson(sums: Array) -> Array:
    """0 where either side is constant."""
    _, of_true, of_predicted, shared = _central(sums)
    return _ratio(shared, np.sqrt(of_true * of_predicted)).mean(axis=-1)


def rmse(sums: Array) -> Array:
    bias, of_true, of_predicted, shared = _central(sums)
    return np.sqrt(np.maximum(of_true + of_predicted - 2 * shared + bias**2, 0)).mean(axis=-1)


RATES: dict[str, Callable[[Array], Array]] = {"ccc": ccc, "r": pearson, "rmse": rmse}


def _central(sums: Array) -> tuple[Array, Array, Array, Array]:
    """The difference of the means, the two variances and the covariance."""
    _, x, y, xx, yy, xy = np.moveaxis(sums / np.maximum(sums[..., :1], 1e-300), -1, 0)
    variances = (np.where(b - a * a > 1e-12 * b, b - a * a, 0) for a, b in ((x, xx), (y, yy)))
    return y - x, next(variances), next(variances), xy - x * y


def _ratio(part: Array, whole: Array) -> Array:
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > 0).clip(-1, 1)
