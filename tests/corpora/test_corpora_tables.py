"""Label tables as people save them."""

import csv
import datetime
import io
import unicodedata
import zipfile
from contextlib import suppress
from dataclasses import astuple, replace

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ser.corpora import Utterance, read_manifest
from ser.runtime import limits
from ser.runtime.errors import SerError
from ser.runtime.text import csv_text

quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def read(folder, content, files=("a.wav", "b.wav"), **options):
    for file in files:
        (folder / "audio" / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / "audio" / file).touch()
    (folder / "table").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_manifest(folder / "audio", tables=[folder / "table"], **options)


def workbook(*sheets):
    book = openpyxl.Workbook(write_only=True)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffMy study, wave 2\r\n\r\nFile;Emotion\r\n.\\a.wav; sad \r\n;\r\nB.WAV;joy\r\n",
        "sep=|\nid|path|label\n1|C:\\old\\a.wav|sad\n2|/old/b.wav|joy",
        'Emotion\tFile name\nsad\t"a"\njoy\tb.mp3\n'.encode("utf_16"),
        "file,label\ra.wav,sad\rfile,label\rb.wav,joy\ra.wav,Sad\r",
        "a.wav sad\nb.wav  joy\n",
        workbook(
            [["About"]],
            [["Title"], [], [None, "File", "Label"], [None, "a", "sad"], [None, "b", "joy"]],
        ),
    ],
    ids=["windows", "foreign paths", "unicode text", "joined", "no header", "xlsx"],
)
def test_spellings_of_one_table(tmp_path, content):
    found = [replace(utterance, columns={}) for utterance in read(tmp_path, content).utterances]
    assert found == [Utterance("a.wav", "sad"), Utterance("b.wav", "joy")]


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1252", ["colère", "dégoût"]),
        ("cp1252", ["Ärger", "Müde"]),
        ("cp1252", ["emoção", "cariño"]),
        ("gbk", ["高兴", "生气"]),
        ("gbk", ["悲伤", "中性"]),
        ("cp1251", ["радость", "гнев"]),
        ("utf_8", ["calme", "悲傷"]),
    ],
)
def test_short_tables_in_windows_encodings(tmp_path, encoding, labels):
    content = "file,label\na.wav,{}\nb.wav,{}\n".format(*labels).encode(encoding)
    corpus = read(tmp_path, content)
    assert [r.label for r in corpus.utterances] == labels
    assert any("garbled" in note for note in corpus.notes) == (encoding != "utf_8")


def test_every_row_and_file_is_accounted_for(tmp_path):
    split_accent = unicodedata.normalize("NFD", "é.wav")
    content = "file,label,speaker\né.wav,Happy ,3\nb.wav,happy,03\nold/b.wav,sad,\nc.wav,,\n"
    assert read(tmp_path, content, [split_accent, "b.wav", "c.wav", "d.wav"]).utterances == (
        Utterance("b.wav", "happy", "03"),
        Utterance("c.wav", left_out="no label in the table"),
        Utterance("d.wav", left_out="no row in the table"),
        Utterance(split_accent, "happy", "03"),
        Utterance("old/b.wav", "sad", left_out="row without a file"),
    )


@pytest.mark.parametrize(
    "content",
    [
        "file;label;Start (s);End (s)\na.wav;x;1:02,5;70\na.wav;y;0;1,250",
        'file,label,start_ms,end_ms\na.wav,x,"62,500.0",7E+04\na.wav,y,0,1250',
        workbook(
            [
                ["file", "label", "start", "end"],
                ["a.wav", "x", datetime.time(0, 1, 2, 500_000), 70],
                ["a.wav", "y", 0, 1.25],
            ]
        ),
    ],
    ids=["decimal commas", "milliseconds", "xlsx"],
)
def test_times(tmp_path, content):
    recordings = read(tmp_path, content, ["a.wav"]).utterances
    assert [(r.start, r.end) for r in recordings] == [(0, 1.25), (62.5, 70)]


