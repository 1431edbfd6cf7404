"""Label files as tools really write them. The recordings are empty files."""

import io
import json
from contextlib import suppress

import openpyxl
import pandas as pd
import parselmouth
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ser.corpora import read_manifest
from ser.corpora.hints import speaker_patterns
from ser.pipeline.prediction import Prediction
from ser.report.annotations import audacity_labels, textgrid
from ser.runtime import limits
from ser.runtime.errors import SerError

SEGMENTS = [("a.wav", 0.5, 2.0, "sad"), ("a.wav", 62.5, 64.0, "joy"), ("b.wav", 0.0, 1.25, "sad")]
FRAME = pd.DataFrame(SEGMENTS, columns=["file", "start", "end", "label"])


def make(root, files):
    for name, content in ({"audio/a.wav": "", "audio/b.wav": ""} | files).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root / "audio"


def segments(root, files, table=None, **options):
    manifest = read_manifest(make(root, files), tables=[root / table] if table else [], **options)
    return [
        (utterance.file, utterance.start, utterance.end, utterance.label)
        for utterance in manifest.usable
    ]


def lines(header, pattern):
    rows = (
        dict(f=f[0], s=s, e=e, d=e - s, ms=1000 * s, me=1000 * e, y=y) for f, s, e, y in SEGMENTS
    )
    return header + "".join(pattern.format(**row) + "\n" for row in rows)


def regions(file):
    found = [{"start": s, "end": e, "labels": [y]} for f, s, e, y in SEGMENTS if f == file]
    return f"/data/upload/3/9f8e7d6c-{file}", json.dumps(found)


TIMEDELTAS = {name: pd.to_timedelta(FRAME[name], unit="s") for name in ("start", "end")}
TABLES = {
    "offset.csv": lines("file,offset,duration,label\n", "{f}.wav,{s},{d},{y}"),
    "duration.csv": lines("file,start,duration,label\n", "{f},{s},{d},{y}"),
    "onset.csv": lines("file,onset,offset,duration,label\n", "{f},{s},{e},99,{y}"),
    "elan.txt": lines(
        "Begin Time - msec\tEnd Time - msec\temotion\tFile\n", "{ms}\t{me}\t{y}\t{f}.eaf"
    ),
    "nemo.json": lines(
        "", '{{"audio_filepath": "/x/{f}.wav", "offset": {s}, "duration": {d}, "label": "{y}"}}'
    ),
    "timedelta.csv": FRAME.assign(**TIMEDELTAS).to_csv(),
    "records.json": FRAME.to_json(orient="records", indent=1),
    "columns.json": FRAME.to_json(),
    "index.json": FRAME.to_json(orient="index"),
    "wrapped.json": FRAME.to_json(orient="table"),
    "studio.csv": pd.DataFrame(
        map(regions, ["a.wav", "b.wav"]), columns=["audio", "label"]
    ).to_csv(),
}
KALDI = {
    "data/wav.scp": "one /x/a.wav\ntwo /x/b.wav\n",
    "data/segments": "u1 one 0.5 2.0\nu2 one 62.5 64\nu3 two 0 1.25\n",
    "data/utt2emo": "u3 sad\nu1 sad\nu2 joy\n",
    "data/utt2dur": "u1 1.5\nu2 1.5\nu3 1.25\n",
}


@pytest.mark.parametrize("name", TABLES)
def test_every_form_gives_the_same_segments(tmp_path, name):
    assert segments(tmp_path, {name: TABLES[name]}, name) == SEGMENTS


@pytest.mark.parametrize("named", ["data", "data/utt2emo"])
def test_a_kaldi_folder(tmp_path, named):
    assert segments(tmp_path, KALDI, named) == SEGMENTS


def rows_of(file, **more):
    return [
        Prediction(more.get("channel"), s, e, y, speaker=more.get("speaker"))
        for f, s, e, y in SEGMENTS
        if f == file
    ]


@pytest.mark.parametrize(
    "more", [{}, {"channel": 2}, {"speaker": "a, b"}, {"channel": 1, "speaker": "x"}]
)
@pytest.mark.parametrize("kind", ["TextGrid", "txt"])
def test_ser_reads_back_what_it_writes(tmp_path, kind, more):
    write = audacity_labels if kind == "txt" else lambda rows: textgrid(rows, 70)
    files = {f"audio/{name}.{kind}": write(rows_of(f"{name}.wav", **more)) for name in "ab"}
    assert segments(tmp_path, files) == segments(tmp_path, files, "audio") == SEGMENTS
    assert segments(tmp_path, files, f"audio/b.{kind}") == SEGMENTS[2:]
    first = read_manifest(tmp_path / "audio").usable[0]
    assert (first.channel, first.speaker) == (more.get("channel"), more.get("speaker"))


