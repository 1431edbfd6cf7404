"""Correct a classifier's scores with a few labelled rows: kernel ridge on what it gets wrong."""

import numpy as np
import scipy.linalg

from ser.learning.coordinates import kernel_coordinates
from ser.learning.maps import Map
from ser.learning.ridge import balanced_weights
from ser.runtime.arrays import Array

_KERNEL_WIDTH = 2.0
_OLD_SCORES_VARIANCE = 0.1  # as inputs, beside the kernel's 1


class Correction:
    """Fits new scores = old scores @ mixing + residual(x), for any penalty.

    `scores` is rows x old classes. `matches` is old x new classes, with a 1 where two are the
    same. A new class without rows keeps its old score; one without a match starts from nothing.
    """

    def __init__(
        self, X: Array, scores: Array, y: Array, matches: Array, landmarks: int | None = None
    ) -> None:
        class_count = matches.shape[1]
        self._has_rows: Array = np.isin(np.arange(class_count), y)
        self._matches = _relative_matches(matches, self._has_rows)
        self._space = kernel_coordinates(X, _KERNEL_WIDTH, landmarks)
        weights = balanced_weights(y)
        variance = weights @ ((scores - weights @ scores) ** 2).sum(axis=1)
        self._score_unit = np.sqrt(_OLD_SCORES_VARIANCE / (variance or 1))

        # The targets and the old scores are regressed side by side, so `fit` can weigh them later.
        targets = np.eye(class_count)[y] - self._has_rows / self._has_rows.sum()
        inputs = np.c_[self._space.Z, self._score_unit * scores]
        outputs = np.c_[targets, scores @ self._matches]
        self._input_mean = weights @ inputs
        self._output_mean = weights @ outputs
        root_weights = np.sqrt(len(y) * weights)[:, None]
        inputs = root_weights * (inputs - self._input_mean)
        outputs = root_weights * (outputs - self._output_mean)
        self._gram = inputs.T @ inputs
        self._cross = inputs.T @ outputs
        self._output_gram = outputs.T @ outputs

    def fit(self, penalty: float, share: float = 1.0) -> tuple[Array, Map]:
        """Return the mixing and the residual. The old scores' scale is fitted without a penalty.

        Only a `share` of the correction is made, which suits a model that is nearly right already.
        """
        ridged = self._gram + penalty * np.eye(len(self._gram))
        fitted = scipy.linalg.solve(ridged, self._cross, assume_a="pos")
        class_count = len(self._has_rows)
        unexplained = self._output_gram - self._cross.T @ fitted
        covariance = unexplained.diagonal(class_count) @ self._has_rows  # of targets and old scores
        variance = unexplained.diagonal()[class_count:] @ self._has_rows  # of the old scores
        scale = max(covariance, 0) / variance if variance > 1e-12 else 0.0

        # From the outputs to the errors: the targets less the scaled old scores.
        to_errors = np.r_[np.eye(class_count), -scale * np.eye(class_count)]
        to_errors = to_errors * self._has_rows * share
        directions = fitted @ to_errors
        shift = self._output_mean @ to_errors - self._input_mean @ directions
        on_kernel, on_scores = np.split(directions, [self._space.Z.shape[1]])
        mixing = scale * self._matches + self._score_unit * on_scores
        return mixing, self._space.map_for(on_kernel, shift)


def _relative_matches(matches: Array, has_rows: Array) -> Array:
    """`matches`, changed so that only differences between matched classes' scores carry over."""
    matched = matches.sum(axis=0) > 0
    reference = matched & has_rows
    if not reference.any():
        reference = matched
    reference_mean = matches @ reference / max(reference.sum(), 1)
    return matches - np.outer(reference_mean, matched)
