"""The ordinary files of ../shared/data/cases, with the results that its README gives."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import refusal, rows_of, run_ser, spawn_ser

from ser.audio.read import read
from ser.corpora import read_manifest


@pytest.fixture
def cases(shared_data, scratch):
    return shared_data / "cases"


def arguments(case, labels, columns):
    settings = [word for column in columns for word in ("--set", f"corpus.columns.{column}")]
    return "extract", case / "audio", *(["--labels", case / labels] if labels else []), *settings


@pytest.mark.parametrize(
    ("name", "labels", "columns", "recordings", "speakers"),
    [
        ("offset-duration", "labels.csv", (), 8, 0),
        ("audformat-timedelta", "labels.csv", (), 8, 2),
        ("elan-export", "labels.txt", (), 8, 0),
        ("textgrid", "audio/talk0.TextGrid", (), 4, 0),
        ("textgrid", None, (), 8, 0),
        ("audacity", "audio/talk0.txt", (), 4, 0),
        ("audacity", "audio", (), 8, 0),
        ("hf-jsonl", None, (), 8, 2),
        ("kaldi", "data", (), 8, 2),
        ("msp-podcast", "labels.csv", (), 8, 2),
        ("cremad-summary", "labels.csv", ("label=VoiceVote",), 7, 2),
        ("own-columns", "labels.csv", ("label=emotion_level",), 8, None),
        (
            "meld",
            "labels.csv",
            ("file=dia{Dialogue_ID}_utt{Utterance_ID}", "start=null", "end=null"),
            8,
            2,
        ),
        ("meld-with-file", "labels.csv", ("start=null", "end=null"), 8, 2),
        ("labelstudio-regions", "labels.csv", (), 8, 0),
    ],
)
def test_tables(cases, name, labels, columns, recordings, speakers):
    run_ser(*arguments(cases / "tables" / name, labels, columns))
    rows = [row for row in rows_of(Path("ser-run/manifest.csv")) if row["status"] == "ok"]
    assert (len(rows), len({row["label"] for row in rows})) == (recordings, 2)
    assert all(1.4 < float(row["duration"]) < 2.5 for row in rows)
    assert speakers in (None, len({row["speaker"] for row in rows} - {""}))
    assert {row.get("split") for row in rows} == ({"train", "test1"} if "msp" in name else {None})


@pytest.mark.parametrize(
    ("name", "advice"),
    [("own-columns", "columns.label=NAME"), ("meld", "{a}_{b}"), ("meld-with-file", "start=null")],
)
def test_refusals_show_the_setting(cases, name, advice):
    assert advice in refusal(*arguments(cases / "tables" / name, "labels.csv", ()))


@pytest.mark.parametrize(
    ("table", "counts", "left_out"),
    [
        ("hidden-labels/labels.csv", [6, 6, 6, 6], {"no label in the table": 8}),
        ("lhotse-gz/supervisions.jsonl.gz", [8, 8, 8, 8], {}),
        ("mturk-rejected/batch.csv", [8, 8, 8, 8], {}),
        ("multi-label/hash.csv", [6, 6, 10, 10], {"a tie between labels": 8}),
        ("multi-label/comma.csv", [6, 6, 10, 10], {"a tie between labels": 8}),
        ("sensevoice-jsonl/train.jsonl", [6, 6, 7, 8], {"no label in the table": 5}),
    ],
)
def test_labels(cases, shared_data, table, counts, left_out):
    manifest = read_manifest(shared_data / "emodb/wav", tables=[cases / "labels" / table])
    assert sorted(Counter(row.label for row in manifest.usable).values()) == counts
    reasons = {why: len(files) for why, files in manifest.left_out.items() if "no row" not in why}
    assert reasons == left_out


def test_a_dataset_in_parquet(cases):
    run_ser("extract", cases / "labels/hf-parquet/corpus")
    rows = rows_of(Path("ser-run/manifest.csv"))
    assert Counter(row["label"] for row in rows) == {"anger": 4, "neutral": 4}
    assert len({row["speaker"] for row in rows if row["status"] == "ok"}) == 4


def test_iemocaps_own_ratings(cases):
    manifest = read_manifest(cases / "labels/iemocap-ratings/corpus", target=["valence", "arousal"])
    assert Counter(row.truth for row in manifest.usable) == {(1.5, 4.5): 4, (3.0, 2.0): 4}


def test_other_shapes_are_named(cases, shared_data):
    survey, traces = cases / "labels/qualtrics-wide/survey.csv", cases / "labels/continuous-ratings"
    assert "Turn it round" in refusal("inspect", shared_data / "emodb/wav", "--labels", survey)
    for labels in ("arousal", "arousal/dev_1.csv"):
        assert "time-continuous" in refusal(
            "inspect", traces / "audio", "--labels", traces / labels
        )


def predicted(model, *arguments, status=0):
    return rows_of(
        run_ser("predict", *arguments, "-o", model, "--format", "csv", status=status).stdout
    )


@pytest.mark.parametrize(
    ("name", "start"), [("gap.webm", 28.9), ("gapv.mkv", 28.9), ("late.mkv", 13.9)]
)
def test_timestamps(cases, finished_run, name, start):
    starts = [float(row["start"]) for row in predicted(finished_run, cases / "audio" / name)]
    assert min(abs(found - start) for found in starts) < 0.3


def test_every_track_is_heard(cases, finished_run):
    for name, heard in {"two-voices.mp4": {"1", "2"}, "first-silent.mp4": {"2"}}.items():
        rows = predicted(finished_run, cases / "audio" / name, "--per-channel")
        assert {row["channel"] for row in rows if row["confidence"]} == heard
        assert predicted(finished_run, cases / "audio" / name)[0]["confidence"]


@pytest.mark.parametrize(
    ("name", "seconds"),
    [
        ("rate.mp3", 3.75),
        ("mp3-inside.wav", 4.1),
        ("piped-sox.wav", 1.9),
        ("piped-gstreamer.wav", 10),
    ],
)
def test_intact_files_are_read_whole_and_quietly(cases, finished_run, name, seconds):
    assert len(read(cases / "audio" / name)) / 16_000 == pytest.approx(seconds, abs=0.05)
    assert spawn_ser("-q", "predict", cases / "audio" / name, "-o", finished_run).stderr == ""


def test_no_file_vanishes_or_ends_a_batch(cases, finished_run):
    audio = cases / "audio"
    inputs = audio / "no-decoder.mov", audio / "cut.sph", audio / "telephony"
    run_ser("predict", *inputs, "-o", finished_run, "--whole", "--output", "rows.csv", status=1)
    rows = {Path(row["file"]).name: row for row in rows_of(Path("rows.csv"))}
    errors = {name: row["error"].partition(":")[0] for name, row in rows.items() if row["error"]}
    assert errors == {
        "no-decoder.mov": "unreadable",
        "cut.sph": "cut short",
        **dict.fromkeys(["call.pcm", "call.vox"], "no header"),
    }
    ends = [float(row["end"]) for row in rows.values() if not row["error"]]
    ends += [
        float(
            predicted(finished_run, audio / "telephony/call.pcm", "--rate", 16_000, "--whole")[0][
                "end"
            ]
        )
    ]
    assert ends == pytest.approx([1.83] * 8, abs=0.05)


def test_copies(cases):
    assert "4 sets of duplicates" in run_ser("inspect", cases / "audio/copies").stdout


def by_general(path, *options):
    return rows_of(run_ser("predict", path, "--format", "csv", *options).stdout)


def times(rows):
    return np.array([(float(row["start"]), float(row["end"])) for row in rows])


def test_a_callers_echo_is_not_the_agents_anger(cases, general):
    rows = by_general(cases / "calls/call-echo/call.flac", "--per-channel")
    assert [(row["channel"], row["label"]) for row in rows] == [
        ("1", "neutral"),
        ("2", "anger"),
    ] * 2
    turns = [(0.5, 2.11), (2.81, 4.42), (5.12, 6.56), (7.26, 9.13)]
    np.testing.assert_allclose(times(rows), turns, atol=0.2)


def test_a_cafe_gets_no_rows(cases, general):
    rows = by_general(cases / "calls/chatter/cafe.flac")
    assert [row["label"] for row in rows] == ["neutral"] * 3
    np.testing.assert_allclose(times(rows), [(2, 3.6), (10, 11.4), (18, 19.6)], atol=0.3)


@pytest.mark.parametrize("emotion", ["anger", "neutral"])
@pytest.mark.parametrize("file", ["speech-over-music/{}.flac", "surround/{}.mkv"])
def test_speech_with_music_gets_its_row(cases, general, file, emotion):
    (row,) = by_general(cases / "calls" / file.format(emotion))
    assert (row["label"], float(row["start"])) == (emotion, pytest.approx(2, abs=0.3))
