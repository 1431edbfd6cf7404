"""Figures that could flatter: raters' agreement, heard speakers, thresholds and piece lengths."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import EMOTIONS, QUICK, results_in, rows_of, run_ser, speech, write_corpus, write_wav

import ser
from ser.audio import RATE
from ser.evaluation import cross_validation as evaluate
from ser.pipeline.file import read_recogniser

LABELS = ["anger", "fear", "neutral", "sadness"]
FAST = (*QUICK, "--set", "reduce.method=none", "--set", "classifier.method=ridge")


def evaluate_votes(votes, features, *settings):
    """The raters' table, for recordings x raters and a table of features."""
    files = [f"{n}.wav" for n in range(len(votes))]
    pd.DataFrame(features, index=files).add_prefix("f").to_csv("features.csv")
    raters = {f"rater{n + 1}": np.array(LABELS)[column] for n, column in enumerate(votes.T)}
    speakers = np.arange(len(votes)) % 4
    pd.DataFrame({"file": files, "speaker": speakers, **raters}).to_csv("votes.csv", index=False)
    run_ser("evaluate", "--features", "features.csv", "--labels", "votes.csv", *settings)
    return results_in("ser-run")["raters"]


@pytest.mark.parametrize(
    ("raters", "setting"),
    [
        *((raters, "corpus.consensus=majority") for raters in (2, 3, 5, 9)),
        (2, "corpus.consensus=soft"),
        (3, "corpus.keep=anger,fear"),
        (2, "evaluation.repeats=2"),
        (2, "evaluation.protocol=stratified"),
        (2, "training.per_speaker=true"),
    ],
)
def test_random_votes_put_one_rater_at_chance(raters, setting, scratch, random):
    votes, features = random.integers(4, size=(1_200, raters)), random.normal(size=(1_200, 3))
    found = evaluate_votes(votes, features, *FAST, "--set", setting)
    assert found["one_rater"]["ua"] == pytest.approx(25, abs=3)
    assert found["alpha"] == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize("source", ["split", "fold", "folders"])
def test_random_votes_put_one_rater_at_chance_in_a_split(source, scratch, random):
    sets = ["train", "dev", "test", "test"] * 300
    table = pd.DataFrame(random.choice(LABELS, (1_200, 2)), columns=["rater1", "rater2"])
    if source == "folders":
        table["file"] = [f"{name}/{n}.wav" for n, name in enumerate(sets)]
    else:
        table["file"] = [f"{n}.wav" for n in range(1_200)]
        table[source] = sets
    table.to_csv("votes.csv", index=False)
    features = pd.DataFrame(random.normal(size=(1_200, 3)), index=list(table["file"]))
    features.add_prefix("f").to_csv("features.csv")
    keep = "--set", "corpus.keep=anger,fear,neutral"
    run_ser("evaluate", "--features", "features.csv", "--labels", "votes.csv", *FAST, *keep)
    results = results_in("ser-run")
    tested = table.iloc[np.array(sets) == "test"]
    agreement = np.mean(tested["rater1"] == tested["rater2"])
    assert results["protocol"]["name"] == "split"
    assert results["raters"]["one_rater"]["wa"] == pytest.approx(100 * agreement, abs=2)
    assert results["raters"]["one_rater"]["ua"] == pytest.approx(25, abs=5)


def test_excluded_recordings_stay_out_of_the_raters_table(scratch, random):
    votes, features = random.integers(4, size=(400, 2)), random.normal(size=(400, 3))
    excluded = ",".join(f"{n}.wav" for n in range(200))
    found = evaluate_votes(votes, features, *FAST, "--set", f"corpus.exclude={excluded}")
    assert found["recordings"] == 200
    assert found["one_rater"]["wa"] == pytest.approx(
        100 * np.mean(votes[200:, 0] == votes[200:, 1])
    )


def test_the_model_meets_the_same_recordings_as_the_raters(scratch, random):
    """It always knows the truth, which each of two raters gives 70% of the time."""
    truth = random.integers(4, size=1_200)
    slips = random.choice(4, size=(1_200, 2), p=[0.7, 0.1, 0.1, 0.1])
    votes = (truth[:, None] + slips) % 4
    features = np.eye(4)[truth] + random.normal(0, 0.1, (1_200, 4))
    agreement, right = np.mean(votes[:, 0] == votes[:, 1]), np.mean(slips == 0)
    found = evaluate_votes(votes, features, *FAST)
    assert found["recordings"] == 1_200
    assert found["one_rater"]["wa"] == pytest.approx(100 * agreement)
    assert found["model"]["wa"] == pytest.approx(100 * right)

    run_ser("train")
    shutil.move("ser-run", "trained")
    given = evaluate_votes(votes, features + 0.01, "--model", "trained/model.ser")
    assert given["one_rater"]["wa"] == pytest.approx(100 * agreement)
    assert given["model"]["wa"] == pytest.approx(100 * right)


