import json
import shutil
import sys
from subprocess import run

import numpy as np
import pytest
import safetensors.numpy
from support import EMOTIONS, QUICK, refusal, rows_of, run_ser, spawn_ser, speech, write_wav

import ser
from ser.audio import RATE


def call(emotions, voice, first):
    """One utterance every four seconds, from `first`."""
    signal = np.zeros(4 * RATE * len(emotions) + 2 * RATE)
    for n, emotion in enumerate(emotions):
        sound = speech(emotion, voice, n)
        signal[(4 * n + first) * RATE :][: len(sound)] = sound
    return signal


def test_a_new_process_predicts_what_the_api_does(finished_run, scratch):
    path = write_wav("a.wav", speech("sadness", 4))
    (row,) = json.loads(spawn_ser("predict", path, "-o", finished_run, "--format", "json").stdout)
    (prediction,) = ser.load_model(finished_run / "model.ser").timeline(path)
    assert (
        row["label"]
        == prediction.label
        == max(prediction.probabilities, key=prediction.probabilities.get)
        == "sadness"
    )
    assert [row[f"p_{label}"] for label in EMOTIONS] == [
        round(p, 6) for p in prediction.probabilities.values()
    ]


def test_predicting_loads_nothing_that_only_training_needs(finished_run, corpus, empty_cache):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "ser",
        "predict",
        corpus / "speaker0/anger/0.wav",
    ]
    imported = run(
        [*command, "-o", finished_run], capture_output=True, text=True, check=True
    ).stderr
    assert "numba" in imported
    heavy = ("sklearn", "pydantic", "matplotlib", "torch", "librosa", "scipy.optimize")
    assert not [name for name in heavy if name in imported]


def test_no_speech_and_bad_files(predict, scratch, random):
    write_wav("in/1 silence.wav", np.zeros(RATE))
    write_wav("in/2 noise.wav", random.normal(0, 0.1, 40 * RATE))
    write_wav("in/3 blip.wav", speech()[2_000:4_400])
    (scratch / "in/4 broken.wav").write_text("RIFF")
    write_wav("in/5 speech.wav", speech("anger", 1))
    result = predict("in", "missing.wav", status=1)
    assert [row["label"] for row in rows_of(result.stdout)] == [*["no-speech"] * 3, "anger"]
    assert "4 broken.wav: unreadable" in result.stderr
    assert "missing.wav: unreadable" in result.stderr


def test_speech_unlike_the_training_data_is_unfamiliar(predict, scratch):
    write_wav("in/1.wav", speech("neutral", 2, 77))
    write_wav("in/2.wav", np.tile(speech("neutral", 2, 77), 3), 40_000)  # a chipmunk
    assert [row["unfamiliar"] for row in rows_of(predict("in").stdout)] == ["false", "true"]


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_call_gets_a_timeline_for_each_channel(predict, scratch, jobs):
    left, right = EMOTIONS * 7, ["sadness"] * 21
    write_wav("call.wav", np.c_[call(left, 1, 0), call(right, 4, 2)])
    rows = rows_of(
        predict(
            "call.wav", "--per-channel", "--textgrid", "--audacity", "--plot", "-j", jobs
        ).stdout
    )
    for channel, first, labels in (("1", 0, left), ("2", 2, right)):
        of_channel = [row for row in rows if row["channel"] == channel]
        assert [round(float(row["start"])) for row in of_channel] == list(range(first, 84, 4))
        assert (
            np.mean([row["label"] == label for row, label in zip(of_channel, labels, strict=True)])
            > 0.9
        )
    assert {path.suffix for path in (scratch / "ser-run/predictions").iterdir()} == {
        ".TextGrid",
        ".txt",
        ".png",
    }
    assert (
        rows_of(predict("call.wav", "--per-channel", "--summary").stdout)[1]["label"] == "sadness"
    )
    assert len(rows_of(predict("call.wav", "--whole").stdout)) == 1


def test_a_per_speaker_model_needs_enough_of_the_speaker(corpus, scratch):
    printed = run_ser("run", corpus, "--set", "training.per_speaker=true", *QUICK).stdout
    assert printed.count("per-speaker normalisation") >= 4  # over every table
    truth = EMOTIONS * 3
    files = [write_wav(f"new/{n}.wav", speech(emotion, 4, n)) for n, emotion in enumerate(truth)]
    assert "--speakers one" in refusal("predict", "new")
    assert "needs 8 recordings" in refusal("predict", *files[:3], "--speakers", "one")
    rows = rows_of(run_ser("predict", "new", "--speakers", "folder", "--format", "csv").stdout)
    from_api = ser.load_model("ser-run/model.ser").predict_speaker(files)
    assert tuple(row["label"] for row in rows) == tuple(p.label for p in from_api) == truth


def test_an_encoder_model_takes_its_own_weights_and_no_others(corpus, tiny_whisper, scratch):
    encoder = ("--set", f"features.encoder={tiny_whisper}", "--set", "features.layers=1")
    run_ser("train", corpus, "-c", "whisper-base", *encoder, *QUICK)
    clip = write_wav("a.wav", speech("anger", 1))
    for folder, change in (("same", 1), ("other", 1.001)):
        (scratch / folder).mkdir()
        shutil.copy(f"{tiny_whisper}/config.json", folder)
        tensors = safetensors.numpy.load_file(f"{tiny_whisper}/model.safetensors")
        tensors = {name: array * change for name, array in tensors.items() if "encoder." in name}
        safetensors.numpy.save_file(tensors, f"{folder}/model.safetensors")
    assert "anger" in run_ser("predict", clip, "--weights", "same").stdout
    assert f"other whisper features than the weights in {scratch / 'other'}" in refusal(
        "predict", clip, "--weights", "other"
    )
