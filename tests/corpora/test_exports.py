"""What annotation tools and public corpora export. Most recordings are empty files."""

import bz2
import gzip
import io
import json
import lzma
import zipfile

import numpy as np
import pytest
from support import write_wav

from ser.corpora import read_manifest
from ser.runtime import limits
from ser.runtime.errors import SerError
from ser.runtime.text import csv_text


@pytest.fixture
def read(tmp_path):
    def reading(files, table=None, **settings):
        for name, content in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_manifest(tmp_path, tables=[tmp_path / table] if table else [], **settings)

    return reading


def segments(manifest):
    return [(row.file, row.start, row.end, row.label) for row in manifest.usable]


def zipped(content):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", content)
    return out.getvalue()


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_compressed_tables(read, monkeypatch, compress):
    packed = compress(b"file,label\na.wav,sad\n")
    assert read({"a.wav": "", "t": packed}, "t").usable[0].label == "sad"
    with pytest.raises(SerError, match=r"damaged|not a readable"):
        read({"t": packed[:-12]}, "t")
    monkeypatch.setattr(limits, "TABLE_BYTES", limits.MEGABYTE)
    with pytest.raises(SerError, match="more than 1 MB"):
        read({"t": compress(bytes(2 * limits.MEGABYTE))}, "t")


def test_a_nested_label_and_a_column_of_files_under_any_name(read):
    row = {"key": "x", "source": "/d/a.wav", "text": "hi", "custom": {"emotion": "<|SAD|>"}}
    manifest = read({"a.wav": "", "t.jsonl": json.dumps(row)}, "t.jsonl")
    assert segments(manifest) == [("a.wav", None, None, "SAD")]


def test_mturks_headers_under_a_title(read):
    table = "Our batch\nInput.audio_url,Answer.emotion.label\nhttps://example.org/a.wav?x=1,sad"
    assert read({"a.wav": "", "t.csv": table}, "t.csv").usable[0].label == "sad"


def test_other_shapes_are_refused_with_advice(read):
    survey = "Listener,1_take1,1_take2\nR1,sad,joy\n"
    with pytest.raises(SerError, match=r"wide table.*file, rater and label"):
        read({"take1.wav": "", "take2.wav": "", "t.csv": survey}, "t.csv")
    trace = "time;FM1;FM2\n" + "".join(f"{n * 0.04:.2f};0;0\n" for n in range(50))
    with pytest.raises(SerError, match=r"time-continuous.*file, start, end"):
        read({"t.csv": trace}, "t.csv", target=["arousal"])


def test_raters_are_found_by_name_in_a_table_about_one_recording(read):
    settings = {"columns": {"file": "a.wav"}, "target": ["x"], "raters": {"x": ["FM1,FM2"]}}
    manifest = read({"a.wav": "", "t.csv": "start,end,FM1,FM2\n0,2,1,2"}, "t.csv", **settings)
    assert manifest.usable[0].ratings == {"x": (1, 2)}


@pytest.mark.parametrize("folder", ["laryngo", "EGG", "a_laryngograph"])
def test_laryngograms_are_not_the_speech(read, folder):
    speech = ["wav/03a01Wa.wav", "wav/08a01Ta.wav"]
    others = [f"{folder}/{name}.wav" for name in ("03a01Wa", "08a01Ta", "09a01Fa")]
    files = dict.fromkeys(speech + others, "") | {"t.csv": "file,label\n03a01Wa,x\n08a01Ta,y"}
    for manifest in (read(files), read(files, "t.csv")):
        assert [row.file for row in manifest.usable] == speech
        assert manifest.left_out == {"a laryngogram, not speech": others}


def test_of_two_copies_the_one_filed_as_speech_is_used(read):
    manifest = read({"lx/03a01Wa.wav": "", "wav/03a01Wa.wav": ""})
    assert [row.file for row in manifest.usable] == ["wav/03a01Wa.wav"]


