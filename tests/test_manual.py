"""The manual's commands and examples run, and its reference matches the code."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import EMOTIONS, encode, run_ser, spawn_ser, speech, write_wav

import ser
from ser.cli import cli

ROOT = Path(__file__).parents[1]
WITH_SER = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert found
    return "\n".join(found)


@pytest.fixture
def readers_files(corpus, scratch):
    shutil.copytree(corpus, "recordings")
    turns = np.concatenate([np.pad(speech(seed=seed), 16_000) for seed in range(6)])
    write_wav("call.wav", np.c_[turns, np.roll(turns, 24_000)])
    lines = (f"SPEAKER call 1 {4 * n} 4 <NA> <NA> {'ab'[n % 2]} <NA> <NA>\n" for n in range(5))
    (scratch / "call.rttm").write_text("".join(lines))
    for n, emotion in enumerate(EMOTIONS * 4):
        write_wav(f"other-recordings/{emotion}/{n}.wav", speech(emotion, 1, n))
    return scratch


def test_the_tutorial(readers_files):
    subprocess.run(["sh", "-ec", blocks("tutorial.md", "sh")], env=WITH_SER, check=True)
    for made in ("call.csv", "fusion-run/model.ser", "other-run/evaluation/report.html"):
        assert (readers_files / made).stat().st_size


def test_the_page_on_conversations(readers_files, finished_run):
    shutil.copytree(finished_run, "ser-run")
    subprocess.run(["sh", "-ec", blocks("conversations.md", "sh")], env=WITH_SER, check=True)
    for made in ("rows.csv", "ser-run/predictions/call.png"):
        assert (readers_files / made).stat().st_size


def test_the_page_on_adapting(readers_files, general):
    encode("memo.m4a", speech(), "aac")
    shutil.copytree("recordings/speaker0/neutral", "calm-calls")
    shutil.copy("call.wav", "calm-calls")
    shutil.copytree("other-recordings", "my-thirty-clips")
    subprocess.run(["sh", "-ec", blocks("adapting.md", "sh")], env=WITH_SER, check=True)
    assert ser.load_model("mine/model.ser").labels == EMOTIONS


def test_the_api_page(readers_files, finished_run, capsys):
    shutil.copytree(finished_run, "ser-run")
    exec(blocks("api.md", "python"), {})
    assert "klddp__t" in capsys.readouterr().out
    page = (ROOT / "docs" / "api.md").read_text()
    assert [name for name in ser.__all__ if name not in page] == []


def test_the_reference_matches_the_code():
    script = runpy.run_path(str(ROOT / "scripts" / "write_reference.py"))
    assert script["PAGE"].read_text() == script["reference"](), "run scripts/write_reference.py"


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


@pytest.mark.parametrize("command", cli.commands)
def test_help_has_an_example_and_fits(command):
    text = run_ser(command, "--help").stdout
    assert f"  ser {command}" in text.partition("Example:")[2]
    assert max(map(len, text.splitlines())) <= 80


def test_version_quiet_and_completion(corpus, scratch):
    assert ser.__version__ in run_ser("--version").stdout
    assert run_ser("extract", corpus, "--quiet").output == ""
    asking = {"_SER_COMPLETE": "bash_complete", "COMP_WORDS": "ser run -c wh", "COMP_CWORD": "3"}
    assert spawn_ser(env=os.environ | asking).stdout.split() == [
        "plain,whisper-base",
        "plain,whisper-large",
        "plain,whisper-small",
    ]


def test_the_demo_runs_from_a_wheel_with_every_preset(scratch):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", scratch]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    shutil.unpack_archive(next(scratch.glob("*.whl")), "installed", "zip")
    from_wheel = os.environ | {"PYTHONPATH": str(scratch / "installed")}
    printed = spawn_ser("demo", env=from_wheel)
    assert "synthetic" in printed.stdout
    assert "Compiling" in printed.stderr  # so it was this copy that ran
    assert "surprise" in spawn_ser("inspect", "general", env=from_wheel).stdout
    spawn_ser("init", "-o", "sub/", env=from_wheel)
    assert (scratch / "sub/ser.yaml").is_file()
    for preset in ROOT.glob("configs/*.yaml"):
        spawn_ser("init", preset.stem, "-o", preset.name, env=from_wheel)
