"""The columns that many tables share, and how their figures are written."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from ser.evaluation.results import AnyResults
from ser.report.table import Column, Table

Record = Mapping[str, Any]  # a row's values, by the keys of columns


def rate(value: float) -> str:
    return f"{value:z.1f}"


def coefficient(value: float) -> str:
    return f"{value:z.3f}"


def dimension(value: float) -> str:
    """Write a dimension, with a decimal if it is a mean over the folds that is not whole."""
    return f"{value:.1f}".removesuffix(".0")


def _error(value: float) -> str:
    return f"{value:.0f}" if value >= 1_000 else f"{value:#.3g}".removesuffix(".")


def _p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


METHOD = Column("method", "Method")
DIMENSION = Column("dimension", "Dim.", dimension)
RECORDINGS = Column("recordings", "Recordings", str)
WA = Column("wa", "WA", rate)
UA = Column("ua", "UA", rate)
F1 = Column("f1", "F1", rate)
CCC = Column("ccc", "CCC", coefficient)
R = Column("r", "r", coefficient)
RMSE = Column("rmse", "RMSE", _error)
P = Column("p_holm", "p", _p_value)


def with_interval(*columns: Column) -> list[Column]:
    """These columns, each followed by one for its interval."""
    extended = []
    for column in columns:
        extended += [column, _interval_of(column)]
    return extended


def _interval_of(column: Column) -> Column:
    def show(bounds: Sequence[float]) -> str:
        low, high = bounds
        between = " to " if low < 0 else "-"  # beside a minus, a dash would be hard to read
        return column.text(low) + between + column.text(high)

    return Column(f"{column.key}_interval", "95% CI", show, column.group)


def table_of(
    title: str, columns: Sequence[Column], records: Iterable[Record], *notes: str
) -> Table:
    """A table with a row for each record. A key that a record lacks leaves its cell empty."""
    rows = [[record.get(column.key) for column in columns] for record in records]
    return Table(title, columns, rows, notes)


def named(key: str, by_name: Mapping[str, BaseModel]) -> list[Record]:
    """A record of each one's fields, with its name under `key`."""
    return [{key: name} | dict(fields) for name, fields in by_name.items()]


def p_note(results: AnyResults, tested: Column, against: str) -> str:
    return (
        f"p: paired permutation test of {tested.heading} against {against}, over "
        f"{results.protocol.resampled}, Holm-corrected."
    )


def methods_table(
    results: AnyResults,
    title: str,
    *,
    rates: Sequence[Column],
    tested: Column,
    meaning: str,
    learner: str,
) -> Table:
    """Each method's `rates`, which `meaning` explains. `learner` is the word for the last stage."""
    methods = results.methods
    columns = [METHOD, DIMENSION, *with_interval(*rates)]
    notes = [
        f"{meaning} Dim.: median over the folds. Intervals resample {results.protocol.resampled}."
    ]
    if len(methods) > 1:
        columns.append(P)
        notes.append(p_note(results, tested, results.primary))
    glossary = [f"{name}: {m.description}" for name, m in methods.items() if not m.ablation]
    notes.append(f"{'; '.join(glossary)}. {learner}: {results.classifier}.")
    return table_of(title, columns, named("method", methods), *notes)
