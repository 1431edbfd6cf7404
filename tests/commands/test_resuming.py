"""`ser predict --output`."""

import os
import shutil

import numpy as np
import pytest
from support import rows_of, run_ser, speech, write_wav

from ser.inference import recordings


@pytest.fixture
def batch(corpus, finished_run, scratch):
    shutil.copytree(corpus / "speaker0", "in")
    (scratch / "in/anger/broken.wav").write_text("RIFF")

    def batch(output, *more, status=1):
        return run_ser(
            "predict",
            "in",
            "--model",
            finished_run / "model.ser",
            "--output",
            output,
            *more,
            status=status,
        )

    return batch


@pytest.fixture
def opened(monkeypatch):
    """The files that are read. A number in it is a count of them after which Ctrl-C comes."""
    names, open_sound = [], recordings.open_sound

    def counting(path):
        if len(names) - 1 in names:
            raise KeyboardInterrupt
        names.append(path.name)
        return open_sound(path)

    monkeypatch.setattr(recordings, "open_sound", counting)
    return names


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl", "txt"])
def test_an_interrupted_batch_ends_as_an_undisturbed_one(batch, opened, scratch, suffix):
    batch(f"whole.{suffix}")
    opened[:] = [8]
    assert "again to resume" in batch(f"out.{suffix}", status=130).stderr
    out, journal = scratch / f"out.{suffix}", scratch / f".out.{suffix}.ser-journal"
    out.write_bytes(out.read_bytes()[:-40])  # as a kill leaves them
    journal.write_bytes(journal.read_bytes() + b'{"path": "in/s')
    opened.clear()
    batch(out)
    assert out.read_bytes() == (scratch / f"whole.{suffix}").read_bytes()
    assert len(opened) == 1 + 5  # the unreadable file is tried again


def test_an_unreadable_file_gets_a_row(batch, scratch):
    assert batch("out.csv").stdout == ""
    rows = rows_of(scratch / "out.csv")
    (row,) = [row for row in rows if row["error"]]
    assert (len(rows), row["file"], row["label"]) == (13, "in/anger/broken.wav", "unreadable")


def test_changed_and_new_files_are_done_and_those_no_longer_named_keep_their_rows(
    batch, opened, scratch
):
    batch("out.csv")
    write_wav("in/anger/broken.wav", speech("anger"))
    write_wav("in/anger/0.wav", speech("sadness"))
    (scratch / "in/sadness/3.wav").unlink()
    write_wav("in/sadness/new.wav", speech("sadness"))
    opened.clear()
    batch("out.csv", status=0)
    assert opened == ["0.wav", "broken.wav", "new.wav"]
    labels = {row["file"]: row["label"] for row in rows_of(scratch / "out.csv")}
    assert (len(labels), labels["in/anger/0.wav"], labels["in/sadness/3.wav"]) == (
        14,
        "sadness",
        "sadness",
    )
    batch("out.csv", "--plot", status=0)


def test_moving_the_folder_or_naming_it_otherwise_doubles_no_row(
    batch, finished_run, scratch, monkeypatch
):
    batch("out.csv")
    expected = (scratch / "out.csv").read_text()
    monkeypatch.chdir(moved := shutil.copytree(scratch, scratch.with_name(f"{scratch.name}-moved")))
    batch("out.csv")
    assert (moved / "out.csv").read_text() == expected
    run_ser("predict", moved / "in", "-o", finished_run, "--output", "out.csv", status=1)
    assert len(rows_of(moved / "out.csv")) == 13


def test_new_turns_are_read_for_their_own_recordings_alone(predict, opened, scratch):
    lines = []
    for name in ("a", "b"):
        write_wav(f"calls/{name}.wav", speech())
        lines.append(f"SPEAKER {name} 1 0 9 <NA> <NA> {name}-speaks <NA> <NA>")
        (scratch / "t.rttm").write_text("\n".join([*lines, "SPEAKER a 1 0 .05 <NA> <NA> mute"]))
        predict("calls", "--turns", "t.rttm", "--output", "out.csv")
    found = [(row["speaker"], row["label"] == "no-speech") for row in rows_of(scratch / "out.csv")]
    assert found == [("a-speaks", False), ("mute", True), ("b-speaks", False)]
    assert opened == ["a.wav", "b.wav"]


def test_nothing_of_the_users_is_overwritten(batch, scratch):
    (scratch / "mine.csv").write_text("notes")
    assert "mine.csv exists" in batch("mine.csv").stderr
    batch("noted.csv")
    (scratch / "noted.csv").write_text((scratch / "noted.csv").read_text() + "a note")
    assert "has been edited (line 15)" in batch("noted.csv").stderr
    batch("out.csv")
    assert "other options" in batch("out.csv", "--summary").stderr
    edited = (scratch / "out.csv").read_text().replace(",sadness,", ",bored,", 1)
    (scratch / "out.csv").write_text(edited)
    assert "has been edited" in batch("out.csv").stderr
    assert [(scratch / name).read_text() for name in ("mine.csv", "out.csv")] == ["notes", edited]


