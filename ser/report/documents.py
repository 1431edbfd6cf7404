"""Every file of an evaluation that is meant for people."""

from dataclasses import replace
from pathlib import Path

from ser.evaluation.results import AnyResults
from ser.report import wording
from ser.report.figures import figures
from ser.report.latex import latex
from ser.report.markup import csv, markdown
from ser.report.page import page
from ser.report.presentation import presentation_of
from ser.report.tabulate import tables


def report_files(results: AnyResults, place: Path, *, embed_audio: bool) -> dict[str, str | bytes]:
    """The files' contents, by name within the folder `place`. Nothing is written."""
    protocol, features = results.protocol.description, wording.features(results)
    caption = f"{protocol} Features: {features}."
    # A table in a file of its own must say what the page says once, at its top.
    corpus = f"Corpus: {wording.corpus_name(results)}, {presentation_of(results).corpus_size}."
    page_notes = [corpus, *wording.caveats(results)]

    all_tables, pictures = tables(results), figures(results)
    files: dict[str, str | bytes] = {f"figures/{name}": data for name, data in pictures.items()}
    for name, table in all_tables.items():
        stem = "table" if name == "methods" else f"tables/{name}"
        alone = replace(table, notes=[*table.notes, *page_notes])
        files[f"{stem}.md"] = markdown(alone, caption)
        files[f"{stem}.tex"] = latex(alone, caption)
        files[f"{stem}.csv"] = csv(alone, protocol=protocol, features=features)
    files["report.html"] = page(results, all_tables, pictures, place, embed_audio=embed_audio)
    return files
