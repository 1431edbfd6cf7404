"""Learning ratings and soft labels."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from support import dataset, fit_model, outputs

from ser.config.load import validate
from ser.evaluation import concordance
from ser.learning.approximation import EXACT
from ser.learning.fisher import fisher_scores
from ser.learning.fitting import Fitter, Method
from ser.learning.graphs import class_factor
from ser.learning.reducers import REDUCERS
from ser.learning.regression import Numbers
from ser.pipeline.file import read_recogniser, to_bytes
from ser.pipeline.task import Regression, Votes
from ser.pipeline.training import Trainer

TEST, TRAIN = np.arange(24), np.arange(24, 144)
VARIANTS = [
    *({"reduce.method": name} for name, reducer in REDUCERS.items() if not reducer.needs_classes),
    *({"classifier.method": name} for name in ("svm-rbf", "ridge")),
    {"training.exact_rows": 0, "training.landmarks": 60},
]


def rated(random, **options):
    data = dataset(random, **options)
    X = data.views[0]["prosodic"]
    y = np.c_[3 + X[:, :25].sum(axis=1) / 5, 500 * X[:, 25:].sum(axis=1)]
    y += 0.3 * y.std(axis=0) * random.normal(size=y.shape)
    return replace(data, task=Regression(("arousal", "valence")), y=y)


def voted(random):
    data = dataset(random)
    votes = np.array([random.multinomial(5, 0.15 + 0.55 * np.eye(3)[label]) for label in data.y])
    return replace(data, task=Votes(data.task.labels), y=votes / 5)


def held_out(model, data, rows):
    view = {name: values[rows] for name, values in data.views[0].items()}
    return outputs(model, view)


def test_numbers_that_are_classes_give_the_class_graph(random):
    y = random.integers(4, size=30)
    of_classes, of_numbers = (class_factor(targets).toarray() for targets in (y, np.eye(4)[y]))
    np.testing.assert_allclose(of_numbers @ of_numbers.T, of_classes @ of_classes.T, atol=1e-12)


def test_the_fisher_score_of_a_rating_is_its_explained_over_its_residual_variance(random):
    X, y = random.normal(size=(50, 4)), random.normal(size=(50, 1))
    r = np.corrcoef(X.T, y.T)[-1, :-1]
    np.testing.assert_allclose(fisher_scores(X, y), r**2 / (1 - r**2))


def scores(X, y, classifier, settings):
    method = Method("none", classifier, {"dimension": [1]})
    return Fitter(X, y, EXACT).fit(method, settings)[1].scores


@pytest.mark.parametrize("columns", [8, 90])
def test_least_squares_on_votes_is_ridge_with_a_row_for_each_vote(random, columns):
    X, new = random.normal(size=(2, 40, columns))
    shares = random.dirichlet([3, 1, 0.5], 40)
    weights = (shares / shares.sum(axis=0)).ravel() * 40 / 3
    expected = Ridge(X.var(axis=0).sum() / 2).fit(
        X.repeat(3, 0), np.tile(np.eye(3), (40, 1)), weights
    )
    found = scores(X, Numbers.of_shares(shares), "svm", {"C": 2})(new)
    np.testing.assert_allclose(found, expected.predict(new), atol=1e-6)


def test_the_rbf_form_is_kernel_ridge(random):
    (X, new), y = random.normal(size=(2, 40, 5)), random.normal(size=(40, 1))

    def kernel(A):  # a large constant stands for the intercept, which has no penalty
        return 1e6 + np.exp(-((A[:, None] - X) ** 2).sum(axis=2) / (2 * X.var(axis=0).sum()))

    expected = KernelRidge(1 / 4, kernel="precomputed").fit(kernel(X), y)
    fitted = expected.predict(kernel(X))
    found = scores(X, Numbers.of_ratings(y), "svm-rbf", {"C": 4, "svm_width": 2})(new)
    scaled = (expected.predict(kernel(new)) - fitted.mean()) / fitted.std()
    np.testing.assert_allclose(found, scaled, atol=1e-3)


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
@pytest.mark.parametrize("make", [rated, voted])
def test_a_test_folds_data_cannot_change_what_is_fitted(random, make, variant):
    changed = copy.deepcopy(data := make(random))
    changed.y[TEST] = changed.y[TEST, ::-1]
    for rows in (rows for view in changed.views for rows in view.values()):
        rows[TEST] = 9 * random.normal(size=rows[TEST].shape)
    assert to_bytes(fit_model(changed, TRAIN, variant)) == to_bytes(fit_model(data, TRAIN, variant))


def test_ratings_are_learnt_on_their_own_scales_and_survive_the_model_file(random, tmp_path):
    data, test = rated(random, speakers=16), np.arange(288, 384)
    model = fit_model(data, np.arange(288), {"select.drop": 0})
    predicted = held_out(model, data, test)
    for true, estimate in zip(data.y[test].T, predicted.T, strict=True):
        assert (
            concordance.ccc(concordance.moments(true[:, None], estimate[:, None], 0 * test)[0])
            > 0.75
        )
    assert (data.y[:288].min(axis=0) <= predicted).all()
    (tmp_path / "m.ser").write_bytes(to_bytes(model))
    again = read_recogniser(tmp_path / "m.ser")
    assert again.targets == ("arousal", "valence")
    np.testing.assert_allclose(held_out(again, data, test), predicted, rtol=1e-12)


def test_shuffled_ratings_are_not_predicted(random):
    data, test = rated(random, speakers=16), np.arange(144, 384)
    data = replace(data, y=random.permutation(data.y))
    predicted = held_out(fit_model(data, np.arange(144), {}), data, test)
    assert abs(concordance.ccc(concordance.moments(data.y[test], predicted, 0 * test)[0])) < 0.15


def test_a_rival_is_calibrated_as_if_it_were_the_model(random):
    data, lda = rated(random), validate({"reduce.method": "lda"}).recipe
    rival = Trainer(data, TRAIN, validate({}).recipe).fit_rival(lda.method)
    np.testing.assert_allclose(rival.temperature, Trainer(data, TRAIN, lda).fit().temperature)


def test_soft_labels_give_probabilities_like_the_votes(random):
    data = voted(random)
    hard = replace(data, task=data.task.fitted(np.arange(3), data.y), y=data.y.argmax(axis=1))
    soft, majority = (
        held_out(fit_model(labelled, TRAIN, {}), data, TEST) for labelled in (data, hard)
    )
    assert np.abs(soft - data.y[TEST]).mean() < np.abs(majority - data.y[TEST]).mean()
