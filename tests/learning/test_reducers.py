"""Each reducer against the paper's theorems, scikit-learn, or its equations written out densely."""

import numpy as np
import pytest
import scipy.linalg
from scipy.spatial.distance import cdist
from sklearn import decomposition, discriminant_analysis
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import blobs

import ser
from ser.learning import graphs
from ser.learning.workspace import Workspace


def assert_same_up_to_sign(ours, theirs, atol=1e-6):
    signs = np.sign((ours * theirs).sum(axis=0))
    np.testing.assert_allclose(ours * signs, theirs, atol=atol * np.abs(theirs).max())


def dense_neighbours(X, k):
    directed = kneighbors_graph(X, k).toarray()
    return np.maximum(directed, directed.T)


def dense_classes(y):
    return (y[:, None] == y) / np.bincount(y)[y]


def algorithm_1(X, W, ridge, t, dimension):
    """Equations 20 and 22: the smallest eta of X'LX a = eta X'DX a, with the ridge on both."""
    D = np.diag(W.sum(axis=1))
    centre = np.average(X, axis=0, weights=W.sum(axis=1))
    X = X - centre
    shrink = ridge * np.trace(X.T @ D @ X) / X.shape[1] * np.eye(X.shape[1])
    eta, A = scipy.linalg.eigh(X.T @ (D - W) @ X + shrink, X.T @ D @ X + shrink)
    return lambda new: ((new - centre) @ A * (1 - eta) ** t)[:, :dimension]


def kernel_algorithm_1(X, W, ridge, t, dimension, rho2):
    """Equations 21 and 23, in the dual, with kernels centred by the degrees."""
    degrees = W.sum(axis=1)
    weights, K = degrees / degrees.sum(), np.exp(-cdist(X, X, "sqeuclidean") / rho2)

    def centred(new):
        k = np.exp(-cdist(new, X, "sqeuclidean") / rho2) - weights @ K
        return k - (k @ weights)[:, None]

    Kc = centred(X)
    shrink = ridge * degrees @ np.diag(Kc) / (len(X) - 1)
    values, alpha = np.linalg.eig(
        np.linalg.solve(degrees[:, None] * Kc + shrink * np.eye(len(X)), W @ Kc)
    )
    top = np.argsort(-values.real)[:dimension]
    values, alpha = values[top].real, alpha[:, top].real
    alpha /= np.sqrt(np.diag(alpha.T @ (Kc * degrees @ Kc + shrink * Kc) @ alpha))
    return lambda new: centred(new) @ alpha * values**t


@pytest.fixture
def data(random):
    X, y = blobs(random, rows=110, classes=4)
    return X[:90], y[:90], X[90:]


@parametrize_with_checks(
    [getattr(ser, name)() for name in ser.__all__ if hasattr(getattr(ser, name), "fit")]
)
def test_scikit_learns_contract(estimator, check):
    check(estimator)


def lddp_graph(X, y, tau):
    factor = graphs.class_factor(y)
    return (factor @ factor.T + tau * graphs.neighbour_graph(X, 5)).toarray()


@pytest.mark.parametrize("t", [1, 2, 7])
def test_theorems_1_and_2(data, t):
    """P^t has real eigenvalues, P's to the power t, with the eigenvectors that the solver finds."""
    X, y, _ = data
    X, y = X[:30], y[:30]
    W = lddp_graph(X, y, 0.05)
    walk = np.linalg.matrix_power(W / W.sum(axis=1, keepdims=True), t)
    spectrum = np.linalg.eigvals(walk)
    assert np.abs(spectrum.imag).max() < 1e-10

    # A narrow kernel without a ridge can fit every training row, as Algorithm 1 assumes.
    fitted = ser.KLDDP(5, t=0, tau=0.05, ridge=0, width=0.2, neighbours=5).fit(X, y)
    psi = fitted.transform(X)
    np.testing.assert_allclose(walk @ psi, psi * fitted.eigenvalues_**t, atol=1e-6)
    np.testing.assert_allclose(
        fitted.eigenvalues_[:3] ** t, np.sort(spectrum.real)[-2:-5:-1], atol=1e-6
    )


def test_theorem_3(data):
    """Diffusion has no effect on LDA's graph, nor therefore on its embedding."""
    X, y, _ = data
    W = lddp_graph(X, y, 0)
    np.testing.assert_allclose(W, dense_classes(y), atol=1e-12)
    np.testing.assert_allclose(np.linalg.matrix_power(W, 5), W, atol=1e-12)
    still, diffused = (
        ser.KLDDP(3, t=t, tau=0, ridge=0, width=0.2).fit_transform(X, y) for t in (0, 9)
    )
    np.testing.assert_allclose(diffused, still, atol=1e-6)


@pytest.mark.parametrize("reducer", [ser.LLDDP(9, tau=0, ridge=0), ser.LDA(9, ridge=0)])
def test_without_tau_or_ridge_it_spans_ldas_subspace(data, reducer):
    X, y, _ = data
    theirs = discriminant_analysis.LinearDiscriminantAnalysis().fit(X, y).scalings_
    ours = reducer.fit(X, y).projection_.weights
    assert ours.shape[1] == 3
    assert scipy.linalg.subspace_angles(ours, theirs).max() < 1e-6


@pytest.mark.parametrize("columns", [12, 200])
def test_klddp_with_a_linear_kernel_is_llddp(random, columns):
    X, y = blobs(random, columns=columns)
    kernel, linear = (
        r.fit(X[:70], y[:70]).transform(X[70:])
        for r in (ser.KLDDP(6, kernel="linear"), ser.LLDDP(6))
    )
    np.testing.assert_allclose(kernel, linear, atol=1e-8)


