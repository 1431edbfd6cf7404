"""`--per-channel` on recordings whose channels do not tell the speakers apart."""

import numpy as np
import pytest
import soundfile
from support import rows_of, run_ser, speech, write_wav

import ser
from ser.audio import RATE


def in_turn(*signals):
    return np.concatenate([np.pad(signal, RATE) for signal in signals])


@pytest.fixture
def talk():
    return in_turn(speech("anger"), speech("sadness", 3))


def test_a_mono_call_is_the_mix_and_no_side_of_the_call(predict, talk, scratch):
    write_wav("calls/mono.wav", talk)
    write_wav("calls/stereo.wav", np.c_[talk, np.roll(talk, RATE)])
    rows = rows_of(predict("calls", "--per-channel").stdout)
    assert {(row["file"], row["channel"]) for row in rows} == {
        ("calls/mono.wav", "mix"),
        ("calls/stereo.wav", "1"),
        ("calls/stereo.wav", "2"),
    }


@pytest.mark.parametrize(
    ("name", "gain"), [("a.wav", 1), ("a.wav", -1), ("a.wav", 0.5), ("a.ogg", 0.9), ("a.mp3", 1)]
)
def test_mono_saved_as_stereo_is_labelled_once(predict, talk, scratch, name, gain):
    soundfile.write(name, np.c_[talk, gain * talk], RATE)
    apart, mixed = predict(name, "--per-channel"), predict(name)
    assert apart.stderr.count("its channels hold the same speech") == 1
    assert [(row["channel"], row["label"]) for row in rows_of(apart.stdout)] == [
        (row["channel"], row["label"]) for row in rows_of(mixed.stdout)
    ]


@pytest.mark.parametrize(("gains", "channel"), [((1, 0.3), "1"), ((0.4, 1), "2")])
def test_speech_that_is_far_louder_on_one_channel_is_that_channels(predict, talk, gains, channel):
    write_wav("a.wav", np.outer(talk, gains))
    apart, mixed = (
        rows_of(predict("a.wav", "--per-channel").stdout),
        rows_of(predict("a.wav").stdout),
    )
    spoken = [row for row in apart if row["label"] != "no-speech"]
    assert [(row["channel"], row["label"]) for row in spoken] == [
        (channel, row["label"]) for row in mixed
    ]


def test_a_greeting_on_both_channels_leaves_the_rest_apart(finished_run):
    greeting, left, right = (speech(seed=seed) for seed in range(3))
    call = np.c_[in_turn(greeting, left, 0 * right), in_turn(greeting, 0 * left, right)]
    model = ser.load_model(finished_run / "model.ser")
    assert [row.channel for row in model.timeline(call, RATE, per_channel=True)] == [None, 1, 2]

    stream = model.stream(RATE, channels=2, per_channel=True)
    rows = [row for block in np.array_split(call, 97) for row in stream.push(block)]
    assert [row.channel for row in rows + stream.flush()] == [None, 1, 2]


def test_the_dual_mono_case(shared_data, general):
    call = shared_data / "cases/calls/dual-mono/call.flac"
    result = run_ser("predict", call, "--per-channel", "--model", "general", "--format", "csv")
    assert "cannot tell the speakers apart" in result.stderr
    assert [(row["channel"], row["label"]) for row in rows_of(result.stdout)] == [
        ("mix", "neutral"),
        ("mix", "anger"),
    ] * 2


def test_a_speakers_overlapping_turns_count_once(predict, talk, scratch):
    write_wav("call.wav", talk)
    turn = "SPEAKER call 1 {} {} <NA> <NA> ann <NA> <NA>\n".format
    (scratch / "one.rttm").write_text(turn(0, 7))
    (scratch / "overlapping.rttm").write_text(turn(0, 6) + turn(1, 2) + turn(2, 5))
    once, overlapping = (
        predict("call.wav", "--summary", "--turns", name).stdout
        for name in ("one.rttm", "overlapping.rttm")
    )
    assert overlapping == once
