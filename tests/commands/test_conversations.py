"""Length, non-speech, turns and summaries, through the commands."""

import json

import numpy as np
import pytest
from support import (
    EMOTIONS,
    QUICK,
    keypad,
    refusal,
    results_in,
    rows_of,
    run_ser,
    speech,
    write_wav,
)

import ser
from ser.audio import RATE


@pytest.fixture(scope="module")
def model(dry_model):
    return ser.load_model(dry_model)


@pytest.mark.parametrize("emotion", ["anger", "sadness"])
def test_length_is_not_taken_for_emotion(model, emotion):
    long = np.resize(speech(emotion, 1), 14 * RATE)
    assert model.predict(long, RATE).label == emotion
    assert {row.label for row in model.timeline(long, RATE)} == {emotion}


def test_tones_stay_out_of_rows_and_summaries(predict, scratch):
    clip = speech("sadness", 1)
    write_wav("call.wav", np.r_[keypad(6), clip, keypad(6), clip])
    (row,) = rows_of(predict("call.wav", "--summary").stdout)
    assert (row["label"], row["seconds_anger"]) == ("sadness", "0.0")
    assert float(row["seconds_sadness"]) == pytest.approx(2 * len(clip) / RATE, abs=0.5)


def test_rows_summaries_and_annotations_go_by_speaker(predict, model, scratch):
    clips, lines, start = [], [], 0.0
    for n, (who, emotion) in enumerate([("ann", "anger"), ("=bob", "sadness")] * 3):
        clips.append(speech(emotion, 1, n)[1_600:-1_600])
        lines.append(f"SPEAKER call 1 {start} {len(clips[-1]) / RATE} <NA> <NA> {who} <NA> <NA>")
        start += len(clips[-1]) / RATE
    write_wav("call.wav", np.concatenate(clips))
    (scratch / "call.rttm").write_text("\n".join(lines))

    rows = rows_of(predict("call.wav", "--turns", "call.rttm", "--textgrid", "--plot").stdout)
    assert list(rows[0])[-2:] == ["unfamiliar", "speaker"]
    assert [(r["speaker"], r["label"]) for r in rows] == [
        ("ann", "anger"),
        ("'=bob", "sadness"),
    ] * 3
    assert '"emotion-speaker-ann"' in (scratch / "ser-run/predictions/call.TextGrid").read_text()
    assert [p.label for p in model.timeline("call.wav", turns="call.rttm")] == [
        r["label"] for r in rows
    ]

    printed = predict("call.wav", "--turns", "call.rttm", "--summary", "--format", "jsonl").stdout
    bob, ann = map(json.loads, printed.splitlines())
    assert (ann["label"], ann["seconds_sadness"], bob["seconds_anger"]) == ("anger", 0, 0)
    assert ann["seconds_anger"] + bob["seconds_sadness"] == pytest.approx(start, rel=0.1)  # trimmed

    write_wav("other.wav", clips[0])
    messages = predict("call.wav", "other.wav", "--turns", "call.rttm", status=1).stderr
    assert "other.wav: no turns" in messages


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--whole", "--pause", "0.5"), "takes no"),
        (("--pause", "0"), "from 0.1 to 10"),
        (("--rate", "8000"), "standard input"),
        (("-",), "no other audio"),
    ],
)
def test_options_that_would_be_ignored_are_refused(predict, corpus, options, message):
    assert message in predict(corpus, *options, status=1).stderr


def test_annotations_can_be_traced_to_their_recordings(predict, scratch):
    for n, name in enumerate(
        ["in/mon/call.wav", "in/tue/call.wav", "in/tue/call.flac", "in/x.wav"]
    ):
        write_wav(name, speech(seed=n))
    write_wav("later/x.wav", speech())
    for source in ("in", "later", "in"):
        predict(source, "--audacity")
    place = scratch / "ser-run/predictions"
    assert sorted(path.relative_to(place).as_posix() for path in place.rglob("*.txt")) == [
        *("call.flac.txt", "later/x.txt", "mon/call.txt", "tue/call.wav.txt", "x.txt")
    ]
    assert not (scratch / "ser-run/previous").exists()


def test_long_labelled_recordings_are_treated_alike_in_training_evaluation_and_prediction(scratch):
    for voice in (0, 2, 3):
        for emotion in EMOTIONS:
            for take in range(2):
                clips = [speech(emotion, voice, 9 * take + n) for n in range(4 + 2 * take)]
                write_wav(f"long/speaker{voice}/{emotion}/{take}.wav", np.concatenate(clips))
    write_wav("long/speaker0/anger/tones.wav", keypad(9))  # labelled, and so not lost
    run_ser("run", "long", *QUICK)
    results = results_in("ser-run")
    assert results["corpus"]["recordings"] == len(rows_of(scratch / "ser-run/embedding.csv")) == 19
    assert "19 long recordings cut into" in results["protocol"]["notes"][0]

    without = ",".join(f"speaker3/{emotion}/{take}" for emotion in EMOTIONS for take in range(2))
    run_ser("train", "long", *QUICK, "--set", f"corpus.exclude={without}", "-o", "fold")
    shipped = ser.load_model("fold/model.ser")
    for row in rows_of(scratch / "ser-run/evaluation/predictions.csv"):
        if row["fold"] == "speaker3":
            whole_clip = shipped.predict(scratch / "long" / row["file"])
            assert (whole_clip.label, whole_clip.confidence) == (
                row["predicted"],
                pytest.approx(float(row["confidence"]), abs=2e-3),
            )

    stratified = ("--set", "evaluation.protocol=stratified", "--set", "evaluation.folds=2")
    run_ser("evaluate", *stratified)
    assert len(rows_of(scratch / "ser-run/evaluation/predictions.csv")) == 19  # no piece strays


def test_a_per_speaker_model_cannot_answer_live(corpus, scratch):
    run_ser("train", corpus, "--set", "training.per_speaker=true", *QUICK)
    assert "cannot answer live" in refusal("predict", "-", "--speakers", "one")
