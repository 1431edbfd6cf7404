"""The classifiers. scikit-learn fits the SVM, but scoring needs only NumPy.

Labels are 0 to n - 1, all present. Classes weigh equally, however many rows each has. The
predicted class is the one with the highest score, and scores act as logits up to a temperature.
"""

import itertools
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ser.learning.coordinates import feature_coordinates, kernel_coordinates
from ser.learning.maps import Map, column_moments, gaussian, squared_distances, total_variance
from ser.runtime.arrays import Array, chunks

_FEW_COLUMNS = 32  # up to here, libsvm is quicker without a precomputed kernel
_MOST_VALUES_A_CLASS = 10**7  # liblinear takes 16 bytes for each, so a larger class is thinned


@dataclass(frozen=True)
class PairwiseMargins:
    """One SVM for each pair of classes. A class scores its worst margin against the others."""

    margins: Map  # an output for each pair (a, b) with a < b, positive for a
    classes: int

    def scores(self, X: Array) -> Array:
        """Rows x classes, in units of the margin."""
        first, second = np.triu_indices(self.classes, 1)
        table = np.full((len(X), self.classes, self.classes), np.inf)
        table[:, first, second] = self.margins(X)
        table[:, second, first] = -table[:, first, second]
        return table.min(axis=2)


def fit_svm(
    X: Array, y: Array, landmarks: int | None = None, *, C: float, svm_width: float | None = None
) -> PairwiseMargins:
    """A linear SVM or, with `svm_width`, an RBF one. With `landmarks`, by a solver that scales.

    C is for rows scaled, all columns alike, to a total variance of 1.
    """
    fit = _exact_margins if landmarks is None else _scalable_margins
    return PairwiseMargins(fit(X, y, C, svm_width, landmarks), int(y.max()) + 1)


def _exact_margins(X: Array, y: Array, C: float, width: float | None, _: int | None) -> Map:
    from sklearn.svm import SVC

    variance, origin = total_variance(X), X.mean(axis=0, dtype=np.float64)
    scaled = (X - origin) / np.sqrt(variance)
    if width:
        kernel, inputs = "precomputed", gaussian(scaled, scaled, width)
    elif X.shape[1] > _FEW_COLUMNS:
        kernel, inputs = "precomputed", scaled @ scaled.T
    else:
        kernel, inputs = "linear", scaled
    svm = SVC(C=C, kernel=kernel, class_weight=dict(enumerate(_balance(y)))).fit(inputs, y)

    # libsvm packs the coefficients of all pairs into n - 1 rows.
    pairs = list(itertools.combinations(svm.classes_, 2))
    dual, owner = np.zeros((len(svm.support_), len(pairs))), y[svm.support_]
    for column, (a, b) in enumerate(pairs):
        dual[owner == a, column] = svm.dual_coef_[b - 1, owner == a]
        dual[owner == b, column] = svm.dual_coef_[a, owner == b]
    sign = -1 if len(pairs) == 1 else 1  # scikit-learn turns the two-class case round
    dual, offset = sign * dual, sign * svm.intercept_
    if width:
        return Map(dual, offset, X[svm.support_], width * variance)
    weights = scaled[svm.support_].T @ dual / np.sqrt(variance)
    return Map(weights, offset - origin @ weights)


def _scalable_margins(
    X: Array, y: Array, C: float, width: float | None, landmarks: int | None
) -> Map:
    """The same hinge loss by liblinear, in a bounded number of passes over the rows."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    space = (
        kernel_coordinates(X, width, landmarks) if width else feature_coordinates(X, compact=True)
    )
    scale = 1.0 if width else total_variance(X) ** -0.5
    balance, directions, offsets = _balance(y), [], []
    for a, b in itertools.combinations(range(len(balance)), 2):
        sides = [np.flatnonzero(y == a), np.flatnonzero(y == b)]
        steps = [-(-len(side) * space.Z.shape[1] // _MOST_VALUES_A_CLASS) for side in sides]
        rows = np.concatenate([side[::step] for side, step in zip(sides, steps, strict=True)])
        weights = balance[y[rows]] * np.where(y[rows] == a, *steps)
        # liblinear penalises the intercept, so the origin goes between the two classes.
        pair = space.Z[rows] * scale
        pair -= (middle := np.average(pair, axis=0, weights=weights))
        svm = LinearSVC(C=C, loss="hinge", dual=True, tol=0.02, max_iter=500, random_state=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm.fit(pair, y[rows] == a, weights)
        directions.append(svm.coef_[0] * scale)
        offsets.append(svm.intercept_[0] - middle @ svm.coef_[0])
    return space.map_for(np.array(directions).T, np.array(offsets))


def _balance(y: Array) -> Array:
    counts = np.bincount(y)
    return counts.mean() / counts


@dataclass(frozen=True)
class Neighbours:
    """The `k` nearest training rows vote."""

    rows: Array  # training rows x features
    labels: Array
    k: int

    def scores(self, X: Array) -> Array:
        """Log votes, rows x classes. Nearer neighbours count a hair more, which breaks ties."""
        balance = _balance(self.labels)
        votes = np.full((len(X), len(balance)), 0.5)
        k = min(self.k, len(self.rows))
        for part in chunks(len(X), 64):
            distances = squared_distances(X[part], self.rows)
            nearest = np.argpartition(distances, k - 1, axis=1)[:, :k]
            order = np.take_along_axis(distances, nearest, axis=1).argsort(axis=1)
            for rank, label in enumerate(self.labels[np.take_along_axis(nearest, order, axis=1)].T):
                votes[part][np.arange(len(label)), label] += balance[label] * (1 - 1e-6 * rank)
        return np.log(votes)


def fit_neighbours(X: Array, y: Array, landmarks: int | None = None, *, k: int) -> Neighbours:
    """There is nothing to fit or to approximate: the rows are kept."""
    return Neighbours(np.asarray(X), y, k)


@dataclass(frozen=True)
class NaiveBayes:
    """A Gaussian for each class and feature."""

    means: Array  # classes x features
    variances: Array  # classes x features

    def scores(self, X: Array) -> Array:
        """Log likelihoods up to a constant, rows x classes."""
        precision = 1 / self.variances
        constant = (self.means**2 * precision + np.log(self.variances)).sum(axis=1)
        return X @ (self.means * precision).T - (X**2 @ precision.T + constant) / 2


def fit_naive_bayes(X: Array, y: Array, landmarks: int | None = None) -> NaiveBayes:
    """Each class's means and variances, with a floor under the variances."""
    moments = np.array([column_moments(X[y == label]) for label in range(y.max() + 1)])
    return NaiveBayes(moments[:, 0], moments[:, 1] + 1e-6 * column_moments(X)[1] + 1e-100)


Scorer: TypeAlias = PairwiseMargins | Neighbours | NaiveBayes


@dataclass(frozen=True)
class Classifier:
    """A row of `CLASSIFIERS`."""

    summary: str
    fit: Callable[..., Scorer]  # given rows, labels, landmarks, and `settings` by name
    settings: tuple[str, ...] = ()


CLASSIFIERS = {
    "svm": Classifier("linear SVM", fit_svm, ("C",)),
    "svm-rbf": Classifier("RBF SVM", fit_svm, ("C", "svm_width")),
    "knn": Classifier("k nearest neighbours", fit_neighbours, ("k",)),
    "naive-bayes": Classifier("Gaussian naive Bayes", fit_naive_bayes),
}