@pytest.mark.parametrize("how", ["Save as text file", "Save as short text file"])
def test_praats_own_textgrids_with_other_tiers(tmp_path, how):
    call = parselmouth.praat.call
    grid = call("Create TextGrid", 0, 3, "words bell Mood speaker", "bell")
    call(grid, "Insert point", 2, 1, 'a "ding" 5')
    call(grid, "Insert boundary", 3, 1.5)
    for tier, interval, text in ((1, 1, "x = 1\nb!"), (3, 2, "Ärger"), (4, 1, "ann")):
        call(grid, "Set interval text", tier, interval, text)
    call(grid, how, str(make(tmp_path, {}) / "a.TextGrid"))
    (utterance,) = read_manifest(tmp_path / "audio").usable
    assert (utterance.span, utterance.label, utterance.speaker) == ((1.5, 3), "Ärger", "ann")


def test_metadata_in_each_folder_labels_that_folder(tmp_path):
    files = {f"audio/{part}/1.wav": "" for part in ("train", "test")} | {
        "audio/train/metadata.csv": "file_name,emotion\n1.wav,sad",
        "audio/test/metadata.jsonl": '{"file_name": "1.wav", "emotion": "joy"}',
    }
    found = read_manifest(make(tmp_path, files)).usable
    assert [(utterance.label, utterance.split) for utterance in found] == [
        ("joy", "test"),
        ("sad", "train"),
    ]


def test_columns_are_named_built_or_switched_off(tmp_path):
    files = {"t.csv": "Utterance,N,Vote,start\nYes.,a,A,600\nNo.,b,A:N,700"}
    with pytest.raises(SerError, match=r"Utterance, N, Vote, start.*corpus\.columns\.label=NAME"):
        segments(tmp_path, files, "t.csv")
    with pytest.raises(SerError, match=r"corpus\.columns\.file=NAME"):
        segments(tmp_path, files, "t.csv", columns={"label": "vote"})
    columns = {"label": "vote", "file": "{N}.wav", "start": None}
    assert segments(tmp_path, files, "t.csv", columns=columns) == [("a.wav", None, None, "A")]
    numbered = {"file": "b.wav", "start": "2", "end": "3", "label": "4"}
    assert segments(tmp_path, {"t": "tier\t0\t1.25\tsad"}, "t", columns=numbered) == SEGMENTS[2:]


def test_an_encoding_can_be_named(tmp_path):
    files = {"t.csv": "file,label\na.wav,怒り".encode("shift_jis")}
    assert segments(tmp_path, files, "t.csv", encoding="shift_jis")[0][3] == "怒り"


def uncomputed():
    book = openpyxl.Workbook()
    for row in (["file", "label"], ["a.wav", "sad"], ["b.wav", "=B2"]):
        book.active.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.xlsx", uncomputed(), "line 3: a formula has no stored value"),
        ("t.csv", "file,offset,label\na.wav,1,sad", "could be the start or the end"),
        ("t.csv", 'file,label\na.wav,"[0, 1, 0]"', "is a list or JSON"),
        ("t.jsonl", '{"file": "a.wav", "label": [{"sad": 1}]}', "is a list or JSON"),
        ("t.jsonl", '{"file": "a.wav", "label": "x"}\n{"file": ', "line 2 is not valid JSON"),
        ("t.json", '{"a.wav": "sad", "a.wav": "joy"}', "'a.wav' twice"),
        ("t.json", "[" * 100_000, "nested too deeply"),
        ("a.TextGrid", textgrid(rows_of("a.wav"), 70)[:-40], "not a whole TextGrid"),
        ("a.txt", "0\t1\tsad\nsome words", "line 2 is not a start"),
        ("data/wav.scp", "one sox a.wav -t wav - trim 5 |", "ser runs none"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, name, content, cause):
    with pytest.raises(SerError, match=cause):
        segments(tmp_path, {name: content}, name)


GRIDS = {
    "a.TextGrid": textgrid(rows_of("a.wav"), 70),
    "a.txt": audacity_labels(rows_of("a.wav") * 2),
}
ALL = TABLES | KALDI | GRIDS


@pytest.mark.parametrize("name", ["nemo.json", "index.json", "data/segments", *GRIDS])
def test_the_limits_hold_for_every_reader(tmp_path, monkeypatch, name):
    table = name.partition("/")[0]
    for limit, value, message in (("TABLE_ROWS", 0, "rows"), ("TABLE_BYTES", 20, "MB")):
        monkeypatch.setattr(limits, limit, value)
        with pytest.raises(SerError, match=f"{message}, the limit"):
            segments(tmp_path, ALL, table)


