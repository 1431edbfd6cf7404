import os
from pathlib import Path

# As the command does; it also keeps parallel test workers from competing for the cores.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import ONNX Runtime themselves
os.environ["SCIPY_ARRAY_API"] = "1"  # or one of the estimator checks is skipped

# What is slow to make and is no test's subject is kept here, for all tests and later sessions.
KEPT = Path(__file__).parents[1] / ".pytest_cache" / "ser"
os.environ["NUMBA_CACHE_DIR"] = str(KEPT / "kernels")
os.environ["MPLCONFIGDIR"] = str(KEPT / "fonts")
os.environ["HF_ASSETS_CACHE"] = str(KEPT / "assets")  # `ser cache --clear` would empty the user's

import numpy as np
import pytest
from hypothesis import settings
from support import run_ser, write_corpus

import ser
from ser.store import entries

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def new_cache(folder):
    """A cache with no features or encoders. A clear does not follow its links."""
    for kind in ("layers", "filters"):
        (KEPT / kind).mkdir(parents=True, exist_ok=True)
        (folder / kind).symlink_to(KEPT / kind)
    return folder


@pytest.fixture(scope="session", autouse=True)
def _not_the_users_cache(tmp_path_factory):
    os.environ["SER_CACHE"] = str(new_cache(tmp_path_factory.mktemp("cache")))
    os.environ.pop("SER_CACHE_LIMIT", None)


@pytest.fixture
def empty_cache(tmp_path_factory, monkeypatch):
    """A feature store of the test's own. Otherwise it shares the session's."""
    folder = tmp_path_factory.mktemp("own") / "cache"
    folder.mkdir()
    monkeypatch.setenv("SER_CACHE", str(new_cache(folder)))
    return folder


@pytest.fixture
def decoded(empty_cache, monkeypatch):
    """The names of the files that get decoded for extraction, starting from an empty store."""
    names, original = [], entries.read_spans
    monkeypatch.setattr(
        entries, "read_spans", lambda path, *more: names.append(path.name) or original(path, *more)
    )
    return names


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


@pytest.fixture(scope="session")
def general():
    try:
        return ser.load_model()
    except ser.SerError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"needs openai/whisper-small from Hugging Face ({error})")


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


@pytest.fixture(scope="session")
def dry_model(corpus, tmp_path_factory):
    """A model file that has heard no rooms, and so is sure of the synthetic emotions.

    Those differ mostly in their spectral tilt, which rooms teach a model to ignore.
    """
    out = tmp_path_factory.mktemp("dry")
    run_ser("train", corpus, "-o", out, "-j", "1", "--set", "training.augment=telephone,noise")
    return out / "model.ser"


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty current folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


def pytest_collection_modifyitems(items):
    """Start the longest tests first, so that no worker is left alone with one at the end."""
    longest = ("test_privacy.py", "test_manual.py")
    items.sort(key=lambda item: item.path.name not in longest)
