"""What users stored with a release opens in every later one. Never regenerate these files."""

from pathlib import Path

import pytest
from support import assert_same_predictions, run_ser

MODELS = sorted(Path(__file__).parent.glob("*/*.ser"))


@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_model_predicts_as_it_did(model, released_audio, request):
    """This also fails if the features' values drift under an unchanged version."""
    if model.stem == "whisper":
        request.getfixturevalue("tiny_whisper")
    speakers = ("--speakers", "one") * (model.stem == "per-speaker")
    printed = run_ser("predict", "new", "--model", model, "--format", "csv", *speakers).stdout
    assert_same_predictions(printed, model.with_suffix(".csv"))
