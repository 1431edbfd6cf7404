"""Ratings and votes, wide and long."""

import pytest

from ser.corpora import read_manifest
from ser.runtime.errors import SerError


@pytest.fixture
def read(tmp_path):
    def reading(text, speakers=None, **settings):
        (tmp_path / "t.csv").write_text(text)
        if speakers:
            (tmp_path / "s.csv").write_text(speakers)
            settings["speakers"] = tmp_path / "s.csv"
        files = ["a.wav", "b.wav", "c.wav"]
        return read_manifest(
            tmp_path, tables=[tmp_path / "t.csv"], list_files=lambda _: files, **settings
        )

    return reading


WIDE = "file,{},{},{}\na.wav,sad,Sad,calm\nb.wav,sad,calm,glad\nc.wav,calm,,calm\n"
LONG = (
    "file,{},label\na.wav,1,sad\nb.wav,1,sad\nc.wav,1,calm\na.wav,2,Sad\nb.wav,2,calm\nc.wav,2,\n"
    "a.wav,3,calm\nb.wav,3,glad\nc.wav,3,calm\n"
)
VOTES = [
    (WIDE.format("rater1", "Rater 2", "rater_3"), {}),
    (WIDE.format("a1_cat", "a2_cat", "a3_cat"), {}),
    ("Our study\n" + WIDE.format("annotatorA", "annotatorB", "annotatorC"), {}),
    (WIDE.format("ann", "bob", "cem"), {"raters": {"label": ["ann,bob", "c*"]}}),
    (LONG.format("annotator_id"), {}),
    (LONG.format("annotator") + "a.wav,03,calm\n", {}),
    (LONG.format("who"), {"columns": {"rater": "who"}}),
    (LONG.format("trial"), {"consensus": "majority"}),
    ("file,sad,calm,glad\na,2,1,0\nb,1,1,1\nc,,2.0,0\n", {"votes": ["sad", "calm", "glad"]}),
]


@pytest.mark.parametrize(("text", "settings"), VOTES)
def test_votes_give_the_majority_and_ties_are_left_out(read, text, settings):
    manifest = read(text, **settings)
    assert [(utterance.label, utterance.votes) for utterance in manifest.utterances] == [
        ("sad", {"sad": 2, "calm": 1}),
        (None, {"sad": 1, "calm": 1, "glad": 1}),
        ("calm", {"calm": 2}),
    ]
    assert manifest.left_out == {"a tie between labels": ["b.wav"]}


def test_labels_are_merged_before_the_votes_are_counted_and_dropped_after(read):
    text = VOTES[0][0]
    merged = read(text, merge={"fine": ["calm", "glad"]})
    assert [utterance.label for utterance in merged.usable] == ["sad", "fine", "fine"]
    assert [utterance.label for utterance in read(text, drop=["sad"]).usable] == ["calm"]
    assert len(read(text, consensus="soft").usable) == 3


def test_a_label_column_comes_before_columns_that_look_like_raters(read):
    text = "file,label,rater1,rater2\na.wav,x,y,y\n"
    assert read(text).usable[0].label == "x"
    assert read(text, raters={"label": ["rater?"]}).usable[0].label == "y"


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("file,arousal\na.wav,1.5\nb.wav,-2\nc.wav,NA\n", {}),
        ("file;Arousal\na.wav;1,5\nb.wav;\N{MINUS SIGN}2\nc.wav;\n", {}),
        ("file,arousal_1,arousal_2,arousal_sd\na.wav,1,2,9\nb.wav,,-2,9\nc.wav,,,9\n", {}),
        ("file,r1 arousal,r2 arousal,r1 valence\na.wav,1,2,9\nb.wav,-2,,9\nc.wav,,,9\n", {}),
        ("file,ann,bob\na.wav,1,2\nb.wav,-2,\nc.wav,,\n", {"raters": {"arousal": ["ann,bob"]}}),
        ("file,rater,arousal\na.wav,x,1\na.wav,y,2\nb.wav,x,\nb.wav,y,-2\nc.wav,x,\n", {}),
        ("file,label,arousal\na.wav,,1.5\nb.wav,sad,-2\nc.wav,sad,\n", {}),
    ],
)
def test_ratings_give_their_mean(read, text, settings):
    manifest = read(text, target=["arousal"], **settings)
    assert [utterance.targets for utterance in manifest.usable] == [
        {"arousal": 1.5},
        {"arousal": -2},
    ]
    assert manifest.left_out == {"no rating in the table": ["c.wav"]}


