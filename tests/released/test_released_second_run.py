"""A run folder and the results of 0.2.0 open whole, carry on, and lose nothing."""

import json
import shutil
from pathlib import Path

import pytest
from support import assert_same_predictions, contents, results_in, run_ser

import ser
from ser.evaluation.results import to_json

RELEASE = Path(__file__).with_name("0.2.0")
# It was made in a temporary folder. Naming the audio's new place takes back what was said of it.
AUDIO = ("recordings", "--set", "corpus.exclude=speaker0/anger/3")


@pytest.fixture
def run(released_audio):
    shutil.unpack_archive(RELEASE / "run.zip", "ser-run")
    return released_audio / "ser-run"


def test_it_predicts_and_takes_annotations(run):
    before = contents(run)
    printed = run_ser("predict", "new", "--whole", "--format", "csv", "--audacity").stdout
    assert_same_predictions(printed, RELEASE / "run.csv")
    assert contents(run).items() > before.items()


def test_results_of_labels_and_of_ratings_open_whole(run):
    for path in (run / "evaluation/results.json", RELEASE / "ratings-results.json"):
        assert json.loads(to_json(ser.load_results(path))) == json.loads(path.read_text())


def test_evaluating_again_leaves_its_model_in_place(run):
    before = contents(run)
    run_ser("evaluate", *AUDIO)
    after = contents(run)
    for name in ("manifest.csv", "features.npz", "selection.csv", "embedding.csv", "model.ser"):
        assert after[name] == before[name]


def test_it_carries_on_and_keeps_every_file(run):
    before, released = contents(run), results_in(run)
    assert "select.drop" in run_ser("run", *AUDIO).stderr  # as remembered
    after = contents(run)
    for name, content in before.items():
        assert content in (after.get(name), after.get(f"previous/2/{name}")), name
    assert results_in(run)["methods"].keys() == released["methods"].keys()
    assert "up to date" in run_ser("run").stderr