def test_without_an_output_no_resuming_is_promised(predict, corpus, opened):
    opened.append(2)
    assert "Only a batch with --output" in predict(corpus, status=130).stderr


def labels_by_file(path):
    return [(row["file"], row["label"]) for row in rows_of(path)]


@pytest.fixture
def two_calls(scratch):
    return [
        write_wav("calls/a.wav", speech("anger")),
        write_wav("calls/b.wav", speech("sadness")),
    ]


@pytest.mark.parametrize("by_folder", [False, True])
def test_rows_outlive_their_audio(predict, two_calls, scratch, by_folder):
    named = ["calls"] if by_folder else two_calls
    predict(*named, "--output", "out.csv")
    finished = (scratch / "out.csv").read_bytes()
    for path in two_calls:
        path.unlink()
    for _ in range(2):
        predict(*named, "--output", "out.csv")
        assert (scratch / "out.csv").read_bytes() == finished


def test_rows_outlive_damage_to_their_audio(predict, two_calls, scratch):
    predict("calls", "--output", "out.csv")
    two_calls[0].write_bytes(b"")
    for _ in range(2):
        predict("calls", "--output", "out.csv", status=1)
        assert labels_by_file(scratch / "out.csv") == [
            ("calls/a.wav", "anger"),
            ("calls/a.wav", "unreadable"),
            ("calls/b.wav", "sadness"),
        ]


def test_rows_follow_a_renamed_folder_or_file(predict, two_calls, opened, scratch):
    predict("calls", "--output", "out.csv")
    (scratch / "calls").rename("monday")
    (scratch / "monday/b.wav").rename("monday/sad.wav")
    for _ in range(2):
        predict("monday", "--output", "out.csv")
        assert labels_by_file(scratch / "out.csv") == [
            ("monday/a.wav", "anger"),
            ("monday/sad.wav", "sadness"),
        ]
    assert opened == ["a.wav", "b.wav"]


def test_a_copy_is_another_recording(predict, two_calls, scratch):
    predict("calls", "--output", "out.csv")
    shutil.copytree("calls", "again")
    predict("again", "--output", "out.csv")
    assert len({file for file, _ in labels_by_file(scratch / "out.csv")}) == 4


@pytest.fixture
def lookalikes(scratch):
    """Other audio under one name, size and time."""
    for day, emotion in (("mon", "anger"), ("tue", "sadness")):
        signal = speech(emotion)
        path = write_wav(f"{day}/1.wav", np.pad(signal, (0, 60_000 - len(signal))))
        os.utime(path, (1e9, 1e9))


@pytest.mark.parametrize("archived", [False, True])
def test_files_named_from_within_two_folders_are_told_apart(
    predict, lookalikes, scratch, monkeypatch, archived
):
    for day in ("mon", "tue", "tue"):
        monkeypatch.chdir(scratch / day)
        predict("1.wav", "--output", "../out.csv")
        if archived:
            (scratch / "mon/1.wav").unlink(missing_ok=True)
    rows = labels_by_file(scratch / "out.csv")
    assert [label for _, label in rows] == ["anger", "sadness"]
    assert rows[0][0] == "mon/1.wav"


def test_other_audio_of_the_same_size_and_time_is_read(predict, lookalikes, scratch):
    predict("mon", "--output", "out.csv")
    (scratch / "tue/1.wav").replace("mon/1.wav")
    predict("mon", "--output", "out.csv")
    assert labels_by_file(scratch / "out.csv") == [("mon/1.wav", "sadness")]


@pytest.mark.parametrize("name", ["out.xlsx", "out.srt", "OUT.TSV", "out.csv.gz"])
def test_a_format_that_is_not_written_is_refused(predict, two_calls, scratch, name):
    assert "does not write" in predict("calls", "--output", name, status=1).stderr
    assert [path.name for path in scratch.iterdir()] == ["calls"]


def test_rows_are_kept_when_a_new_recording_takes_an_archived_ones_name(batch, scratch):
    batch("out.csv")
    earlier = [row for row in rows_of(scratch / "out.csv") if row["file"] == "in/anger/0.wav"]
    (scratch / "in/anger/0.wav").rename("archived.wav")
    write_wav("in/anger/0.wav", speech("sadness"))
    for _ in range(2):
        assert "1 changed file are in out.csv.replaced" in batch("out.csv").stderr
        assert rows_of(scratch / "out.csv.replaced") == earlier != []
