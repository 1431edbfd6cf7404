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
from support import EMOTIONS, encode, run_ser, spawn_ser, speech, write_study, write_wav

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
    write_study(corpus, scratch)
    encode("memo.m4a", speech(), "aac")
    turns = np.concatenate([np.pad(speech(seed=seed), 16_000) for seed in range(6)])
    write_wav("call.wav", np.c_[turns, np.roll(turns, 24_000)])
    lines = (f"SPEAKER call 1 {4 * n} 4 <NA> <NA> {'ab'[n % 2]} <NA> <NA>\n" for n in range(5))
    (scratch / "call.rttm").write_text("".join(lines))
    for n, emotion in enumerate(EMOTIONS * 4):
        write_wav(f"other-recordings/{emotion}/{n}.wav", speech(emotion, 1, n))
    shutil.copytree("other-recordings", "my-thirty-clips")
    for folder in ("calls", "calm-calls"):
        shutil.copy("call.wav", shutil.copytree("recordings/speaker0/neutral", folder))
    return scratch


# Each page with commands, and something that its last ones make.
PAGES = {
    "guides/label.md": "ser-run/predictions/memo.TextGrid",
    "guides/adapt.md": "own/model.ser",
    "guides/calls.md": "calls.csv",
    "guides/paper.md": "both/evaluation/report.html",
    "runs.md": "speaker-run/model.ser",
    "ratings.md": "ser-compare/comparison.tex",
    "comparing.md": "klddp/evaluation/tables/by-age.md",
    "features.md": "egemaps/model.ser",
}


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_commands_run(page, readers_files, request):
    if page.startswith("guides/") and page != "guides/paper.md":
        request.getfixturevalue("general")  # which skips it without a connection
    subprocess.run(["sh", "-ec", blocks(page, "sh")], env=WITH_SER, check=True)
    assert (readers_files / PAGES[page]).stat().st_size


def test_no_page_with_commands_is_missed():
    pages = (page for page in ROOT.glob("docs/**/*.md") if "```sh" in page.read_text())
    assert {page.relative_to(ROOT / "docs").as_posix() for page in pages} == PAGES.keys()


def test_the_api_page(readers_files, finished_run, capsys):
    shutil.copytree(finished_run, "ser-run")
    exec(blocks("api.md", "python"), {})
    assert "klddp__t" in capsys.readouterr().out
    page = (ROOT / "docs" / "api.md").read_text()
    assert [name for name in ser.__all__ if name not in page] == []


def test_the_reference_matches_the_code():
    script = runpy.run_path(str(ROOT / "scripts" / "release" / "write_reference.py"))
    advice = "run python -m scripts.release.write_reference"
    assert script["PAGE"].read_text() == script["reference"](), advice


def test_links_lead_to_pages_and_headings():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
            headings = re.findall("(?m)^#+ (.*)", (page.parent / (file or page.name)).read_text())
            anchors = [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
            assert anchor in ("", *anchors), f"{page.name}: {file}#{anchor}"


def table_under(heading, text):
    """Each row's cells, by the first one and by their headings."""
    table = re.search(rf"(?ms)^#+ {heading}$.*?^(\|.*?)\n\n", text)[1]
    header, _, *rows = (
        [cell.strip() for cell in row.split("|")[1:-1]] for row in table.split("\n")
    )
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def test_the_readmes_figures_are_those_of_the_results_page():
    readme, results = (ROOT / "README.md").read_text(), (ROOT / "docs/results.md").read_text()
    headline, accuracy = table_under("Results", readme), table_under("Accuracy", results)
    assert len(headline) == 6
    for preset, row in headline.items():
        for corpus in ("EMO-DB", "RAVDESS"):
            assert row[corpus] == accuracy[preset][f"{corpus} UA (95% CI)"].split()[0], preset
    wa, ua = re.search(r"(?m)^klddp +\d+ +(\S+) +\S+ +(\S+)", readme).groups()
    assert (wa, ua) == (accuracy["`default`"]["EMO-DB WA"], headline["`default`"]["EMO-DB"])

    claims = re.findall(
        r"(?ms)^- (.*?)(?=^- |^$)", readme.partition("## Results")[2].partition("## ")[0]
    )
    assert len(claims) >= 3
    for claim in claims:  # each links to the section that has its figures
        page, anchor = re.search(r"\]\((.*?)#(.*?)\)", claim).groups()
        heading = anchor.replace("-", "[- ]")
        section = re.search(rf"(?msi)^#+ `?{heading}`?$(.*?)(^## |\Z)", (ROOT / page).read_text())[
            1
        ]
        figures = re.findall(r"\d+\.\d+", claim)
        assert figures
        assert set(figures) <= set(re.findall(r"\d+\.\d+", section)), claim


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
