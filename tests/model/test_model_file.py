import dataclasses
import pickle
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from support import dataset

from ser.config.load import validate
from ser.learning.classifiers import CLASSIFIERS
from ser.model import file
from ser.model.recogniser import Recogniser
from ser.model.training import fit_recogniser
from ser.runtime import limits
from ser.runtime.errors import SerError

JUDGE = """
import pathlib, sys, numpy
from ser.model import file, recogniser
folder = pathlib.Path(sys.argv[1])
model = file.read_part(folder / "model.ser", recogniser.Recogniser)
numpy.save(folder / "chances.npy", model.judge(dict(numpy.load(folder / "view.npz")))[0])
"""


def fitted(classifier="svm"):
    data = dataset(np.random.default_rng(0), speakers=3)
    sets = {"features.sets": ["prosodic", "supervector"], "supervector.components": 4}
    config = validate(sets | {"classifier.method": classifier})
    return fit_recogniser(data, np.arange(72), config, config.features.analysis), data.views[1]


@pytest.fixture(scope="module")
def model():
    return fitted()[0]


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.ser"

    def load(content):
        path.write_bytes(content)
        return file.read_part(path, Recogniser)

    return load


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_new_process_predicts_exactly_what_was_fitted(tmp_path, classifier):
    model, view = fitted(classifier)
    (tmp_path / "model.ser").write_bytes(file.to_bytes(model))
    np.savez(tmp_path / "view.npz", **view)
    subprocess.run([sys.executable, "-c", JUDGE, tmp_path], check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "chances.npy"), model.judge(view)[0])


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
        patch.setattr(file, "FORMAT", file.FORMAT + 1)
        content = file.to_bytes(model)
    with pytest.raises(SerError, match="newer ser"):
        load(content)


def test_parts_that_do_not_fit_are_refused(model, load):
    with pytest.raises(SerError, match="don't fit together"):
        load(file.to_bytes(dataclasses.replace(model, labels=("only one",))))


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "model.ser").open("wb") as sparse:
        sparse.truncate(limits.MODEL_BYTES + 1)
    with pytest.raises(SerError, match="over the limit"):
        file.load_recogniser(tmp_path / "model.ser")
