"""What labels and ratings share in the tables about people: groups of speakers, and the raters."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ser.evaluation.results import AnyResults, Breakdown, Raters
from ser.report.headings import RECORDINGS, coefficient, table_of, with_interval
from ser.report.table import Column, Table

_MAX_NAME_CHARACTERS = 40


def breakdown_name(column: str) -> str:
    """The name of the table for a column of `evaluation.by`, fit for a file."""
    stem = re.sub(r"\W+", "-", column.casefold()).strip("-")
    return f"by-{stem[:_MAX_NAME_CHARACTERS]}"


def size_columns(results: AnyResults) -> list[Column]:
    """The columns that say how large each group of a breakdown is."""
    if results.corpus.speakers:
        return [RECORDINGS, Column("speakers", "Speakers", str)]
    return [RECORDINGS]


def breakdown_notes(results: AnyResults, breakdown: Breakdown[Any]) -> list[str]:
    resampled = results.protocol.resampled
    notes = [f"Intervals resample {resampled}."]
    if resampled == "speakers" and any(group.speakers < 2 for group in breakdown.groups.values()):
        notes.append("Those of a group with one speaker resample recordings.")
    return notes


def gaps_table(results: AnyResults, headline: Column) -> Table:
    """Each breakdown's gap in the headline rate."""
    columns = [
        Column("column", "By"),
        Column("best", "Best"),
        Column("worst", "Worst"),
        *with_interval(Column("gap", "Gap", headline.show)),
    ]
    records = []
    for column, breakdown in results.by.items():
        if gap := breakdown.gap:
            sides = {"column": column, "best": gap.best, "worst": gap.worst}
            records.append({**sides, "gap": gap.difference, "gap_interval": gap.interval})
    return table_of(
        f"Gaps in {headline.heading} between groups, {results.primary}",
        columns,
        records,
        "The best group less the worst. The interval allows for their being picked from all the "
        "pairs. Where it includes 0, the gap may be chance. A group of one speaker gives none.",
    )


def raters_table(
    by_target: Mapping[str, Raters[Any]],
    rates: Sequence[Column],
    *,
    method: str,
    consensus: str,
    more_notes: Sequence[str] = (),
) -> Table:
    """One rater beside the `method`, both scored against the `consensus` of the other raters."""
    records = []
    for target, raters in by_target.items():
        about = {"scored": "one rater", "target": target, "alpha": raters.alpha}
        records.append(about | dict(raters.one_rater))
        records.append({"scored": method, "target": target} | dict(raters.model))
    notes = []
    if by_target:
        first = next(iter(by_target.values()))
        notes.append(
            f"Each rater in turn is scored against the {consensus} of the others, and the model "
            "against the same. Alpha: Krippendorff's, the raters' agreement; 1 is perfect and 0 is "
            f"chance. It is over {first.recordings:,} recordings, with {first.answers:.1f} answers "
            "each."
        )
    columns = [Column("scored", "Scored"), *rates, Column("alpha", "Alpha", coefficient)]
    return table_of("The raters beside the model", columns, records, *notes, *more_notes)
