"""Scores to probabilities by one temperature, which cannot change the most probable class."""

import numpy as np

from ser.runtime.arrays import Array


def probabilities(scores: Array, temperature: float) -> Array:
    odds = np.exp((scores - scores.max(axis=1, keepdims=True)) / temperature)
    return odds / odds.sum(axis=1, keepdims=True)


def fit_temperature(scores: Array, y: Array) -> tuple[float, float]:
    """The temperature with the least log loss on held-out scores, and that loss.

    Classes weigh equally. A score of minus infinity marks a class that the model never saw.
    """
    known = np.isfinite(scores)
    usable = known[np.arange(len(y)), y]
    scores, known, y = scores[usable], known[usable], y[usable]
    weights = 1 / np.bincount(y)[y]
    weights /= weights.sum()
    gaps = np.where(known, scores - scores.max(axis=1, keepdims=True), 0)
    # As in Platt scaling, n right answers out of n are not taken for certainty.
    doubt = 1 / (len(y) + 2)
    target = (1 - doubt) * gaps[np.arange(len(y)), y] + doubt * gaps.sum(axis=1) / known.sum(axis=1)

    # The loss is convex in 1 / temperature, so its slope can be bisected.
    low, high = np.log(np.array([1e-3, 1e3]) / (np.abs(gaps).mean() or 1))
    for _ in range(18):
        sharpness = np.exp(middle := (low + high) / 2)
        odds = np.exp(sharpness * gaps) * known
        total = odds.sum(axis=1)
        slope = weights @ ((odds * gaps).sum(axis=1) / total - target)
        low, high = (low, middle) if slope > 0 else (middle, high)
    return float(1 / sharpness), float(weights @ (np.log(total) - sharpness * target))
