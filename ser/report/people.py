"""The tables about people, for labels and ratings alike: groups of speakers, and the raters."""

import re
from typing import Any

from ser.evaluation.results import AnyResults, Breakdown, Raters, RatingResults, Results
from ser.report.headings import (
    CCC,
    F1,
    RECORDINGS,
    RMSE,
    UA,
    WA,
    R,
    named,
    table_of,
    with_interval,
)
from ser.report.rating_tables import by_target, target_column
from ser.report.table import Column, Table


def people_tables(results: AnyResults) -> dict[str, Table]:
    made = {"raters": _raters(results), "gaps": _gaps(results)}
    for name, breakdown in results.by.items():
        stem = re.sub(r"\W+", "-", name.casefold()).strip("-")[:40]
        made[f"by-{stem}"] = _breakdown(results, name, breakdown)
    return made


def _breakdown(results: AnyResults, name: str, breakdown: Breakdown[Any]) -> Table:
    first, size = Column("group", name), [RECORDINGS]
    if results.corpus.speakers:
        size.append(Column("speakers", "Speakers", str))
    notes = [f"Intervals resample {results.protocol.resampled}."]
    if results.protocol.resampled == "speakers" and any(
        group.speakers < 2 for group in breakdown.groups.values()
    ):
        notes.append("Those of a group with one speaker resample recordings.")
    if isinstance(results, RatingResults):
        columns = [first, *target_column(results.targets), *size, *with_interval(CCC), R, RMSE]
        title, records = (
            f"Ratings by {name}, {results.primary}",
            by_target("group", breakdown.groups),
        )
    else:
        columns = [first, *size, *with_interval(WA, UA)]
        title, records = f"Rates by {name}, {results.primary} (%)", named("group", breakdown.groups)
    return table_of(title, columns, records, *notes)


def _gaps(results: AnyResults) -> Table:
    figure = UA if isinstance(results, Results) else CCC
    sides = [Column("column", "By"), Column("best", "Best"), Column("worst", "Worst")]
    gaps = ((name, own.gap) for name, own in results.by.items() if own.gap)
    return table_of(
        f"Gaps in {figure.heading} between groups, {results.primary}",
        [*sides, *with_interval(Column("gap", "Gap", figure.show))],
        (
            {"column": n, "gap": gap.difference, "gap_interval": gap.interval} | dict(gap)
            for n, gap in gaps
        ),
        "The best group less the worst. The interval allows for their being picked from all the "
        "pairs. Where it includes 0, the gap may be chance. A group of one speaker gives none.",
    )


def _raters(results: AnyResults) -> Table:
    who, alpha = Column("scored", "Scored"), Column("alpha", "Alpha", CCC.show)
    raters: dict[str, Raters[Any]]
    if isinstance(results, RatingResults):
        raters, rest = dict(results.raters), "mean"
        columns = [who, *target_column(results.targets), *with_interval(CCC), R, RMSE, alpha]
    else:
        raters, rest = {"label": results.raters} if results.raters else {}, "majority"
        columns = [who, *with_interval(WA, UA), F1, alpha]
    records = []
    for target, own in raters.items():
        records.append(
            {"scored": "one rater", "target": target, "alpha": own.alpha} | dict(own.one_rater)
        )
        records.append({"scored": results.primary, "target": target} | dict(own.model))
    notes = [
        f"Each rater in turn is scored against the {rest} of the others, and the model against "
        f"the same. Alpha: Krippendorff's, the raters' agreement; 1 is perfect and 0 is chance. "
        f"It is over {own.recordings:,} recordings, with {own.answers:.1f} answers each."
        for own in list(raters.values())[:1]
    ]
    if isinstance(results, Results) and results.distance_from_votes is not None:
        notes.append(
            f"The model's probabilities are {results.distance_from_votes:.1f}% away from the "
            "shares of the votes (mean total variation distance)."
        )
    return table_of("The raters beside the model", columns, records, *notes)
