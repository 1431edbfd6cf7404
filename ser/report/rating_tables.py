"""The tables that only an evaluation of ratings has."""

from collections.abc import Mapping, Sequence

from ser.evaluation.results import RatingResults, SpeakerRatings, TargetRates
from ser.report.headings import (
    CCC,
    METHOD,
    RECORDINGS,
    RMSE,
    R,
    Record,
    methods_table,
    named,
    table_of,
    with_interval,
)
from ser.report.table import Column, Table

TARGET = Column("target", "Target")

Groups = Mapping[str, TargetRates | SpeakerRatings]


def rating_tables(results: RatingResults) -> dict[str, Table]:
    primary, targets = results.of_primary, results.targets
    meaning = (
        "CCC: concordance correlation coefficient; 1 is perfect, and a constant guess gets 0. "
        "r: Pearson's. RMSE: root mean square error, on the ratings' scale."
    )
    title = f"Ratings of {', '.join(targets)}{': the means over them' * (len(targets) > 1)}"
    return {
        "methods": methods_table(results, title, (CCC, R, RMSE), CCC, meaning),
        "targets": table_of(
            "Each target",
            [METHOD, TARGET, *with_interval(CCC, R, RMSE)],
            by_target("method", results.methods) if targets[1:] else [],
        ),
        "corpora": _groups(results, Column("corpus", "Corpus"), primary.per_corpus),
        "splits": _groups(results, Column("split", "Set"), primary.per_split),
        "speakers": _groups(results, Column("speaker", "Speaker"), primary.per_speaker),
    }


def by_target(key: str, groups: Groups) -> list[Record]:
    """A record for each group and target."""
    return [
        {key: name} | dict(group) | dict(record)
        for name, group in groups.items()
        for record in named("target", group.per_target)
    ]


def target_column(targets: Sequence[str]) -> list[Column]:
    return [TARGET] * (len(targets) > 1)


def _groups(results: RatingResults, first: Column, groups: Groups) -> Table:
    ccc = [CCC] if first.key == "speaker" else with_interval(CCC)
    return table_of(
        f"Ratings by {first.heading.lower()}, {results.primary}",
        [first, *target_column(results.targets), RECORDINGS, *ccc, R, RMSE],
        by_target(first.key, groups),
    )
