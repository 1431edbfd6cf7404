"""The classifiers. Scoring needs only NumPy.

Labels are 0 to n - 1, all present. Classes weigh equally, however many rows each has. The
predicted class is the one with the highest score, and scores act as logits up to a temperature.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ser.learning.approximation import EXACT, Approximation, SvmEffort
from ser.learning.coordinates import Coordinates, feature_coordinates, kernel_coordinates
from ser.learning.hinge import fit_hinge
from ser.learning.maps import Map, column_moments, gaussian, squared_distances, total_variance
from ser.learning.ridge import LinearScores, fit_ridge
from ser.runtime.arrays import Array, chunks

_FINE_MARGIN_TOLERANCE = 1e-3
_ROUGH_MARGIN_TOLERANCE = 0.03
_MAX_VALUES_PER_CLASS = 4 * 10**7  # a larger class is thinned
_MAX_PASSES = 1_000


@dataclass(frozen=True)
class PairwiseMargins:
    """One SVM for each pair of classes. A class scores its worst margin against the others."""

    margins: Map  # an output for each pair (a, b) with a < b, positive for a
    classes: int
    converged: bool = True  # not kept in a model file

    def scores(self, X: Array) -> Array:
        """Score rows x features. Returns rows x classes, in units of the margin."""
        return self.of_margins(self.margins(X))

    def of_margins(self, margins: Array) -> Array:
        """The scores, rows x classes, for margins of rows x pairs."""
        first, second = np.triu_indices(self.classes, 1)
        table = np.full((self.classes, self.classes, len(margins)), np.inf)
        table[first, second] = margins.T
        table[second, first] = -table[first, second]
        return table.min(axis=1).T


def fit_svm(
    X: Array,
    y: Array,
    approximation: Approximation = EXACT,
    *,
    C: float,
    svm_width: float | None = None,
    space: Coordinates | None = None,
) -> PairwiseMargins:
    """Fit a linear SVM or, with `svm_width`, an RBF one.

    C is for rows scaled, all columns alike, to a total variance of 1. `space` has the coordinates
    of that kernel, or of the features, if they are at hand and are to be used.
    """
    linear_time = approximation.svm is SvmEffort.LINEAR_TIME
    if space is None:
        if not svm_width:
            space = feature_coordinates(X, single_precision=True)
        elif linear_time:
            space = kernel_coordinates(X, svm_width, approximation.landmarks)
        else:
            return _by_libsvm(X, y, C, svm_width)
    tolerance = _ROUGH_MARGIN_TOLERANCE if linear_time else _FINE_MARGIN_TOLERANCE
    svm = _by_descent(space, y, C, tolerance)
    if svm.converged or linear_time:
        return svm
    return _by_libsvm(X, y, C, svm_width)


def _by_descent(space: Coordinates, y: Array, C: float, tolerance: float) -> PairwiseMargins:
    """Fit a linear SVM in `space` for each pair of classes."""
    Z = np.ascontiguousarray(space.Z, np.float32)
    variance = 1.0  # a Gaussian kernel has a scale of its own
    if space.anchors is None:
        variance = float(np.einsum("ij,ij->i", Z, Z).mean()) or 1.0
    class_rows = []
    for label in range(y.max() + 1):
        rows = np.flatnonzero(y == label)
        step = math.ceil(len(rows) * Z.shape[1] / _MAX_VALUES_PER_CLASS)
        class_rows.append(rows[::step].copy())
    cost = C * len(y) / len(class_rows) / variance
    fits = [
        fit_hinge(Z, positive, negative, cost, tolerance, _MAX_PASSES)
        for positive, negative in itertools.combinations(class_rows, 2)
    ]
    directions, intercepts, converged = zip(*fits, strict=True)
    margins = space.map_for(np.array(directions, np.float64).T, np.array(intercepts))
    return PairwiseMargins(margins, len(class_rows), all(converged))


def _by_libsvm(X: Array, y: Array, C: float, width: float | None) -> PairwiseMargins:
    """Fit with libsvm, whose time and memory grow with the square of the rows."""
    from sklearn.svm import SVC

    variance = total_variance(X)
    origin = X.mean(axis=0, dtype=np.float64)
    scaled = (X - origin) / np.sqrt(variance)
    gram = gaussian(scaled, scaled, width) if width else scaled @ scaled.T
    class_weight = dict(enumerate(_class_weights(y)))
    svm = SVC(C=C, kernel="precomputed", class_weight=class_weight).fit(gram, y)

    # libsvm packs the coefficients of all pairs into n - 1 rows.
    pairs = list(itertools.combinations(svm.classes_, 2))
    dual = np.zeros((len(svm.support_), len(pairs)))
    support_labels = y[svm.support_]
    for column, (a, b) in enumerate(pairs):
        dual[support_labels == a, column] = svm.dual_coef_[b - 1, support_labels == a]
        dual[support_labels == b, column] = svm.dual_coef_[a, support_labels == b]
    sign = -1 if len(pairs) == 1 else 1  # scikit-learn turns the two-class case round
    dual = sign * dual
    offset = sign * svm.intercept_
    if width:
        margins = Map(dual, offset, X[svm.support_], width * variance)
    else:
        weights = scaled[svm.support_].T @ dual / np.sqrt(variance)
        margins = Map(weights, offset - origin @ weights)
    return PairwiseMargins(margins, len(svm.classes_))


def _class_weights(y: Array) -> Array:
    """For each class, the weight of a row that makes all classes weigh the same."""
    counts = np.bincount(y)
    return counts.mean() / counts


@dataclass(frozen=True)
class Neighbours:
    """The `k` nearest training rows vote."""

    rows: Array  # training rows x features
    labels: Array
    k: int

    def scores(self, X: Array) -> Array:
        """The log votes, rows x classes. Nearer neighbours count a hair more, which breaks ties."""
        class_weights = _class_weights(self.labels)
        votes = np.full((len(X), len(class_weights)), 0.5)
        for part in chunks(len(X), 64):
            voters = self.labels[self._nearest(X[part])]
            rows = np.arange(len(voters))
            for rank, labels in enumerate(voters.T):
                votes[part][rows, labels] += class_weights[labels] * (1 - 1e-6 * rank)
        return np.log(votes)

    def _nearest(self, X: Array) -> Array:
        """The indices of each row's neighbours, rows x k, the nearest first."""
        k = min(self.k, len(self.rows))
        distances = squared_distances(X, self.rows)
        nearest = np.argpartition(distances, k - 1, axis=1)[:, :k]
        order = np.take_along_axis(distances, nearest, axis=1).argsort(axis=1)
        return np.take_along_axis(nearest, order, axis=1)


