"""A user's own rooms and backgrounds in training."""

import shutil

import numpy as np
import pytest
from support import encode, noise, refusal, run_ser, speech, write_wav

from ser.audio.degrade import changes_in
from ser.audio.read import read
from ser.config.load import read_values, validate


def select(corpus, setting):
    run_ser("select", corpus, "--set", "training.augment=room+babble", "--set", setting)


@pytest.mark.parametrize(
    ("preset", "copies"),
    [
        ("default", 2),
        ("fusion", 2),
        ("acoustic", 2),
        ("whisper-base", 3),
        ("whisper-small", 2),
        ("whisper-large", 2),
        ("general", 1),
    ],
)
def test_a_preset_hears_every_surrounding_in_a_few_copies(preset, copies):
    augment = validate(read_values(preset)).augment
    assert len(augment) == copies
    assert changes_in(*augment) >= {"room", "babble", "noise", "telephone"}


@pytest.mark.parametrize("preset", ["lddp-paper", "gmm-svm-paper"])
def test_the_papers_presets_make_no_copies(preset):
    assert not validate(read_values(preset)).augment


@pytest.mark.parametrize("key", ["training.rooms", "training.backgrounds"])
def test_copies_follow_what_a_folder_holds_and_not_its_names(corpus, scratch, random, decoded, key):
    dying = np.exp(-np.arange(8_000) / 900)
    write_wav("mine/a.wav", noise(random, 0.5, 0.1) * dying)
    run_ser("extract", corpus)
    decoded.clear()
    select(corpus, f"{key}=mine")
    assert len(decoded) == 48

    shutil.move("mine/a.wav", "mine/b.wav")
    select(corpus, f"{key}=mine")
    assert len(decoded) == 48

    write_wav("mine/b.wav", noise(random, 0.5, 0.1, colour=2) * dying)
    select(corpus, f"{key}=mine")
    assert len(decoded) == 2 * 48


def test_the_corpus_is_refused_as_its_own_background(corpus, scratch):
    setting = "--set", f"training.backgrounds={corpus / 'speaker0'}"
    assert "would hear the test speakers" in refusal("evaluate", corpus, *setting)
    encode("cafe/chat.mp3", read(corpus / "speaker2/anger/1.wav"), "libmp3lame")
    write_wav("cafe/stranger.wav", speech("neutral", 1, seed=999))
    assert "(chat.mp3)" in refusal("evaluate", corpus, "--set", "training.backgrounds=cafe")


def test_only_impulse_responses_serve_as_rooms(corpus, scratch, random):
    speaker = corpus / "speaker0"
    assert "test speakers" in refusal("select", corpus, "--set", f"training.rooms={speaker}")
    write_wav("street/traffic.wav", noise(random, 20, 0.1, colour=1))
    assert "(traffic.wav)" in refusal("select", corpus, "--set", "training.rooms=street")


def test_a_bad_file_in_a_folder_is_named(corpus, scratch):
    write_wav("rooms/silent.wav", np.zeros(800))
    assert "silent.wav: silent" in refusal("select", corpus, "--set", "training.rooms=rooms")


def test_a_folder_that_no_copy_uses_is_not_passed_over(corpus, scratch, random):
    write_wav("rooms/a.wav", noise(random, 0.1, 0.1))
    settings = "--set=training.rooms=rooms", "--set=training.augment=telephone"
    assert "no effect without room" in run_ser("select", corpus, *settings).stderr
