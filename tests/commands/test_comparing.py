import shutil
import subprocess
from pathlib import Path

import pytest
from support import QUICK, refusal, results_in, rows_of, run_ser, write_corpus, write_study

LDA = (*QUICK, "--set", "reduce.method=lda")
RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture(scope="module")
def runs(corpus, tmp_path_factory):
    home = tmp_path_factory.mktemp("runs")
    other = write_corpus(home / "other", seed=1)
    for name, source in (("a", corpus), ("b", other)):
        run_ser(
            "evaluate",
            source,
            *QUICK[:2],
            "--set",
            "evaluation.compare=pca",
            "-o",
            home / f"{name}-klddp",
        )
        run_ser(
            "evaluate", source, *QUICK, "--set", "reduce.method=pca", "-o", home / f"{name}-pca"
        )
    return home


def compared(*runs):
    return rows_of(run_ser("compare", *runs, "--format", "csv").stdout)


def test_the_table_has_each_runs_own_figures_and_an_exact_paired_test(runs, scratch):
    first, second = compared(runs / "a-klddp", runs / "a-pca")
    for row in (first, second):
        results = results_in(runs / row["run"])
        scores = results["methods"][results["primary"]]
        figures = [float(row[key]) for key in ("ua", "ua_interval_low", "ua_interval_high")]
        assert figures == pytest.approx([scores["ua"], *scores["ua_interval"]])
        assert (row["features"], row["protocol"]) == (
            "prosodic",
            results["protocol"]["description"],
        )
    assert float(second["difference"]) == pytest.approx(
        float(second["ua"]) - float(first["ua"]), abs=1e-5
    )
    assert (first["p"], second["against"]) == ("", "a-klddp")
    assert float(second["p"]) * 8 in range(1, 9)  # four speakers can be swapped in 16 ways
    assert sorted(path.suffix for path in Path("ser-compare").glob("comparison.*")) == [
        ".csv", ".md", ".pdf", ".png", ".tex"
    ]  # fmt: skip


def test_a_run_that_is_worse_for_every_speaker_gets_the_least_p(runs, scratch):
    table = shutil.copytree(runs / "a-pca", scratch / "worse") / "evaluation/predictions.csv"
    header, *rows = (line.split(",") for line in table.read_text().splitlines())
    table.write_text("\n".join(map(",".join, [header, *([*r[:6], "anger", *r[7:]] for r in rows)])))
    _, worse, other = compared(runs / "a-klddp", "worse", runs / "a-pca")
    assert float(worse["p"]) == 2 / 16
    assert float(worse["p_holm"]) == 4 / 16 <= float(other["p_holm"])


def test_corpora_become_columns_even_where_their_files_have_the_same_names(runs, scratch):
    names = ("a-klddp", "b-klddp", "b-pca", "a-pca")
    printed = run_ser("compare", *(runs / name for name in names), "--format", "md").stdout
    header, _, *rows = (line for line in printed.splitlines() if line.startswith("|"))
    assert (header.count(": UA"), len(rows)) == (2, 2)
    for name in names:
        scores = results_in(runs / name)["methods"][name[2:]]
        assert f"{scores['ua']:.1f}" in rows[name.endswith("pca")]
    if shutil.which("pdflatex"):
        command = ["pdflatex", "-halt-on-error", "comparison.tex"]
        subprocess.run(command, cwd="ser-compare", check=True, capture_output=True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("corpus.exclude=speaker2/anger/1", "a-klddp alone has 1 recording (speaker2/anger/1.wav)"),
        ("evaluation.folds=2", "their folds differ. a-klddp: Speaker-independent: leave-one"),
        ("evaluation.repeats=2", "repeated 2 times"),
        ("corpus.merge={low: [neutral, sadness]}", "the labels of 32 recordings"),
    ],
)
def test_runs_that_differ_are_not_paired(runs, corpus, scratch, settings, message):
    run_ser("evaluate", corpus, *LDA, "--set", settings, "-o", "changed")
    assert message in " ".join(refusal("compare", runs / "a-klddp", "changed").split())
    assert not Path("ser-compare").exists()
    assert [row["p"] for row in compared(runs / "a-klddp", "changed", "--unpaired")] == ["", ""]


