"""Ratings, raters, breakdowns and features from elsewhere, through the commands."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import (
    EMOTIONS,
    QUICK,
    outputs,
    refusal,
    results_in,
    rows_of,
    run_ser,
    speech,
    write_corpus,
    write_study,
    write_wav,
)

import ser
from ser.pipeline.file import read_recogniser

RATED = ("--set", "corpus.target=arousal,valence")


@pytest.fixture(scope="module")
def study(corpus, tmp_path_factory):
    return write_study(corpus, tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def rated_run(corpus, study):
    out, by = study / "rated", ("--set", "evaluation.by=sex,label")
    speakers = ("--set", f"corpus.speakers={study / 'speakers.csv'}")
    run_ser("run", corpus, "--labels", study / "ratings.csv", *RATED, *by, *speakers, "-o", out)
    return out


def columns(rows, *names):
    return [np.array([float(row[name]) for row in rows]) for name in names]


def test_the_figures_of_ratings_are_those_of_the_predictions(rated_run, study):
    results, rows = results_in(rated_run), rows_of(rated_run / "evaluation/predictions.csv")
    table = {row["file"]: row for row in rows_of(study / "ratings.csv")}
    for name, method in results["methods"].items():
        for target, rates in method["per_target"].items():
            of_method = [row for row in rows if (row["method"], row["target"]) == (name, target)]
            x, y = columns(of_method, "label", "predicted")
            given = columns(
                [table[row["file"]] for row in of_method], *(f"{target}_{n}" for n in "123")
            )
            np.testing.assert_allclose(x, np.mean(given, axis=0))
            ccc = 2 * np.cov(x, y, bias=True)[0, 1] / (x.var() + y.var() + (x - y).mean() ** 2)
            expected = ccc, np.corrcoef(x, y)[0, 1], np.sqrt(np.mean((x - y) ** 2))
            assert (rates["ccc"], rates["r"], rates["rmse"]) == pytest.approx(expected)
            assert rates["ccc_interval"][0] < ccc < rates["ccc_interval"][1]
        assert method["ccc"] == pytest.approx(
            np.mean([t["ccc"] for t in method["per_target"].values()])
        )
    assert results["methods"]["klddp"]["per_target"]["arousal"]["ccc"] > 0.6
    assert results["protocol"]["speakers_held_out"]
    of_method = [
        r
        for r in rows
        if (r["method"], r["speaker"], r["target"]) == ("klddp", "speaker3", "valence")
    ]
    speaker = results["methods"]["klddp"]["per_speaker"]["speaker3"]
    expected = np.corrcoef(columns(of_method, "label", "predicted"))[0, 1]
    assert (speaker["recordings"], speaker["per_target"]["valence"]["r"]) == (
        12,
        pytest.approx(expected),
    )
    assert {
        name: of_method["recordings"] for name, of_method in results["by"]["sex"]["groups"].items()
    } == dict(F=24, M=24)
    assert 0.8 < results["raters"]["arousal"]["alpha"] < 1
    assert isinstance(ser.load_results(rated_run), ser.RatingResults)
    assert "for valence" in (rated_run / "evaluation/report.html").read_text()
    assert "up to date" in run_ser("run", "-o", rated_run).stderr


def test_a_model_of_ratings_predicts_everywhere(rated_run, scratch):
    model = ("--model", rated_run / "model.ser")
    write_wav("call.wav", np.concatenate([np.pad(speech(e, 1), 16_000) for e in EMOTIONS]))
    write_wav("quiet.wav", np.zeros(16_000))
    *rows, quiet = rows_of(
        run_ser("predict", "call.wav", "quiet.wav", *model, "--format", "csv").stdout
    )
    arousal, label = columns(rows, "arousal", "label")
    assert arousal[0] > arousal[-1] + 1
    assert label.tolist() == arousal.tolist()
    assert (quiet["label"], quiet["valence"]) == ("no-speech", "")

    timeline = ser.load_model(model[1]).timeline("call.wav")
    assert [row.ratings["arousal"] for row in timeline] == pytest.approx(arousal, abs=1e-6)
    (summary,) = json.loads(
        run_ser("predict", "call.wav", *model, "--summary", "--format", "json").stdout
    )
    seconds = [row.speech_seconds for row in timeline]
    assert summary["arousal"] == pytest.approx(np.average(arousal, weights=seconds), abs=1e-5)

    printed = run_ser("predict", "call.wav", "quiet.wav", *model, "--textgrid", "--plot").stdout
    assert "valence" in printed.splitlines()[0]
    assert 'text = "arousal ' in Path("ser-run/predictions/call.TextGrid").read_text()
    run_ser("predict", "call.wav", *model, "--output", "rows.csv")
    assert "Resuming" in run_ser("predict", "call.wav", *model, "--output", "rows.csv").stderr
    assert "arousal from" in run_ser("inspect", model[1]).stdout
    for option in (("--only", "a,b"), ("--prior", "equal"), ("--baseline", "call.wav")):
        assert "label" in refusal("predict", "call.wav", *model, *option)


def test_a_model_of_ratings_is_scored_on_another_corpus(rated_run, corpus, study, scratch):
    other = write_corpus(scratch / "other", seed=1)
    given = ("--labels", study / "ratings.csv", "--model", rated_run / "model.ser")
    run_ser("evaluate", other, *given, "-o", "both")
    run_ser("evaluate", other, *given, "--set", "corpus.target=valence", "-o", "one")
    both, single = (results_in(name)["methods"]["klddp"] for name in ("both", "one"))
    assert both["per_target"]["arousal"]["ccc"] > 0.6
    assert single["ccc"] == pytest.approx(both["per_target"]["valence"]["ccc"])
    assert "very recordings" in refusal("evaluate", corpus, *given)
    assert "the model rates" in refusal("evaluate", other, *given, "--set", "corpus.target=x")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("classifier.method=knn", "knn needs one label"),
        ("evaluation.compare=mfa", "mfa needs one label"),
        ("evaluation.sweep=2,3", "evaluation.sweep needs"),
        ("evaluation.by=sexx", "no column 'sexx'"),
    ],
)
def test_what_ratings_cannot_do_is_refused_before_the_work(
    corpus, study, scratch, setting, message
):
    assert message in refusal(
        "run", corpus, "--labels", study / "ratings.csv", *RATED, "--set", setting
    )
    assert not Path("ser-run/features.npz").exists()


@pytest.mark.parametrize("layout", ["auto", "unlabelled"])  # with speakers, and without
def test_ties_are_never_scored_but_soft_labels_learn_from_them(corpus, study, scratch, layout):
    votes = (corpus, "--labels", study / "votes.csv", *QUICK, "--set", f"corpus.layout={layout}")
    assert "a tie between labels" in run_ser("run", *votes, "-o", "hard").stdout
    done = run_ser("run", *votes, "--set", "corpus.consensus=soft", "-o", "soft")
    hard, soft = results_in("hard"), results_in("soft")
    assert hard["corpus"]["left_out"] == {"a tie between labels": 4}
    assert hard["corpus"]["recordings"] == soft["corpus"]["recordings"] == 44
    assert "Trained on 48" in done.stderr
    assert hard["raters"]["alpha"] == soft["raters"]["alpha"]
    assert hard["raters"]["one_rater"] == soft["raters"]["one_rater"]
    assert soft["methods"]["klddp"]["ua"] > 60
    assert "consensus=soft" in run_ser("compare", "hard", "soft", "--format", "csv").stdout
    assert ser.load_model("soft/model.ser").predict(speech("anger"), 16_000).label == "anger"


def test_a_breakdown_reuses_the_folds_and_follows_its_table(corpus, finished_run, scratch):
    shutil.copytree(finished_run, "ser-run")
    by = ("--set", "corpus.speakers=cast.csv", "--set", "evaluation.by=Sex")
    for cast in ("FFMM", "FMFM"):
        sexes = {f"speaker{n}": sex for n, sex in zip("0235", cast, strict=True)}
        Path("cast.csv").write_text(
            "speaker,sex\n" + "".join(f"{s},{x}\n" for s, x in sexes.items())
        )
        assert "Folds to run: 0" in run_ser("evaluate", *by).stderr
        rows = [r for r in rows_of(Path("ser-run/evaluation/predictions.csv")) if r["confidence"]]
        right = {
            sex: 100
            * np.mean([r["label"] == r["predicted"] for r in rows if sexes[r["speaker"]] == sex])
            for sex in "FM"
        }
        table = rows_of(Path("ser-run/evaluation/tables/by-sex.csv"))
        assert {row["group"]: float(row["ua"]) for row in table} == pytest.approx(right)
        gap = results_in("ser-run")["by"]["Sex"]["gap"]["difference"]
        assert gap == pytest.approx(abs(right["F"] - right["M"]))


@pytest.mark.parametrize("table", ["features.csv", "features.npz"])
def test_our_own_features_from_a_table_give_our_own_results(corpus, scratch, table):
    run_ser("extract", corpus, "--format", "csv", "-o", "own")
    run_ser("run", *QUICK, "--set", "select.drop=0", "-o", "own")
    given = ("--features", f"own/{table}", "--set", "evaluation.compare=")
    run_ser("run", corpus, *given, "-o", "with")
    assert "Without the audio" in run_ser("run", *given, "-o", "without").stdout

    def said(run):
        rows = rows_of(Path(run, "evaluation/predictions.csv"))
        return [(row["file"], row["fold"], row["predicted"], row["confidence"]) for row in rows]

    assert said("own") == said("with") == said("without")
    assert f"Features: {table} (408)" in Path("with/evaluation/table.md").read_text()
    assert str(scratch).encode() not in Path("with/model.ser").read_bytes()
    assert "up to date" in run_ser("run", "-o", "without").stderr

    rows = rows_of(run_ser("predict", *given[:2], "-o", "with", "--format", "csv").stdout)
    model = read_recogniser(Path("own/model.ser"))
    expected = outputs(model, {"prosodic": np.load("own/features.npz")["X"]})
    np.testing.assert_allclose(columns(rows, *(f"p_{e}" for e in EMOTIONS)), expected.T, atol=1e-6)
    assert "--features" in refusal("predict", corpus, "-o", "with")
    for model, source in (("with", ()), ("without", (corpus,))):
        again = ("evaluate", *source, *given[:2], "--model", f"{model}/model.ser", "-o", "again")
        assert "very recordings" in refusal(*again)
    assert "takes no --features" in refusal("train", corpus, *given[:2], "--from", "own/model.ser")
    assert "such a table" in refusal("predict", *given[:2], "-o", "own")


def test_a_changed_table_is_noticed_and_gaps_are_filled(corpus, study, scratch):
    shutil.copy(study / "egemaps.csv", "f.csv")
    run_ser("run", corpus, "--features", "f.csv", *QUICK)
    header, first, _, *rest = Path("f.csv").read_text().splitlines()
    Path("f.csv").write_text("\n".join([header, first.rpartition(",")[0] + ",", *rest]))
    assert "lacks 1 value" in run_ser("run").stderr
    assert results_in("ser-run")["corpus"]["left_out"] == {"no row in the feature table": 1}
    run_ser("evaluate", corpus, "-c", "default", *QUICK)
    assert results_in("ser-run")["features"] == "prosodic"


def test_a_table_joins_other_sets_and_takes_a_given_model(corpus, study, scratch):
    table = ("--features", study / "egemaps.csv")
    run_ser("run", corpus, *table, "--set", "features.sets=file,prosodic", *QUICK, "-o", "both")
    assert results_in("both")["features"] == "egemaps.csv (6) + prosodic"
    run_ser("train", corpus, *table, "-o", "alone")
    other = write_corpus(scratch / "other", seed=1)
    model = ("--model", "alone/model.ser")
    assert "--features" in refusal("evaluate", other, *model, "-o", "there")
    run_ser("evaluate", other, *model, "--features", write_study(other, scratch) / "egemaps.csv")
    assert results_in("ser-run")["methods"]["klddp"]["ua"] > 60


@pytest.mark.parametrize("target", [(), ("--set", "corpus.target=arousal")])
def test_a_column_that_is_the_answer_is_refused_whatever_its_name(study, scratch, random, target):
    """Without audio, and with paths as a program beside the recordings' folder writes them."""
    Path("rec").mkdir()
    lines = ["file,gold,near,noise"]
    for row in rows_of(study / "ratings.csv"):
        rating = np.mean([float(row[f"arousal_{n}"]) for n in "123"])
        answer = rating if target else EMOTIONS.index(row["label"])
        lines.append(
            f"rec/{row['file']},{answer:.2f},{random.normal(answer, 0.05)},{random.normal()}"
        )
    Path("f.csv").write_text("\n".join(lines))
    given = ("evaluate", "--features", "f.csv", "--labels", study / "ratings.csv", *target, *QUICK)
    assert "away in gold, near." in " ".join(refusal(*given).split())
    assert "Confound: near" in run_ser(*given, "--set", "features.columns=near,noise").stdout
