"""Known corpora, folder trees, patterns and the choice of labels, on empty files."""

import os
import subprocess
import sys
import wave
from collections import Counter
from pathlib import Path

import pytest

from ser.corpora import LAYOUTS, emodb_problems, find_audio, read_manifest, speaker_from_name
from ser.runtime.errors import SerError


def make(root, *files):
    for file in files:
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).touch()
    return root


def outcome(corpus):
    return {r.file: r.left_out or (r.label, r.speaker) for r in corpus.utterances}


def test_audio_is_found_without_clutter_and_links_do_not_loop(tmp_path):
    wanted = ["a.WAV", "z/b.m4a", "z/é 中/c.Opus"]
    clutter = ["._a.wav", ".git/x.wav", "__MACOSX/x.wav", "notes.txt", "wav"]
    root = make(tmp_path / "root", *wanted, *clutter)
    (root / "z/loop").symlink_to(root)
    (root / "alias").symlink_to(root / "z")
    (root / "self").symlink_to(root / "self")
    (root / "far").symlink_to(make(tmp_path / "elsewhere", "d.flac"))
    assert find_audio(root) == [root / file for file in sorted([*wanted, "far/d.flac"])]


def test_an_unreadable_folder_is_reported(tmp_path, monkeypatch):
    def scandir(folder, real=os.scandir):  # permissions do not bind root
        if Path(folder).name == "locked":
            raise PermissionError(13, "Permission denied")
        return real(folder)

    monkeypatch.setattr(os, "scandir", scandir)
    with pytest.raises(SerError, match="locked: Permission denied"):
        find_audio(make(tmp_path, "a.wav", "locked/b.wav"))


@pytest.mark.parametrize(
    ("name", "message"), [("gone", "does not exist"), ("a.txt", "is a file"), (".", "no audio")]
)
def test_a_source_without_recordings(tmp_path, name, message):
    with pytest.raises(SerError, match=message):
        read_manifest(make(tmp_path, "a.txt") / name)


@pytest.mark.parametrize(
    ("name", "speakers", "left_out"),
    [("casia", 4, 0), ("cremad", 91, 0), ("enterface", 42, 6), ("savee", 4, 0), ("tess", 2, 0)],
)
def test_real_listings(shared_data, tmp_path, name, speakers, left_out):
    lines = (shared_data / "layouts" / f"{name}.tsv").read_text().splitlines()[1:]
    codes = dict(line.split("\t") for line in lines)
    corpus = LAYOUTS[name].read(tmp_path, list(codes))
    used = [r for r in corpus.utterances if not r.left_out]
    assert (len(used), len({r.speaker for r in used})) == (len(codes) - left_out, speakers)
    assert all(r.label.startswith(codes[r.file].lower()[:2].replace("ps", "su")) for r in used)
    assert read_manifest(make(tmp_path, *list(codes)[::37])).layout == name


def test_real_iemocap_listing(shared_data, tmp_path):
    lines = (shared_data / "layouts" / "iemocap.tsv").read_text().splitlines()[1::7]
    codes = dict(line.split("\t") for line in lines)
    make(tmp_path, *codes)
    assert "EmoEvaluation" in read_manifest(tmp_path).why_unlabelled
    undecided = next(iter(codes))
    for file, code in (codes | {undecided: "xxx"}).items():
        session, _, _, dialog, name = file.split("/")
        notes = f"{session}/dialog/EmoEvaluation/{dialog}.txt"
        with (make(tmp_path, notes) / notes).open("a") as out:
            out.write(f"[6.29 - 8.23]\t{name[:-4]}\t{code}\t[2.5, 2.5, 2.5]\nC-E2:\tNeutral;\t()\n")
    found = outcome(read_manifest(tmp_path, merge={"happiness": ["excitement"]}))
    assert found.pop(undecided) == "annotators disagree"
    for file, (label, speaker) in found.items():
        assert (label[:3], speaker) == (
            codes[file].replace("exc", "hap"),
            f"Ses0{file[7]}{file[-8]}",
        )
    assert read_manifest(tmp_path / "Session2/sentences/wav").why_unlabelled is None


