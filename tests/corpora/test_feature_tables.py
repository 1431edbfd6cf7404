import numpy as np
import pytest

from ser.corpora import Manifest, Utterance
from ser.corpora.tables.answers import Questions
from ser.corpora.tables.columns import Columns
from ser.corpora.tables.feature_rows import files_of, with_rows
from ser.corpora.tables.feature_table import read_features
from ser.runtime import limits
from ser.runtime.errors import SerError

X = np.array([[1.5, -2e-3], [3, 4]], np.float32)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "features"


def rows_for(path, *utterances):
    utterances = utterances or (Utterance("x/a.wav"), Utterance("x/b.wav"))
    manifest = with_rows(Manifest(path.parent, "", utterances), read_features(path, ()))
    return [
        utterance.left_out or np.frombuffer(utterance.imported, "f").tolist()
        for utterance in manifest.utterances
    ]


@pytest.mark.parametrize(
    "text",
    [
        # openSMILE's Python package, and SMILExtract:
        "file,start,end,f,g\n/there/x/b.wav,0 days,0 days 00:00:01.5,3,4\n"
        "/there/x/a.wav,0 days,NaT,1.5,-0.002\n",
        "name;frameTime;f;g\n'a.wav';0.000000;1.500000e+00;-2.000000e-03\n'b';0.0;3;4\n",
        "\ufeffFeatures\r\n\r\nFile;f;g;\r\nx\\a.WAV;1,5;-0,002;\r\n;;;\r\nx\\b.wav;3;4;\r\n",
        ",f,g\na.wav,1.5,-.002\nb.wav,3,4\n,f,g\nb.wav,3,4\n",
        ",path,f,class,speaker,sex,g,arousal\n0,a,1.5,0,1,F,-.002,1\n1,b,3,1,2,M,4,5\n",
    ],
)
def test_csv_as_it_is_saved(path, text):
    path.write_text(text, "utf-8", newline="")
    assert read_features(path, ()).names == ("f", "g")
    assert rows_for(path) == X.tolist()


@pytest.mark.parametrize(
    "arrays",
    [
        {"X": X[::-1], "files": ["b.wav", "a.wav"], "names": ["f", "g"], "format": 1},
        {"embeddings": X.astype(float), "names": np.array([b"a", b"b"]), "y": [0, 1]},
        {"x/a.wav": X[:1], "x/b.wav": X[1:]},
    ],
)
def test_npz(path, arrays):
    np.savez(path, **arrays)
    assert rows_for(path.with_suffix(".npz")) == X.tolist()


def test_segments_go_by_their_times(path):
    path.write_text("file,start,end,f\na,0 days 00:00:02,0 days 00:00:03.001,7\na,0,2,5\n")
    spans = (Utterance("a.wav", start=a, end=b) for a, b in ((None, 2), (2, 3), (3, 4)))
    assert rows_for(path, *spans) == [[5], [7], "no row in the feature table"]
    with pytest.raises(SerError, match=r"several rows for a\.wav"):
        rows_for(path, Utterance("a.wav"))


def test_columns_are_chosen_and_answers_never_are(path):
    path.write_text("file,mfcc1,mfcc[2],pitch,liking\na,1,2,,4\nb,1,2,3,4\n")
    assert read_features(path, ("pitch", "mfcc*")).names == ("pitch", "mfcc1", "mfcc[2]")
    assert read_features(path, ("mfcc[2]",)).names == ("mfcc[2]",)
    table = read_features(path, (), Columns({"label": "Liking"}))
    assert table.names == ("mfcc1", "mfcc[2]", "pitch")
    assert "lacks 1 value" in table.notes[-1]


@pytest.mark.parametrize("wanted", [(), ("*",)])
def test_no_rater_is_taken_for_a_feature(path, wanted):
    path.write_text("file,label,speaker,rater1,liking_2,a1_A,valence_mean,f\na,1,2,3,4,5,6,7\n")
    questions = Questions(("liking", "energy"), {"energy": ["a?_A"]})
    assert read_features(path, wanted, Columns({}, questions)).names == ("f",)


