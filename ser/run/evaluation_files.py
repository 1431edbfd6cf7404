"""The files of `ser evaluate`: `predictions.csv`, `results.json` and the report."""

from pathlib import Path

from ser.evaluation.held_out import Evaluation
from ser.evaluation.prediction_rows import prediction_rows
from ser.evaluation.results import AnyResults, to_json
from ser.runtime.text import csv_text
from ser.store.folder import Content

EVALUATION = "evaluation"
RESULTS = "results.json"
PREDICTIONS = "predictions.csv"
EVALUATION_FILES = tuple(
    f"{EVALUATION}/{name}"
    for name in (RESULTS, PREDICTIONS, "table.md", "table.csv", "table.tex", "report.html")
)


def result_files(
    results: AnyResults, evaluation: Evaluation, folder: Path, place: str
) -> dict[str, Content]:
    """The files' contents by their names in the run `folder`, all in its sub-folder `place`."""
    from ser.report.documents import report_files  # Matplotlib is slow to import

    files = {
        PREDICTIONS: csv_text(prediction_rows(evaluation)),
        RESULTS: to_json(results),
        **report_files(results, folder / place, embed_audio=results.audio_embedded),
    }
    return {f"{place}/{name}": content for name, content in files.items()}
