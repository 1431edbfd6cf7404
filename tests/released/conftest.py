import shutil
from pathlib import Path

import pytest


@pytest.fixture
def released_audio(scratch):
    """Synthetic `recordings/`, which the releases trained on, and `new/`, which they labelled."""
    shutil.unpack_archive(Path(__file__).with_name("synthetic-audio.zip"), scratch)
    return scratch