@pytest.mark.parametrize(
    ("files", "options", "speakers"),
    [
        (
            ["03a01Wa.wav", "03a01Ta.wav", "08a01Wa.wav", "08a01Ta.wav"],
            {},
            ["03", "03", "08", "08"],
        ),
        (["al/1.wav", "al/2.wav", "bo/1.wav", "bo/2.wav"], {}, ["al", "al", "bo", "bo"]),
        (["al/1.wav", "al/2.wav", "bo/1.wav", "bo/2.wav"], {"layout": "unlabelled"}, [None] * 4),
        (["x/1.wav", "y/1.wav", "x/2.wav", "y/2.wav"], {}, [None] * 4),  # folders are the classes
        (["train/1.wav", "train/2.wav", "test/1.wav", "test/2.wav"], {}, [None] * 4),
    ],
)
def test_speakers_come_from_names_or_folders(tmp_path, files, options, speakers):
    content = csv_text([("file", "label"), *zip(files, "pqpq", strict=True)])
    assert [r.speaker for r in read(tmp_path, content, files, **options).utterances] == speakers


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("file,label\n", "no rows"),
        ("file;feeling of\na.wav;sad", "columns are: file, feeling of"),
        ("file,label,Label\na.wav,x,y", "two columns called 'label'"),
        ("file,label\na.wav,sad\n\n./a.wav,joy", "lines 2 and 4.*'sad' and also 'joy'"),
        ("file,label,speaker\na.wav,sad,1\nb.wav,joy,", "no speaker on line 3"),
        ("file,label,fold\na.wav,sad,\nb.wav,joy,1", "no fold on line 2"),
        ("file,label\n1.wav,sad", "line 2: '1.wav' could be x/1.wav, y/1.wav"),
        ("file,label\nz.wav,sad", "line 2 has 'z.wav'"),
        ("file,label\na.wav,sad,angry", "line 2: 'angry' is beyond"),
        ('file,label\na.wav,"sad\nb.wav,joy', "line 2.*quotation marks"),
        ("file,label,start,end\na.wav,sad,2,1", "line 2: the end '1' is not after"),
        ("file,label,start,end\na.wav,sad,-1,inf", "line 2: the start '-1' is not a time"),
        ('file,label,start,end\na.wav,sad,0,"1,250"', "line 2.*1.250 or 1250"),
        ("file,label\na.wav,#REF!", "line 2: #REF! is a failed formula"),
        (b"PK\x03\x04 cut short", "not a readable XLSX"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(range(256)), "Save it as CSV"),
    ],
)
def test_unclear_tables_are_refused(tmp_path, content, message):
    with pytest.raises(SerError, match=message):
        read(tmp_path, content, ["a.wav", "b.wav", "x/1.wav", "y/1.wav"])


def test_a_real_table_without_labels_has_its_columns_named(shared_data):
    with pytest.raises(SerError, match="Satz, erkannt, natuerlich"):
        read_manifest(shared_data / "emodb", tables=[shared_data / "emodb" / "erkennung.txt"])


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TABLE_BYTES", limits.MEGABYTE)
    monkeypatch.setattr(limits, "TABLE_ROWS", 100)
    with zipfile.ZipFile(bomb := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2 * limits.MEGABYTE))
    far = openpyxl.Workbook()
    far.active["XFD1048576"] = "x"
    far.save(vast := io.BytesIO())
    for content, message in [
        (bytes(2 * limits.MEGABYTE), "more than 1 MB"),
        (bomb.getvalue(), "more than 1 MB"),
        ("file,label\n" + "a.wav,sad\n" * 101, "more than 100 rows"),
        (vast.getvalue(), "more than 100 rows"),
        ("file,label\n" + "a," * 20_000, "columns"),
    ]:
        with pytest.raises(SerError, match=message):
            read(tmp_path, content)


def test_a_manifest_reads_back(tmp_path):
    recordings = (
        Utterance("=1+1.wav", "=1+1", "@ann", "1", 0.5, 2.0),
        Utterance("a_b&c.wav", "<b>", "-bob", "2"),
        Utterance("quiet.wav", "<b>", left_out="silent"),
    )
    rows = [(*astuple(r)[:3], 1.5, r.left_out or "ok", *astuple(r)[3:6]) for r in recordings]
    header = ["file", "label", "speaker", "duration", "status", "fold", "start", "end"]
    corpus = read(tmp_path, csv_text([header, *rows]), [r.file for r in recordings])
    assert (corpus.utterances, corpus.notes) == (recordings, ())


@quick
@given(
    label=st.text("ab,;|\"' \té中<=", min_size=1).map(lambda text: f"x{text}x"),
    order=st.permutations(range(3)),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf_8", "utf_8_sig", "utf_16"]),
    title=st.sampled_from([[], [["Labels; final, v2"], []]]),
)
def test_any_dialect_reads_back(
    tmp_path_factory, label, order, delimiter, quoting, newline, encoding, title
):
    rows = [("File", "Emotion", "Speaker"), ("a.wav", label, "03"), ("b.wav", "sad", "3")]
    writer = csv.writer(
        out := io.StringIO(), delimiter=delimiter, quoting=quoting, lineterminator=newline
    )
    writer.writerows([*title, *([row[i] for i in order] for row in rows)])
    corpus = read(tmp_path_factory.mktemp("dialect"), out.getvalue().encode(encoding))
    assert corpus.utterances == (Utterance("a.wav", label, "03"), Utterance("b.wav", "sad", "03"))


@quick
@given(at=st.integers(0, 70), cut=st.integers(0, 9), noise=st.binary(max_size=6))
def test_a_damaged_table_is_refused_or_loses_no_file(tmp_path_factory, at, cut, noise):
    content = b"file,label,speaker,start,end\na.wav,sad,1,0,1.5\nb.wav,joy,2,0:01,2\n"
    with suppress(SerError):
        corpus = read(tmp_path_factory.mktemp("damage"), content[:at] + noise + content[at + cut :])
        assert {"a.wav", "b.wav"} <= {r.file for r in corpus.utterances}
        assert all(r.end is None or r.end > (r.start or 0) for r in corpus.utterances)
