"""Fisher selection, the reducers and the SVM as scikit-learn estimators.

They wrap the functions that the command line uses, and so give the same numbers.
"""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ser.learning.classifiers import fit_svm
from ser.learning.fisher import fisher_scores, strongest
from ser.learning.reducers import REDUCERS
from ser.learning.solver import Dimension, parse_dimension
from ser.learning.workspace import Workspace
from ser.runtime.arrays import Array

_CHOICES = {"graph": ("binary", "heat"), "kernel": ("linear", "rbf")}
_FRACTIONAL = ("tau", "ridge", "width", "C")  # the other numbers are whole
_MAY_BE_ZERO = ("drop", "t", "tau", "ridge")


def _check_setting(name: str, value: Any) -> None:
    """Raise as scikit-learn does if an estimator's setting cannot have this value."""
    if name == "dimension":  # `parse_dimension` checks it
        return
    if name == "landmarks" and value is None:
        return
    if name in _CHOICES:
        if value not in _CHOICES[name]:
            raise ValueError(f"{name} must be one of {_CHOICES[name]}, not {value!r}.")
        return
    kind = Real if name in _FRACTIONAL else Integral
    bounds = "left" if name in _MAY_BE_ZERO else "neither"
    check_scalar(value, name, kind, min_val=0, max_val=np.inf, include_boundaries=bounds)
    if np.isnan(value):
        raise ValueError(f"{name} is NaN.")


class _Estimator(BaseEstimator):
    _supervised: ClassVar[bool] = True

    def _training_data(self, X: ArrayLike, y: ArrayLike | None) -> tuple[Array, Array]:
        """Validated rows, and labels numbered from 0."""
        for name, value in self.get_params().items():
            _check_setting(name, value)
        if not self._supervised:
            rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
            return rows, np.zeros(len(rows), int)
        rows, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(labels)
        self.classes_, numbered = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"{type(self).__name__} needs two or more classes, but got 1 class.")
        return rows, numbered

    def _new_data(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._supervised
        return tags


class FisherSelector(SelectorMixin, _Estimator):
    """Drop the `drop` features with the lowest Fisher scores (`scores_`). One always stays."""

    def __init__(self, drop: int = 35) -> None:
        self.drop = drop

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Score the columns of `X`, recordings x features, against the labels `y`."""
        self.scores_ = fisher_scores(*self._training_data(X, y))
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return strongest(self.scores_, min(self.drop, len(self.scores_) - 1))


class _Reducer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Estimator):
    """A reducer, whose settings are those of a config's `reduce`. Standardise features first."""

    _method: ClassVar[str]

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Fit `projection_` and `eigenvalues_` to `X`, recordings x features, and its labels."""
        rows, labels = self._training_data(X, y)
        settings: dict[str, Any] = self.get_params()
        dimension = parse_dimension(settings.pop("dimension"))
        t = settings.pop("t", 0)
        data = Workspace(rows, labels, settings.pop("landmarks", None))
        solve = REDUCERS[self._method].solve
        assert solve is not None
        count = None if isinstance(dimension, str) else dimension  # a share needs all eigenvalues
        solution = solve(data, count, **settings)
        self.projection_ = solution.projection.scaled(solution.factors(dimension, t))
        self._n_features_out = len(self.projection_.offset)
        self.eigenvalues_ = solution.eigenvalues[: self._n_features_out]
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Project recordings x features to recordings x at most `dimension` outputs."""
        rows = self._new_data(X)
        return self.projection_(rows)


class PCA(_Reducer):
    """Principal component analysis. `dimension` is a count, or a share such as "90%"."""

    _method, _supervised = "pca", False

    def __init__(self, dimension: Dimension = 9) -> None:
        self.dimension = dimension


class KPCA(_Reducer):
    """Kernel PCA, with a Gaussian kernel whose rho^2 is `width` times the total variance."""

    _method, _supervised = "kpca", False

    def __init__(
        self, dimension: Dimension = 9, *, width: float = 4.0, landmarks: int | None = None
    ) -> None:
        self.dimension, self.width, self.landmarks = dimension, width, landmarks


class LDA(_Reducer):
    """Linear discriminant analysis with a ridge. It has fewer outputs than there are classes."""

    _method = "lda"

    def __init__(self, dimension: Dimension = 9, *, ridge: float = 1.0) -> None:
        self.dimension, self.ridge = dimension, ridge


class _NeighbourReducer(_Reducer):
    def __init__(
        self,
        dimension: Dimension = 9,
        *,
        ridge: float = 1.0,
        neighbours: int = 10,
        graph: str = "binary",
    ) -> None:
        self.dimension = dimension
        self.ridge = ridge
        self.neighbours = neighbours
        self.graph = graph


class LPP(_NeighbourReducer):
    """Locality preserving projections."""

    _method, _supervised = "lpp", False


class MFA(_NeighbourReducer):
    """Marginal Fisher analysis."""

    _method = "mfa"


class DiffusionMap(_NeighbourReducer):
    """Diffusion maps of the neighbour graph, with a kernel projection for new rows."""

    _method, _supervised = "dm", False

    def __init__(
        self,
        dimension: Dimension = 9,
        *,
        t: int = 2,
        ridge: float = 1.0,
        width: float = 4.0,
        neighbours: int = 10,
        graph: str = "binary",
        landmarks: int | None = None,
    ) -> None:
        super().__init__(dimension, ridge=ridge, neighbours=neighbours, graph=graph)
        self.t, self.width, self.landmarks = t, width, landmarks


class LLDDP(_NeighbourReducer):
    """Linear locally discriminant diffusion projection (Xu et al. 2016)."""

    _method = "llddp"

    def __init__(
        self,
        dimension: Dimension = 9,
        *,
        t: int = 2,
        tau: float = 0.003,
        ridge: float = 1.0,
        neighbours: int = 10,
        graph: str = "binary",
    ) -> None:
        super().__init__(dimension, ridge=ridge, neighbours=neighbours, graph=graph)
        self.t, self.tau = t, tau


class KLDDP(LLDDP):
    """Kernel LDDP. `kernel` is "rbf" or "linear"; `landmarks` makes it a Nystrom approximation."""

    _method = "klddp"

    def __init__(
        self,
        dimension: Dimension = 9,
        *,
        t: int = 2,
        tau: float = 0.003,
        ridge: float = 1.0,
        kernel: str = "rbf",
        width: float = 4.0,
        neighbours: int = 10,
        graph: str = "binary",
        landmarks: int | None = None,
    ) -> None:
        super().__init__(dimension, t=t, tau=tau, ridge=ridge, neighbours=neighbours, graph=graph)
        self.kernel, self.width, self.landmarks = kernel, width, landmarks


class SVM(ClassifierMixin, _Estimator):
    """One-against-one SVM with balanced classes, on rows scaled as a whole to unit variance."""

    def __init__(self, C: float = 1.0, *, kernel: str = "linear", width: float = 2.0) -> None:
        self.C, self.kernel, self.width = C, kernel, width

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to `X`, recordings x features, and the labels `y`."""
        width = self.width if self.kernel == "rbf" else None
        rows, labels = self._training_data(X, y)
        self.margins_ = fit_svm(rows, labels, C=self.C, svm_width=width)
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """Each class's worst margin against the others; for two classes, the second's."""
        rows = self._new_data(X)
        scores = self.margins_.scores(rows)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> Array:
        """A label for each row of `X`: the class whose worst margin is best."""
        rows = self._new_data(X)
        return self.classes_[self.margins_.scores(rows).argmax(axis=1)]