def test_labels_that_look_like_ratings_name_the_setting(read):
    fractions, whole = "file,label\na,1.5\nb,2\nc,3.25\n", "file,label\na,1\nb,2\nc,3\n"
    assert "corpus.target" in read(fractions).why_unlabelled
    assert read(fractions, merge={"low": ["1.5", "2"], "high": ["3.25"]}).why_unlabelled is None
    assert read(fractions, target=["label"]).usable[2].targets == {"label": 3.25}
    assert read(whole).why_unlabelled is None
    assert "corpus.target" in read(whole).caveats[0]


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("file,arousal\na,high\n", {"target": ["arousal"]}, "line 2: 'high' under arousal is not"),
        ("file,arousal\na,inf\n", {"target": ["arousal"]}, "is not a number"),
        ("file,arousal\na,1\n", {"target": ["arosal"]}, "Did you mean 'arousal'"),
        ("file,arousal\na,1\n", {}, "corpus.target=NAME"),
        ("file,emotion1,emotion2\na,sad,calm\n", {}, "corpus.raters.label"),
        ("file,arousal\na,1\na,2\n", {"target": ["arousal"]}, "lines 2 and 3.*columns.rater"),
        ("file,rater,label\na,x,sad\na,x,calm\n", {}, "the label 'sad' and also 'calm'"),
        ("file,rater,label,speaker\na,x,sad,1\na,y,sad,2\n", {}, "the speaker '1' and also '2'"),
        ("file,A,B\na,1,-1\n", {"votes": ["A", "B"]}, "not a count of votes"),
        ("file,A,B\na,1,2\na,2,1\n", {"votes": ["A", "B"]}, "lines 2 and 3"),
        ("file,label\na,sad\n", {"consensus": "soft"}, "needs raters"),
        ("file,label\na,sad\n", {"consensus": "mean"}, "corpus.target"),
        ("file,label\na,sad\n", {"raters": {"arousal": ["x"]}}, "needs corpus.target=arousal"),
        ("file,arousal\na,1\n", {"target": ["arousal"], "keep": ["x"]}, "ratings alone"),
    ],
)
def test_refusals(read, text, settings, message):
    with pytest.raises(SerError, match=message):
        read(text, **settings)


def test_doubtful_answers_are_pointed_out(read):
    rated = {"target": ["arousal"]}
    assert "line 4: -99" in read("file,arousal\na,-3\nb,3\nc,-99\n", **rated).why_unlabelled
    assert read("file,arousal\na,3\nb,80\nc,99\n", **rated).why_unlabelled is None
    scales = read("file,corpus,arousal\na,x,1\nb,x,5\nc,y,70\n", **rated)
    assert "different scales" in scales.why_unlabelled
    assert "Angry and anger" in read("file,rater1,rater2\na,Angry,anger\n").caveats[0]


def test_a_table_of_speakers_adds_columns(read):
    text = "file,label,speaker\na,x,01\nb,y,2\nc,y,3\n"
    manifest = read(text, speakers="Cast\nActorID;Sex\n1;F\n2;M\n")
    assert [dict(utterance.columns) for utterance in manifest.usable] == [
        {"Sex": "F"},
        {"Sex": "M"},
        {},
    ]
    with pytest.raises(SerError, match="has 7, but the speakers are 01"):
        read(text, speakers="speaker,sex\n7,F\n")
    with pytest.raises(SerError, match="line 3: 1 has another row"):
        read(text, speakers="speaker,sex\n1,F\n1,M\n")
