import shutil

import numpy as np
import pytest
import soundfile
from support import (
    EMOTIONS,
    QUICK,
    encode,
    refusal,
    results_in,
    rows_of,
    run_ser,
    spawn_ser,
    speech,
    write_wav,
)

import ser


def stamps(folder):
    return {
        path.name: path.stat().st_mtime_ns
        for path in folder.rglob("*.*")
        if not {".ser", "previous"} & set(path.parts)
    }


def test_a_run_writes_the_documented_files(finished_run, corpus):
    with np.load(finished_run / "features.npz", allow_pickle=False) as stored:
        assert stored["X"].shape == (48, 408)
        assert stored["names"].tolist() == ser.feature_names()
        np.testing.assert_array_equal(
            stored["X"][7], ser.extract_features(corpus / stored["files"][7])
        )
    assert list(rows_of(finished_run / "manifest.csv")[0]) == [
        "file",
        "label",
        "speaker",
        "duration",
        "status",
    ]
    selection = sorted(rows_of(finished_run / "selection.csv"), key=lambda row: float(row["score"]))
    assert [row["kept"] for row in selection] == ["False"] * 35 + ["True"] * 373
    assert len(rows_of(finished_run / "embedding.csv")) == 48


def test_the_figures_derive_from_the_raw_predictions(finished_run):
    results, rows = (
        results_in(finished_run),
        rows_of(finished_run / "evaluation" / "predictions.csv"),
    )
    assert (results["primary"], list(results["methods"])) == (
        "klddp",
        ["klddp", "none", "pca", "lda", "svm-rbf"],
    )
    assert all(row["fold"] == row["speaker"] for row in rows)
    for name, method in results["methods"].items():
        right = [row["label"] == row["predicted"] for row in rows if row["method"] == name]
        assert (len(right), method["wa"]) == (48, pytest.approx(100 * np.mean(right)))
    assert results["methods"]["klddp"]["ua"] > 2 * results["chance"]


def test_any_number_of_jobs_gives_the_same_bytes(finished_run, corpus, tmp_path, empty_cache):
    spawn_ser("run", corpus, "-o", tmp_path, "-j", "3")
    for name in ("features.npz", "model.ser", "evaluation/results.json", "evaluation/table.tex"):
        assert (tmp_path / name).read_bytes() == (finished_run / name).read_bytes(), name


def test_stages_chain_and_redo_only_what_is_stale(corpus, scratch, decoded):
    out = scratch / "ser-run"
    run_ser("extract", corpus, "--set", "corpus.drop=sadness", "--format", "csv")
    assert len(decoded) == len(rows_of(out / "features.csv")) == 32  # and no degraded copies
    (scratch / "my.yaml").write_text("reduce: {method: lda}\ntraining: {augment: []}")
    run_ser("train", "-c", "my.yaml")
    run_ser("evaluate")
    assert (results_in(out)["primary"], results_in(out)["labels"]) == ("lda", ["anger", "neutral"])

    before = stamps(out)
    assert "up to date" in run_ser("run").stderr
    run_ser("run", "--set", "classifier.C=5")
    redone = {name for name, time in stamps(out).items() if time != before[name]}
    assert {"model.ser", "results.json", "embedding.csv"} <= redone
    assert not {"features.npz", "selection.csv"} & redone
    assert len(decoded) == 32


