"""Several corpora through the commands."""

import shutil

import pytest
from support import QUICK, refusal, results_in, rows_of, run_ser, speech, write_corpus, write_wav


@pytest.fixture(scope="module")
def both(corpus, tmp_path_factory):
    """Two corpora whose speakers have the same names. Only `field` has happiness."""
    root = tmp_path_factory.mktemp("both")
    shutil.copytree(corpus, root / "lab")
    write_corpus(root / "field", seed=1, names=("05Angry", "01Neutral", "Sad"))
    for voice in (0, 2, 3, 5):
        write_wav(root / f"field/speaker{voice}/Happy/0.wav", speech("happiness", voice))
    return root / "lab", root / "field"


def test_by_speaker(both, scratch):
    printed = " ".join(run_ser("run", *both, *QUICK).stdout.split())
    assert "field + lab: 100 recordings of 4 emotions from 8 speakers" in printed
    assert "anger is anger in lab, 05Angry in field" in printed
    rows = rows_of(scratch / "ser-run/evaluation/predictions.csv")
    assert list(rows[0])[7:10] == ["confidence", "corpus", "p_Happy"]
    assert all(
        r["fold"] == r["speaker"] == f"{r['corpus']}/{r['file'].split('/')[1]}" for r in rows
    )
    per_corpus = results_in("ser-run")["methods"]["klddp"]["per_corpus"]
    for name, rates in per_corpus.items():
        right = [row["label"] == row["predicted"] for row in rows if row["corpus"] == name]
        assert rates["wa"] == pytest.approx(100 * sum(right) / len(right))
    assert "up to date" in run_ser("run").stderr

    # Its manifest is a table for the folder that holds both.
    run_ser("train", both[0].parent, "--labels", "ser-run/manifest.csv", "-o", "again", *QUICK)
    for name in ("manifest.csv", "model.ser"):
        assert (scratch / "again" / name).read_bytes() == (scratch / "ser-run" / name).read_bytes()


def test_a_held_out_corpus_scores_what_the_others_saved_model_does(both, scratch):
    printed = run_ser("evaluate", *both, *QUICK, "--set", "evaluation.protocol=corpora").stdout
    assert "4 recordings of Happy" in " ".join(printed.split())
    results = results_in("ser-run")
    assert (results["labels"], results["chance"]) == (
        ["anger", "neutral", "sadness"],
        pytest.approx(100 / 3),
    )
    assert [
        row["corpus"] for row in rows_of(scratch / "ser-run/evaluation/tables/corpora.csv")
    ] == [
        "field",
        "lab",
    ]

    run_ser("train", both[0], *QUICK, "-o", "lab")
    printed = run_ser("evaluate", both[1], "--model", "lab/model.ser", "-o", "transfer").stdout
    assert "05Angry is its anger" in " ".join(printed.split())
    shipped = rows_of(scratch / "transfer/evaluation/predictions.csv")
    measured = rows_of(scratch / "ser-run/evaluation/predictions.csv")
    confidences = {r["file"]: float(r["confidence"]) for r in measured if r["fold"] == "field"}
    expected = {f"field/{row['file']}": float(row["confidence"]) for row in shipped}
    assert confidences == pytest.approx(expected, abs=1.5e-4)  # they are rounded to four places
    row = results["methods"]["klddp"]["per_corpus"]["field"]
    assert row["ua"] == pytest.approx(results_in("transfer")["methods"]["klddp"]["ua"])
    assert "ua_among_all" in results["methods"]["klddp"]["per_corpus"]["lab"]


def test_a_recording_in_both_corpora_is_used_once(both, scratch):
    field = shutil.copytree(both[1], scratch / "field")
    shutil.copy(both[0] / "speaker0/anger/0.wav", field / "speaker0/05Angry/again.wav")
    shutil.copytree(both[0], scratch / "lab")
    printed = run_ser("evaluate", "lab", "field", *QUICK, "--set", "evaluation.protocol=corpora")
    assert "Left out 1 duplicate" in printed.stdout


def test_holding_out_corpora_needs_two_that_share_labels(both, scratch):
    protocol = (*QUICK, "--set", "evaluation.protocol=corpora")
    assert "needs two or more corpora" in refusal("evaluate", both[0], *protocol)
    few = ("--set", "corpus.keep=anger,Happy")
    assert "shares fewer than two of its labels" in refusal("evaluate", *both, *protocol, *few)


def test_inspect_counts_each_corpus(both, scratch):
    printed = " ".join(run_ser("inspect", *both).stdout.split())
    assert "Corpora: field (52 recordings), lab (48 recordings)" in printed


def test_corpora_that_share_speakers_say_so_and_one_table_may_serve_twice(both, scratch):
    files = [path.relative_to(both[0]) for path in both[0].rglob("*.wav")]
    rows = (f"{file},{file.parts[1]},all/{file.parts[0]}" for file in files)
    (scratch / "t.csv").write_text("\n".join(["file,label,speaker", *rows]))
    shutil.copytree(both[0], "a")
    write_corpus(scratch / "b", seed=2)
    twice = ("--labels", "t.csv") * 2
    run_ser("evaluate", "a", "b", *twice, *QUICK, "--set", "evaluation.protocol=corpora")
    protocol = results_in("ser-run")["protocol"]
    assert (protocol["kind"], protocol["speakers_held_out"]) == (
        "Cross-corpus, speaker-dependent",
        False,
    )