@settings(max_examples=150)
@given(st.sampled_from(sorted(ALL)), st.integers(0, 600), st.integers(0, 9), st.binary(max_size=4))
def test_a_damaged_file_is_refused_or_loses_no_recording(tmp_path_factory, name, at, cut, noise):
    content, root = ALL[name].encode(), tmp_path_factory.mktemp("damage")
    at %= len(content)
    audio = make(root, KALDI | {name: content[:at] + noise + content[at + cut :]})
    with suppress(SerError):
        found = read_manifest(audio, tables=[root / name.partition("/")[0]]).utterances
        assert {"a.wav", "b.wav"} <= {utterance.file for utterance in found}
        assert all(
            utterance.end is None or utterance.end > (utterance.start or 0) for utterance in found
        )


def test_a_row_about_another_folder_labels_nothing_here(tmp_path):
    make(
        tmp_path,
        {"ann/1.wav": "", "ann/2.wav": "", "t.csv": "file,label\nann/1.wav,a\nbob/2.wav,b"},
    )
    found = read_manifest(tmp_path / "ann", tables=[tmp_path / "t.csv"])
    assert [utterance.file for utterance in found.usable] == ["1.wav"]


def test_numbered_folders_and_run_folders_change_no_labels(tmp_path):
    files = {f"c/{e}/0{n}_{e}/1.wav": "" for e in ("anger", "sadness") for n in range(3)}
    make(tmp_path, files | {"c/ser-demo/.ser/state.json": "", "c/ser-demo/fear/1.wav": ""})
    found = read_manifest(tmp_path / "c")
    assert (
        sorted(utterance.label for utterance in found.utterances) == ["anger"] * 3 + ["sadness"] * 3
    )
    (hint,) = speaker_patterns(found.usable)
    assert "corpus.pattern={speaker}_*/*'" in hint
    named = read_manifest(tmp_path / "c", pattern="{speaker}_*/*").usable
    assert (named[1].label, named[1].speaker) == ("anger", "01")


def test_savees_videos_are_its_recordings_again(tmp_path):
    make(tmp_path, {"s/AudioData/DC/a01.wav": "", "s/Clip/DC/a1.avi": "", "s/Clip/DC/sa10.avi": ""})
    found = read_manifest(tmp_path / "s").usable
    assert [(utterance.file[-7:], utterance.label) for utterance in found] == [
        ("a01.wav", "anger"),
        ("a10.avi", "sadness"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("t.jsonl", '{"file":"a","label":"x"} {"file":"b","label":"y"}', ["a.wav", "b.wav"]),
        ("t.json", '{"a.wav": {"id": "b", "label": "x"}}', ["a.wav"]),
        ("t.csv", "file,label\na.wav,x\n9f8e7d6c-b.wav,y", ["a.wav", "b.wav"]),
        ("t.csv", "file,label\na.wav,x\n20240101-b.wav,y", ["a.wav"]),
        ("t.csv", "file,label\na.wav,x\nb.wav,[]", ["a.wav"]),
        ("t.csv", "file,label\naudio/c.wav,x\nbob/a.wav,y\nb.wav,y", ["b.wav"]),
    ],
)
def test_each_row_labels_its_own_file(tmp_path, name, content, expected):
    assert [row[0] for row in segments(tmp_path, {name: content}, name)] == expected


@pytest.mark.parametrize(
    "content",
    [
        '{"file": "a", "label": "x", "segment": {"start": 1, "end": 3}}',
        "file,label,end,duration\na,x,3,2",
        "file,label,startMs,end (ms)\na,x,1000,3000",
    ],
)
def test_times_under_other_headers(tmp_path, content):
    assert segments(tmp_path, {"t": content}, "t") == [("a.wav", 1, 3, "x")]


def test_transcripts_beside_recordings_are_not_taken_for_classes(tmp_path):
    audio = make(tmp_path, {"audio/a.txt": "0\t1\thello\n1\t2\tworld"})
    assert "were not taken for emotions" in read_manifest(audio).why_unlabelled


def test_the_kaldi_file_that_is_named_gives_the_labels(tmp_path):
    files = KALDI | {"data/utt2valence": "u1 low\nu2 high\nu3 low"}
    assert [row[3] for row in segments(tmp_path, files, "data/utt2valence")] == [
        "low",
        "high",
        "low",
    ]
