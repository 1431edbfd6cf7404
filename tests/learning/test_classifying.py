import numpy as np
import pytest
from sklearn.feature_selection import f_classif
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from support import blobs

import ser
from ser.learning.approximation import EXACT, Approximation, SvmEffort
from ser.learning.calibration import fit_temperature, probabilities
from ser.learning.classifiers import fit_naive_bayes, fit_neighbours, fit_svm
from ser.learning.folds import group_folds
from ser.learning.mixture import Mixture, fit_mixture, reestimate
from ser.learning.search import search


def test_fisher_scores_are_anovas_f_without_its_degrees_of_freedom(random):
    X, y = blobs(random, rows=100)
    selector = ser.FisherSelector(drop=5).fit(np.c_[X, np.full(100, 0.1)], y)
    F = f_classif(X, y)[0]
    np.testing.assert_allclose(selector.scores_, [*(F * 2 / 97), 0])
    assert set(selector.get_support(indices=True)) == set(np.argsort(F)[4:])


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(("columns", "width"), [(6, None), (50, None), (6, 2.0)])
def test_svm_margins_are_scikit_learns(random, classes, columns, width):
    X, y = blobs(random, 203, columns, classes, separation=0.4)
    scaled = (X - X.mean(axis=0)) / X.var(axis=0).sum() ** 0.5
    kernel = dict(kernel="rbf", gamma=1 / width) if width else dict(kernel="linear")
    theirs = SVC(C=3, class_weight="balanced", decision_function_shape="ovo", **kernel).fit(
        scaled, y
    )
    ours = fit_svm(X, y, C=3, svm_width=width)
    expected = theirs.decision_function(scaled).reshape(len(X), -1) * (-1 if classes == 2 else 1)
    # Both linear solvers stop within 0.015 of the optimum, at different points.
    np.testing.assert_allclose(ours.margins(X), expected, atol=5e-3 if width else 0.03)
    unbeaten = ours.scores(X).max(axis=1) > 0.03
    assert unbeaten.mean() > 0.8
    np.testing.assert_array_equal(
        ours.scores(X).argmax(axis=1)[unbeaten], theirs.predict(scaled)[unbeaten]
    )


@pytest.mark.parametrize("width", [None, 2.0])
def test_the_scalable_svm_decides_as_the_exact_one(random, width):
    X, y = blobs(random, 900, 6, 4)
    exact, scalable = (
        fit_svm(X + 5, y, m, C=1, svm_width=width).scores(X + 5).argmax(axis=1)
        for m in (EXACT, Approximation(200, svm=SvmEffort.LINEAR_TIME))
    )
    assert (exact == scalable).mean() > 0.95


def test_neighbours_and_naive_bayes_are_scikit_learns(random):
    X, y = blobs(random, 300, classes=2, separation=0.3)
    X, y, new = X[:200], y[:200], X[200:]
    theirs = KNeighborsClassifier(7).fit(X, y).predict(new)
    np.testing.assert_array_equal(fit_neighbours(X, y, k=7).scores(new).argmax(axis=1), theirs)
    ours = probabilities(fit_naive_bayes(X, y).scores(new), 1)
    np.testing.assert_allclose(ours, GaussianNB().fit(X, y).predict_proba(new), atol=1e-4)


def test_the_estimators_work_in_a_grid_search(random):
    X, y = blobs(random, 120, 60)
    pipeline = make_pipeline(StandardScaler(), ser.FisherSelector(), ser.KLDDP(), ser.SVM())
    found = GridSearchCV(pipeline, {"klddp__t": [1, 4]}, cv=3).fit(X, np.array(list("abc"))[y])
    assert found.best_score_ > 0.95


def test_the_temperature_of_known_logits_is_recovered(random):
    logits = random.normal(0, 2, (20_000, 4))
    y = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_temperature(7 * logits, y)[0] == pytest.approx(7, rel=0.03)


def test_ten_right_answers_are_not_certainty():
    scores = np.eye(2)[np.arange(10) % 2]
    temperature, _ = fit_temperature(scores, np.arange(10) % 2)
    assert probabilities(scores, temperature).max() == pytest.approx(23 / 24, abs=1e-3)


def test_map_adaptation_worked_by_hand():
    mixture = Mixture(np.array([0.25, 0.75]), np.array([[0.0], [100.0]]), np.array([[4.0], [1.0]]))
    frames = np.array([[1.0], [2], [3], [6]])  # all the first component's: n = 4, mean 3
    np.testing.assert_allclose(mixture.adapted_means(frames, 8), [[1], [100]])
    np.testing.assert_allclose(mixture.supervector(frames, 8), [0.25, 0], atol=1e-12)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_em_step_is_scikit_learns(random):
    frames, _ = blobs(random, 3_000, 5)
    start = Mixture(np.array([0.2, 0.3, 0.5]), frames[:3], random.uniform(1, 2, (3, 5)))
    theirs = GaussianMixture(
        3, covariance_type="diag", max_iter=1, reg_covar=0, random_state=0,
        weights_init=start.weights, means_init=start.means, precisions_init=1 / start.variances,
    ).fit(frames)  # fmt: skip
    ours = reestimate(start, frames, np.zeros(5))
    for mine, expected in zip(
        vars(ours).values(), (theirs.weights_, theirs.means_, theirs.covariances_), strict=True
    ):
        np.testing.assert_allclose(mine, expected, atol=1e-8)


def test_a_mixture_finds_separate_clusters(random):
    centres = np.array([[-8, -8], [-8, 8], [8, -8], [8, 8]])
    mixture = fit_mixture(np.repeat(centres, 500, axis=0) + random.normal(size=(2_000, 2)), 4)
    assert sorted(mixture.means.round().tolist()) == centres.tolist()


def test_folds_keep_groups_whole_and_spread_classes(random):
    y, speakers = np.arange(120) // 40, np.arange(120) // 10  # each speaker has one emotion
    for groups in (speakers, np.arange(120)):
        fold = group_folds(groups, y, 4, random)
        assert len(set(zip(groups, fold, strict=True))) == len(set(groups))
        assert all(np.bincount(y[fold == k]).tolist() == [10, 10, 10] for k in range(4))


def test_the_search_tries_a_setting_that_is_in_no_group():
    grid = {"ridge": (1, 2, 3), "brand_new": (10, 20, 30)}
    found = search(grid, lambda settings: settings["ridge"] - settings["brand_new"])
    assert found == {"ridge": 1, "brand_new": 30}
