"""The files of `ser evaluate`: `predictions.csv`, `results.json` and the report."""

from pathlib import Path

from ser.evaluation import results
from ser.evaluation.held_out import Evaluation, prediction_rows
from ser.evaluation.results import AnyResults
from ser.runtime.text import csv_text
from ser.store.folder import Content

EVALUATION, RESULTS, PREDICTIONS = "evaluation", "results.json", "predictions.csv"
EVALUATION_FILES = tuple(
    f"{EVALUATION}/{name}"
    for name in (RESULTS, PREDICTIONS, "table.md", "table.csv", "table.tex", "report.html")
)


def result_files(
    described: AnyResults, evaluation: Evaluation, folder: Path, place: str, *, embed_audio: bool
) -> dict[str, Content]:
    """By name in the run `folder`, where they are bound for its sub-folder `place`."""
    from ser.report.documents import report_files  # Matplotlib is slow to import

    described.audio_embedded = embed_audio
    files = {
        PREDICTIONS: csv_text(prediction_rows(evaluation)),
        RESULTS: results.to_json(described),
        **report_files(described, folder / place, embed_audio=embed_audio),
    }
    return {f"{place}/{name}": content for name, content in files.items()}
