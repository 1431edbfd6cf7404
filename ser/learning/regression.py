"""Least squares onto numbers: ratings, or each label's share of the votes."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from ser.learning.coordinates import Coordinates
from ser.learning.forms import scatter
from ser.learning.maps import column_moments
from ser.learning.ridge import LinearScores
from ser.runtime.arrays import Array, chunks


@dataclass(frozen=True)
class Numbers:
    """What is learnt in place of classes."""

    values: Array  # rows x outputs
    weights: Array  # of the rows, with a mean of 1
    columns: Array  # which of the task's outputs these are
    comparable: bool  # whether the outputs share a scale, as the scores of classes do

    @classmethod
    def of_ratings(cls, y: Array) -> "Numbers":
        """The targets for ratings, rows x targets. All rows weigh the same."""
        return cls(y, np.ones(len(y)), np.arange(y.shape[1]), comparable=False)

    @classmethod
    def of_shares(cls, y: Array) -> "Numbers":
        """The targets for shares of votes, as if each vote were a row and labels weighed alike."""
        columns = np.flatnonzero(y.any(axis=0))
        votes = y[:, columns] / y[:, columns].sum(axis=0)
        weights = votes.sum(axis=1)
        return cls(votes / weights[:, None], weights / weights.mean(), columns, comparable=True)


def fit_least_squares(space: Coordinates, targets: Numbers, strength: float) -> LinearScores:
    """Minimise the weighted squared errors + `strength` x |w|^2, in the given coordinates.

    Outputs that are not comparable come out centred, with a deviation of 1 on these rows. So a
    calibration carries over to a fit on more rows, which the same strength shrinks less.
    """
    Z, weights = space.Z, targets.weights
    mean = weights @ targets.values / len(Z)
    errors = (targets.values - mean) * weights[:, None]
    centre = sum(weights[rows] @ Z[rows] for rows in chunks(len(Z))) / len(Z)
    gram = scatter(Z, weights) - len(Z) * np.outer(centre, centre)
    rounding = 10 * np.finfo(Z.dtype).eps * gram.diagonal().max()
    gram[np.diag_indices_from(gram)] += strength + rounding
    cross = sum(Z[rows].T @ errors[rows] for rows in chunks(len(Z)))
    directions = scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram), cross)
    if targets.comparable:
        return LinearScores(space.map_for(directions, mean - centre @ directions))
    variances = column_moments(Z @ directions.astype(Z.dtype))[1]
    return LinearScores(space.map_for(directions / np.sqrt(variances + 1e-30), 0))
