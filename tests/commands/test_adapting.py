"""`--from`, `--only`, `--prior`, `--baseline`, and the built-in model."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
from support import EMOTIONS, refusal, results_in, rows_of, run_ser, speech, write_wav

import ser
from ser.config.load import model_values, read_values, validate
from ser.pipeline.file import read_recogniser, to_bytes


def muffled(emotion, voice, seed):
    """Another room and microphone."""
    return scipy.signal.lfilter([0.05], [1, -0.93], speech(emotion, voice, seed))


def write_clips(folder, names, takes, voices=(1,)):
    for n, (emotion, name) in enumerate(names.items()):
        for voice in voices:
            for take in range(takes):
                clip = muffled(emotion, voice, 500 + 20 * n + take)
                write_wav(f"{folder}/speaker{voice}/{name}/{take}.wav", clip)
    return Path(folder)


@pytest.fixture
def model(dry_model):
    return dry_model


def predicted(*arguments):
    return rows_of(run_ser("predict", *arguments, "--whole", "--format", "csv").stdout)


def test_only_and_prior_restate_the_probabilities_by_bayes_rule(model, scratch):
    clip = write_wav("a.wav", (speech("anger")[:16_000] + speech("sadness")[:16_000]) / 2)
    plain = ser.load_model(model).with_prior("equal")
    p = plain.predict(clip).probabilities
    odds = {
        "anger": 0.02 * p["anger"],
        "neutral": 0.49 * p["neutral"],
        "sadness": 0.49 * p["sadness"],
    }
    expected = {label: weight / sum(odds.values()) for label, weight in odds.items()}
    assert plain.with_prior({"Angry": 0.02}).predict(clip).probabilities == pytest.approx(expected)

    (row,) = predicted(clip, "--model", model, "--only", "Sad, anger", "--prior", "anger=2%")
    assert "p_neutral" not in row
    share = 0.02 * p["anger"] / (0.02 * p["anger"] + 0.98 * p["sadness"])
    assert float(row["p_anger"]) == pytest.approx(share, abs=1e-4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--only", "anger"), "two or more"),
        (("--only", "anger,nuetral"), "Did you mean 'neutral'"),
        (("--prior", "anger=0,5"), "with a decimal point"),
        (("--prior", "anger=2"), "leaves none for neutral"),
        (("--prior", "anger=nan"), "above 0"),
        (("--prior", "anger=0.1,angry=0.2"), "anger twice"),
        (("--only", "anger,neutral", "--prior", "sadness=0.1"), "'sadness' is not among"),
        (("--baseline", "a.wav"), "and needs 5"),
        (("--baseline", "gone"), "The baseline gone: unreadable"),
    ],
)
def test_a_bad_adjustment_names_its_cause(model, scratch, options, cause):
    message = refusal("predict", write_wav("a.wav", speech()), "--model", model, *options)
    assert cause in " ".join(message.split())


def test_a_baseline_takes_out_what_a_setting_adds(model, scratch):
    for take in range(8):
        write_wav(f"calm/{take}.wav", muffled("neutral", 1, take))
    write_clips("clips", {name: name for name in EMOTIONS}, 4)

    def confidence_in_truth(*options):
        rows = predicted("clips", "--model", model, *options)
        return np.mean([float(row[f"p_{Path(row['file']).parent.name}"]) for row in rows])

    assert confidence_in_truth("--baseline", "calm") > confidence_in_truth() + 0.1
    corrected = ser.load_model(model).with_baseline("calm")
    corrected.save("corrected.ser")
    assert predicted("clips", "--model", "corrected.ser") == predicted(
        "clips", "--model", model, "--baseline", "calm"
    )


def test_each_channel_has_its_own_baseline(model, scratch):
    sides = [
        np.concatenate([np.pad(voiced("neutral", 1, seed), 8_000) for seed in range(6)])
        for voiced in (speech, muffled)
    ]
    apart = np.c_[np.r_[sides[0], 0 * sides[1]], np.r_[0 * sides[0], sides[1]]]
    both = ser.load_model(model).with_baseline(apart, 16_000, per_channel=True)
    rows = both.timeline(apart, 16_000, per_channel=True)
    for channel in (1, 2):
        side = apart[:, channel - 1]
        alone = ser.load_model(model).with_baseline(side, 16_000).timeline(side, 16_000)
        ours = [row.confidence for row in rows if row.channel == channel]
        assert ours == pytest.approx([row.confidence for row in alone], abs=0.01)


def test_two_recordings_of_a_label_adapt_a_model_new_labels_included(model, scratch):
    names = {"anger": "Angry", "neutral": "neutral", "happiness": "happy"}
    told = run_ser("train", write_clips("few", names, 2), "--from", model).stderr
    assert "Angry is anger. New labels: happy." in " ".join(told.split())
    rows = predicted(write_clips("more", names, 7))
    assert np.mean([row["label"] == Path(row["file"]).parent.name for row in rows]) > 0.9
    assert str(model.parent).encode() not in Path("ser-run/model.ser").read_bytes()

    again = ser.train(write_clips("third", names, 2, [4]), start_from="ser-run/model.ser")
    assert again.labels == ("Angry", "happy", "neutral")
    assert "would replace it" in refusal("train", "third", "--from", "ser-run/model.ser")


def test_evaluating_shows_all_three_and_holds_speakers_out(model, corpus, scratch):
    names = {"anger": "sadness", "neutral": "neutral", "sadness": "anger"}  # unlike the model's
    clips = write_clips("clips", names, 3, (1, 4))
    shutil.copy(corpus / "speaker0/anger/0.wav", "clips/speaker1/anger/heard.wav")
    told = run_ser("evaluate", clips, "--from", model, "--set", "reduce.method=lda").stderr
    assert "keeps its own: reduce.method" in " ".join(told.split())
    results = results_in("ser-run")
    ua = {name: method["ua"] for name, method in results["methods"].items()}
    assert list(ua) == ["adapted", "unadapted", "scratch"]
    assert ua["unadapted"] < 40 < ua["adapted"]
    assert (results["corpus"]["recordings"], results["protocol"]["name"]) == (18, "loso")
    assert "these very recordings" in refusal("train", corpus, "--from", model, "-o", "other")


def test_a_changed_model_outdates_what_was_adapted_from_it(model, scratch):
    shutil.copy(model, "base.ser")
    run_ser("train", write_clips("few", {n: n for n in EMOTIONS}, 2), "--from", "base.ser")
    assert "up to date" in run_ser("train").stderr
    ser.load_model(model).with_only(["anger", "neutral"]).save("base.ser")
    assert "New labels: sadness" in " ".join(run_ser("train").stderr.split())


def test_the_built_in_model_is_small_and_made_by_its_preset():
    general = read_recogniser(Path("general"))
    assert len(to_bytes(general)) < 5_000_000
    assert " ".join(general.labels) == "anger disgust fear happiness neutral sadness surprise"
    pipeline = general.heads["labels"].pipeline
    assert pipeline.projection is pipeline.classifier.scores.anchors is None
    preset = validate(read_values("general"))
    stored = dict(general.training.config)
    del stored["reduce.width"]  # it has no reducer, so the default's list may change
    assert stored == {key: model_values(preset)[key] for key in stored}


def test_a_model_or_run_at_fault_is_not_replaced_by_the_built_in_one(corpus, scratch):
    clip = write_wav("a.wav", speech())
    assert "no model at gone" in refusal("predict", clip, "--model", "gone")
    assert "no model at ser-run" in refusal("predict", clip, "-o", "ser-run")
    run_ser("extract", corpus)
    assert "no model at ser-run" in refusal("predict", clip)


def test_with_nothing_trained_the_built_in_model_answers_and_says_so(general, scratch):
    clip = write_wav("memo.wav", speech())
    for _ in range(2):  # the first makes ser-run/predictions
        done = run_ser("predict", clip, "--textgrid", "--format", "csv")
        assert "built-in model 'general'" in done.stderr
        assert rows_of(done.stdout)[0]["label"] == general.predict(clip).label


def test_read_speech_is_neutral_and_acted_anger_is_found(general, shared_data):
    readers = sorted(shared_data.glob("read-speech/**/*.flac"))[::3]
    angry = sorted(shared_data.glob("ravdess/*/03-01-05-02-01-01-*"))[::2]
    for files, label in ((readers, "neutral"), (angry, "anger")):
        assert np.mean([general.predict(file).label == label for file in files]) >= 0.7