def test_linear_graph_methods_solve_algorithm_1(data):
    X, y, new = data
    local = dense_neighbours(X, 7)
    lddp = ser.LLDDP(5, t=3, tau=0.02, ridge=0.4, neighbours=7).fit(X, y)
    assert_same_up_to_sign(
        lddp.transform(new), algorithm_1(X, dense_classes(y) + 0.02 * local, 0.4, 3, 5)(new)
    )
    lpp = ser.LPP(5, ridge=0.4, neighbours=7).fit(X)
    assert_same_up_to_sign(lpp.transform(new), algorithm_1(X, local, 0.4, 0, 5)(new))


def test_kernel_graph_methods_solve_algorithm_1(data):
    X, y, new = data
    local, rho2 = dense_neighbours(X, 7), 2 * X.var(axis=0).sum()
    settings = dict(t=3, ridge=0.4, width=2, neighbours=7)
    for ours, W in [
        (ser.KLDDP(5, tau=0.02, **settings), dense_classes(y) + 0.02 * local),
        (ser.DiffusionMap(5, **settings), local),
    ]:
        assert_same_up_to_sign(
            ours.fit(X, y).transform(new), kernel_algorithm_1(X, W, 0.4, 3, 5, rho2)(new)
        )


def test_mfa_maximises_the_margin_over_the_compactness(data):
    X, y, new = data
    distances, same = cdist(X, X), y[:, None] == y
    intrinsic, penalty = np.zeros((2, len(y), len(y)))
    for label in np.unique(y):
        members = np.flatnonzero(y == label)
        intrinsic[np.ix_(members, members)] = dense_neighbours(X[members], 4)
        others = np.where(same, np.inf, distances)[members]
        others[others > np.sort(others)[:, 15:16]] = np.inf  # a row offers its 4k nearest at most
        penalty[members] = others <= np.sort(others, axis=None)[4 * len(members) - 1]
    compact, margin = (
        X.T @ (np.diag(W.sum(axis=1)) - W) @ X for W in (intrinsic, np.maximum(penalty, penalty.T))
    )
    A = scipy.linalg.eigh(margin, compact + 0.4 * np.trace(compact) / 12 * np.eye(12))[1][:, :-5:-1]
    ours = ser.MFA(4, ridge=0.4, neighbours=4).fit(X, y)
    assert_same_up_to_sign(ours.transform(new), (new - X.mean(axis=0)) @ A)


@pytest.mark.parametrize("columns", [12, 200])
def test_pca_and_kpca_are_scikit_learns(random, columns):
    X, _ = blobs(random, columns=columns)
    X, new = X[:70], X[70:]
    theirs = decomposition.PCA(0.9, svd_solver="full").fit(X)
    assert_same_up_to_sign(ser.PCA("90%").fit(X).transform(new), theirs.transform(new))
    theirs = decomposition.KernelPCA(6, kernel="rbf", gamma=1 / (3 * X.var(axis=0).sum())).fit(X)
    assert_same_up_to_sign(ser.KPCA(6, width=3).fit(X).transform(new), theirs.transform(new))


def test_neighbour_weights_worked_by_hand():
    X = np.array([[0.0], [1], [3]])  # 0 and 1 choose each other, and 3 chooses 1
    assert graphs.neighbour_graph(X, 1).toarray().tolist() == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    heat = graphs.neighbour_graph(X, 1, "heat").toarray()
    assert (heat[0, 1], heat[1, 2]) == pytest.approx((np.exp(-1 / 2), np.exp(-4 / 2)))


def test_cells_keep_most_true_neighbours(random, monkeypatch):
    X = random.normal(size=(2_000, 3)) @ random.normal(size=(3, 20))
    exact = graphs.neighbour_graph(X, 5)
    monkeypatch.setattr(graphs, "_MAX_CELL_ROWS", 600)
    assert 0.8 < exact.multiply(graphs.neighbour_graph(X, 5)).sum() / exact.sum() < 1


def test_landmarks_approach_the_exact_kernel(random):
    X, y = blobs(random, rows=600)
    exact = ser.KLDDP(2).fit_transform(X, y)
    few, many = (
        np.abs(ser.KLDDP(2, landmarks=m).fit_transform(X, y) - exact).max() for m in (20, 300)
    )
    assert many < few / 10
    assert many < 0.02 * np.abs(exact).max()


def test_duplicate_rows_and_constant_columns_do_no_harm(data):
    X, y, _ = data
    X = np.c_[np.vstack([X, X]), np.ones(180)]
    for reducer in (ser.KLDDP(ridge=0), ser.LLDDP(ridge=0), ser.MFA(), ser.KPCA()):
        Z = reducer.fit_transform(X, np.r_[y, y])
        assert np.isfinite(Z).all()
        np.testing.assert_allclose(Z[:90], Z[90:], atol=1e-7)


def test_a_spaces_moments_do_not_depend_on_which_space_was_asked_for_last(data):
    X, y, _ = data
    workspace = Workspace(X, y)
    features = workspace.space()
    workspace.space("rbf", 2.0)
    centred = X - X.mean(axis=0)
    expected = centred.T @ dense_classes(y) @ centred
    np.testing.assert_allclose(features.class_graph.adjacency.matrix, expected, atol=1e-9)
