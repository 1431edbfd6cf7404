"""Several corpora in one manifest, on empty files."""

from pathlib import Path

import pytest

from ser.corpora import read_manifest
from ser.corpora.labels import common_names
from ser.runtime.errors import SerError

EMODB = ["03a01Wa.wav", "03a01Ta.wav", "08a01La.wav"]
RAVDESS = [f"Actor_03/03-01-0{code}-01-01-01-03.wav" for code in (2, 4, 5)]


def make(root, files):
    for file in files:
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).touch()
    return root


def table(path, *rows):
    path.write_text("\n".join(rows))
    return path


def groups(manifest):
    return sorted({(utterance.corpus, utterance.speaker) for utterance in manifest.usable})


APART = [("emodb", "emodb/03"), ("emodb", "emodb/08"), ("ravdess", "ravdess/03")]


def test_speakers_stay_apart_however_the_corpora_are_given(tmp_path):
    folders = make(tmp_path / "all/berlin/wav", EMODB), make(tmp_path / "all/ryerson", RAVDESS)
    two = read_manifest(*folders)
    assert (groups(two), two.known_as) == (APART, None)
    assert all(utterance.path.exists() for utterance in two.utterances)
    assert read_manifest(tmp_path / "all").utterances == two.utterances

    rows = [f"{file},x{n % 2}" for n, file in enumerate(EMODB + RAVDESS)]
    unnamed = table(tmp_path / "a.csv", "file,label", *rows)
    rows = [f"{row},{'08' if row.startswith('08') else '03'}" for row in rows]
    named = table(tmp_path / "b.csv", "file,label,speaker", *rows)
    for labels in (unnamed, named):
        assert groups(read_manifest(tmp_path / "all", tables=[labels])) == APART
        assert groups(read_manifest(*folders, tables=[labels])) == APART


def test_a_small_corpus_beside_a_large_one_is_kept_but_one_file_is_a_stray(tmp_path):
    make(tmp_path, [f"{1000 + n}_DFA_ANG_XX.wav" for n in range(900)] + EMODB + RAVDESS[:1])
    manifest = read_manifest(tmp_path)
    assert manifest.corpora == ["cremad", "emodb"]
    assert manifest.left_out == {"does not follow the naming": RAVDESS[:1]}


def test_parts_of_one_public_corpus_are_one_corpus(tmp_path):
    """Or an actor with recordings in both would be trained on and tested."""
    manifest = read_manifest(make(tmp_path / "a", EMODB[:1]), make(tmp_path / "b", EMODB[1:]))
    assert (manifest.known_as, groups(manifest)) == ("emodb", [(None, "03"), (None, "08")])


def test_second_copies_in_another_folder_are_left_out(tmp_path):
    lossy = make(tmp_path / "mp3", [file.replace(".wav", ".mp3") for file in EMODB])
    manifest = read_manifest(lossy, make(tmp_path / "wav", EMODB))
    assert [utterance.file for utterance in manifest.usable] == sorted(
        f"wav/{file}" for file in EMODB
    )


def test_a_speaker_with_a_slash_is_the_same_person_in_every_corpus(tmp_path):
    rows = "file,label,speaker,corpus", "0,1,all/ann,danish", "1,1,all/ann,english"
    manifest = read_manifest(
        make(tmp_path, ["0.wav", "1.wav"]), tables=[table(tmp_path / "t", *rows)]
    )
    assert groups(manifest) == [("danish", "all/ann"), ("english", "all/ann")]
    assert manifest.caveats == ("Labels matched by their spelling alone: 1.",)


@pytest.mark.parametrize("front", ["", "D:\\study\\danish\\"])
def test_a_row_without_its_file_takes_none_from_a_folder_that_the_table_is_not_about(
    tmp_path, front
):
    mine = make(tmp_path / "mine", ["1.wav", "2.wav", "3.wav"])
    theirs = make(tmp_path / "theirs", ["sad/7.wav", "sad/8.wav", "happy/9.wav"])
    labels = table(tmp_path / "t", "file,label", *(f"{front}{n}.wav,happy" for n in (1, 2, 3, 7)))
    manifest = read_manifest(mine, theirs, tables=[labels])
    assert [utterance.label for utterance in manifest.usable] == [*["happy"] * 4, "sad", "sad"]
    assert list(manifest.left_out) == ["row without a file"]


def test_a_corpus_column(tmp_path):
    make(tmp_path, [f"{n}.wav" for n in range(4)])
    rows = ["0,Angry,03,lab", "1,Sad,03,Lab", "2,05Angry,3,field", "3,01Sad,3,field"]
    manifest = read_manifest(
        tmp_path, tables=[table(tmp_path / "t", "file,label,speaker,Corpus", *rows)]
    )
    assert groups(manifest) == [("field", "field/3"), ("lab", "lab/03")]
    assert [utterance.label for utterance in manifest.utterances] == ["anger", "sadness"] * 2
    matched, namesakes = manifest.caveats
    assert "anger is Angry in lab, 05Angry in field" in matched
    assert "(03) are taken to be different people" in namesakes


