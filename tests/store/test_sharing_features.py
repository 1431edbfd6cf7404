"""The feature store, as the commands use it."""

import os
import shutil

import numpy as np
import pytest
from support import QUICK, refusal, results_in, run_ser, speech, write_wav

from ser import audio
from ser.audio import degrade
from ser.runtime.errors import AudioError
from ser.store import entries
from ser.store.database import feature_store

SLOWER = ("--set", "training.augment=slower")


def same_files(a, b, *names):
    return all((a / name).read_bytes() == (b / name).read_bytes() for name in names)


def test_a_second_run_folder_on_a_copy_of_the_audio_extracts_nothing(corpus, scratch, decoded):
    write_wav(shutil.copytree(corpus, scratch / "a") / "speaker0/anger/silent.wav", np.zeros(8_000))
    run_ser("train", "a", "-o", "first", "-c", "fusion", "--set", "supervector.components=2")
    assert len(decoded) == 49 + 48  # once as they are, for both extractors, and once for the copies
    decoded.clear()
    shutil.copytree("a", "b")
    run_ser("train", "b", "-o", "second", "-c", "fusion", "--set", "supervector.components=2")
    assert "Extracting" not in run_ser("select", "b", "-o", "third").stderr
    assert decoded == []
    assert same_files(scratch / "first", scratch / "second", "manifest.csv", "model.ser")


def test_a_changed_degradation_is_not_served_stale(corpus, scratch, decoded, monkeypatch):
    run_ser("select", corpus, *SLOWER)
    decoded.clear()
    monkeypatch.setattr(degrade, "VERSION", degrade.VERSION + 1)
    assert "selection.csv" in run_ser("select").stderr
    assert len(decoded) == 48


def test_other_decoding_is_not_served_stale(corpus, scratch, decoded, monkeypatch):
    run_ser("extract", corpus)
    with monkeypatch.context() as patch:
        patch.setattr(audio, "VERSION", audio.VERSION + 1)
        patch.setattr(entries, "_decoding", entries._decoding.__wrapped__)
        run_ser("extract")
    assert len(decoded) == 2 * 48


def test_zeroed_bytes_cost_only_time(corpus, scratch, decoded):
    run_ser("extract", corpus, "-o", "first")
    with np.load("first/features.npz") as stored:
        row = stored["X"][5].tobytes()
    path = feature_store().path
    path.write_bytes(path.read_bytes().replace(row[100:612], bytes(512)))
    decoded.clear()
    run_ser("extract", corpus, "-o", "second")
    assert decoded == ["1.wav"]
    assert same_files(scratch / "first", scratch / "second", "features.npz")


@pytest.mark.parametrize("trouble", ["tiny", "unwritable"])
def test_a_run_does_not_depend_on_the_store(
    corpus, finished_run, scratch, empty_cache, monkeypatch, trouble
):
    if trouble == "tiny":
        monkeypatch.setenv("SER_CACHE_LIMIT", "50kB")
    else:
        (empty_cache / "features").touch()  # a file in the folder's place stops even root
    messages = run_ser("train", corpus).stderr
    assert messages.count("Cannot keep work in") == (trouble == "unwritable")
    assert trouble == "unwritable" or 0 < feature_store().size <= 50_000
    assert same_files(scratch / "ser-run", finished_run, "features.npz", "model.ser")


@pytest.mark.parametrize("unplugged", [False, True], ids=["deleted", "other files stay"])
def test_a_stage_whose_inputs_are_stored_needs_no_audio(corpus, scratch, empty_cache, unplugged):
    folder = shutil.copytree(corpus, scratch / "wavs")
    write_wav(folder / "speaker0/anger/silent.wav", np.zeros(8_000))
    rows = (f"{p.relative_to(folder)},{p.parent.name}" for p in folder.rglob("*.wav"))
    (folder / "labels.csv").write_text("\n".join(["file,label", *rows]))
    source = ("wavs", "--labels", "wavs/labels.csv")
    run_ser("extract", *source)
    run_ser("run", *source, *QUICK, "--set", "corpus.drop=sadness", "-o", "with-audio")

    shutil.rmtree(folder)
    if unplugged:
        folder.mkdir()
        (folder / "README").touch()
    assert "stored features" in run_ser("run", *QUICK, "--set", "corpus.drop=sadness").stderr
    assert same_files(scratch / "ser-run", scratch / "with-audio", "manifest.csv", "model.ser")
    assert results_in("ser-run") == results_in("with-audio")
    run_ser("select", "--set", "corpus.drop=")
    assert f"of 48 files, and the audio is not in {folder}" in refusal("train", *SLOWER)


def test_a_file_that_changes_while_it_is_read_is_left_out_and_not_stored(
    scratch, empty_cache, monkeypatch
):
    paths = [write_wav(f"wavs/{n}.wav", speech(seed=n)) for n in range(2)]
    first, read_spans = paths[0].read_bytes(), entries.read_spans

    def recording_goes_on(path, *more):
        if path.name == "0.wav":
            write_wav(path, speech(seed=9))
        return read_spans(path, *more)

    with monkeypatch.context() as patch:
        patch.setattr(entries, "read_spans", recording_goes_on)
        assert "Left out 1 recording (unreadable): 0.wav" in run_ser("extract", "wavs").stderr
    paths[0].write_bytes(first)
    assert "prosodic from 1 recording" in run_ser("extract", "wavs", "-o", "again").stderr


def test_links_to_an_unplugged_drive_and_labels_that_were_dropped_for_a_while(corpus, scratch):
    shutil.copytree(corpus, "drive")
    shutil.copytree(scratch / "drive", "wavs", copy_function=os.symlink)
    run_ser("extract", "wavs")
    run_ser("extract", "--set", "corpus.drop=sadness")
    shutil.rmtree("drive")
    assert "from 48 recordings" in run_ser("extract", "--set", "corpus.drop=").stderr


def test_a_passing_read_error_is_not_remembered(corpus, scratch, empty_cache, monkeypatch):
    hiccups, read_spans = [AudioError("unreadable: Input/output error")], entries.read_spans
    monkeypatch.setattr(
        entries, "read_spans", lambda *a: [hiccups.pop()] if hiccups else read_spans(*a)
    )
    assert "features from 48 recordings" in run_ser("extract", corpus).stderr
    assert not hiccups