def test_real_emodb_and_ravdess(shared_data):
    emodb = read_manifest(shared_data / "emodb").utterances
    assert Counter(r.label for r in emodb) == {
        **{"anger": 127, "boredom": 81, "disgust": 46, "fear": 69},
        **{"happiness": 71, "neutral": 79, "sadness": 62},
    }
    by_table = read_manifest(shared_data / "ravdess", tables=[shared_data / "ravdess-folds.csv"])
    assert outcome(by_table) == outcome(read_manifest(shared_data / "ravdess"))
    assert (by_table.known_as, len({r.fold for r in by_table.utterances})) == ("ravdess", 6)


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        (
            "ravdess",
            {
                "Actor_12/03-01-06-01-02-01-12.wav": ("fear", "12"),
                "Actor_12/01-01-06-01-02-01-12.mp4": "second copy",
                "Actor_12/01-01-05-01-02-01-12.mp4": ("anger", "12"),
                "Actor_12/02-01-06-01-02-01-12.mp4": "video without sound",
                "Actor_12/03-02-06-01-02-01-12.wav": "song",
                "A/Actor_12/03-01-06-01-02-01-12.wav": "second copy",
                "intro.mp3": "does not follow the naming",
            },
        ),
        ("ravdess", {"03-02-02-01-02-01-12.wav": ("calm", "12")}),
        ("emodb", {"x/03a01Aa.MP3": ("fear", "03"), "x/08b10Fd.flac": ("happiness", "08")}),
        (
            "enterface",
            {
                "subject 11/anger/sentence 1/s12_an_1.avi": ("anger", "11"),
                "subject 12/anger/sentence 1/s12_an_1.avi": ("anger", "12"),
                "subject 6/fear/s6_fe.avi": "not cut into sentences",
            },
        ),
        ("savee", {"DC/sa01.wav": ("sadness", "DC"), "JE/sa01.wav": ("sadness", "JE")}),
        ("tess", {"OA_bite_ps.wav": ("surprise", "OAF"), "x/OAF_bite_ps.wav": "second copy"}),
        (
            "cremad",
            {"1040_ITH_SAD_X.wav": ("sadness", "1040"), "1040_ITH_SAD_X.mp3": "second copy"},
        ),
        ("casia", {"ZhaoZuoxiang/Angry/201.wav": ("anger", "zhaozuoxiang")}),
        ("emotion", {"01_Colère/a.wav": ("01_Colère", None), "02_joie/a.wav": ("02_joie", None)}),
        ("emotion", {"生气/a.wav": ("生气", None), "高兴/a.wav": ("高兴", None)}),
        ("emotion", {"angry/a.wav": ("angry", None), "other/a.wav": ("other", None)}),
        ("emotion", {"low/1/a.wav": ("low", None), "high/2/a.wav": ("high", None)}),
        (
            "emotion",
            {
                "set/train/sad/a.wav": ("sad", None),
                "set/train/sad/more/b.wav": ("sad", None),
                "set/test/Sad/a.wav": ("sad", None),
                "set/test/happy/a.wav": ("happy", None),
                "set/test/wistful/a.wav": ("wistful", None),
                "set/a.wav": "does not follow the naming",
            },
        ),
        (
            "speaker/emotion",
            {"female/Joy/sad/a.wav": ("sad", "Joy"), "male/Al/wav/mad/a.wav": ("mad", "Al")},
        ),
        (
            "emotion/speaker",
            {
                "sad/03/a.wav": ("sad", "03"),
                "joy/3/a.wav": ("joy", "03"),
                "joy/4/a.wav": ("joy", "4"),
            },
        ),
        ("unlabelled", {"Joy/a.wav": (None, None), "Mark/a.wav": (None, None)}),
        ("unlabelled", {"stress/ann/a.wav": (None, None), "stress/bob/a.wav": (None, None)}),
        ("unlabelled", {"ann_sad/a.wav": (None, None), "bob_happy/a.wav": (None, None)}),
        # Known names in the user's folders: canonical labels only if the two agree.
        ("emodb", {"mad/03a01Wa.wav": ("anger", "03"), "sad/08a01Ta.wav": ("sadness", "08")}),
        ("emotion", {"high/03a01Wa.wav": ("high", "03"), "low/08a01Wa.wav": ("low", "08")}),
    ],
)
def test_layouts_are_recognised(tmp_path, layout, expected):
    corpus = read_manifest(make(tmp_path, *expected))
    assert (corpus.layout, outcome(corpus)) == (layout, expected)


def test_a_known_corpus_is_recognised_from_inside(tmp_path):
    make(tmp_path, "wangzhe/sad/201.wav", "KL/h01.wav")
    assert outcome(read_manifest(tmp_path / "wangzhe/sad")) == {"201.wav": ("sadness", "wangzhe")}
    assert speaker_from_name(tmp_path / "KL/h01.wav") == "KL"
    assert speaker_from_name(tmp_path / "h01.wav") is None