def test_one_row_does_not_serve_two_channels(path):
    sides = [Utterance("a.wav", channel=n) for n in (1, 2)]
    path.write_text("file,channel,f\na,2,7\na,1,5\n")
    assert rows_for(path, *sides) == [[5], [7]]
    path.write_text("file,f\na,7\n")
    with pytest.raises(SerError, match="any channel"):
        rows_for(path, *sides)


def test_without_audio_the_names_start_at_their_shared_folder(path):
    path.write_text("file,f\nC:\\data\\ann\\1.wav,1\nC:\\data\\anne\\1.wav,2\n")
    assert files_of(read_features(path, ())) == ["ann/1.wav", "anne/1.wav"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        ("1,2,3\n4,5,6\n", "needs a header"),
        ("file,f\n", "no rows"),
        ("file,f\na,x\n", "no columns of numbers"),
        ("file,f\na,1\nb,oops\n", "line 3: 'oops' under f is not a number"),
        ("file,f,g\na,1,2\nb,1", "line 3 has 2 cells, not 3"),
        ("file,f,f\na,1,2\n", "two columns called 'f'"),
        ("name;f\n'unknown';1\n", "-instname"),
        ("@relation openSMILE_features\n", "-csvoutput"),
        ("file,f\nz,1\n", "No row of .* is for one of the recordings"),
        ("PK\x03\x04 cut", "damaged"),
    ],
)
def test_refusals(path, text, message):
    path.write_text(text)
    with pytest.raises(SerError, match=message):
        rows_for(path)


def test_npz_refusals(path, monkeypatch):
    path = path.with_suffix(".npz")
    for arrays, message in [
        ({"X": X}, r"It has: X \(2, 2\)"),
        ({"X": X, "files": np.array(["a", "b"], object)}, "pickled"),
        ({"X": X, "files": ["a", "b"], "names": ["f"]}, "1 names for 2 features"),
    ]:
        np.savez(path, **arrays)
        with pytest.raises(SerError, match=message):
            rows_for(path)
    monkeypatch.setattr(limits, "FEATURE_BYTES", 10**5)
    np.savez_compressed(path, X=np.zeros((1_000, 1_000)))
    with pytest.raises(SerError, match="the limit"):
        rows_for(path)


@pytest.mark.parametrize(
    ("rows", "values"),
    [
        ('a,"1,761",267.33', [1761, 267.33]),
        ('a,"1,761",2\nb,1,267.33', [1761, 2]),
        ('a,"1,761.5","-1,234,567"', [1761.5, -1234567]),
        ('a,"1,761","267,33"', [1.761, 267.33]),
        ('a,1.761,"0,267"', [1761, 0.267]),
        ('a,"1.761,5",2', [1761.5, 2]),
        ('"a, b",1.761,2', [1.761, 2]),
    ],
)
def test_a_number_is_read_as_the_rest_of_its_table_is_written(path, rows, values):
    path.write_text(f"file,f,g\n{rows}\n")
    first = read_features(path, ()).rows["2"]
    assert np.frombuffer(first.imported, "f").tolist() == pytest.approx(values)


@pytest.mark.parametrize("rows", ['a,"1,761",2', 'a,"1,761",2.5\nb,"2,5",1'])
def test_a_number_that_nothing_settles_is_refused(path, rows):
    path.write_text(f"file,f,g\n{rows}\n")
    with pytest.raises(SerError, match="line 2: '1,761' could be a fraction or thousands"):
        read_features(path, ())


def test_row_numbers_are_no_features_whatever_their_name(path, random):
    columns = {
        "Lfd": np.arange(1, 41),
        "shuffled": random.permutation(40),
        "clip": np.cumsum(random.integers(1, 900, 40)),
        "syllables": random.integers(3, 12, 40),
        "samples": random.integers(10_000, 90_000, 40),
    }
    rows = (",".join(map(str, row)) for row in zip(range(40), *columns.values(), strict=True))
    path.write_text("\n".join([f"file,{','.join(columns)}", *rows]))
    assert read_features(path, ()).names == ("syllables", "samples")
    assert read_features(path, ("Lfd",)).names == ("Lfd",)
