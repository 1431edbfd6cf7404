"""Each table of an evaluation, defined once."""

from pathlib import Path

from ser.evaluation.results import AnyResults
from ser.report.headings import table_of
from ser.report.presentation import Presentation, presentation_of
from ser.report.table import Column, Table


def tables(results: AnyResults, run: Path | None = None) -> dict[str, Table]:
    """The tables that these results have something for, by the name of their files.

    Commands name the `run` folder if it is given. The folder's own files cannot, since it may move.
    """
    presentation = presentation_of(results)
    all_tables = {**presentation.tables(run), "features": _features(presentation)}
    return {name: table for name, table in all_tables.items() if table.rows}


def _features(presentation: Presentation) -> Table:
    score = Column("score", "Fisher score", "{:.2f}".format)
    return table_of(
        "Strongest features",
        [Column("name", "Feature"), Column("family", "Family"), score],
        map(dict, presentation.results.strongest),
        "Scored on the training side of the first fold. A feature scores highly when it "
        f"{presentation.STRONG_FEATURE}.",
    )
