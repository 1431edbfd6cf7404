import multiprocessing
import os
import stat

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import refusal, run_ser

from ser.store.database import Database, feature_store

ENTRIES = {f"key {n}": np.random.default_rng(n).bytes(1_632) for n in range(60)}


@given(st.floats(0, 1, exclude_max=True), st.sampled_from([0, 255]), st.booleans())
def test_damage_loses_entries_but_never_changes_one(tmp_path_factory, where, fill, cut):
    store = Database(tmp_path_factory.mktemp("store") / "a", private=False)
    store.put(ENTRIES)
    content = store.path.read_bytes()
    at = int(where**2 * len(content))  # often in the header and the indexes
    store.path.write_bytes(
        content[:at] + (b"" if cut else bytes([fill]) * 512 + content[at + 512 :])
    )
    assert store.get(list(ENTRIES)).items() <= ENTRIES.items()
    for _ in range(2):  # the first may be what finds the damage
        store.put(ENTRIES)
    assert store.get(list(ENTRIES)) == ENTRIES


def test_the_entries_unused_for_longest_make_room(tmp_path):
    store = Database(tmp_path / "a", 100_000, private=False)
    for key, value in ENTRIES.items():
        store.put({key: value})
        store.get(["key 0"])
        assert store.size <= 100_000
    kept = store.get(list(ENTRIES))
    assert ["key 0" in kept, "key 1" in kept, "key 59" in kept] == [True, False, True]


def write_and_read(stem, process):
    store = Database(stem, private=True)
    for key, value in ENTRIES.items():
        store.put({f"{process} {key}": value, key: value})
        assert store.get([key]) == {key: value}


def test_several_processes_write_at_once(tmp_path):
    stem = tmp_path / "new" / "features" / "a"
    with multiprocessing.get_context("fork").Pool(4) as pool:
        pool.starmap(write_and_read, [(stem, n) for n in range(4)], chunksize=1)
    keys = [f"{n} {key}" for n in range(4) for key in ENTRIES]
    assert len(Database(stem, private=True).get(keys)) == 240


def test_the_store_is_private_and_the_users_folder_keeps_its_permissions(empty_cache):
    (empty_cache / "features").mkdir(parents=True)
    (empty_cache / "features").chmod(0o777)
    before = os.umask(0)
    try:
        (store := feature_store()).put(ENTRIES)
    finally:
        os.umask(before)
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (store.path.parent, store.path)]
    assert modes == [0o777, 0o600]


def test_the_command_shows_and_clears_only_the_store(empty_cache, monkeypatch):
    monkeypatch.setenv("SER_CACHE_LIMIT", "2 GB")
    feature_store().put(ENTRIES)
    (empty_cache / "mine.txt").write_text("kept")
    assert run_ser("cache").stdout.split()[1:13] == [
        str(empty_cache),
        *["Features:", "0.1", "MB", "of", "at", "most", "2,000.0", "MB"],
        *["Encoders:", "0.0", "MB"],
    ]
    assert "0.0 MB of" in run_ser("cache", "--clear").stdout
    assert (feature_store().get(list(ENTRIES)), (empty_cache / "mine.txt").exists()) == ({}, True)


@pytest.mark.parametrize("limit", ["lots", "-1", "50"])
def test_a_limit_that_is_no_size_is_refused(monkeypatch, limit):
    monkeypatch.setenv("SER_CACHE_LIMIT", limit)
    assert "such as 500MB" in refusal("cache")
