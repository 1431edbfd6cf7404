"""Another release of a library that decides values is never mistaken for this one."""

import os
import shutil
import subprocess
from importlib import metadata

import onnxruntime
import pytest
from support import QUICK, SER, results_in, spawn_ser


def with_release(folder, library):
    """An environment in which `library` says that it is version 99.0."""
    folder.mkdir()
    if library == "onnxruntime":
        program = "import onnxruntime; onnxruntime.__version__ = '99.0'"
        (folder / "sitecustomize.py").write_text(program)
    else:
        (record := folder / f"{library}-99.0.dist-info").mkdir()
        (record / "METADATA").write_text(f"Name: {library}\nVersion: 99.0\n")
    paths = filter(None, [str(folder), os.environ.get("PYTHONPATH")])
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths)}


@pytest.fixture
def encoder(tiny_whisper):
    settings = ("features.sets=whisper", f"features.encoder={tiny_whisper}", "features.layers=1")
    return [word for setting in settings for word in ("--set", setting)]


@pytest.mark.parametrize("library", ["onnxruntime", "scipy"])
def test_features_are_extracted_again_but_a_run_folder_stands(
    corpus, scratch, empty_cache, encoder, library
):
    upgraded = with_release(scratch / "upgraded", library)
    command = "extract", corpus / "speaker0/anger", *encoder, "-j", "1"
    spawn_ser(*command, "-o", "first")
    assert "Extracting whisper" in spawn_ser(*command, "-o", "second", env=upgraded).stderr
    assert "up to date" in spawn_ser(*command, "-o", "first", env=upgraded).stderr


def test_results_name_the_versions(finished_run):
    recorded = results_in(finished_run)["versions"]
    assert recorded["onnxruntime"] == onnxruntime.__version__
    assert recorded["scikit-learn"] == metadata.version("scikit-learn")


def test_an_evaluation_does_not_reuse_another_releases_folds(corpus, scratch):
    command = "evaluate", corpus, *QUICK, "-j", "1"
    spawn_ser(*command)
    shutil.rmtree("ser-run/evaluation")
    assert "Folds to run: 0" in spawn_ser(*command).stderr
    shutil.rmtree("ser-run/evaluation")
    upgraded = with_release(scratch / "upgraded", "scikit_learn")
    assert "Folds to run: 4" in spawn_ser(*command, env=upgraded).stderr


def test_a_cluster_with_other_versions_is_refused(corpus, scratch, empty_cache, encoder):
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    with distributed.LocalCluster(
        n_workers=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        command = [*SER, "extract", corpus, *encoder, "--scheduler", cluster.scheduler_address]
        for library in ("onnxruntime", "soxr"):
            upgraded = with_release(scratch / library, library)
            done = subprocess.run(command, env=upgraded, capture_output=True, text=True)
            expected = f"has {library} {metadata.version(library)} and this machine has 99.0"
            assert expected in done.stderr