def test_iemocap_has_ratings_even_where_it_has_no_class(read):
    verdicts = (
        "[1.0 - 3.0]\tSes01F_impro01_F000\txxx\t[2.5000, 4.0000, 1.0000]\n"
        "A-E1:\tval 2; act 4; dom  1;\t()\nA-E2:\tval 3; act 4; dom  ;\t()\n\n"
        "[4.0 - 6.0]\tSes01F_impro01_M000\tang\t[1.5000, 4.5000, 4.0000]\n"
    )
    files = {f"S1/sentences/wav/Ses01F_impro01_{who}000.wav": "" for who in "FM"}
    files["S1/dialog/EmoEvaluation/Ses01F_impro01.txt"] = verdicts
    assert [row.ratings for row in read(files, target=["valence", "dominance"]).usable] == [
        {"valence": (2, 3), "dominance": (1,)},
        {"valence": (1.5,), "dominance": (4,)},
    ]
    with pytest.raises(SerError, match="rates valence, arousal and dominance"):
        read(files, target=["liking"])


def channels(manifest):
    return [row.channel for row in manifest.usable]


def test_channels_are_counted_alike_in_every_sheet(read):
    header = "file,label,channel\n"
    files = {"x/a.wav": "", "x/metadata.csv": header + "a.wav,sad,0\na.wav,joy,1"}
    files |= {"y/b.wav": "", "y/metadata.csv": header + "b.wav,sad,1"}
    manifest = read(files)
    assert channels(manifest) == [1, 2, 2]
    assert any("channels count from 0" in note for note in manifest.notes)
    mixed = read({"y/metadata.csv": header + "b.wav,sad,2"})
    assert "seems to count from 1" in mixed.why_unlabelled


def test_channel_1_alone_is_unclear_unless_the_recordings_are_mono(read, tmp_path):
    table = {"t.csv": "file,label,channel\na.wav,sad,1"}
    write_wav(tmp_path / "a.wav", np.zeros(10))
    assert channels(read(table, "t.csv")) == [1]
    write_wav(tmp_path / "a.wav", np.zeros((10, 2)))
    with pytest.raises(SerError, match=r"line 2: channel 1 may be.*corpus\.first_channel"):
        read(table, "t.csv")
    assert [channels(read(table, "t.csv", first_channel=n)) for n in (0, 1)] == [[2], [1]]
    with pytest.raises(SerError, match=r"channel 0, but corpus\.first_channel is 1"):
        read({"t.csv": "file,label,channel\na.wav,sad,0"}, "t.csv", first_channel=1)


def test_kaldis_channel_counts_from_0(read):
    files = {"a.wav": "", "d/wav.scp": "r a.wav", "d/utt2emo": "u sad\nv joy"}
    assert channels(read(files | {"d/segments": "u r 0 1 1\nv r 1 -1 1"}, "d")) == [2, 2]
    assert channels(read({"d/segments": "u r 0 1 0\nv r 1 2"}, "d")) == [1, None]


def test_label_studio_changes_the_names_of_uploads(read):
    names = {"call (1).wav": "call_1", "Ann's, #2.wav": "Anns_2", "why? 50%.wav": "why_50"}
    rows = [(f"/data/upload/3/9f8e7d6c-{name}.wav", "sad") for name in names.values()]
    files = dict.fromkeys(names, "") | {"t.csv": csv_text([("audio", "label"), *rows])}
    assert {row.file for row in read(files, "t.csv").usable} == set(names)


def test_a_cell_of_thousands_of_regions(read):
    regions = [{"start": n, "end": n + 1, "channel": 0, "labels": ["sad"]} for n in range(5_000)]
    table = csv_text([("audio", "label"), ("a.wav", json.dumps(regions))])
    assert len(read({"a.wav": "", "t.csv": table}, "t.csv").usable) == 5_000


def result(control, kind, answer, **times):
    return {
        "from_name": control,
        "to_name": "audio",
        "type": kind,
        "value": {kind: answer, **times},
    }


