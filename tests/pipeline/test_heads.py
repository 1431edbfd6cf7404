"""One pass of the features feeds several heads, and a new kind of head is one class."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from support import QUICK, refusal, rows_of, run_ser, speech, write_corpus, write_study, write_wav

import ser
from ser.audio import RATE
from ser.features.prosodic import Prosodic
from ser.learning.maps import Map
from ser.pipeline.file import read_recogniser, to_bytes
from ser.pipeline.heads import HEADS, EmbeddingHead, Head


@dataclass(frozen=True)
class Pitch(Head):
    kind = "pitch"
    targets = ("pitch",)

    column: int

    def judge(self, features, prediction):
        return prediction.with_ratings({"pitch": float(features[self.column])})


def save(model, path):
    Path(path).write_bytes(to_bytes(model))
    return path


def test_a_new_head_is_saved_loaded_and_given_a_column(finished_run, scratch, monkeypatch):
    column = ser.feature_names().index("pitch_mean")
    path = save(read_recogniser(finished_run / "model.ser").with_head(Pitch(column)), "m.ser")
    clip = write_wav("clip.wav", speech("anger"))
    options = "--model", path, "--format", "csv", "--output", "rows.csv"
    run_ser("predict", clip, *options)
    (row,) = rows_of(scratch / "rows.csv")
    assert list(row)[-3:] == ["unfamiliar", "error", "pitch"]
    assert row["label"] == "anger"
    assert float(row["pitch"]) == pytest.approx(ser.extract_features(clip)[column], rel=0.01)

    monkeypatch.delitem(HEADS, "pitch")
    assert "'pitch' is from a newer ser" in refusal("predict", clip, "--model", path)


@pytest.fixture(scope="module")
def three_heads(corpus, finished_run, tmp_path_factory):
    """The folder of a model of ratings, and of one with labels, those ratings and an embedding."""
    folder = write_study(corpus, tmp_path_factory.mktemp("heads"))
    ratings = "--labels", folder / "ratings.csv", "--set", "corpus.target=arousal"
    run_ser("train", corpus, *ratings, *QUICK, "-o", folder)
    model = read_recogniser(finished_run / "model.ser")
    model = model.with_head(read_recogniser(folder / "model.ser").heads["ratings"])
    model = model.with_head(EmbeddingHead(np.arange(408) < 3, Map(np.eye(3), np.zeros(3))), "voice")
    save(model, folder / "three.ser")
    return folder


def test_each_head_gives_what_it_would_alone_from_one_pass(three_heads, finished_run, monkeypatch):
    clip, passes, extract = speech("sadness", 1), [], Prosodic.extract
    labels = ser.load_model(finished_run / "model.ser").predict(clip, RATE)
    ratings = ser.load_model(three_heads / "model.ser").predict(clip, RATE)
    monkeypatch.setattr(Prosodic, "extract", lambda *a: passes.append(extract(*a)) or passes[-1])
    model = ser.load_model(three_heads / "three.ser")
    row = model.predict(clip, RATE)

    assert (model.labels, model.targets) == (("anger", "neutral", "sadness"), ("arousal",))
    assert (row.label, row.probabilities) == (labels.label, labels.probabilities)
    assert row.ratings == ratings.ratings
    ((features,),) = passes
    assert row.embedding == pytest.approx(features[:3] / np.linalg.norm(features[:3]))


def test_every_command_takes_a_model_with_several_heads(three_heads, scratch):
    path = three_heads / "three.ser"
    other = write_corpus(scratch / "other", seed=1)
    table = run_ser("predict", other / "speaker0/anger", "--model", path, "--only", "anger,sad")
    assert table.stdout.split()[:7] == ["ch.", "start", "end", "label", "conf", "arousal", "file"]
    assert {"Labels:", "Ratings:", "Embedding:"} <= set(run_ser("inspect", path).stdout.split())

    assert ser.evaluate(other, model=path).of_primary.ua > 60
    rated = {"labels": write_study(other, scratch) / "ratings.csv"}
    rated["settings"] = {"corpus.target": "arousal"}
    assert ser.evaluate(other, model=path, **rated).of_primary.ccc > 0.6

    ser.train(other, start_from=path).save("adapted.ser")
    assert list(read_recogniser(Path("adapted.ser")).heads) == ["labels", "ratings", "voice"]


def test_heads_may_not_overwrite_each_other(finished_run):
    model = read_recogniser(finished_run / "model.ser")
    with pytest.raises(ValueError, match="one head for labels"):
        model.with_head(model.heads["labels"], "second")
    with pytest.raises(ValueError, match="same name"):
        model.with_head(Pitch(0)).with_head(Pitch(1), "second")
