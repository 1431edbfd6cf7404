import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from ser.config.load import read_values
from ser.report.figures import figures
from ser.report.page import page
from ser.report.tabulate import tables
from ser.runtime.text import printable

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")

# A headless window cannot be as narrow as a phone, but a frame can.
PROBE = """<!doctype html><meta charset="utf-8"><output></output>
<iframe src="report.html" width="380" height="800" onload="
  const page = contentDocument, all = (selector, f) => [...page.querySelectorAll(selector)].map(f);
  document.querySelector('output').textContent = JSON.stringify({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    requests: contentWindow.performance.getEntriesByType('resource').map(entry => entry.name),
    addresses: all('[src], [href]', element => element.src || element.href),
    sections: all('section', section => section.id),
    emotions: all('#rates > :nth-child(2) tbody th', cell => cell.textContent),
    injected: all('script, b, i', element => element.outerHTML),
    pictures: all('img', picture => picture.naturalWidth > 0),
    seconds: all('audio', player => player.duration),
  })"></iframe>"""


def in_browser(report, place):
    place.mkdir()
    (place / "report.html").write_text(report, "utf-8")
    (place / "probe.html").write_text(PROBE, "utf-8")
    command = [
        *("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
        *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
        *(f"--user-data-dir={place / 'profile'}", "--allow-file-access-from-files"),
        *("--dump-dom", (place / "probe.html").as_uri()),
    ]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(html.unescape(re.search("<output>(.*)</output>", dom)[1]))


def plain_page(results, place=Path(), embed_audio=False):
    return page(results, tables(results), {}, place, embed_audio=embed_audio)


@pytest.fixture
def wavs(tmp_path):
    folder = tmp_path / "my wavs"
    folder.mkdir()
    soundfile.write(folder / "a #1 愤.wav", 0.5 * np.sin(np.arange(8000)), 8000)
    return folder


@needs_chromium
def test_a_hostile_page_is_offline_narrow_and_only_text(hostile, results, wavs, tmp_path):
    hostile = hostile.model_copy(deep=True)
    hostile.corpus.path, hostile.corpus.known_as = str(wavs), "<i>"
    report = page(hostile, tables(hostile), figures(results), tmp_path / "out", embed_audio=False)
    seen = in_browser(report, tmp_path / "out")
    assert seen["overflow"] == 0
    assert all(url.startswith(("data:", "file:")) for url in seen["requests"] + seen["addresses"])
    assert seen["injected"] == []
    assert seen["emotions"] == [printable(label) for label in hostile.labels]
    assert seen["pictures"] == [True] * 3
    assert seen["seconds"] == [1, 1]
    assert " ".join(seen["sections"]) == (
        "result methods confusion rates sweep space features mistakes repeat"
    )


@needs_chromium
def test_embedded_audio_plays_without_the_files(make_results, wavs, tmp_path):
    report = plain_page(make_results(folder=wavs), embed_audio=True)
    shutil.rmtree(wavs)
    assert in_browser(report, tmp_path / "out")["seconds"] == [1, 0.5]


@needs_chromium
@pytest.mark.parametrize("together", [False, True])
def test_players_survive_moving_the_page_alone_or_with_the_audio(
    make_results, wavs, tmp_path, together
):
    report = plain_page(make_results(folder=wavs), tmp_path / "run")
    (elsewhere := tmp_path / "else" / "where").mkdir(parents=True)
    if together:
        shutil.move(wavs, elsewhere)
    assert in_browser(report, elsewhere / "run")["seconds"] == [1, 1]


def test_only_long_tables_fold_away(results, hostile):
    assert "<summary>Rates by emotion" not in plain_page(results)
    assert f"<summary>Rates by emotion, klddp (%): {len(hostile.labels)} rows" in plain_page(
        hostile
    )


def test_a_recording_that_has_gone_costs_only_its_player(make_results, tmp_path):
    report = plain_page(make_results(folder=tmp_path), embed_audio=True)
    assert report.count("audio is not at hand") == 2


def test_the_page_opens_with_the_result_and_its_limits(results):
    opening = re.search('id="result".*?</section>', plain_page(results), re.S)[0]
    for fact in ("75.0%", "70.0 to 79.0%", "50.0%", "Speaker-dependent: 2 folds", "new voices"):
        assert fact in opening


def listings(report):
    return [html.unescape(text).strip() for text in re.findall("<pre>(.*?)</pre>", report, re.S)]


def test_the_settings_shown_read_back_as_a_config(make_results, wavs, tmp_path):
    results = make_results(["03", "no", "a: <b>"], folder=wavs)
    command, settings = listings(plain_page(results))
    assert command == f"ser evaluate '{wavs}' -c repeat.yaml"
    (tmp_path / "repeat.yaml").write_text(settings, "utf-8")
    values = read_values(tmp_path / "repeat.yaml")
    assert values["corpus.keep"] == ["03", "no", "a: <b>"]
    assert (int(values["select.drop"]), int(values["seed"])) == (7, 3)


def test_a_given_models_settings_are_kept_out_of_the_config(results):
    command, settings, of_model = listings(
        plain_page(results.model_copy(update={"model": "m.ser"}))
    )
    assert command == "ser evaluate wavs -c repeat.yaml --model m.ser"
    assert "select.drop" not in settings
    assert of_model == "select.drop: 7"
