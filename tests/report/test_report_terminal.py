from collections import Counter
from dataclasses import replace

from rich.cells import cell_len

from ser.report.plain import show
from ser.report.survey import Survey, print_survey
from ser.report.table import Column, Table
from ser.report.terminal import print_results


def rows(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_every_table_has_its_figures_and_its_protocol(results, capsys):
    print_results(results)
    out = capsys.readouterr().out
    assert {
        "pca 2 61.0 56.0-65.0 60.0 55.0-64.0 59.0 54.0-63.0 <0.001",
        "Published Read off the test curve Nested",
        "klddp 76.59 8 78.00 2 76.00 1",
        "klddp-t0 no diffusion 73.5 72.5 -2.5 0.250",
        "anger 4 75.0 70.0 72.4",
        "08 1001 50.0 40.0",
        "fear 1 3",
        "- Left out 2 recordings: silent.",
    } <= set(rows(out))
    assert (
        rows(out).count("Speaker-dependent, with per-speaker normalisation. Features: prosodic")
        == 6
    )
    assert "Calibration error of klddp: 0.057" in out
    assert out.isascii()


def test_the_gmm_table_on_a_corpus_without_published_figures(results, capsys):
    results.paper.name, results.paper.components_for_90 = "gmm-svm", 260
    (row,) = results.paper.rows
    row.published_rate = row.published_dimension = None
    row.standard_hit_rate, row.minimum_dimension = 74.1, 1.6
    print_results(results)
    assert {
        "klddp - - 74.10 1.6 78.00 2 76.00 1",
        "Principal components for 90% of the contribution: 260.",
        "The paper has no figures for these methods on this corpus.",
    } <= set(rows(capsys.readouterr().out))


def test_large_hostile_results_fit_and_lose_nothing(hostile, capsys):
    print_results(hostile)
    out = capsys.readouterr().out
    assert max(map(cell_len, out.splitlines())) <= 80
    assert "\x1b" not in out
    assert {r"\x1b[31m", "[red]", "愤怒", *map(str, range(1000, 1091))} <= set(out.split())
    matrix = out[out.index("Confusion matrix") : out.index("Rows are true")]
    assert matrix.split().count("0") == 20 * 18


def test_many_speakers_are_set_side_by_side(make_results, capsys):
    print_results(make_results(speakers=[f"s{i}" for i in range(91)]))
    assert {"s0 1000 50.0 40.0 s46 1046 50.0 40.0", "s45 1045 50.0 40.0"} <= set(
        rows(capsys.readouterr().out)
    )


SURVEY = Survey(
    source="wavs",
    layout="speaker/emotion",
    found=5,
    durations=[1.0, 2.0, 3.0, 84.0],
    rates={16000: 3, 8000: 1},
    channels={1: 4},
    corpora={},
    labels={"[red]": 3, "fear": 1},
    speakers={"03": Counter({"[red]": 2}), "08": Counter({"[red]": 1, "fear": 1})},
    notes=[],
    problems=["1 recording clipped: \x1b.wav"],
)


def test_survey(capsys):
    print_survey(SURVEY)
    assert {
        "Recordings: 4 usable of 5 found",
        "Duration: 1.5 min in all; each 1.00 to 84.00 s, median 2.50 s",
        "Sample rates: 16000 Hz (3 recordings), 8000 Hz (1 recording)",
        "[red] 3 75%",
        "03 2 2 0",
        r"- 1 recording clipped: \x1b.wav",
    } <= set(rows(capsys.readouterr().out))


def test_survey_with_nothing_usable(capsys):
    print_survey(replace(SURVEY, durations=[], labels={}, speakers={}))
    assert "Recordings: 0 usable of 5 found" in rows(capsys.readouterr().out)


def test_groups_of_columns_stay_in_step_beside_a_folded_name(capsys):
    columns = [
        Column("name", "Name"),
        Column("a", "A", str, "Left"),
        Column("b", "B", str, "Right"),
    ]
    show(Table("Title", columns, [["word " * 8, 1, 2], ["short", 3, 4]]))
    assert "short 3 4" in rows(capsys.readouterr().out)
