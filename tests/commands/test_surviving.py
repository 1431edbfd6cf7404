"""Kills, full disks, rival commands and clusters end in the results of an undisturbed run."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from support import SER, refusal, run_ser

from ser.evaluation import cross_validation as evaluate
from ser.store import folder

COMPARED = (
    "manifest.csv",
    "features.npz",
    "model.ser",
    "evaluation/results.json",
    "evaluation/predictions.csv",
)


def assert_same(out, expected):
    for name in COMPARED:
        assert (out / name).read_bytes() == (expected / name).read_bytes(), name


def start(*arguments, **options):
    quiet = dict(stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    return subprocess.Popen([*SER, *map(str, arguments)], **quiet, **options)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return value


@pytest.mark.parametrize("victim", ["worker", "parent", "keyboard"])
def test_a_killed_run_resumes(corpus, finished_run, tmp_path, victim):
    arguments = ("run", corpus, "-o", tmp_path, "-j", "2")
    command = start(
        *arguments,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for((tmp_path / "model.ser").exists)
    parent = psutil.Process(command.pid)
    workers = wait_for(
        lambda: [
            child
            for child in parent.children()
            if sum(child.cpu_times()) > 0.02 and "resource_tracker" not in str(child.cmdline())
        ]
    )
    if victim == "keyboard":
        os.killpg(command.pid, signal.SIGINT)
    else:
        (workers[0] if victim == "worker" else command).kill()
    messages = command.communicate(timeout=60)[1]  # which also waits for any orphaned worker
    assert command.returncode == {"worker": 1, "parent": -9, "keyboard": 130}[victim]
    assert "Traceback" not in messages
    assert (tmp_path / "model.ser").read_bytes() == (finished_run / "model.ser").read_bytes()
    run_ser(*arguments[:-2])
    assert_same(tmp_path, finished_run)


def test_an_evaluation_resumes_at_the_missing_folds(corpus, finished_run, tmp_path, monkeypatch):
    names, run_fold = [], evaluate.run_fold

    def fragile(task):
        names.append(task.fold.name)
        if len(names) == 3:
            raise KeyboardInterrupt
        return run_fold(task)

    monkeypatch.setattr(evaluate, "run_fold", fragile)
    run_ser("run", corpus, "-o", tmp_path, status=130)
    run_ser("run", "-o", tmp_path)
    assert names == ["speaker0", "speaker2", "speaker3", "speaker3", "speaker5"]
    assert_same(tmp_path, finished_run)


@pytest.mark.parametrize("renames", range(6))
def test_a_crash_at_any_point_of_publishing_is_repaired(
    finished_run, tmp_path, monkeypatch, renames
):
    out = shutil.copytree(finished_run, tmp_path / "run")
    change, left, replace = (
        ("--set", "corpus.drop=sadness"),
        iter(range(renames)),
        folder.Path.replace,
    )

    def crashing(path, target):
        if "previous" not in target.parts and next(left, None) is None:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(folder.Path, "replace", crashing)
        run_ser("select", "-o", out, *change, status=130)
    run_ser("select", "-o", out, "--set", "corpus.drop=")
    for name in ("manifest.csv", "features.npz", "selection.csv"):
        assert (out / name).read_bytes() == (finished_run / name).read_bytes()


@pytest.mark.parametrize("room", [20_000, 150_000])
def test_a_full_disk_leaves_the_earlier_results(finished_run, tmp_path, room):
    out = shutil.copytree(finished_run, tmp_path / "run")
    command = start(
        *("run", "-o", out, "--set", "select.drop=1", "-j", "1"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    messages = command.communicate()[1]
    assert (command.returncode, "Error: " in messages, "Traceback" in messages) == (1, True, False)
    assert_same(out, finished_run)
    assert (out / "config.yaml").read_bytes() == (finished_run / "config.yaml").read_bytes()
    assert "up to date" in run_ser("run", "-o", out).stderr


def test_two_commands_take_turns(corpus, finished_run, tmp_path):
    with folder.open_folder(tmp_path):
        commands = [start("run", corpus, "-o", tmp_path, "-j", "1") for _ in range(2)]
        assert all("Waiting for another" in command.stderr.readline() for command in commands)
    assert sorted("up to date" in command.communicate()[1] for command in commands) == [False, True]
    assert_same(tmp_path, finished_run)


def test_a_cluster_that_loses_a_worker_gives_the_local_results(
    corpus, finished_run, tmp_path, empty_cache
):
    """Its workers share the recordings and the run folder, but not the user's feature store."""
    from distributed import Client, LocalCluster

    local = dict(
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
    ):
        environment = os.environ | {"SER_CACHE": str(empty_cache.with_name("the client's"))}
        command = start(
            "run", corpus, "-o", tmp_path, "--scheduler", cluster.scheduler_address, env=environment
        )

        def busy_with_a_fold():
            return [
                w
                for w, keys in client.processing().items()
                if any("run_fold" in key for key in keys)
            ]

        victim = wait_for(busy_with_a_fold)[0]
        os.kill(client.run(os.getpid, workers=[victim])[victim], signal.SIGKILL)
        messages = command.communicate(timeout=180)[1]
    assert command.returncode == 0, messages
    assert not (empty_cache / "features").exists()
    assert_same(tmp_path, finished_run)


def test_a_cluster_without_ser_gets_a_short_message(corpus, tmp_path, empty_cache):
    from distributed import Client, LocalCluster

    ports = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=1, host="127.0.0.1", **ports) as cluster, Client(cluster) as client:
        client.run(exec, "import sys; sys.modules['ser'] = None")
        message = refusal(
            "extract", corpus, "-o", tmp_path, "--scheduler", cluster.scheduler_address
        )
    assert "has no ser. Install ser" in message


def test_a_file_that_is_open_in_excel_is_named(corpus, tmp_path, monkeypatch):
    def replace(source, target, real=Path.replace):
        if target.name == "manifest.csv":
            raise PermissionError(13, "Access is denied")
        return real(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    message = refusal("extract", corpus, "-o", tmp_path)
    assert "manifest.csv: Access is denied. If either is open in another program" in message


def test_redirected_output_is_utf_8_in_any_locale(corpus, finished_run, tmp_path):
    clip = shutil.copy(corpus / "speaker0/anger/0.wav", tmp_path / "怒り.wav")
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    command = [*SER, "predict", clip, "-o", finished_run]
    assert "怒り".encode() in subprocess.check_output(command, env=windows)


INTERRUPTED_IN = """
import signal, sys, time
import ser.cli, ser.store.database

class Finaliser:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def finaliser():
    Finaliser()
    time.sleep(20)

def library():
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        raise ImportError("initialisation failed") from None

signal.signal(signal.SIGINT, signal.default_int_handler)
ser.store.database.feature_store, sys.argv = globals()[sys.argv[1]], ["ser", "cache"]
ser.cli.main()
"""


@pytest.mark.parametrize("place", ["finaliser", "library"])
def test_ctrl_c_stops_the_command_even_where_python_would_lose_it(place):
    command = sys.executable, "-c", INTERRUPTED_IN, place
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (130, 1), done.stderr