def test_one_new_or_changed_file_costs_one_files_work(corpus, scratch, decoded):
    shutil.copytree(corpus, "wavs")
    run_ser("extract", "wavs")
    decoded.clear()
    changed = scratch / "wavs/speaker0/anger/0.wav"
    content = changed.read_bytes()
    changed.write_bytes(
        content[:44] + content[-(len(content) - 44) // 4 * 2 :].ljust(len(content) - 44, b"\0")
    )
    shutil.copystat(corpus / "speaker0/anger/0.wav", changed)  # the same size and time as before
    write_wav("wavs/speaker0/anger/new.wav", speech(seed=99))
    run_ser("extract")
    assert sorted(decoded) == ["0.wav", "new.wav"]
    with np.load("ser-run/features.npz") as stored:
        np.testing.assert_array_equal(stored["X"][0], ser.extract_features(changed))


def test_outdated_results_move_aside_with_their_own_config(finished_run, scratch):
    shutil.copytree(finished_run, "ser-run")
    run_ser("select", "--set", "select.drop=100")
    assert not (scratch / "ser-run/model.ser").exists()
    for name in ("model.ser", "config.yaml", "evaluation/table.md"):
        assert (scratch / "ser-run/previous/1" / name).read_bytes() == (
            finished_run / name
        ).read_bytes()


def test_an_edited_config_is_obeyed_and_edits_are_kept(finished_run, scratch):
    shutil.copytree(finished_run, "ser-run")
    config = scratch / "ser-run/config.yaml"
    config.write_text(config.read_text().replace("drop: 35", "drop: 8  # mine"))
    run_ser("select")
    assert sum(row["kept"] == "True" for row in rows_of(scratch / "ser-run/selection.csv")) == 400
    assert "# mine" in (scratch / "ser-run/previous/1/config.edited.yaml").read_text()
    assert "drop: 35" in (scratch / "ser-run/previous/1/config.yaml").read_text()


@pytest.mark.parametrize(
    "name", ["config.yaml", "manifest.csv", "model.ser", "evaluation/table.md"]
)
def test_a_users_file_is_never_overwritten(corpus, scratch, name):
    (scratch / "evaluation").mkdir()
    (scratch / name).write_text("seed: 1")
    assert "will not overwrite" in refusal("run", corpus, "-o", ".", *QUICK)
    assert (scratch / name).read_text() == "seed: 1"


def test_init_writes_a_config_but_not_over_one(scratch):
    run_ser("init", "fusion")
    assert "sets: [prosodic, supervector]" in (scratch / "ser.yaml").read_text()
    assert "will not overwrite" in refusal("init")


def test_bad_files_are_listed_and_the_rest_go_on(corpus, scratch):
    folder = shutil.copytree(corpus, scratch / "wavs") / "speaker0" / "anger"
    (folder / "empty.wav").touch()
    (folder / "unreadable.mp3").write_text("not audio")
    write_wav(folder / "silent.wav", np.zeros(16_000))
    (folder / "cut short.wav").write_bytes((folder / "0.wav").read_bytes()[:9_000])
    messages = run_ser("train", "wavs", *QUICK).stderr
    statuses = {
        row["file"].split("/")[-1][:-4]: row["status"]
        for row in rows_of(scratch / "ser-run/manifest.csv")
    }
    for reason in ("empty", "unreadable", "silent", "cut short"):
        assert statuses[reason].startswith(reason)
        assert f"1 recording ({reason})" in messages
    assert "Trained on 48 recordings" in messages


def test_mistakes_get_a_clear_error(corpus, scratch):
    assert "nowhere does not exist" in refusal("run", "nowhere")
    assert "No recordings are named" in refusal("train")
    assert not (scratch / "ser-run").exists()
    assert "at least two classes" in refusal(
        "train", corpus, "--set", "corpus.keep=anger", "-o", "a"
    )
    few = (corpus / "speaker0", "--set", "corpus.exclude=0.wav")
    assert "each label needs 4, but 'anger' has 3" in refusal("train", *few, "-o", "b")
    assert "only 408 features" in refusal("select", corpus, "--set", "select.drop=408", "-o", "c")
    assert "only 4 speakers" in refusal(
        "evaluate", corpus, *QUICK, "--set", "evaluation.folds=5", "-o", "d"
    )


def test_a_duplicate_under_another_speaker_is_not_tested(corpus, scratch):
    folder = shutil.copytree(corpus, scratch / "wavs")
    soundfile.write(
        folder / "speaker5/anger/again.flac",
        *soundfile.read(folder / "speaker0/anger/0.wav", dtype="int16"),
    )
    assert "1 set of duplicates" in run_ser("inspect", "wavs").stdout
    run_ser("evaluate", "wavs", *QUICK)
    assert "again.flac" in results_in(scratch / "ser-run")["protocol"]["notes"][0]
    assert len(rows_of(scratch / "ser-run/evaluation/predictions.csv")) == 48


def test_awkward_labels_and_parts_of_files_survive_a_round_trip(scratch):
    labels, lines = ("=1+1", "<b>", "a_b&c"), ["file;label;start;end"]
    parts = [np.resize(speech(EMOTIONS[n % 3], n % 2, n), 16_000) for n in range(18)]
    write_wav("wavs/=all.wav", np.concatenate(parts))
    lines += [f"=all.wav;{labels[n % 3]};{n};{n + 1}" for n in range(18)]
    (scratch / "labels.csv").write_text("\n".join(lines))
    assert "Speaker-dependent" in run_ser("run", "wavs", "--labels", "labels.csv", *QUICK).stdout
    assert rows_of(scratch / "ser-run/manifest.csv")[0]["label"] == "'=1+1"
    run_ser("train", "wavs", "--labels", "ser-run/manifest.csv", "-o", "again", *QUICK)
    assert set(ser.load_model("again/model.ser").labels) == set(labels)
    assert (scratch / "again/model.ser").read_bytes() == (
        scratch / "ser-run/model.ser"
    ).read_bytes()


def test_the_lddp_preset_on_enterfaces_layout(shared_data, scratch):
    listing = [
        line.split("\t")[0]
        for line in (shared_data / "layouts/enterface.tsv").read_text().splitlines()
    ]
    paths = [
        p
        for p in listing
        if p.split("/")[0] in ("subject 3", "subject 6", "subject 11", "subject 16")
    ]
    for n, path in enumerate(paths):
        encode(scratch / "wavs" / path, speech(seed=n), "pcm_s16le", 48_000, video=True)
    printed = run_ser(
        "evaluate", "wavs", "-c", "lddp-paper", "--set", "evaluation.repeats=2"
    ).stdout
    results = results_in(scratch / "ser-run")
    assert (results["corpus"]["speakers"], results["corpus"]["left_out"]) == (
        3,
        {"not cut into sentences": 6},
    )
    assert "55.62" in printed
    assert "76.59" not in printed
    assert [point["dimension"] for point in results["methods"]["pca"]["sweep"]] == list(
        range(1, 10)
    )
    assert {chosen["t"] for chosen in results["methods"]["klddp-t0"]["chosen"]} == {0}


def test_the_gmm_preset_with_a_background_folder(corpus, scratch):
    for seed in range(8):
        write_wav(f"others/{seed}.wav", speech(voice=1, seed=seed))
    preset = (corpus, "-c", "gmm-svm-paper", "--set", "evaluation.folds=2", "--set")
    assert "would have heard" in refusal("train", *preset, f"supervector.background={corpus}")
    run_ser("run", *preset, "supervector.background=others")
    assert len(rows_of(scratch / "ser-run/selection.csv")) == 2_688
    pca = next(
        row for row in results_in(scratch / "ser-run")["paper"]["rows"] if row["method"] == "pca"
    )
    assert pca["standard_hit_rate"] == pytest.approx(0.95 * pca["best_rate"])
    assert (
        ser.load_model("ser-run/model.ser").predict(corpus / "speaker0/anger/0.wav").label
        == "anger"
    )


def test_another_corpus_is_scored_on_the_shared_labels(finished_run, corpus, scratch):
    for emotion in ("anger", "sadness", "happiness"):
        for seed in range(3):
            write_wav(f"other/{emotion.title()}/{seed}.wav", speech(emotion, 1, seed))
    shutil.copy(corpus / "speaker0/anger/0.wav", "other/Anger/heard.wav")
    run_ser("evaluate", "other", "--model", finished_run / "model.ser", "-o", "new")
    results = results_in(scratch / "new")
    assert (results["labels"], results["methods"]["klddp"]["ua"]) == (["Anger", "Sadness"], 100)
    assert all(
        word in " ".join(results["protocol"]["notes"])
        for word in ("Happiness", "neutral", "trained on")
    )

    shutil.copytree(finished_run, "ser-run")
    run_ser("evaluate", "other", "--model", "ser-run/model.ser")
    assert "up to date" in run_ser("run").stderr  # the folder's own run is untouched
    assert "very recordings" in refusal("evaluate", corpus, "--model", "ser-run/model.ser")


def test_inspect_finds_the_problems_and_writes_nothing(corpus, scratch):
    folder = shutil.copytree(corpus, scratch / "wavs")
    write_wav(folder / "speaker9/anger/loud.wav", np.clip(9 * speech(), -1, 1), 8_000)
    write_wav(folder / "speaker9/anger/nothing.wav", np.zeros(16_000))
    printed = " ".join(run_ser("inspect", "wavs").stdout.split())
    for problem in (
        "clipped: speaker9/anger/loud.wav",
        "(silent): speaker9/anger/nothing.wav",
        "single emotion: speaker9",
    ):
        assert problem in printed
    assert not (scratch / "ser-run").exists()
    run_ser("inspect", folder / "speaker0/anger/0.wav", "--plot")
    assert (scratch / "ser-run/inspect/0.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("how", ["option", "config", "edit"])
def test_one_corpus_never_gets_anothers_table(scratch, how):
    for n, folder in enumerate("AB"):
        write_wav(f"{folder}/1.wav", speech(seed=n))
    (scratch / "A.csv").write_text("file,label\n1.wav,anger")
    (scratch / "my.yaml").write_text("corpus: {labels: A.csv}")
    run_ser("extract", "A", *(("-c", "my.yaml") if how == "config" else ("--labels", "A.csv")))
    assert rows_of(scratch / "ser-run/manifest.csv")[0]["label"] == "anger"
    if how == "edit":
        config = scratch / "ser-run/config.yaml"
        config.write_text(config.read_text().replace("drop: 35", "drop: 8"))
    run_ser("extract", "B")
    assert rows_of(scratch / "ser-run/manifest.csv")[0]["label"] == ""


def test_a_config_can_undo_what_was_said_about_the_corpus(corpus, scratch):
    run_ser("extract", corpus, "--set", "corpus.keep=anger")
    (scratch / "all.yaml").write_text("corpus: {keep: []}")
    assert "from 48 recordings" in run_ser("extract", "-c", "all.yaml").stderr
    assert "Copy it" in refusal("extract", "--labels", "ser-run/manifest.csv")


def test_correcting_the_path_in_a_runs_config_keeps_what_was_said(corpus, scratch):
    shutil.copytree(corpus, "wavs")
    run_ser("extract", "wavs", "--set", "corpus.keep=anger", "--set", "corpus.exclude=0")
    (scratch / "wavs").rename("moved")
    config = scratch / "ser-run/config.yaml"
    config.write_text(config.read_text().replace("/wavs", "/moved"))
    run_ser("extract")
    rows = [row for row in rows_of(scratch / "ser-run/manifest.csv") if row["status"] == "ok"]
    assert (len(rows), {row["label"] for row in rows}) == (12, {"anger"})


def test_a_table_deleted_from_ones_own_config_is_forgotten(corpus, scratch):
    (scratch / "my.csv").write_text("file,label\nspeaker0/anger/0.wav,rage")
    (scratch / "my.yaml").write_text("corpus: {labels: my.csv}")
    run_ser("extract", corpus, "-c", "my.yaml")
    run_ser("extract", "-c", "fusion")
    assert rows_of(scratch / "ser-run/manifest.csv")[0]["label"] == "rage"
    run_ser("extract", "-c", "my.yaml")
    (scratch / "my.yaml").write_text("seed: 0")
    assert "my.yaml has changed since" in run_ser("extract").stderr
    run_ser("extract", "-c", "my.yaml")
    assert rows_of(scratch / "ser-run/manifest.csv")[0]["label"] == "anger"


def test_a_tables_channels_and_other_columns_reach_the_manifest(scratch):
    left, right = (np.resize(speech(emotion), 16_000) for emotion in EMOTIONS[:2])
    write_wav("wavs/call.wav", np.c_[left, right], subtype="FLOAT")
    rows = [
        "file,channel,label,topic",
        "call,1,anger,bill",
        "call,right,neutral,=x",
        "call,3,fear,",
    ]
    (scratch / "labels.csv").write_text("\n".join(rows))
    run_ser("extract", "wavs", "--labels", "labels.csv")
    found = [
        (r["channel"], r["topic"], r["status"]) for r in rows_of(scratch / "ser-run/manifest.csv")
    ]
    assert found == [
        ("1", "bill", "ok"),
        ("2", "'=x", "ok"),
        ("3", "", "no such channel: the file has 2"),
    ]
    with np.load("ser-run/features.npz") as stored:
        alone = [ser.extract_features(signal, 16_000) for signal in (left, right)]
        np.testing.assert_allclose(stored["X"], alone, rtol=1e-3, atol=1e-3)


def test_a_replaced_model_and_evaluation_are_kept(finished_run, scratch):
    shutil.copytree(finished_run, "ser-run")
    run_ser("run", *QUICK)
    for name in ("model.ser", "config.yaml", "evaluation/results.json"):
        assert (scratch / "ser-run/previous/1" / name).read_bytes() == (
            finished_run / name
        ).read_bytes()


def test_per_speaker_normalisation_is_refused_where_it_would_mislead(corpus, scratch):
    normalised = ("evaluate", corpus, *QUICK, "--set", "training.per_speaker=true", "--set")
    assert "together" in refusal(*normalised, "evaluation.protocol=stratified", "-o", "a")
    files = [path.relative_to(corpus) for path in corpus.rglob("*.wav")]
    rows = (f"{file},{file.parts[1]},{file.parts[1]} actor" for file in files)
    (scratch / "labels.csv").write_text("\n".join(["file,label,speaker", *rows]))
    assert "only one: anger actor" in refusal(*normalised, "seed=0", "--labels", "labels.csv")


def test_too_few_speakers_to_tune_by_are_owned_up_to(corpus, scratch):
    for speaker in ("speaker0", "speaker2"):
        shutil.copytree(corpus / speaker, scratch / "wavs" / speaker)
    assert "Confidence will be too high" in " ".join(
        run_ser("evaluate", "wavs", *QUICK).stdout.split()
    )
