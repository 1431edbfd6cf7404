"""Every file of an evaluation that is meant for people."""

from dataclasses import replace
from pathlib import Path

from ser.evaluation.results import AnyResults
from ser.report import wording
from ser.report.figures import figures
from ser.report.latex import latex
from ser.report.markup import csv, markdown
from ser.report.page import page
from ser.report.tabulate import tables


def report_files(results: AnyResults, place: Path, *, embed_audio: bool) -> dict[str, str | bytes]:
    """By name within `place`, the folder that they are bound for. Nothing is written."""
    tabled, drawn = tables(results), figures(results)
    files: dict[str, str | bytes] = {f"figures/{name}": content for name, content in drawn.items()}
    protocol, features = results.protocol.description, wording.features(results)
    caption = f"{protocol} Features: {features}."
    for name, table in tabled.items():
        stem = "table" if name == "methods" else f"tables/{name}"
        # A table in a file of its own must say what the page says once, at its top.
        corpus = f"Corpus: {wording.corpus_name(results)}, {wording.corpus_size(results)}."
        alone = replace(table, notes=[*table.notes, corpus, *wording.caveats(results)])
        files[f"{stem}.md"], files[f"{stem}.tex"] = markdown(alone, caption), latex(alone, caption)
        files[f"{stem}.csv"] = csv(alone, protocol=protocol, features=features)
    files["report.html"] = page(results, tabled, drawn, place, embed_audio=embed_audio)
    return files
