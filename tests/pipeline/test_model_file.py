import dataclasses
import pickle
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from support import dataset, fit_model, outputs

from ser.learning.classifiers import CLASSIFIERS
from ser.pipeline import file, file_tree
from ser.pipeline.task import Classification
from ser.runtime import limits
from ser.runtime.errors import SerError

PREDICT = """
import pathlib, sys, numpy
from ser.pipeline import file
from ser.pipeline.prediction import Prediction
folder = pathlib.Path(sys.argv[1])
model = file.read_recogniser(folder / "model.ser")
X = model.assembler([dict(numpy.load(folder / "view.npz"))], None)
rows = [model.judge(x, Prediction(None, 0, 0)) for x in X]
numpy.save(folder / "chances.npy", [list(row.probabilities.values()) for row in rows])
"""


def fitted(classifier="svm"):
    data = dataset(np.random.default_rng(0), speakers=3)
    return fit_model(data, np.arange(72), {"classifier.method": classifier}), data.views[1]


@pytest.fixture(scope="module")
def model():
    return fitted()[0]


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.ser"

    def load(content):
        path.write_bytes(content)
        return file.read_recogniser(path)

    return load


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_new_process_predicts_exactly_what_was_fitted(tmp_path, classifier):
    model, view = fitted(classifier)
    (tmp_path / "model.ser").write_bytes(file.to_bytes(model))
    np.savez(tmp_path / "view.npz", **view)
    subprocess.run([sys.executable, "-c", PREDICT, tmp_path], check=True)
    np.testing.assert_allclose(np.load(tmp_path / "chances.npy"), outputs(model, view), rtol=1e-12)


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_any_damage_is_refused_or_harmless(model, load, where, flip, cut):
    content = file.to_bytes(model)
    at = int(where**3 * len(content))  # mostly in the header
    damaged = content[:at] + (b"" if cut else bytes([content[at] ^ flip]) + content[at + 1 :])
    try:
        loaded = load(damaged)
    except SerError as error:
        assert "model.ser" in str(error)
    else:
        assert file.to_bytes(loaded) == content


@pytest.mark.parametrize(
    "content",
    [
        b"",
        pickle.dumps({"model": 1}),
        safetensors.numpy.save({"a": np.zeros(2)}),
        safetensors.numpy.save({}, {"ser": "[" * 10**5}),
    ],
    ids=["empty", "pickle", "other tensors", "deep JSON"],
)
def test_a_foreign_file_is_refused(load, content):
    with pytest.raises(SerError, match="not a ser model"):
        load(content)


def test_a_newer_format_is_refused(model, load, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(file_tree, "FORMAT", file_tree.FORMAT + 1)
        content = file.to_bytes(model)
    with pytest.raises(SerError, match="newer ser"):
        load(content)


def test_parts_that_do_not_fit_are_refused(model, load):
    head = model.heads["labels"]
    pipeline = dataclasses.replace(head.pipeline, task=Classification(("only one",)))
    with pytest.raises(SerError, match="not a usable ser model"):
        load(file.to_bytes(model.with_head(dataclasses.replace(head, pipeline=pipeline))))


def keys(tree, path=""):
    """The dotted paths of a tree's leaves, without the settings that it quotes."""
    if isinstance(tree, list):
        return {key for item in tree for key in keys(item, path)}
    if not isinstance(tree, dict) or path.endswith(("settings", "chosen", "config")):
        return {path}
    return {key for name, inner in tree.items() for key in keys(inner, f"{path}.{name}".strip("."))}


def test_the_keys_of_format_3(model):
    """If this has to change, so does `FORMAT`, with a migration."""
    maps = ("projection", "classifier.margins", "novelty.components")
    head = {
        *(f"{name}.{key}" for name in maps for key in ("weights", "offset", "anchors", "rho2")),
        *("labels", "prior", "thresholds", "baseline.neutral", "temperature", "reducer", "chosen"),
        *("selection.scores", "selection.kept", "classifier.kind", "classifier.classes"),
        *(f"scaling.{key}" for key in ("mean", "deviation", "weights")),
        *(f"novelty.{key}" for key in ("mean", "variances", "residual", "threshold")),
    }
    assert file_tree.FORMAT == 3
    assert keys(file_tree.to_tree(model)) == {
        *("per_speaker", "pieces.shortest", "pieces.longest", "heads.name", "heads.kind"),
        *(f"heads.parts.{key}" for key in head),
        *(f"features.{key}" for key in ("name", "version", "settings", "weights_digest")),
        *(f"features.parameters.{key}" for key in ("weights", "means", "variances")),
        *(f"training.{key}" for key in ("digests", "sketches", "files", "config")),
    }


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "model.ser").open("wb") as sparse:
        sparse.truncate(limits.MODEL_BYTES + 1)
    with pytest.raises(SerError, match="over the limit"):
        file.load_recogniser(tmp_path / "model.ser")
