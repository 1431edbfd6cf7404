"""Codes, slips and different scales among ratings and other numbers."""

from pathlib import Path

import numpy as np
import pytest
from support import refusal, rows_of, run_ser

from ser.corpora import read_manifest
from ser.runtime.errors import SerError

RATED = {"target": ["arousal"]}
SCALES = {
    "1 to 5": lambda random, n: random.integers(1, 6, n),
    "1 to 7": lambda random, n: random.integers(1, 8, n),
    "1 to 9": lambda random, n: random.integers(1, 10, n),
    "0 to 4": lambda random, n: random.integers(0, 5, n),
    "odd points": lambda random, n: 2 * random.integers(0, 5, n) + 1,
    "means": lambda random, n: random.uniform(1, 5, n).round(2),
    "0 to 1": lambda random, n: random.uniform(0, 1, n).round(2),
    "0 to 100": lambda random, n: random.integers(0, 101, n),
    "-3 to 3": lambda random, n: random.integers(-3, 4, n),
    "-1 to 1": lambda random, n: random.uniform(-1, 1, n).round(1),
    "three points": lambda random, n: random.integers(-1, 2, n),
    "skewed -3 to 3": lambda random, n: random.normal(1.5, 1.1, n).round().clip(-3, 3),
    "skewed 0 to 100": lambda random, n: random.exponential(12, n).round().clip(0, 100),
    "mostly 0": lambda random, n: np.where(random.random(n) < 0.3, random.integers(0, 101, n), 0),
    "z-scores": lambda random, n: random.normal(size=n).round(3),
}


@pytest.mark.parametrize("scale", SCALES)
def test_real_scales_pass(read_rows, random, scale):
    for _ in range(5):
        rows = zip("ab" * 100, *(SCALES[scale](random, 200) for _ in range(3)), strict=True)
        manifest = read_rows("corpus,arousal_1,arousal_2,arousal_3", list(rows), **RATED)
        assert manifest.why_unlabelled is None


@pytest.mark.parametrize(
    ("scale", "odd"),
    [
        *((scale, [-1] * 10) for scale in ("1 to 5", "0 to 4", "0 to 1", "0 to 100", "means")),
        ("1 to 5", [998, 999]),
        ("0 to 100", [998, 999] * 40),
        ("1 to 7", [9] * 6),
        ("1 to 5", [8, 9] * 3),
        ("-3 to 3", [-99, 99]),
        ("means", [45]),
        ("1 to 9", [15]),
        ("0 to 100", [550]),
    ],
)
def test_codes_and_slips_stop_with_the_cell_and_the_setting(read_rows, random, scale, odd):
    values = SCALES[scale](random, 90).tolist()
    why = read_rows("arousal", odd + values, **RATED).why_unlabelled
    codes = [str(code) for code in sorted(set(odd))]
    assert f"line 2: {odd[0]} under arousal" in why
    assert f"corpus.missing={','.join(codes)}." in why

    settled = read_rows("arousal", values + odd, missing=codes, **RATED)
    assert settled.why_unlabelled is None
    assert sorted(row.targets["arousal"] for row in settled.usable) == sorted(values)
    meant = read_rows("arousal", values + odd, scale={"arousal": (-99, 999)}, **RATED)
    assert (meant.why_unlabelled, len(meant.usable)) == (None, 90 + len(odd))


@pytest.mark.parametrize("highest", [[96], [97], [98], [99], [97, 98, 99]])
@pytest.mark.parametrize("codes", [[999], [998, 999]])
def test_a_rating_that_looks_like_a_code_hides_no_code(read_rows, highest, codes):
    ratings = [*range(5, 95), *highest]
    why = read_rows("arousal", codes * 30 + ratings, **RATED).why_unlabelled
    assert f"go from 5 to {highest[-1]}." in why
    assert f"corpus.missing={','.join(map(str, codes))}." in why

    settled = read_rows("arousal", codes * 30 + ratings, missing=list(map(str, codes)), **RATED)
    assert settled.why_unlabelled is None
    assert sorted(row.targets["arousal"] for row in settled.usable) == ratings


def means_of_three(low, high):
    return [round(total / 3, 2) for total in range(3 * low, 3 * high + 1)] * 3


@pytest.mark.parametrize(
    ("low", "high", "slip"),
    [(1, 7, 25), (1, 5, 15), (1, 7, 15), (0, 4, 15), (1, 7, 23.3), (-3, 3, -15)],
)
def test_a_mean_without_its_decimal_point_stops(read_rows, low, high, slip):
    why = read_rows("arousal", [slip, *means_of_three(low, high)], **RATED).why_unlabelled
    assert f"line 2: {slip} under arousal lies apart" in why
    assert f"go from {low} to {high}." in why


@pytest.mark.parametrize(
    ("low", "high", "tail"),
    [(0, 9, [14]), (0, 30, [85]), (0, 5, [0.33] * 50 + [13]), (0, 5, [11, 13, 16])],
)
def test_a_long_tail_of_means_passes(read_rows, low, high, tail):
    assert read_rows("arousal", means_of_three(low, high) + tail, **RATED).why_unlabelled is None


def test_a_stated_scale_refuses_what_is_not_on_it(read_rows):
    why = read_rows("arousal", [1, 0, 5], scale={"all": (1, 5)}, **RATED).why_unlabelled
    assert "line 3: 0 under arousal is outside corpus.scale, 1 to 5" in why
    with pytest.raises(SerError, match="Did you mean 'arousal'"):
        read_rows("arousal", [1, 5], scale={"arosal": (1, 5)}, **RATED)


