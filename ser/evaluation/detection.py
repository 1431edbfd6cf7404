"""What the held-out probabilities say about each label by itself, as for a rare emotion."""

from decimal import ROUND_FLOOR, Context, Decimal

import numpy as np

from ser.evaluation.results import Detection
from ser.runtime.arrays import Array

_CURVE = np.linspace(0, 1, 51)[1:]  # the recalls at which precision is kept


def detection(p: Array, true: Array, said: Array, false_alarms: float) -> Detection:
    """For one label: its probabilities, where it is the truth, and where it is the most probable.

    The threshold lets through at most the share `false_alarms` of the other recordings.
    """
    hits, others = np.sort(p[true])[::-1], np.sort(p[~true])
    below, not_above = (np.searchsorted(others, hits, side) for side in ("left", "right"))
    found = len(hits) - np.searchsorted(hits[::-1], hits, "left")
    precision = found / (found + len(others) - below)
    threshold = _just_above(float(others[-1 - int(false_alarms * len(others))]))
    return Detection(
        said=int(said.sum()),
        confidence=100 * p[said].mean() if said.any() else None,
        right=100 * true[said].mean() if said.any() else None,
        auc=(below + not_above).mean() / (2 * len(others)),
        average_precision=precision.mean(),
        threshold=threshold,
        recall_at_threshold=100 * np.mean(hits >= threshold),
        precisions=(100 * precision[np.ceil(_CURVE * len(hits) - 1e-9).astype(int) - 1]).tolist(),
    )


def _just_above(p: float) -> float:
    """In four digits, so that it can be typed."""
    digits = Context(4, ROUND_FLOOR)
    return min(float(digits.next_plus(digits.plus(Decimal(str(max(p, 1e-30)))))), 1.0)
