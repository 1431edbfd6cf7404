"""What users stored with a release opens in every later one. Never regenerate these files."""

from pathlib import Path

import pytest
from support import speech

import ser
from ser.audio import RATE


def test_a_format_1_model_still_gives_its_probabilities():
    """This also fails if the features' values drift under an unchanged version."""
    model = ser.load_model(Path(__file__).with_name("format-1.ser"))
    found = model.predict(speech("neutral", 1, 3), RATE).probabilities
    assert found == pytest.approx({"anger": 0.038, "neutral": 0.3941, "sadness": 0.5679}, abs=2e-3)
