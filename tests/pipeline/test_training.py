from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from support import dataset, fit_model, outputs

from ser.config.load import validate
from ser.pipeline import inner
from ser.pipeline.frontend import fit_frontend
from ser.pipeline.training import Trainer
from ser.runtime import arrays

ROWS = np.arange(144)


def chances(data, values):
    model = fit_model(data, ROWS, values)
    return outputs(model, data.views[0])


def frontend(data, drop=35):
    return fit_frontend(data, ROWS, validate({"select.drop": drop}).recipe)


def with_features(data, *views):
    views = tuple({"prosodic": X.astype(np.float32)} for X in views)
    return replace(data, extractors=data.extractors[:1], views=views)


@pytest.mark.parametrize("method", ["lda", "lpp", "mfa", "llddp", "klddp"])
def test_no_ridge_on_collinear_features(random, method):
    data = dataset(random, columns=20, separation=1.5)
    X = data.views[0]["prosodic"]
    data = with_features(data, np.c_[X, X[:, :10] - X[:, 10:]])
    values = {"reduce.method": method, "reduce.ridge": 0, "select.drop": 0}
    assert np.mean(chances(data, values).argmax(axis=1) == data.y) > 0.9


@pytest.mark.parametrize("method", ["none", "pca", "klddp"])
@pytest.mark.parametrize("exact_rows", [0, 5_000])
def test_identical_features_give_even_chances(random, method, exact_rows):
    data = with_features(dataset(random), np.ones((144, 200)))
    found = chances(data, {"reduce.method": method, "training.exact_rows": exact_rows})
    assert found.std(axis=0).max() < 1e-9
    assert np.isfinite(found).all()


def test_no_feature_set_swamps_another(random):
    _, X = frontend(dataset(random), drop=0)
    assert [X[:, :50].var(axis=0).sum(), X[:, 50:].var(axis=0).sum()] == pytest.approx(
        [1, 1], abs=0.01
    )


def test_a_feature_that_degradation_destroys_loses_its_weight(random):
    X = random.normal(size=(144, 2))
    data = with_features(dataset(random), X, np.c_[X[:, 0] + 3, random.normal(size=144)])
    steady, fragile = frontend(data, drop=0)[0].scaler.weights
    assert fragile < steady / 20


def test_the_ubm_hears_only_neutral_recordings(random):
    data = dataset(random)
    data.views[0]["supervector"][data.y != data.task.labels.index("neutral")] += 100
    assert np.abs(frontend(data)[0].assembler.parameters[1]["means"]).max() < 10


def test_matrices_on_disk_give_the_same_model(random, monkeypatch):
    data, values = dataset(random), {"training.exact_rows": 0, "training.landmarks": 50}
    in_memory = chances(data, values)
    monkeypatch.setattr(arrays, "_MAX_BYTES_IN_MEMORY", 0)
    np.testing.assert_allclose(chances(data, values), in_memory, atol=1e-6)


@pytest.mark.parametrize("per_speaker", [False, True])
def test_a_bounded_search_keeps_every_class_or_whole_speakers(random, monkeypatch, per_speaker):
    monkeypatch.setattr(inner, "SEARCH_ROWS", 150)
    data = dataset(random)
    recipe = validate({"training.exact_rows": 0, "training.per_speaker": per_speaker}).recipe
    folds = inner.inner_folds(data, ROWS, recipe)[1]
    ((sample, held_out),) = inner.search_folds(data, folds, recipe)
    assert not set(data.speakers[sample]) & set(data.speakers[held_out])
    sizes = Counter((data.speakers if per_speaker else data.y)[sample].tolist())
    assert list(sizes.values()) == [24 if per_speaker else 25] * 3
    assert 0 < Trainer(data, ROWS, recipe).fit().temperature < 10
