"""The quick solvers against the dense solution, and against libsvm."""

import numpy as np
import pytest
import scipy.linalg
from sklearn.svm import SVC
from support import blobs

import ser
from ser.learning import solver
from ser.learning.approximation import EXACT, Approximation, SvmEffort
from ser.learning.classifiers import fit_svm
from ser.learning.fitting import Fitter, Method
from ser.learning.krylov import leading_eigenpairs
from ser.learning.search import Validation, edges, search


@pytest.mark.parametrize(
    "reducer",
    [ser.KLDDP(12), ser.KLDDP(tau=0), ser.DiffusionMap(4), ser.KPCA(6), ser.LDA(), ser.MFA(4)],
    ids=repr,
)
def test_lanczos_finds_the_dense_solution(random, monkeypatch, reducer):
    X, y = blobs(random, 900, 20, 5, 0.5)
    X = np.tanh(X @ random.normal(size=(20, 500)) / 5)
    with monkeypatch.context() as patch:
        patch.setattr(solver, "_densely", pytest.fail)
        quick, values = reducer.fit(X[:850], y[:850]).transform(X[850:]), reducer.eigenvalues_
    monkeypatch.setattr(solver, "_MIN_LANCZOS_COORDINATES_PER_DIRECTION", np.inf)
    dense = reducer.fit(X[:850], y[:850]).transform(X[850:])
    np.testing.assert_allclose(values, reducer.eigenvalues_, rtol=1e-9)
    np.testing.assert_allclose(quick, dense, atol=1e-5 * np.abs(dense).max())


def test_lanczos_gives_up_rather_than_miss_copies_of_an_eigenvalue(random):
    spectrum = np.r_[np.full(40, 2.0), 1, 0.9, 0.8, 0.7, np.zeros(556)]
    found = leading_eigenpairs(lambda V: spectrum[:, None] * V, 600, 20, 1e-8)
    assert found is None or found[0].tolist() == pytest.approx([2] * 20)


@pytest.mark.parametrize("classes", [2, 7])
@pytest.mark.parametrize("landmarks", [None, 600])
@pytest.mark.parametrize("ridge", [0.1, 3.0])
def test_the_searchs_few_coordinates_score_as_all_do(random, classes, landmarks, ridge):
    X, y = blobs(random, 1_100, 60, classes, 0.3)
    X = X.astype(np.float32)
    settings = dict(width=2, ridge=ridge, tau=0.003, neighbours=10, graph="binary", t=2, C=1)
    settings["dimension"] = 12
    method = Method("klddp", "svm", {name: [value] for name, value in settings.items()})
    shortcuts = Approximation(landmarks, few_coordinates=True, svm=SvmEffort.SHARED_KERNEL)
    few = Fitter(X[:900], y[:900], shortcuts)
    full = Fitter(X[:900], y[:900], Approximation(landmarks))
    assert few._data.space("rbf", 2).coordinates.Z.shape[1] <= 144
    ours, theirs = few.solution(method, settings), full.solution(method, settings)
    leading = slice(classes - 1)
    np.testing.assert_allclose(ours.eigenvalues[leading], theirs.eigenvalues[leading], rtol=0.01)
    angles = scipy.linalg.subspace_angles(
        ours.projection(X)[:, leading], theirs.projection(X)[:, leading]
    )
    assert angles.max() < 0.05
    scores = [
        Validation(fitter, X[900:], classes).scores(method, settings) for fitter in (few, full)
    ]
    assert np.corrcoef(*map(np.ravel, scores))[0, 1] > 0.995


def test_of_equally_good_intercepts_the_middle_one_is_taken(random):
    X, y = blobs(random, 20, 3, 2, 1)
    X /= X.var(axis=0).sum() ** 0.5
    theirs = SVC(C=0.01, kernel="linear").fit(X, y)
    assert len(theirs.support_) == len(y)
    ours = fit_svm(X, y, EXACT, C=0.01).margins(X)[:, 0]
    np.testing.assert_allclose(ours, -theirs.decision_function(X), atol=1e-5)


@pytest.mark.parametrize("C", [0.01, 1, 30, 3_000])
@pytest.mark.parametrize("columns", [1, 12, 300])
def test_the_linear_svm_reaches_libsvms_objective(random, C, columns):
    X, y = blobs(random, 160, columns, 2, 0.7 / columns**0.5)
    y[:60] = 0  # which leaves the classes unequal, and overlapping
    scaled, signs = (X - X.mean(axis=0)) / X.var(axis=0).sum() ** 0.5, 1 - 2 * y
    theirs = SVC(C=C, kernel="linear", class_weight="balanced", tol=1e-5).fit(scaled, y)
    ours = fit_svm(scaled, y, EXACT, C=C).margins

    def objective(w, margins):
        shortfalls = 1 - signs * margins
        losses = np.where(shortfalls > 1e-3, shortfalls, 0)  # the solver's tolerance
        losses *= theirs.class_weight_[y]
        return w @ w / 2 + C * losses.sum()

    least = objective(theirs.coef_[0], -theirs.decision_function(scaled))
    assert objective(ours.weights[:, 0], ours(scaled)[:, 0]) == pytest.approx(least, rel=0.01)


def test_a_search_with_room_goes_past_its_list_and_an_edge_is_reported():
    grid, room = {"C": (0.1, 1.0, 10.0), "dimension": (6, 12, 48)}, {"C": 10, "dimension": 4}

    def loss(settings):
        return abs(np.log(settings["C"] / 0.001)) + abs(settings["dimension"] - 200)

    held, free = search(grid, loss), search(grid, loss, room)
    assert edges(grid, held, {}) == ["the smallest C", "the largest dimension"]
    assert (free, edges(grid, free, room)) == ({"C": 0.001, "dimension": 192}, [])
