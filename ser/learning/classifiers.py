"""The classifiers. Scoring needs only NumPy.

Labels are 0 to n - 1, all present. Classes weigh equally, however many rows each has. The
predicted class is the one with the highest score, and scores act as logits up to a temperature.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ser.learning.approximation import EXACT, Approximation
from ser.learning.coordinates import Coordinates, feature_coordinates, kernel_coordinates
from ser.learning.hinge import fit_hinge
from ser.learning.maps import Map, column_moments, gaussian, squared_distances, total_variance
from ser.learning.ridge import LinearScores, fit_ridge
from ser.runtime.arrays import Array, chunks

_MOST_VALUES_A_CLASS = 4 * 10**7  # a larger class is thinned
_FINE, _ROUGH = 1e-3, 0.03  # tolerances of the margins
_MOST_PASSES = 1_000
_FEW_ROWS = 400  # on so few, a fine fit costs little


@dataclass(frozen=True)
class PairwiseMargins:
    """One SVM for each pair of classes. A class scores its worst margin against the others."""

    margins: Map  # an output for each pair (a, b) with a < b, positive for a
    classes: int
    converged: bool = True  # not kept in a model file

    def scores(self, X: Array) -> Array:
        """Rows x classes, in units of the margin."""
        return self.of_margins(self.margins(X))

    def of_margins(self, margins: Array) -> Array:
        first, second = np.triu_indices(self.classes, 1)
        table = np.full((self.classes, self.classes, len(margins)), np.inf)
        table[first, second] = margins.T
        table[second, first] = -table[first, second]
        return table.min(axis=1).T


def fit_svm(
    X: Array,
    y: Array,
    how: Approximation = EXACT,
    *,
    C: float,
    svm_width: float | None = None,
    space: Coordinates | None = None,
) -> PairwiseMargins:
    """A linear SVM or, with `svm_width`, an RBF one.

    C is for rows scaled, all columns alike, to a total variance of 1. `space` has the coordinates
    of that kernel, or of the features, if they are at hand and are to be used.
    """
    if svm_width and how.scalable:
        space = space or kernel_coordinates(X, svm_width, how.landmarks)
    if space or not svm_width:
        found = _by_descent(space or feature_coordinates(X, compact=True), y, C, how)
        if how.scalable or found.converged:
            return found
    return _by_libsvm(X, y, C, svm_width)


def _by_descent(space: Coordinates, y: Array, C: float, how: Approximation) -> PairwiseMargins:
    Z = np.ascontiguousarray(space.Z, np.float32)
    variance = (
        1.0 if space.anchors is not None else float(np.einsum("ij,ij->i", Z, Z).mean()) or 1.0
    )
    sides = [np.flatnonzero(y == label) for label in range(y.max() + 1)]
    sides = [side[:: -(-len(side) * Z.shape[1] // _MOST_VALUES_A_CLASS)].copy() for side in sides]
    cost = C * len(y) / len(sides) / variance
    hurried = how.scalable or (how.compress and len(y) > _FEW_ROWS)
    limits = _ROUGH if hurried else _FINE, _MOST_PASSES
    fits = (fit_hinge(Z, *pair, cost, *limits) for pair in itertools.combinations(sides, 2))
    directions, intercepts, converged = zip(*fits, strict=True)
    margins = space.map_for(np.array(directions, np.float64).T, np.array(intercepts))
    return PairwiseMargins(margins, len(sides), all(converged))


def _by_libsvm(X: Array, y: Array, C: float, width: float | None) -> PairwiseMargins:
    from sklearn.svm import SVC

    variance, origin = total_variance(X), X.mean(axis=0, dtype=np.float64)
    scaled = (X - origin) / np.sqrt(variance)
    gram = gaussian(scaled, scaled, width) if width else scaled @ scaled.T
    svm = SVC(C=C, kernel="precomputed", class_weight=dict(enumerate(_balance(y)))).fit(gram, y)

    # libsvm packs the coefficients of all pairs into n - 1 rows.
    pairs = list(itertools.combinations(svm.classes_, 2))
    dual, owner = np.zeros((len(svm.support_), len(pairs))), y[svm.support_]
    for column, (a, b) in enumerate(pairs):
        dual[owner == a, column] = svm.dual_coef_[b - 1, owner == a]
        dual[owner == b, column] = svm.dual_coef_[a, owner == b]
    sign = -1 if len(pairs) == 1 else 1  # scikit-learn turns the two-class case round
    dual, offset = sign * dual, sign * svm.intercept_
    if width:
        margins = Map(dual, offset, X[svm.support_], width * variance)
    else:
        weights = scaled[svm.support_].T @ dual / np.sqrt(variance)
        margins = Map(weights, offset - origin @ weights)
    return PairwiseMargins(margins, len(svm.classes_))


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


def fit_neighbours(X: Array, y: Array, how: Approximation = EXACT, *, k: int) -> Neighbours:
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


def fit_naive_bayes(X: Array, y: Array, how: Approximation = EXACT) -> NaiveBayes:
    """Each class's means and variances, with a floor under the variances."""
    moments = np.array([column_moments(X[y == label]) for label in range(y.max() + 1)])
    return NaiveBayes(moments[:, 0], moments[:, 1] + 1e-6 * column_moments(X)[1] + 1e-100)


@dataclass(frozen=True)
class Adapted:
    """Another model's scores, mixed into those of new classes and corrected."""

    projection: Map | None
    base: "Scorer"
    mixing: Array  # its classes x the new ones
    residual: Map

    def scores(self, X: Array) -> Array:
        """Rows x classes."""
        old = self.base.scores(X if self.projection is None else self.projection(X))
        return old @ self.mixing + self.residual(X)


Scorer: TypeAlias = PairwiseMargins | Neighbours | NaiveBayes | LinearScores | Adapted


@dataclass(frozen=True)
class Classifier:
    """A row of `CLASSIFIERS`."""

    summary: str
    fit: Callable[..., Scorer]  # given rows, labels, an approximation, and `settings` by name
    settings: tuple[str, ...] = ()
    takes_nuisance: bool = False
    for_numbers: str | None = None  # the summary of its least-squares form, if it has one


CLASSIFIERS = {
    "svm": Classifier("linear SVM", fit_svm, ("C",), for_numbers="linear least-squares SVM"),
    "svm-rbf": Classifier(
        "RBF SVM", fit_svm, ("C", "svm_width"), for_numbers="RBF least-squares SVM"
    ),
    "knn": Classifier("k nearest neighbours", fit_neighbours, ("k",)),
    "naive-bayes": Classifier("Gaussian naive Bayes", fit_naive_bayes),
    "ridge": Classifier(
        "ridge regression",
        fit_ridge,
        ("penalty",),
        takes_nuisance=True,
        for_numbers="ridge regression",
    ),
}
