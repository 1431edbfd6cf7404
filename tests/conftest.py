import os

# As the command does; it also keeps parallel test workers from competing for the cores.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
os.environ["SCIPY_ARRAY_API"] = "1"  # or one of the estimator checks is skipped

from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from support import run_ser, write_corpus

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real corpora in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def tiny_whisper():
    from huggingface_hub import hf_hub_download

    try:
        for name in ("config.json", "model.safetensors"):
            path = hf_hub_download("openai/whisper-tiny", name)
    except Exception as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"needs openai/whisper-tiny from Hugging Face ({type(error).__name__})")
    return str(Path(path).parent)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Synthetic `<speaker>/<emotion>/<take>.wav`: 4 x 3 x 4. Copy it before changing it."""
    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def finished_run(corpus, tmp_path_factory):
    """The run folder of a default `ser run`. Copy it before changing it."""
    out = tmp_path_factory.mktemp("run")
    run_ser("run", corpus, "-o", out, "-j", "1")
    return out


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty current folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
