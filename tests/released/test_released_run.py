"""A run folder of 0.1.0 opens whole, carries on, and loses nothing."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import (
    assert_same_predictions,
    contents,
    results_in,
    rows_of,
    run_ser,
    speech,
    write_wav,
)

import ser
from ser.evaluation.results import to_json

RELEASE = Path(__file__).with_name("0.1.0")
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


def test_its_results_open_whole(run):
    stored, results = results_in(run), ser.load_results(run)
    assert results.protocol.kind == "Speaker-independent"
    assert dict(results.methods["klddp-tau0"].ablation) == {"of": "klddp", "setting": "tau"}
    again = json.loads(to_json(results))
    del again["protocol"]["kind"]
    for name in ("klddp-t0", "klddp-tau0"):
        del again["methods"][name]["ablation"]
    assert again == stored


def test_its_features_are_used_and_its_model_stays(run, empty_cache):
    before = contents(run)
    run_ser("predict", "new", "--audacity")  # which saves the state in today's format
    messages = run_ser("evaluate", *AUDIO).stderr.splitlines()
    assert [line for line in messages if line.startswith("Extracting prosodic")] == [
        "Extracting prosodic from 1 recording.",  # the silent one
        "Extracting prosodic from degraded copies of 27 recordings.",  # which cannot be checked
    ]
    after = contents(run)
    for name in ("manifest.csv", "features.npz", "selection.csv", "embedding.csv", "model.ser"):
        assert after[name] == before[name]


def test_it_carries_on_to_like_results_and_keeps_every_file(run, empty_cache):
    before, released = contents(run), results_in(run)
    predicted = rows_of(run / "evaluation/predictions.csv")
    assert "select.drop" in run_ser("run", *AUDIO).stderr  # as remembered
    after = contents(run)
    for name, content in before.items():
        assert content in (after.get(name), after.get(f"previous/2/{name}")), name

    # Today's copies are not that release's, so a close call may go another way.
    found = rows_of(run / "evaluation/predictions.csv")
    earlier, later = (
        {(row["fold"], row["file"]): row["predicted"] for row in rows if row["method"] == "klddp"}
        for rows in (predicted, found)
    )
    assert later.keys() == earlier.keys()
    assert len(later.items() - earlier.items()) <= len(earlier) // 8
    assert results_in(run)["methods"].keys() == released["methods"].keys()
    rows = rows_of(run_ser("predict", "new", "--whole", "--format", "csv").stdout)
    pairs = zip(rows, rows_of(RELEASE / "run.csv"), strict=True)
    sure = [(new["label"], old["label"]) for new, old in pairs if float(old["confidence"]) > 0.9]
    assert sure == [(label, label) for label in ("sadness", "sadness", "anger", "sadness")]
    assert "up to date" in run_ser("run").stderr


def test_results_of_other_audio_are_not_taken_for_current(run, empty_cache):
    model = (run / "model.ser").read_bytes()
    write_wav("recordings/speaker0/anger/0.flac", speech(seed=99))
    run_ser("extract", *AUDIO)
    assert not (run / "model.ser").exists()
    assert (run / "previous/2/model.ser").read_bytes() == model


def test_damage_to_its_cache_stays_out_of_the_feature_store(run, empty_cache):
    with np.load(run / "features.npz") as stored:
        X = stored["X"]
    cache = run / ".ser/cache.sqlite"
    cache.write_bytes(cache.read_bytes().replace(X[1].tobytes()[100:612], bytes(512)))
    messages = run_ser("extract", *AUDIO, "--format", "csv").stderr
    assert "prosodic from 2 recordings" in messages  # with the silent one
    with np.load(run / "features.npz") as stored:
        np.testing.assert_allclose(stored["X"], X, rtol=1e-3, atol=1e-3)
