"""The tables of an evaluation of ratings."""

from collections.abc import Mapping

from ser.evaluation.results import (
    Breakdown,
    RatingGroup,
    RatingResults,
    SpeakerRatings,
    TargetRates,
)
from ser.report import people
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

_TARGET = Column("target", "Target")

Groups = Mapping[str, TargetRates | SpeakerRatings]


def rating_tables(results: RatingResults) -> dict[str, Table]:
    """The tables by name, in the order that they are shown. Some may have no rows."""
    primary = results.of_primary
    breakdowns = {
        people.breakdown_name(column): _breakdown(results, column, breakdown)
        for column, breakdown in results.by.items()
    }
    bounded = with_interval(CCC)
    return {
        "methods": _methods(results),
        "raters": _raters(results),
        "gaps": people.gaps_table(results, CCC),
        **breakdowns,
        "targets": _targets(results),
        "corpora": _groups(results, Column("corpus", "Corpus"), primary.per_corpus, bounded),
        "splits": _groups(results, Column("split", "Set"), primary.per_split, bounded),
        "speakers": _groups(results, Column("speaker", "Speaker"), primary.per_speaker, [CCC]),
    }


def _methods(results: RatingResults) -> Table:
    title = f"Ratings of {', '.join(results.targets)}"
    if len(results.targets) > 1:
        title += ": the means over them"
    meaning = (
        "CCC: concordance correlation coefficient; 1 is perfect, and a constant guess gets 0. "
        "r: Pearson's. RMSE: root mean square error, on the ratings' scale."
    )
    return methods_table(
        results, title, rates=(CCC, R, RMSE), tested=CCC, meaning=meaning, learner="Regression"
    )


def _raters(results: RatingResults) -> Table:
    rates = [*_target_column(results), *with_interval(CCC), R, RMSE]
    return people.raters_table(results.raters, rates, method=results.primary, consensus="mean")


def _breakdown(results: RatingResults, column: str, breakdown: Breakdown[RatingGroup]) -> Table:
    names = [Column("group", column), *_target_column(results)]
    return table_of(
        f"Ratings by {column}, {results.primary}",
        [*names, *people.size_columns(results), *with_interval(CCC), R, RMSE],
        _by_target("group", breakdown.groups),
        *people.breakdown_notes(results, breakdown),
    )


def _targets(results: RatingResults) -> Table:
    records = _by_target("method", results.methods) if len(results.targets) > 1 else []
    return table_of("Each target", [METHOD, _TARGET, *with_interval(CCC, R, RMSE)], records)


def _groups(results: RatingResults, first: Column, groups: Groups, ccc: list[Column]) -> Table:
    return table_of(
        f"Ratings by {first.heading.lower()}, {results.primary}",
        [first, *_target_column(results), RECORDINGS, *ccc, R, RMSE],
        _by_target(first.key, groups),
    )


def _by_target(key: str, groups: Groups) -> list[Record]:
    """A record for each group and target, with the group's name under `key`."""
    return [
        {key: name} | dict(group) | dict(record)
        for name, group in groups.items()
        for record in named("target", group.per_target)
    ]


def _target_column(results: RatingResults) -> list[Column]:
    """The column of targets, if there are several."""
    return [_TARGET] if len(results.targets) > 1 else []