def test_one_rater_on_a_scale_around_zero(read_rows, random):
    ratings = random.integers(1, 6, size=(60, 3))
    header = "arousal_1,arousal_2,arousal_3"
    why = read_rows(header, (ratings - [0, 0, 3]).tolist(), **RATED).why_unlabelled
    assert "under arousal_3 seems to be on another scale" in why
    cheerful = np.c_[ratings[:, :2] - 3, random.integers(1, 3, size=60)]
    assert read_rows(header, cheerful.tolist(), **RATED).why_unlabelled is None


@pytest.mark.parametrize(
    ("usual", "other"), [("1 to 5", "0 to 100"), ("0 to 100", "1 to 5"), ("1 to 5", "1 to 9")]
)
def test_one_rater_on_another_scale(read_rows, random, usual, other):
    rows = list(zip(*(SCALES[name](random, 60) for name in (usual, usual, other)), strict=True))
    wide = read_rows("arousal_1,arousal_2,arousal_3", rows, **RATED)
    assert "under arousal_3 seems to be on another scale" in wide.why_unlabelled
    answers = [(f"{n}.wav", *a) for n, row in enumerate(rows) for a in zip("xyz", row, strict=True)]
    assert "z rated from" in read_rows("file,rater,arousal", answers, **RATED).why_unlabelled


def test_codes_among_numbered_classes_and_counts_of_votes(read_rows):
    for code in (-1, 99):
        classes = [0, 1, 2, 3, code]
        assert f"line 6: {code} under label" in read_rows("label", classes).why_unlabelled
        assert len(read_rows("label", classes, missing=[str(code)]).usable) == 4
    counts, voted = [(3, 1), (0, 4), (2, 999)], {"votes": ["A", "B"]}
    assert "line 4: 999 under B" in read_rows("A,B", counts, **voted).why_unlabelled
    assert read_rows("A,B", counts, missing=["999"], **voted).usable[2].votes == {"A": 2}


@pytest.mark.parametrize("code", [-1, 999])
def test_a_code_among_ages_stops_a_breakdown(corpus, scratch, code):
    Path("s.csv").write_text(f"speaker,age\nspeaker0,25\nspeaker2,31\nspeaker3,44\nspeaker5,{code}")
    settings = "--set", "corpus.speakers=s.csv", "--set", "evaluation.by=age"
    assert f"(speaker speaker5): {code} under age" in refusal("evaluate", corpus, *settings)
    run_ser("extract", corpus, *settings, "--set", f"corpus.missing={code}")
    assert {row["age"] for row in rows_of(Path("ser-run/manifest.csv"))} == {"25", "31", "44", ""}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("1 to 5", "1 to 9"),
        ("1 to 5", "1 to 7"),
        ("1 to 7", "1 to 9"),
        ("1 to 5", "0 to 4"),
        ("-1 to 1", "-3 to 3"),
    ],
)
def test_corpora_on_different_scales_stop(read_rows, random, first, second):
    rows = [(c, v) for c, name in (("a", first), ("b", second)) for v in SCALES[name](random, 60)]
    why = read_rows("corpus,arousal", rows, **RATED).why_unlabelled
    assert "different scales" in why
    assert "corpus.scale.b=" in why


def test_folders_on_different_scales_are_converted_once_those_are_stated(tmp_path):
    ratings = {"crowd": [1, 5, 9], "lab": [1, 2, 5]}
    rows = (f"{name}/{n}.wav,{v}\n" for name in ratings for n, v in enumerate(ratings[name]))
    (tmp_path / "t.csv").write_text("file,arousal\n" + "".join(rows))

    def read(**scale):
        return read_manifest(
            *(tmp_path / name for name in ratings),
            tables=[tmp_path / "t.csv"],
            list_files=lambda _: ["0.wav", "1.wav", "2.wav"],
            scale=scale,
            **RATED,
        )

    def values(**scale):
        return [row.targets["arousal"] for row in read(**scale).usable]

    assert "different scales" in read().why_unlabelled
    assert values(lab=(1, 5), crowd=(1, 9)) == [1, 5, 9, 1, 3, 9]
    assert values(all=(1, 5), crowd=(1, 9)) == [1, 3, 5, 1, 2, 5]
    assert values(all=(1, 9)) == [1, 5, 9, 1, 2, 5]
    with pytest.raises(SerError, match="no scale of arousal for lab"):
        read(crowd=(1, 9))


def test_inspect_lists_a_code_as_a_problem_and_a_run_stops(corpus, scratch):
    files = sorted(path.relative_to(corpus).as_posix() for path in corpus.glob("*/*/*.wav"))
    rows = (f"{file},{1 + n % 5 if n % 10 else -1}\n" for n, file in enumerate(files))
    Path("t.csv").write_text("file,arousal\n" + "".join(rows))
    given = corpus, "--labels", "t.csv", "--set", "corpus.target=arousal"
    assert "corpus.missing=-1" in run_ser("inspect", *given).stdout.partition("Problems")[2]
    assert "line 2: -1 under arousal" in refusal("run", *given)
    for scale in ("corpus.scale=1,5", "corpus.scale=[1, 5]", "corpus.scale.arousal=1..5"):
        assert "outside corpus.scale, 1 to 5" in refusal("run", *given, "--set", scale, "-o", scale)
    run_ser("extract", *given, "--set", "corpus.missing=-1", "--set", "corpus.scale=1,5")
    run_ser("extract", "-c", "ser-run/config.yaml", "-o", "again")
    assert {row["arousal"][:1] for row in rows_of(Path("again/manifest.csv"))} == {"", *"12345"}