def test_a_corpus_column_with_one_value_changes_nothing(tmp_path):
    labels = table(tmp_path / "t", "file,label,speaker,corpus", "0,Angry,03,lab", "1,Sad,04,lab")
    manifest = read_manifest(make(tmp_path, ["0.wav", "1.wav"]), tables=[labels])
    assert (groups(manifest), manifest.caveats) == ([(None, "03"), (None, "04")], ())


def test_tables_pair_with_folders_or_one_labels_those_that_it_names(tmp_path):
    a, b = (
        make(tmp_path / "a/wav", ["1.wav", "2.wav"]),
        make(tmp_path / "b/wav", ["1.wav", "2.wav"]),
    )
    tables = [
        table(tmp_path / f"{n}.csv", "file,label", f"1,{n}", "2,sad") for n in ("joy", "fear")
    ]
    assert {
        utterance.id: utterance.label for utterance in read_manifest(a, b, tables=tables).utterances
    } == {
        **{"a/wav/1.wav": "joy", "a/wav/2.wav": "sad"},
        **{"b/wav/1.wav": "fear", "b/wav/2.wav": "sad"},
    }
    with pytest.raises(SerError, match=r"'1' could be in .*a/wav or in .*b/wav"):
        read_manifest(a, b, tables=tables[:1])
    with pytest.raises(SerError, match="2 label tables cannot be paired with 1 folder"):
        read_manifest(a, tables=tables)

    mine = table(tmp_path / "mine.csv", "file,label", "1,Wut", "2,Trauer", "gone/3.wav,Wut")
    manifest = read_manifest(a, make(tmp_path / "berlin", EMODB), tables=[mine])
    assert {utterance.label for utterance in manifest.usable} == {"anger", "sadness", "boredom"}
    assert manifest.left_out == {"row without a file": ["gone/3.wav"]}
    # Its unknown speakers must not cost the other corpus its known ones.
    assert groups(manifest) == [("a/wav", "a/wav/everyone"), *APART[:2]]


def test_labels_can_be_chosen_in_any_corpus_s_spelling(tmp_path):
    ours = make(tmp_path / "own", ["Angry/1.wav", "Sad/1.wav", "Calm/1.wav"])
    folders = ours, make(tmp_path / "berlin", EMODB)
    manifest = read_manifest(*folders, merge={"bad": ["angry", "sadness"]}, keep=["bad"])
    assert [utterance.label for utterance in manifest.usable] == ["bad"] * 4
    assert "one corpus alone" not in " ".join(manifest.caveats)
    assert "alone: boredom (emodb); Calm (own)" in " ".join(read_manifest(*folders).caveats)


def test_a_folder_inside_another_is_refused_and_an_unlabelled_one_is_named(tmp_path):
    make(tmp_path, [f"berlin/{file}" for file in EMODB] + ["memos/a.wav"])
    with pytest.raises(SerError, match="Name only one"):
        read_manifest(tmp_path, tmp_path / "berlin")
    assert "memos: Neither" in read_manifest(tmp_path / "berlin", tmp_path / "memos").why_unlabelled


@pytest.mark.parametrize(
    ("vocabularies", "names"),
    [
        ([["Angry"], ["05Angry"], ["anger"], ["ANG"], ["01_Colère"], ["生气"]], ["anger"] * 6),
        ([["Stress"], ["stress"]], ["Stress"] * 2),
        ([["happy", "joy"], ["Happy"], ["happiness"]], ["happy", "joy", "happy", "happiness"]),
        ([["anger1", "anger2"], ["anger"]], ["anger1", "anger2", "anger"]),
        ([["not angry"], ["hot anger"], ["angry"]], ["not angry", "hot anger", "angry"]),
        ([["calm", "anxiety"], ["neutral", "fear"]], ["calm", "anxiety", "neutral", "fear"]),
        ([["class1"], ["class2"]], ["class1", "class2"]),
    ],
)
def test_which_labels_match(vocabularies, names):
    common = common_names(vocabularies)
    assert [common[label] for ours in vocabularies for label in ours] == names


BANGLA = [
    f"03-01-{code}-0{n}-03-{actor}.wav"
    for code in ("01-01", "03-02", "05-01")
    for n in (1, 3)
    for actor in ("03", "34")
]


def listed(*files, **settings):
    return read_manifest(Path("/nowhere"), list_files=lambda _: sorted(files), **settings)


def test_banglaser_is_not_taken_for_ravdess_even_beside_it():
    alone = listed(*BANGLA)
    assert alone.known_as == "banglaser"
    assert {utterance.file[6:8]: utterance.label for utterance in alone.usable} == {
        "01": "happiness",
        "03": "anger",
        "05": "neutral",
    }
    both = listed(*(f"b/{file}" for file in BANGLA), *(f"r/{file}" for file in RAVDESS))
    fives = {
        utterance.corpus: utterance.label
        for utterance in both.usable
        if "03-01-05" in utterance.file
    }
    assert fives == {"banglaser": "neutral", "ravdess": "anger"}


def test_names_that_fit_neither_are_not_guessed_at():
    files = *RAVDESS, "Actor_25/03-01-08-01-01-01-25.wav"
    assert "RAVDESS has 24 actors, unlike Actor_25/" in listed(*files).why_unlabelled
    assert listed(*files, layout="ravdess").usable[-1].label == "surprise"
