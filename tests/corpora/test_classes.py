"""Label cells that are no class: placeholders, lists, rejected answers and transcripts."""

import pytest

from ser.runtime.errors import SerError

PLAIN = ["sad", "neutral", "joy"]
MARKS = ["?", "???", "-", "\N{EM DASH}", ".", "<unk>", "<|EMO_UNKNOWN|>", "<NA>"]
WORDS = ["n.a.", "Unknown", "xxx", "unlabeled", "no label", "None"]


def labels(manifest):
    return [row.label for row in manifest.usable]


@pytest.mark.parametrize("cell", [*MARKS, *WORDS, "-1", "-1.0", "999"])
def test_a_placeholder_is_no_label_and_no_vote(read_rows, cell):
    manifest = read_rows("label", [*PLAIN, cell])
    assert labels(manifest) == PLAIN
    assert manifest.left_out == {"no label in the table": ["3.wav"]}
    wide = read_rows("rater1,rater2,rater3", [(cell, cell, label) for label in PLAIN])
    assert [row.votes for row in wide.usable] == [{label: 1} for label in PLAIN]


@pytest.mark.parametrize(
    "classes",
    [
        ["+", "-", "0"],
        ["-1", "0", "1"],
        ["none", "stress"],
        ["happy/excited", "sad", "other"],
        ["Angry, irritated", "Bored, tired", "Neutral"],
        ["anger", "anger, hot", "high anger"],
        ["high arousal negative valence", "low arousal positive valence"],
    ],
)
def test_classes_that_only_look_odd_are_kept(read_rows, classes):
    manifest = read_rows("label", classes)
    assert (labels(manifest), manifest.why_unlabelled) == (classes, None)


def test_settings_say_what_is_a_class(read_rows):
    cells = ["sad", "unknown", "unsure"]
    assert labels(read_rows("label", cells, missing=["Unsure"])) == ["sad"]
    assert labels(read_rows("label", cells, keep=["sad", "unknown"])) == ["sad", "unknown"]
    assert labels(read_rows("label", cells, drop=["unknown"])) == ["sad", "unsure"]


def test_a_test_set_with_hidden_labels_is_no_split(read_rows):
    rows = [("sad", "train", "a"), ("joy", "train", "b"), ("?", "test", "")]
    manifest = read_rows("label,split,speaker", rows)
    assert [(row.label, row.split) for row in manifest.usable] == [("sad", None), ("joy", None)]


@pytest.mark.parametrize(
    "cell",
    [
        *(f"sad{joiner}joy" for joiner in ("#", ",", ", ", "+", " / ", " & ", " and ", " ", "\n")),
        "fear#surprise",
        "['sad', 'joy']",
        "['sad' 'joy']",
        '{"choices": ["sad", "joy"]}',
    ],
)
def test_several_labels_in_a_cell_are_a_tie(read_rows, cell):
    manifest = read_rows("label", [*PLAIN, cell])
    assert labels(manifest) == PLAIN
    assert manifest.left_out == {"a tie between labels": ["3.wav"]}
    wide = read_rows("rater1,rater2", [(cell, label) for label in PLAIN])
    assert labels(wide) == PLAIN


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        ("AssignmentStatus", "Approved", "Rejected"),
        ("Status", "APPROVED", "RETURNED"),
        ("Reject", "", "too quick"),
        ("_tainted", "false", "true"),
    ],
)
def test_rejected_answers_do_not_vote(read_rows, column, good, bad):
    rows = [
        ("a.wav", "w1", bad, "anger"),
        ("a.wav", "w2", good, "sad"),
        ("a.wav", "w3", bad, "anger"),
        ("b.wav", "w1", bad, "anger"),
    ]
    manifest = read_rows(f"file,WorkerId,{column},label", rows)
    assert labels(manifest) == ["sad"]
    assert manifest.left_out == {"answer rejected": ["b.wav"]}


def test_a_callers_rejected_claim_is_no_rejected_answer(read_rows):
    assert labels(read_rows("label,status", [("anger", "rejected")])) == ["anger"]


@pytest.mark.parametrize(
    "texts",
    [["das liegt auf dem tisch"] * 3, ["今天天气真是非常好"] * 3, [f"word {n}" for n in range(30)]],
)
def test_transcripts_are_classes_only_if_their_column_is_named(read_rows, texts):
    with pytest.raises(SerError, match=r"'target' holds transcripts.*corpus\.columns\.label"):
        read_rows("target", texts)
    assert len(read_rows("target", texts, columns={"label": "target"}).usable) == len(texts)
