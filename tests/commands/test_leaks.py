"""Ordinary corpora that would flatter a model. Each must score at chance, or be called out."""

import itertools
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import soxr
from support import (
    EMOTIONS,
    QUICK,
    encode,
    refusal,
    results_in,
    rows_of,
    run_ser,
    speech,
    write_wav,
)

import ser
from ser.audio.degrade.changes import Noise
from ser.audio.read import read
from ser.corpora import read_manifest
from ser.evaluation.confounds import confounds
from ser.pipeline.file import read_recogniser

PAIR = ("anger", "sadness")
PREDICTIONS = Path("ser-run/evaluation/predictions.csv")


def evaluated(*arguments):
    run_ser("evaluate", *arguments, *QUICK)
    return results_in("ser-run")


def folds_by(key):
    folds = defaultdict(set)
    for row in rows_of(PREDICTIONS):
        folds[key(row)].add(row["fold"])
    return folds.values()


def everywhere(text):
    files = (Path("ser-run/evaluation", name) for name in ("table.md", "table.tex", "report.html"))
    return all(text in " ".join(file.read_text().split()) for file in files)


def table(header, rows):
    Path("labels.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return "--labels", "labels.csv"


def test_copies_stay_together_and_score_at_chance(scratch):
    for n in range(40):
        signal, stem = speech(seed=n), f"clips/{PAIR[n % 2]}/{n}"
        write_wav(f"{stem}.wav", signal)
        encode(f"{stem}.mp3", signal, "libmp3lame")
        write_wav(f"{stem}.quiet.wav", np.pad(0.7 * signal, 999))
    results = evaluated("clips")
    assert all(len(held_in) == 1 for held_in in folds_by(lambda row: row["file"].partition(".")[0]))
    assert results["methods"]["klddp"]["ua"] < 70
    assert everywhere("overlaps of other recordings: 80")
    assert "40 sets of duplicates" in run_ser("inspect", "clips").stdout


def test_a_model_is_not_tested_on_copies_of_its_training_clips(finished_run, corpus, scratch):
    for file in corpus.rglob("*.wav"):
        signal = read(file)
        encode(Path("copies", file.relative_to(corpus)).with_suffix(".m4a"), 0.9 * signal, "aac")
    message = refusal("evaluate", "copies", "--model", finished_run / "model.ser")
    assert "or on their duplicates" in " ".join(message.split())


def test_nor_is_a_released_one(scratch):
    released = Path(__file__).parents[1] / "released"
    shutil.unpack_archive(released / "synthetic-audio.zip", ".")
    for file in Path("recordings").rglob("*.flac"):
        write_wav(file, 0.9 * read(file))
    message = refusal("evaluate", "recordings", "--model", released / "0.1.0/default.ser")
    assert "or on their duplicates" in " ".join(message.split())


def test_the_segments_of_a_file_share_a_fold(scratch):
    rows = []
    for n in range(12):
        parts = [np.resize(speech(voice=n % 6, seed=9 * n + k), 32_000) for k in range(4)]
        write_wav(f"calls/{n}.wav", np.concatenate(parts))
        rows += [(f"{n}.wav", 2 * k, 2 * k + 2, PAIR[n % 2]) for k in range(4)]
    results = evaluated("calls", *table("file,start,end,label", rows))
    assert all(len(held_in) == 1 for held_in in folds_by(lambda row: row["file"]))
    assert "each source recording in one fold" in results["protocol"]["description"]


@pytest.mark.parametrize(
    ("names", "kind", "held_out"),
    [
        (("2023", "2024"), "Folder-independent (speakers guessed)", None),
        (("ann", "bob"), "Speaker-independent (speakers guessed)", True),
        (("Actor_1", "Actor_2"), "Speaker-independent", True),
    ],
)
def test_a_guess_is_called_a_guess(corpus, scratch, names, kind, held_out):
    for name, voice in zip(names, ("speaker0", "speaker3"), strict=True):
        shutil.copytree(corpus / voice, f"clips/{name}")
    protocol = evaluated("clips")["protocol"]
    assert (protocol["kind"], protocol["speakers_held_out"]) == (kind, held_out)
    assert everywhere(f"{kind}: ") and everywhere("speakers from the folders")
    assert everywhere("which is a guess") == ("guess" in kind)


def test_a_pattern_with_several_readings_is_refused_with_them():
    def one(pattern, file):
        return read_manifest(Path("/nowhere"), list_files=lambda _: [file], pattern=pattern).usable[
            0
        ]

    with pytest.raises(ser.SerError, match=r"speaker '03-01-02-50', or as .* speaker '50'"):
        one("{label}/*-{speaker}", "sad/a5-03-01-02-50.wav")
    with pytest.raises(ser.SerError, match="speaker 'mary_ann'"):
        one("{speaker}_{label}_*", "mary_ann_sad_1.wav")
    assert one("{label}/*-*-*-*-{speaker}", "sad/a5-03-01-02-50.wav").speaker == "50"


def relative(corpus):
    return [
        (file.relative_to(corpus), *file.parts[-3:-1]) for file in sorted(corpus.rglob("*.wav"))
    ]


def test_unknown_is_not_one_person(corpus, scratch):
    rows = [(f, "Unknown" if f.stem == "0" else who, label) for f, who, label in relative(corpus)]
    results = evaluated(corpus, *table("file,speaker,label", rows))
    assert (results["corpus"]["speakers"], results["corpus"]["recordings"]) == (4, 36)
    assert everywhere("could be anyone")


@pytest.mark.parametrize("header", ["fold", "Split_Set"])
def test_a_split_is_honoured_and_its_test_sets_stay_out_of_the_model(corpus, scratch, header):
    parts = {
        "speaker0": "Train",
        "speaker2": "Development",
        "speaker3": "Test1",
        "speaker5": "Test2",
    }
    rows = [(*row, parts[row[1]]) for row in relative(corpus)]
    run_ser("run", corpus, *table(f"file,speaker,label,{header}", rows), *QUICK)
    results = results_in("ser-run")
    assert "searched on dev" in results["protocol"]["description"]
    assert list(results["methods"]["klddp"]["per_split"]) == ["test1", "test2"]
    scored = {(row["speaker"], row["fold"]) for row in rows_of(PREDICTIONS)}
    assert scored == {("speaker3", "test1"), ("speaker5", "test2")}

    first = Path("ser-run/model.ser").read_bytes()
    relabelled = [(f, who, "anger" if "Test" in part else a, part) for f, who, a, part in rows]
    run_ser("train", corpus, *table(f"file,speaker,label,{header}", relabelled), *QUICK, "-o", "b")
    assert Path("b/model.ser").read_bytes() == first
    assert len(read_recogniser(Path("b/model.ser")).training.digests) == 24


def test_train_and_test_folders_are_a_split_unless_they_share_speakers(corpus, scratch):
    for file, who, _ in relative(corpus):
        for name, tested in (("apart", who == "speaker5"), ("shared", file.stem == "0")):
            (copy := Path(name, "test" if tested else "train", file)).parent.mkdir(
                0o777, True, True
            )
            shutil.copy(corpus / file, copy)
    assert evaluated("apart")["protocol"]["name"] == "split"
    assert evaluated("apart/train", "apart/test")["corpus"]["recordings"] == 12
    assert evaluated("shared")["protocol"]["name"] == "loso"
    assert everywhere("are pooled, since they share speakers")


@pytest.mark.parametrize("trait", ["sample rate", "bandwidth", "speaker", "duration"])
def test_a_confound_is_shown_beside_the_result(scratch, trait):
    for who, take in itertools.product(range(6), range(8)):
        side = who % 2 if trait == "speaker" else take % 2
        signal, rate = speech(voice=who, seed=take), 16_000
        if side and trait == "sample rate":
            signal, rate = soxr.resample(signal, 16_000, 44_100), 44_100
        if side and trait == "bandwidth":
            signal = soxr.resample(soxr.resample(signal, 16_000, 6_000), 6_000, 16_000)
        if side and trait == "duration":
            signal = np.r_[signal, speech(voice=who, seed=100 + take)]
        write_wav(f"clips/speaker{who}/{PAIR[side]}/{take}.wav", signal, rate)
    results = evaluated("clips")
    assert [name for name, ua in results["confounds"].items() if ua > 80] == [trait]
    assert everywhere(f"can be guessed from the {trait} alone")


def test_too_few_speakers_for_a_small_p_is_said(finished_run):
    notes = results_in(finished_run)["protocol"]["notes"]
    assert any("4 speakers and 4 comparisons, no p can fall below 0.500" in note for note in notes)


def test_a_model_takes_its_training_shares_and_a_threshold_decides(corpus, scratch):
    rare = [f"speaker{who}/anger/{take}" for who in (0, 2, 3, 5) for take in (1, 2, 3)]
    run_ser("run", corpus, *QUICK, "--set", f"corpus.exclude={','.join(rare)}")
    model = ser.load_model("ser-run/model.ser")
    assert model.prior == pytest.approx({"anger": 1 / 9, "neutral": 4 / 9, "sadness": 4 / 9})
    sums = [sum(float(row[f"p_{label}"]) for label in EMOTIONS) for row in rows_of(PREDICTIONS)]
    assert sums == pytest.approx([1] * 36, abs=1e-4)

    calm, angry = (write_wav(f"{name}.wav", speech(name, 1)) for name in ("neutral", "anger"))
    p = model.predict(calm).probabilities["anger"]
    for clip, threshold, says in ((calm, 0.9 * p, True), (calm, 1.1 * p, False), (angry, 1, False)):
        options = "--threshold", f"anger={threshold}", "--format", "csv", "--whole"
        assert (rows_of(run_ser("predict", clip, *options).stdout)[0]["label"] == "anger") == says


def test_silent_fallbacks_are_counted(corpus, scratch, empty_cache, monkeypatch):
    monkeypatch.setattr(Noise, "__call__", lambda self, signal, random: 0 * signal)
    monkeypatch.setattr("ser.learning.classifiers._MAX_PASSES", 1)
    settings = "training.exact_rows=0", "evaluation.compare=", "training.augment=telephone,noise"
    run_ser("evaluate", corpus, *(f"--set={setting}" for setting in settings))
    assert everywhere("no usable speech (48 noise)")
    assert everywhere("stopped before it converged in 4 folds")


def test_one_label_from_another_line_is_a_confound_among_many_labels():
    labels = np.repeat(list("abcdefg"), 20)
    _, (warning,) = confounds(labels, {"rate": np.where(labels == "c", 8, 16)}, np.arange(140))
    assert "c or not can be guessed from the rate alone, with a UA of 100.0" in warning


def test_a_test_set_may_lack_a_label(corpus, scratch):
    rows = [
        (f, who, "neutral" if label == "anger" else label, "PublicTest")
        if who == "speaker5"
        else (f, who, label, "trainval")
        for f, who, label in relative(corpus)
    ]
    results = evaluated(corpus, *table("file,speaker,label,Usage", rows))
    assert results["methods"]["klddp"]["confusion"][1][0] > 0  # it does say anger
    assert results["chance"] == pytest.approx(100 / 3)
    assert everywhere("No recording of anger is tested")


def test_a_model_is_not_tested_on_the_rest_of_its_files(scratch):
    for n in range(8):
        write_wav(f"calls/{n}.wav", np.r_[np.resize(speech(seed=n), 32_000), speech(seed=50 + n)])
    first, second = (
        [(f"{n}.wav", *span, PAIR[n % 2]) for n in range(8)] for span in ((0, 2), (2, ""))
    )
    run_ser("train", "calls", *table("file,start,end,label", first), *QUICK, "-o", "m")
    labels = table("file,start,end,label", second)
    assert "other parts" in refusal("evaluate", "calls", *labels, "--model", "m/model.ser")
