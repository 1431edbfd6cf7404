import csv
import io
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from ser.report import markup
from ser.report.latex import latex
from ser.report.tabulate import tables
from ser.runtime.text import printable, unguard_cell


def test_csv_has_one_figure_in_each_cell(results):
    assert markup.csv(tables(results)["methods"], protocol="LOSO").splitlines()[:3] == [
        "method,dimension,wa,wa_interval_low,wa_interval_high,ua,ua_interval_low,"
        "ua_interval_high,f1,f1_interval_low,f1_interval_high,p_holm,protocol",
        "klddp,2,76.0,71.0,80.0,75.0,70.0,79.0,74.0,69.0,78.0,,LOSO",
        "pca,2,61.0,56.0,65.0,60.0,55.0,64.0,59.0,54.0,63.0,0.0004,LOSO",
    ]


def test_csv_says_which_figures_come_from_the_test_curve(results):
    [row] = csv.DictReader(io.StringIO(markup.csv(tables(results)["paper"])))
    assert (row["test_curve_best_rate"], row["nested_rate"]) == ("78.0", "76.0")


def test_labels_are_guarded_in_csv_and_read_back(hostile):
    header, *rows = csv.reader(io.StringIO(markup.csv(tables(hostile)["confusion"], protocol="")))
    assert rows[0][:4] == ["'=1+1", "3", "1", "0"]
    assert [unguard_cell(row[0]) for row in rows] == hostile.labels
    assert list(map(unguard_cell, header[1:-1])) == hostile.labels


def test_labels_stay_text_in_markdown(hostile):
    page = MarkdownIt().enable("table").render(markup.markdown(tables(hostile)["emotions"], "<p>"))
    rows = ElementTree.fromstring(f"<div>{page}</div>").findall(".//tbody/tr")
    assert [[cell.text for cell in row] for row in rows] == [
        [printable(label), "4", "75.0", "70.0", "72.4"] for label in hostile.labels
    ]


def test_latex_rows(make_results):
    made = tables(make_results(["a_b&c", "[Är]怒"]))
    assert r"a\_b\&c & 3 & 1 \\" in latex(made["confusion"], "")
    assert r"{[}\"{A}r{]}{[U+6012]} & 1 & 3 \\" in latex(made["confusion"], "")
    assert r"59.0 & 54.0--63.0 & \textless{}0.001 \\" in latex(made["methods"], "")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on PATH")
@pytest.mark.parametrize("name", ["methods", "paper", "speakers", "confusion"])
def test_latex_compiles_and_fits_the_page(hostile, name, tmp_path):
    every_letter = " ".join(map(chr, range(32, 0x180)))
    protocol = every_letter if name == "methods" else "LOSO"
    (tmp_path / "table.tex").write_text(latex(tables(hostile)[name], protocol), "ascii")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "table.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout
    assert "too large" not in done.stdout
