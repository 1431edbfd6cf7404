"""Ridge regression and the correction of scores, against their dense equations."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from support import blobs

from ser.learning.adaptation import Correction
from ser.learning.maps import gaussian, total_variance
from ser.learning.ridge import Nuisance, balanced_weights, fit_ridge


def test_without_a_nuisance_it_is_scikit_learns_with_balanced_classes(random):
    X, y = blobs(random)
    y[:20] = 0
    weights, targets = balanced_weights(y), np.eye(3)[y] - 1 / 3
    theirs = Ridge(0.7 * X.var(axis=0).mean()).fit(X, targets, weights).predict(X)
    np.testing.assert_allclose(fit_ridge(X, y, penalty=0.7).scores(X), theirs, atol=1e-9)


def test_a_class_of_one_corpus_is_not_recognised_by_that_corpus(random):
    y, corpus = np.r_[np.arange(300) % 2, np.arange(300) % 3], np.repeat([0, 1], 300)
    X = np.c_[np.eye(3)[y], 3 * corpus] + 0.5 * random.normal(size=(600, 4))
    naive, aware = (
        fit_ridge(X, y, penalty=0.1, nuisance=Nuisance(corpora)).scores.weights[:, 2]
        for corpora in (None, corpus)
    )
    assert naive[3] > 0.15 * naive[2]
    assert abs(aware[3]) < 0.05 * aware[2]


def test_what_varies_in_ordinary_speech_is_relied_on_less(random):
    y = np.arange(400) % 2
    X = y[:, None] + random.normal(size=(400, 2))
    nuisance = Nuisance(ordinary=random.normal(size=(100, 2)) * [10, 0.1], neutral=y == 0)
    varied, steady = fit_ridge(X, y, penalty=0.1, nuisance=nuisance).scores.weights[:, 1]
    assert 0 < varied < 0.1 * steady


def test_a_correction_solves_its_gaussian_process(random):
    X, y = blobs(random, 30)
    scores = np.eye(3)[y] + random.normal(size=(30, 3)) + [5, 0, -2]
    mixing, residual = Correction(X, scores, y, np.eye(3)).fit(0.3)

    centre = np.eye(30) - 1 / 30
    S, Y = centre @ scores, centre @ np.eye(3)[y]
    K = centre @ gaussian(X, X, 2 * total_variance(X)) @ centre + 0.1 * S @ S.T / S.var(0).sum()
    M, inverse = S - S.mean(axis=1, keepdims=True), np.linalg.inv(K + 0.3 * np.eye(30))
    scale = np.sum(M * (inverse @ Y)) / np.sum(M * (inverse @ M))
    expected = scale * M + K @ inverse @ (Y - scale * M)
    np.testing.assert_allclose(scores @ mixing + residual(X), expected, atol=1e-7)


def test_a_known_class_without_rows_keeps_its_place(random):
    X, y = blobs(random)
    scores, seen = np.eye(3)[y] + 0.1 * random.normal(size=(90, 3)), y < 2
    mixing, residual = Correction(X[seen], scores[seen], y[seen], np.eye(3)).fit(0.3)
    assert np.mean((scores @ mixing + residual(X)).argmax(axis=1) == y) > 0.95


def test_what_copies_change_counts_for_less(random):
    y = np.arange(20_000) % 2
    recordings = y[:, None] + random.normal(0, 0.5, (len(y), 2))
    X = np.vstack([recordings, recordings + random.normal(0, [0, 1], (len(y), 2))])
    plain, paired = (
        fit_ridge(X, np.tile(y, 2), penalty=0.01, nuisance=Nuisance(views=views)).scores.weights
        for views in (1, 2)
    )
    # The weights go as one over the variance within a class: 0.25, against 0.75 or 0.75 + 5 / 4.
    assert plain[0, 1] / plain[1, 1] == pytest.approx(3, rel=0.1)
    assert paired[0, 1] / paired[1, 1] == pytest.approx(8, rel=0.1)
