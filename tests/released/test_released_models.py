"""What users stored with a release opens in every later one. Never regenerate these files."""

import hashlib
from dataclasses import replace
from pathlib import Path

import pytest
import safetensors.numpy
from support import assert_same_predictions, run_ser

from ser.config.load import validate
from ser.pipeline.file import format_2_digest, read_recogniser, to_bytes

MODELS = sorted(Path(__file__).parent.glob("*/*.ser"))


@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_model_predicts_as_it_did(model, released_audio, request):
    """This also fails if the features' values drift under an unchanged version."""
    if model.stem == "whisper":
        request.getfixturevalue("tiny_whisper")
    if model.stem == "adapted":
        request.getfixturevalue("general")
    speakers = ("--speakers", "one") if model.stem == "per-speaker" else ()
    printed = run_ser(
        "predict", "new", "--model", model, "--format", "csv", "--whole", *speakers
    ).stdout
    assert_same_predictions(printed, model.with_suffix(".csv"))


@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_model_is_saved_again_whole(model, tmp_path):
    (tmp_path / "again.ser").write_bytes(to_bytes(read_recogniser(model)))
    before, after = (safetensors.numpy.load_file(path) for path in (model, tmp_path / "again.ser"))
    assert sorted(a.tobytes() for a in after.values()) == sorted(
        a.tobytes() for a in before.values()
    )
    again = read_recogniser(tmp_path / "again.ser")
    assert again.training.config["features.sets"] == [
        extractor.name for extractor in again.extractors
    ]
    configured = zip(validate(again.training.config).extractors, again.extractors, strict=True)
    assert all(replace(new, version=stored.version) == stored for new, stored in configured)


@pytest.mark.parametrize(
    "model", sorted(Path(__file__).parent.glob("0.2.0/*.ser")), ids=lambda path: path.stem
)
def test_a_model_of_format_2_loses_nothing_in_migration(model):
    """Its tree, brought up to date and back, gives the very bytes of the file."""
    expected = hashlib.sha256(model.read_bytes()).hexdigest()
    assert format_2_digest(read_recogniser(model)) == expected
