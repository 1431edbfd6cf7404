"""Correct a classifier's scores with a few labelled rows: kernel ridge on what it gets wrong."""

import numpy as np
import scipy.linalg

from ser.learning.coordinates import kernel_coordinates
from ser.learning.maps import Map
from ser.learning.ridge import balanced_weights
from ser.runtime.arrays import Array

_WIDTH = 2.0
_REMIXING = 0.1  # the variance of the old scores as inputs, beside the kernel's 1


class Correction:
    """New scores = old scores @ mixing + residual(x), for any penalty.

    `scores` is rows x old classes. `matches` is old x new classes, with a 1 where two are the
    same. A new class without rows keeps its old score; one without a match starts from nothing.
    """

    def __init__(
        self, X: Array, scores: Array, y: Array, matches: Array, landmarks: int | None = None
    ) -> None:
        self._seen: Array = np.isin(np.arange(matches.shape[1]), y)
        weights = balanced_weights(y)
        # Only differences between the scores of matched classes carry over.
        known = matches.sum(axis=0) > 0
        anchor = known & self._seen if (known & self._seen).any() else known
        self._matches = matches - np.outer(matches @ anchor / max(anchor.sum(), 1), known)
        self._space = kernel_coordinates(X, _WIDTH, landmarks)
        spread = weights @ ((scores - weights @ scores) ** 2).sum(axis=1)
        self._unit = np.sqrt(_REMIXING / (spread or 1))

        inputs = np.c_[self._space.Z, self._unit * scores]
        outputs = np.c_[
            np.eye(len(known))[y] - self._seen / self._seen.sum(), scores @ self._matches
        ]
        self._means = weights @ inputs, weights @ outputs
        roots = np.sqrt(len(y) * weights)[:, None]
        inputs, outputs = roots * (inputs - self._means[0]), roots * (outputs - self._means[1])
        self._gram, self._cross = inputs.T @ inputs, inputs.T @ outputs
        self._products = outputs.T @ outputs

    def fit(self, penalty: float, share: float = 1.0) -> tuple[Array, Map]:
        """The mixing and the residual. The old scores' own scale is fitted without a penalty.

        Only a `share` of the correction is made, which suits a model that is nearly right already.
        """
        ridged = self._gram + penalty * np.eye(len(self._gram))
        fitted = scipy.linalg.solve(ridged, self._cross, assume_a="pos")
        count, seen = len(self._seen), self._seen
        left = self._products - self._cross.T @ fitted  # what the kernel cannot explain
        agreement, spread = left.diagonal(count) @ seen, left.diagonal()[count:] @ seen
        scale = max(agreement, 0) / spread if spread > 1e-12 else 0.0

        errors = np.r_[np.eye(count), -scale * np.eye(count)] * seen * share
        directions = fitted @ errors
        shift = self._means[1] @ errors - self._means[0] @ directions
        of_kernel, of_scores = np.split(directions, [self._space.Z.shape[1]])
        mixing = scale * self._matches + self._unit * of_scores
        return mixing, self._space.map_for(of_kernel, shift)