@pytest.mark.parametrize("option", ["--from", "--model"])
def test_speakers_whom_the_model_may_have_heard_are_not_called_new(
    option, corpus, finished_run, scratch
):
    command = "evaluate", write_corpus(scratch / "again", 1), option, finished_run / "model.ser"
    assert "Speaker-independent" not in run_ser(*command).output
    protocol = results_in("ser-run")["protocol"]
    assert protocol["speakers_held_out"] is None
    assert "may have heard the test speakers" in protocol["description"]

    stated = "--set", "evaluation.new_speakers=true"
    run_ser(*command, *stated)
    assert results_in("ser-run")["protocol"]["kind"] in ("Speaker-independent", "Cross-corpus")

    shutil.copy(corpus / "speaker2/anger/0.wav", "again/speaker2/anger/heard.wav")
    run_ser(*command, *stated)
    protocol = results_in("ser-run")["protocol"]
    assert (protocol["kind"], protocol["speakers_held_out"]) == ("Speaker-dependent", False)
    assert "heard some of the speakers (speaker2)" in protocol["description"]


@pytest.fixture
def unclear(scratch):
    """Two of the model's labels, under other names. Much of the speech is like the third."""
    for n in range(60):
        sound = speech(EMOTIONS[n % 3], 4, n)
        write_wav(f"unclear/{'angry' if n % 3 < 2 and n % 5 else 'sad'}/{n}.wav", sound)
    return "unclear"


def test_a_threshold_comes_with_the_command_that_achieves_it(unclear, finished_run):
    model = finished_run / "model.ser"
    alarms = "--set", "evaluation.false_alarms=0.3"
    printed = run_ser("evaluate", unclear, "--model", model, *alarms).stdout
    promised = results_in("ser-run")["methods"]["klddp"]["detection"]["angry"]
    (command,) = re.findall(r"(?m)^  ser (predict .* anger=.*)", printed)
    assert command in Path("ser-run/evaluation/tables/detection.md").read_text()

    rows = rows_of(
        run_ser(*shlex.split(command.replace("AUDIO", unclear)), "--format", "csv").stdout
    )
    angry = np.array(["angry" in row["file"] for row in rows])
    found = np.array([row["label"] == "anger" for row in rows])
    assert 100 * found[angry].mean() == pytest.approx(promised["recall_at_threshold"])
    assert found[~angry].mean() == pytest.approx(0.3, abs=0.04)


def test_a_models_own_thresholds_are_scored(unclear, finished_run):
    model = ser.load_model(finished_run / "model.ser").with_thresholds({"anger": 0.01})
    model.save("eager.ser")
    expected = np.mean([model.predict(p).label == "anger" for p in Path("unclear/angry").iterdir()])
    scored = ser.evaluate(unclear, model="eager.ser").of_primary
    assert scored.per_label["angry"].recall == pytest.approx(100 * expected)

    model.with_thresholds({"anger": 1}).save("never.ser")
    assert ser.evaluate(unclear, model="never.ser").of_primary.per_label["angry"].recall == 0
    unadapted = ser.evaluate(unclear, start_from="never.ser").methods["unadapted"]
    assert unadapted.per_label["angry"].recall == 0


def lengthen(folder, seconds):
    for n, path in enumerate(sorted(folder.rglob("*.wav"))):
        clips = [
            speech(path.parent.name, int(folder.name[-1]), 1_000 + 10 * n + k) for k in range(10)
        ]
        write_wav(path, np.concatenate(clips)[: seconds * RATE])


def test_the_test_sets_durations_do_not_reach_the_model(corpus, scratch):
    shutil.copytree(corpus, "clips")
    rows = [
        (
            path.relative_to("clips"),
            path.parent.name,
            "test" if "speaker0" in path.parts else "train",
        )
        for path in Path("clips").rglob("*.wav")
    ]
    pd.DataFrame(rows, columns=["file", "label", "split"]).to_csv("split.csv", index=False)
    run_ser("train", "clips", "--labels", "split.csv", *FAST, "-o", "before")
    lengthen(scratch / "clips/speaker0", 7)
    run_ser("train", "clips", "--labels", "split.csv", *FAST, "-o", "after")
    before, after = (read_recogniser(Path(run, "model.ser")) for run in ("before", "after"))
    assert after.lengths == before.lengths


def test_a_fold_is_cut_as_its_training_side_would_have_it(corpus, scratch, monkeypatch):
    """Most of the corpus is long, but without either long speaker, most of the rest is short."""
    shutil.copytree(corpus, "clips")
    for speaker in ("speaker0", "speaker2"):
        lengthen(scratch / "clips" / speaker, 7)
    (scratch / "clips/speaker5/anger/0.wav").unlink()
    cut, run_fold = {}, evaluate.run_fold

    def watched(task):
        cut[task.fold.name] = len(task.data.y) > 47
        return run_fold(task)

    monkeypatch.setattr(evaluate, "run_fold", watched)
    run_ser("evaluate", "clips", *FAST)
    assert cut == {"speaker0": False, "speaker2": False, "speaker3": True, "speaker5": True}


def test_ties_are_scored_after_the_audio_is_archived(corpus, scratch):
    shutil.copytree(corpus, "audio")
    files = sorted(path.relative_to("audio") for path in Path("audio").rglob("*.wav"))
    first = [("anger", "sadness")[n % 2] for n in range(len(files))]
    second = ["fear" if n % 5 == 0 else label for n, label in enumerate(first)]
    pd.DataFrame({"file": files, "rater1": first, "rater2": second}).to_csv("v.csv", index=False)
    run_ser("train", "audio", "--labels", "v.csv", *FAST, "--set", "training.augment=")
    shutil.rmtree("audio")
    run_ser("evaluate")
    assert results_in("ser-run")["raters"]["recordings"] == len(files)