def test_undecidable_folders_are_read_as_the_user_says(tmp_path):
    make(tmp_path, "all/ann/red/a.wav", "all/bob/blue/a.wav")
    assert "--set corpus.layout=speaker/emotion" in read_manifest(tmp_path).why_unlabelled
    for layout, first in {
        "speaker/emotion": ("red", "ann"),
        "emotion/speaker": ("ann", "red"),
        "emotion": ("ann", None),
        "speaker": (None, "ann"),
    }.items():
        assert outcome(read_manifest(tmp_path, layout=layout))["all/ann/red/a.wav"] == first


@pytest.mark.parametrize(
    ("pattern", "file", "expected"),
    [
        ("{speaker}_{label}_*", "x/ann_sad_1_b.wav", ("sad", "ann")),
        ("{speaker}-{emotion}.wav", "ann-very sad.WAV", ("very sad", "ann")),
        ("{speaker}/**/* ({label})", "ann/x/y/1 (sad).flac", ("sad", "ann")),
        ("??a??{label}?", "03a01Wa.wav", ("W", "03")),
    ],
)
def test_patterns(tmp_path, pattern, file, expected):
    corpus = read_manifest(make(tmp_path, file), pattern=pattern)
    assert outcome(corpus) == {file: expected}


def test_merge_comes_before_keep_and_exclude_ignores_extensions(tmp_path):
    make(tmp_path, "joy/a.wav", "Happy/b.wav", "sad/c.flac", "sad/d.wav", "calm/d.wav", "sad/e.wav")
    corpus = read_manifest(
        tmp_path,
        merge={"happy": ["JOY"]},
        keep=["happy", "sad"],
        exclude=["c.wav", "sad\\d", "absent.wav"],
    )
    assert outcome(corpus) == {
        "joy/a.wav": ("happy", None),
        "Happy/b.wav": ("happy", None),
        "sad/c.flac": "in corpus.exclude",
        "sad/d.wav": "in corpus.exclude",
        "sad/e.wav": ("sad", None),
        "calm/d.wav": "label not kept",
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"drop": ["hapy"]}, "corpus.drop.*Did you mean 'happy'"),
        ({"merge": {"x": ["sda"]}}, "corpus.merge.*Did you mean 'sad'"),
        ({"merge": {"x": ["sad"], "y": ["sad"]}}, "both 'x' and 'y'"),
        ({"merge": {"x": ["sad"]}, "keep": ["sad"]}, "corpus.keep: no recording"),
        ({"keep": ["sad"], "drop": ["Sad"]}, "both corpus.keep and corpus.drop"),
        ({"drop": ["sad", "happy"]}, "every label"),
        ({"layout": "speaker", "keep": ["sad"]}, "corpus.keep needs labels"),
        ({"layout": "emdb"}, "Did you mean 'emodb'"),
        ({"layout": "emodb"}, "03a01Wa.wav.*happy/a.wav"),
        ({"layout": "speaker/emotion"}, "no such folders"),
        ({"layout": "emotion", "tables": [Path("t.csv")]}, "Remove one"),
        ({"pattern": "{label}", "tables": [Path("t.csv")]}, "Remove one"),
        ({"pattern": "{label}", "layout": "speaker"}, "Remove one"),
        ({"pattern": "{lable}_*"}, "Did you mean '{label}'"),
        ({"pattern": "{label_*"}, "unmatched"),
        ({"pattern": "{label}_*"}, "matches no file"),
    ],
)
def test_settings_that_cannot_be_followed(tmp_path, settings, message):
    with pytest.raises(SerError, match=message):
        read_manifest(make(tmp_path, "happy/a.wav", "sad/b.wav"), **settings)


def test_emodb_problems(shared_data):
    seconds = {}
    for path in find_audio(shared_data / "emodb"):
        with wave.open(str(path)) as sound:
            seconds[path.name] = sound.getnframes() / sound.getframerate()
    assert emodb_problems(seconds) == []
    for damaged, problem in [
        (dict(list(seconds.items())[:500]), "incomplete: 500"),
        ({name: min(length, 2) for name, length in seconds.items()}, "end at 2.0 s"),
        ({name: length - 0.3 for name, length in seconds.items()}, "s of 1,487 s"),
    ]:
        assert [problem in text for text in emodb_problems(damaged)] == [True]


def test_importing_loads_nothing_heavy():
    heavy = "{'numpy', 'openpyxl', 'charset_normalizer', 'urllib.request'}"
    code = f"import sys, ser.corpora.emodb_download; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
