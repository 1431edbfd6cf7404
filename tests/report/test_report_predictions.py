import io
import json
import logging
import re
import subprocess
import sys
from dataclasses import replace

import pytest

from ser.inference.summary import Summaries
from ser.pipeline.prediction import Prediction
from ser.report.annotations import audacity_labels, textgrid
from ser.report.writers import WRITERS, Columns

LABELS = ["=1+1", '愤"怒']


def said(start, end, p, channel=None, unfamiliar=False):
    chances = dict(zip(LABELS, (p, 1 - p), strict=True))
    return Prediction(
        channel, start, end, LABELS[p < 0.5], max(p, 1 - p), chances, unfamiliar, None, end - start
    )


TIMELINE = [said(0.5, 3.5, 0.9), said(4.0, 5.0, 1 / 3, unfamiliar=True)]
SUMMARY = 'a.wav: =1+1 overall; 4.0 s of speech: =1+1 75%, 愤"怒 25%; 25% of it unfamiliar'


def written(form, files):
    stream = io.StringIO()
    writer = WRITERS[form](Columns(LABELS), stream)
    for file, timeline in files.items():
        for prediction in timeline:
            writer.add(file, prediction)
        writer.end_file(file, Summaries(timeline).in_order())
    writer.close()
    return stream.getvalue()


def test_csv(monkeypatch):
    said_aside = []
    monkeypatch.setattr(logging.getLogger("ser"), "info", said_aside.append)
    assert written(
        "csv", {"a.wav": TIMELINE, "@b.wav": [Prediction(2, 0.0, 1.0)]}
    ).splitlines() == [
        'file,channel,start,end,label,confidence,p_=1+1,"p_愤""怒",unfamiliar',
        "a.wav,mix,0.5,3.5,'=1+1,0.900000,0.900000,0.100000,false",
        'a.wav,mix,4.0,5.0,"愤""怒",0.666667,0.333333,0.666667,true',
        "'@b.wav,2,0.0,1.0,no-speech,,,,false",
    ]
    assert said_aside == [SUMMARY]


def test_json_has_the_keys_of_the_csv():
    first, _, silent = json.loads(written("json", {"a": TIMELINE, "b": [Prediction(2, 0.0, 1.0)]}))
    assert list(first) == [
        *("file", "channel", "start", "end", "label", "confidence"),
        *("p_=1+1", 'p_愤"怒', "unfamiliar"),
    ]
    assert list(first.values()) == ["a", "mix", 0.5, 3.5, "=1+1", 0.9, 0.9, 0.1, False]
    assert list(silent.values()) == ["b", 2, 0, 1, "no-speech", None, None, None, False]


def test_table():
    long_name = "\x1b" + "x" * 200
    assert written("table", {"a.wav": TIMELINE, long_name: [Prediction(1, 0, 1)]}).splitlines() == [
        "ch.    start      end  label     conf  file",
        "mix     0.50     3.50  =1+1       90%  a.wav",
        'mix     4.00     5.00  愤"怒      67%  a.wav (unfamiliar)',
        SUMMARY,
        r"\x1b" + "x" * 200 + ":",
        "1       0.00     1.00  no-speech",
    ]


def test_no_predictions_are_still_a_valid_document():
    assert json.loads(written("json", {})) == []
    assert written("csv", {}).startswith("file,channel,")
    assert written("table", {}) == ""


@pytest.mark.parametrize("form", WRITERS)
def test_each_row_is_flushed_and_nothing_comes_before_it(form):
    received = io.BytesIO()
    stream = io.TextIOWrapper(received, "utf-8")
    writer = WRITERS[form](Columns(LABELS), stream)
    stream.flush()
    assert received.getvalue() == b""
    writer.add("a.wav", TIMELINE[0])
    assert b"a.wav" in received.getvalue()


def test_the_writers_load_nothing_heavy():
    code = "import sys, ser.report.writers; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"rich", "matplotlib", "jinja2"} & set(loaded)


def test_praat_reads_the_textgrid(tmp_path):
    parselmouth = pytest.importorskip("parselmouth")
    call = parselmouth.praat.call
    parts = [said(0, 6.0000001, 0.9, 2), said(1, 2, 0.9, 1), said(1.9, 3, 0.1, 1), said(4, 5, 1, 1)]
    (tmp_path / "a.TextGrid").write_text(textgrid(parts, 6.0), "utf-8")
    grid = parselmouth.read(str(tmp_path / "a.TextGrid"))

    def tier(n):
        asked = ("Get start time of interval", "Get end time of interval", "Get label of interval")
        count = call(grid, "Get number of intervals", n)
        return [tuple(call(grid, what, n, i + 1) for what in asked) for i in range(count)]

    a, b = LABELS
    assert tier(1) == [(0, 1, ""), (1, 2, a), (2, 3, b), (3, 4, ""), (4, 5, a), (5, 6, "")]
    assert tier(2) == [(0, 6, a)]
    assert call(grid, "Get tier name", 2) == "emotion-2"


def test_audacity_labels():
    parts = [Prediction(None, 2, 3, "a\tb"), said(0.5, 1, 0.9, 2)]
    assert audacity_labels(parts) == (
        "0.500000\t1.000000\t=1+1 (channel 2)\n2.000000\t3.000000\ta\\tb\n"
    )


def test_speakers_get_their_own_tiers_and_labels():
    parts = [replace(said(0, 2, 0.9), speaker="bob"), replace(said(1, 3, 0.1), speaker="ann")]
    assert re.findall('name = "(.*)"', textgrid(parts, 3)) == [
        "emotion-speaker-ann",
        "emotion-speaker-bob",
    ]
    assert audacity_labels(parts).endswith('愤"怒 (speaker ann)\n')
