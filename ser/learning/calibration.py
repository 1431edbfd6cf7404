"""Temperatures, which scale scores to probabilities or ratings and change no order."""

import numpy as np

from ser.runtime.arrays import Array


def probabilities(scores: Array, temperature: float | Array) -> Array:
    """softmax(scores / temperature), for scores of rows x classes."""
    odds = np.exp((scores - scores.max(axis=1, keepdims=True)) / temperature)
    return odds / odds.sum(axis=1, keepdims=True)


def fit_temperature(scores: Array, y: Array) -> tuple[float, float]:
    """The temperature with the least log loss on held-out scores, and that loss, in nats.

    `scores` is rows x classes, and `y` the true columns, or each column's share of the votes.
    Classes weigh equally. A score of minus infinity marks a class that the model never saw.
    """
    from scipy.optimize import minimize_scalar  # prediction starts sooner without it

    known = np.isfinite(scores)
    votes = np.eye(scores.shape[1])[y] if y.ndim == 1 else y
    votes = np.where(known, votes, 0)
    usable = votes.any(axis=1)
    scores, known, votes = scores[usable], known[usable], votes[usable]
    balanced = votes / np.maximum(votes.sum(axis=0), 1e-300)
    weights = balanced.sum(axis=1) / balanced.sum()
    shares = balanced / balanced.sum(axis=1, keepdims=True)
    gaps = np.where(known, scores - scores.max(axis=1, keepdims=True), 0)
    # As in Platt scaling, n right answers out of n are not taken for certainty.
    doubt = 1 / (len(votes) + 2)
    true_gap = (gaps * shares).sum(axis=1)
    target = (1 - doubt) * true_gap + doubt * gaps.sum(axis=1) / known.sum(axis=1)

    def loss(log_temperature: float) -> float:
        sharpness = np.exp(-log_temperature)
        total = (np.exp(sharpness * gaps) * known).sum(axis=1)
        return float(weights @ (np.log(total) - sharpness * target))

    bounds = np.log(np.array([1e-3, 1e3]) * (np.abs(gaps).mean() or 1))
    best = minimize_scalar(loss, bounds=bounds, method="bounded")
    return float(np.exp(best.x)), float(best.fun)


def fit_spread(scores: Array, y: Array) -> tuple[Array, float]:
    """For each column, the divisor that gives held-out scores the spread of the ratings `y`.

    That makes their concordance the highest. Also returns 1 less its mean, as the loss.
    """
    centred = y - y.mean(axis=0)
    score_spread = np.sqrt(np.mean(scores**2, axis=0)) + 1e-15
    rating_spread = np.sqrt(np.mean(centred**2, axis=0)) + 1e-15
    concordance = np.mean(scores * centred, axis=0) / (score_spread * rating_spread)
    return score_spread / rating_spread, float(1 - np.mean(concordance))