def task(name, *annotations, **more):
    listed = [{"completed_by": n, "result": results} for n, results in enumerate(annotations)]
    data = {"audio": f"/data/upload/1/9f8e7d6c-{name}", "label": "guess"}
    return {"id": 1, "data": data, "annotations": listed, **more}


def test_label_studios_full_export(read):
    sad, joy = (result("feeling", "choices", [label]) for label in ("sad", "joy"))
    skipped = {"completed_by": 7, "was_cancelled": True, "result": [joy]}
    tasks = [
        task("a.wav", [sad, result("arousal", "rating", 2)], [sad], [joy]),
        task("b.wav", predictions=[{"result": [joy]}]) | {"annotations": [skipped]},
    ]
    files = {"a.wav": "", "b.wav": "", "t.json": json.dumps(tasks)}
    assert [row.votes for row in read(files, "t.json").usable] == [{"sad": 2, "joy": 1}]
    assert read(files, "t.json", target=["arousal"]).usable[0].ratings == {"arousal": (2,)}

    regions = [
        result("speaker", "labels", ["ann"], start=0.5, end=2),
        result("emotion", "choices", ["sad"], start=0.5, end=2),
        {"type": "relation", "from_id": "a", "to_id": "b"},
    ]
    manifest = read({"t.json": json.dumps(task("a.wav", regions))}, "t.json")
    assert (segments(manifest), manifest.usable[0].speaker) == ([("a.wav", 0.5, 2, "sad")], "ann")

    unclear = task("a.wav", [result(name, "choices", ["x"]) for name in ("tone", "noise")])
    with pytest.raises(SerError, match="no column of labels"):
        read({"t.json": json.dumps([unclear])}, "t.json")


def annotation(name, text, start=None, parent=None):
    kind = "REF_ANNOTATION" if parent else "ALIGNABLE_ANNOTATION"
    place = f'TIME_SLOT_REF1="t{start}" TIME_SLOT_REF2="t{(start or 0) + 1}"'
    place = f'ANNOTATION_REF="{parent}"' if parent else place
    value = f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE>"
    return f'<ANNOTATION><{kind} ANNOTATION_ID="{name}" {place}>{value}</{kind}></ANNOTATION>'


EAF = f"""<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT FORMAT="3.0" VERSION="3.0">
<HEADER TIME_UNITS="milliseconds">
<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/x/film.mp4" MIME_TYPE="video/mp4"/>
<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/x/a%20b.wav" MIME_TYPE="audio/x-wav" TIME_ORIGIN="1000"/>
</HEADER>
<TIME_ORDER>
<TIME_SLOT TIME_SLOT_ID="t1" TIME_VALUE="500"/><TIME_SLOT TIME_SLOT_ID="t2" TIME_VALUE="2000"/>
<TIME_SLOT TIME_SLOT_ID="t3" TIME_VALUE="3250"/>
</TIME_ORDER>
<TIER TIER_ID="default"/>
<TIER TIER_ID="words@Ann" PARTICIPANT="Ann">{annotation("a1", "oh no", 1)}</TIER>
<TIER TIER_ID="emotion@Ann" PARTICIPANT="Ann">{annotation("a2", "Ärger", parent="a1")}</TIER>
<TIER TIER_ID="Bob-emotion" PARTICIPANT="Bob">{annotation("a3", "joy", 2)}</TIER>
</ANNOTATION_DOCUMENT>"""


@pytest.mark.parametrize("table", ["talk.eaf", None])
def test_elans_own_file(read, table):
    manifest = read({"a b.wav": "", "talk.eaf": EAF}, table)
    assert segments(manifest) == [("a b.wav", 1.5, 3, "Ärger"), ("a b.wav", 3, 4.25, "joy")]
    beside = [(row.speaker, row.columns["words"]) for row in manifest.usable]
    assert beside == [("Ann", "oh no"), ("Bob", "")]
    with pytest.raises(SerError, match="not a whole ELAN file"):
        read({"talk.eaf": EAF[:-30]}, "talk.eaf")