def fit_neighbours(
    X: Array, y: Array, approximation: Approximation = EXACT, *, k: int
) -> Neighbours:
    """Keep the rows: there is nothing to fit or to approximate."""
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


def fit_naive_bayes(X: Array, y: Array, approximation: Approximation = EXACT) -> NaiveBayes:
    """Each class's means and variances, with a floor under the variances."""
    moments = np.array([column_moments(X[y == label]) for label in range(y.max() + 1)])
    means, variances = moments[:, 0], moments[:, 1]
    _, overall_variances = column_moments(X)
    return NaiveBayes(means, variances + 1e-6 * overall_variances + 1e-100)


@dataclass(frozen=True)
class Adapted:
    """Another model's scores, mixed into those of new classes and corrected."""

    projection: Map | None
    base: "Scorer"
    mixing: Array  # its classes x the new ones
    residual: Map

    def scores(self, X: Array) -> Array:
        """Score rows x features. Returns rows x new classes."""
        projected = X if self.projection is None else self.projection(X)
        return self.base.scores(projected) @ self.mixing + self.residual(X)


Scorer: TypeAlias = PairwiseMargins | Neighbours | NaiveBayes | LinearScores | Adapted


@dataclass(frozen=True)
class Classifier:
    """A kind of classifier that a config can name, and how to fit it."""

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
