"""Each table of an evaluation, defined once."""

from pathlib import Path

from ser.evaluation.results import AnyResults, Results
from ser.report.headings import table_of
from ser.report.label_tables import label_tables
from ser.report.people import people_tables
from ser.report.rating_tables import rating_tables
from ser.report.table import Column, Table


def tables(results: AnyResults, run: Path | None = None) -> dict[str, Table]:
    """Those that these results have something for, by the name of their files.

    Commands name the `run` folder if it is given. The folder's own files cannot, since it may move.
    """
    own = label_tables(results, run) if isinstance(results, Results) else rating_tables(results)
    made = {"methods": own["methods"]} | people_tables(results) | own
    return {name: it for name, it in (made | {"features": _features(results)}).items() if it.rows}


def _features(results: AnyResults) -> Table:
    score = Column("score", "Fisher score", "{:.2f}".format)
    highly = "varies much between emotions and little within them"
    return table_of(
        "Strongest features",
        [Column("name", "Feature"), Column("family", "Family"), score],
        map(dict, results.strongest),
        "Scored on the training side of the first fold. A feature scores highly when it "
        f"{highly if isinstance(results, Results) else 'rises or falls with the ratings'}.",
    )
