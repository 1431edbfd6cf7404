"""Threads, the calling program's children, suspended commands, locks and quotas."""

import errno
import fcntl
import multiprocessing
import os
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from ser.runtime.atomic import write_atomically
from ser.runtime.errors import SerError
from ser.runtime.workers import Workers
from ser.store import database
from ser.store.folder import open_folder


def test_threads_that_save_into_one_folder_keep_their_own_bytes(tmp_path, monkeypatch):
    both_written = threading.Barrier(2)
    monkeypatch.setattr(os, "fsync", lambda _: both_written.wait(30))
    contents = {tmp_path / "a": b"first", tmp_path / "b": b"second"}
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(write_atomically, contents, contents.values()))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == contents


def test_a_workers_error_spares_the_programs_own_children():
    context = multiprocessing.get_context("spawn")
    finished = context.Event()
    child = context.Process(target=finished.wait, args=(120,))
    child.start()
    with pytest.raises(ValueError, match="invalid literal"):
        list(Workers(2).each(int, ["1", "x"]))
    child.join(0.2)
    assert child.exitcode is None
    finished.set()
    child.join()


@pytest.mark.parametrize("holding", ["SELECT 1", "BEGIN IMMEDIATE", "BEGIN EXCLUSIVE"])
def test_a_suspended_command_is_waited_for_once(tmp_path, monkeypatch, caplog, holding):
    monkeypatch.setattr(database, "_WAIT_SECONDS", 0.01, raising=False)
    monkeypatch.setattr(database.log, "handlers", [caplog.handler])
    monkeypatch.setattr(database.log, "propagate", False)
    store = database.Database(tmp_path / "store", private=False)
    store.put({"old": b"1"})
    timeouts, connect = [], sqlite3.connect

    def recording(path, timeout, **options):
        timeouts.append(timeout)
        return connect(path, min(timeout, 0.01), **options)

    with closing(sqlite3.connect(store.path, isolation_level=None)) as suspended:
        suspended.execute("BEGIN" if holding == "SELECT 1" else holding)
        suspended.execute("SELECT * FROM entries").fetchall()
        monkeypatch.setattr(sqlite3, "connect", recording)
        for key in "abc":
            store.put({key: b"2"})
        assert timeouts == [0.01, 0, 0]
        assert caplog.text.count("may be suspended") == 1
        assert store.get(["old"]) == ({} if "EXCLUSIVE" in holding else {"old": b"1"})
    store.put({"new": b"3"})
    assert store.get(["new"]) == {"new": b"3"}
    assert timeouts[-1] == 0.01


HOLDER = """
import fcntl, pathlib, socket, sys
from ser.store.folder import open_folder

def flock(*_):
    raise OSError(int(sys.argv[2]), "no flock here")

fcntl.flock = flock
if sys.argv[3:]:
    socket.gethostname = lambda: sys.argv[3]
with open_folder(pathlib.Path(sys.argv[1])):
    print("holding", flush=True)
    input()
"""


def holder(folder, *arguments):
    command = [sys.executable, "-c", HOLDER, folder, *map(str, arguments)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, text=True, **pipes)


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_without_flock_commands_take_turns_and_a_killed_one_holds_nothing(tmp_path, code):
    with holder(tmp_path, code) as first:
        assert first.stdout.readline() == "holding\n", first.stderr.read()
        with holder(tmp_path, code) as second:
            assert "Waiting for another" in second.stderr.readline()
            first.kill()
            first.wait()
            assert second.communicate("\n", timeout=60)[0] == "holding\n"


def test_without_flock_another_machines_lock_is_named_and_not_waited_for(tmp_path, monkeypatch):
    with open_folder(tmp_path):  # which leaves the file of a lock by `flock`
        pass
    with holder(tmp_path, errno.ENOLCK, "node7") as killed:
        assert killed.stdout.readline() == "holding\n", killed.stderr.read()
        killed.kill()

    def flock(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", flock)
    with pytest.raises(SerError, match=r"on node7 .* delete .*lock\.held"), open_folder(tmp_path):
        pass
    (tmp_path / ".ser/lock.held").unlink()
    with open_folder(tmp_path) as folder:
        assert folder.scratch.is_dir()


@pytest.mark.skipif(sys.platform != "linux", reason="control groups are Linux's")
@pytest.mark.parametrize(
    ("group", "files", "jobs"),
    [
        ("0::/", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/", {"cpu.max": "max 100000\n"}, 64),
        ("0::/", {"cpu.max": "9000000 100000\n"}, 64),
        ("0::/a/b", {"a/cpu.max": "50000 100000\n", "a/b/cpu.max": "max 100000\n"}, 1),
        ("3:cpu,cpuacct:/x", {"cpu/cpu.cfs_quota_us": "400", "cpu/cpu.cfs_period_us": "100"}, 4),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 64),
    ],
)
def test_jobs_follow_a_containers_quota(tmp_path, monkeypatch, group, files, jobs):
    from ser.cli.options import workers

    for name, content in (files | {"self": group}).items():
        write_atomically(tmp_path / name, content.encode())
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    monkeypatch.setattr("ser.runtime.cores._CGROUPS", tmp_path)
    monkeypatch.setattr("ser.runtime.cores._CGROUPS_OF_PROCESS", tmp_path / "self")
    assert workers(None).jobs == jobs
