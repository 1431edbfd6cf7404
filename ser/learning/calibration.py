"""Scores to probabilities by one temperature, which cannot change the most probable class."""

import numpy as np

from ser.runtime.arrays import Array


def probabilities(scores: Array, temperature: float) -> Array:
    """softmax(scores / temperature), for scores of rows x classes."""
    odds = np.exp((scores - scores.max(axis=1, keepdims=True)) / temperature)
    return odds / odds.sum(axis=1, keepdims=True)


def fit_temperature(scores: Array, y: Array) -> tuple[float, float]:
    """The temperature with the least log loss on held-out scores, and that loss, in nats.

    `scores` is rows x classes, and `y` the true columns. Classes weigh equally. A score of minus
    infinity marks a class that the model never saw.
    """
    from scipy.optimize import minimize_scalar  # prediction starts sooner without it

    known = np.isfinite(scores)
    usable = known[np.arange(len(y)), y]
    scores, known, y = scores[usable], known[usable], y[usable]
    weights = 1 / np.bincount(y)[y]
    weights /= weights.sum()
    gaps = np.where(known, scores - scores.max(axis=1, keepdims=True), 0)
    # As in Platt scaling, n right answers out of n are not taken for certainty.
    doubt = 1 / (len(y) + 2)
    target = (1 - doubt) * gaps[np.arange(len(y)), y] + doubt * gaps.sum(axis=1) / known.sum(axis=1)

    def loss(log_temperature: float) -> float:
        sharpness = np.exp(-log_temperature)
        total = (np.exp(sharpness * gaps) * known).sum(axis=1)
        return float(weights @ (np.log(total) - sharpness * target))

    bounds = np.log(np.array([1e-3, 1e3]) * (np.abs(gaps).mean() or 1))
    best = minimize_scalar(loss, bounds=bounds, method="bounded")
    return float(np.exp(best.x)), float(best.fun)
