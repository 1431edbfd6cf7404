"""A batch that 0.2.0 left half finished is carried on, and none of its work is done again."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support import assert_same_predictions, refusal, rows_of, run_ser

RELEASE = Path(__file__).with_name("0.2.0")
MODEL = ("--model", RELEASE / "default.ser")
MODIFIED = 1_700_000_000  # as scripts/release/freeze_release.py sets it


@pytest.fixture
def batch(released_audio):
    shutil.copytree(RELEASE / "batch", released_audio, dirs_exist_ok=True)
    for path in Path("new").iterdir():
        os.utime(path, (MODIFIED, MODIFIED))
    return released_audio


def test_it_ends_as_it_would_have(batch):
    for done in (4, 9):
        messages = run_ser("predict", "new", *MODEL, "--output", "rows.csv").stderr
        assert f"Resuming: {done} of 9 files" in messages
        assert_same_predictions(batch / "rows.csv", batch / "finished-rows.csv")


def test_its_options_and_restated_model_are_recognised(batch):
    command = ["predict", "new", *MODEL, "--output", "rows.jsonl", "--per-channel", "--summary"]
    command += ["--pause", "0.3"]
    assert "another model or other options" in refusal(*command)
    assert "Resuming: 4 of 9" in run_ser(*command, "--only", "anger,neutral").stderr
    found, expected = (
        [json.loads(line) for line in (batch / name).read_text().splitlines()]
        for name in ("rows.jsonl", "finished-rows.jsonl")
    )
    assert found[:4] == expected[:4]
    assert [row["label"] for row in found] == [row["label"] for row in expected]


def test_its_folder_may_have_been_renamed(batch):
    Path("new").rename("renamed")
    assert (
        "Resuming: 4 of 9" in run_ser("predict", "renamed", *MODEL, "--output", "rows.csv").stderr
    )
    assert {Path(row["file"]).parent.name for row in rows_of(batch / "rows.csv")} == {"renamed"}