def test_another_seed_draws_other_folds_and_other_audio_is_another_recording(corpus, runs, scratch):
    shutil.copytree(corpus, "copy")
    for seed in "01":
        drawn = ("--set", "evaluation.protocol=stratified", "--set", f"seed={seed}")
        run_ser("evaluate", "copy", *LDA, *drawn, "-o", seed)
    assert "seeds are 0 and 1" in " ".join(refusal("compare", "0", "1").split())
    run_ser("evaluate", "copy", *LDA, "-o", "moved")
    assert compared(runs / "a-klddp", "moved")[1]["p"]
    shutil.copy(runs / "other/speaker0/anger/0.wav", "copy/speaker0/anger")
    run_ser("evaluate", "-o", "moved")
    assert "other audio" in " ".join(refusal("compare", runs / "a-klddp", "moved").split())


def test_the_spelling_of_speakers_changes_no_test(runs, scratch):
    table = shutil.copytree(runs / "a-pca", scratch / "renamed") / "evaluation/predictions.csv"
    table.write_text(table.read_text().replace(",speaker0,", ",zoe,"))
    first, second = (compared(runs / "a-klddp", run)[1] for run in (runs / "a-pca", "renamed"))
    assert first["p"] == second["p"]


def test_without_audio_recordings_go_by_their_whole_names(corpus, scratch):
    table = ("--features", write_study(corpus, scratch) / "egemaps.csv", *QUICK)
    drawn = (*table, "--set", "evaluation.protocol=stratified")
    run_ser("evaluate", *table, "-o", "without")
    run_ser("evaluate", corpus, *table, "-o", "with")
    assert float(compared("with", "without")[1]["p"]) == 1
    for seed in "02":
        run_ser("evaluate", *drawn, "--set", f"seed={seed}", "-o", seed)
    assert "folds differ" in " ".join(refusal("compare", "0", "2").split())


def test_ratings_are_compared_as_within_one_run(corpus, runs, scratch):
    rated = (corpus, "--labels", write_study(corpus, scratch) / "ratings.csv", *QUICK[:2])
    both = ("--set", "corpus.target=arousal,valence", "--set", "evaluation.compare=none")
    run_ser("evaluate", *rated, *both, "-o", "x")
    alone = ("--set", "corpus.target=valence,arousal", "--set", "reduce.method=none", *QUICK[2:])
    run_ser("evaluate", *rated, *alone, "--set", "classifier.C=1000", "-o", "y")
    x, y, labelled = compared("x", "y", runs / "a-pca")
    assert float(y["difference"]) == pytest.approx(float(y["ccc"]) - float(x["ccc"]), abs=1e-5)
    assert (labelled["ccc"], labelled["p"], y["ua"]) == ("", "", "")


def test_a_run_of_the_first_release_is_paired_with_a_new_one(scratch):
    shutil.unpack_archive(RELEASED / "synthetic-audio.zip", ".")
    shutil.unpack_archive(RELEASED / "0.1.0/run.zip", "old")
    run_ser("evaluate", "recordings", "--set", "corpus.exclude=speaker0/anger/3", *LDA, "-o", "new")
    old, new = compared("old", "new")
    assert (old["features"], new["against"]) == ("prosodic", "old")


def test_bad_input_and_nothing_lost(runs, scratch):
    a, b = runs / "a-klddp", runs / "a-pca"
    assert "two or more" in refusal("compare", a)
    assert "named twice" in refusal("compare", a, a / "evaluation")
    assert "no finished evaluation" in refusal("compare", a, scratch)
    table = shutil.copytree(b, scratch / "cut") / "evaluation/predictions.csv"
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:-3]))
    assert "does not match" in refusal("compare", a, "cut")

    first = run_ser("compare", a, b, "--format", "md").stdout
    run_ser("compare", b, a)
    assert Path("ser-compare/previous/1/comparison.md").read_text() == first
    Path("comparison.tex").write_text("mine")
    assert "not written by ser" in refusal("compare", a, b, "-o", ".")
