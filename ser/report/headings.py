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
    """A mean over the folds need not be whole."""
    return f"{value:.1f}".removesuffix(".0")


def _error(value: float) -> str:
    return f"{value:.0f}" if value >= 1_000 else f"{value:#.3g}".removesuffix(".")


def _p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


METHOD = Column("method", "Method")
DIMENSION = Column("dimension", "Dim.", dimension)
RECORDINGS = Column("recordings", "Recordings", str)
WA, UA, F1 = Column("wa", "WA", rate), Column("ua", "UA", rate), Column("f1", "F1", rate)
CCC, R = Column("ccc", "CCC", coefficient), Column("r", "r", coefficient)
RMSE = Column("rmse", "RMSE", _error)
P = Column("p_holm", "p", _p_value)


def with_interval(*figures: Column) -> list[Column]:
    """Each, followed by its interval."""

    def interval(figure: Column) -> Column:
        def show(bounds: Sequence[float]) -> str:
            return (" to " if bounds[0] < 0 else "-").join(map(figure.text, bounds))

        return Column(f"{figure.key}_interval", "95% CI", show, figure.group)

    return [column for figure in figures for column in (figure, interval(figure))]


def table_of(
    title: str, columns: Sequence[Column], records: Iterable[Record], *notes: str
) -> Table:
    rows = [[record.get(column.key) for column in columns] for record in records]
    return Table(title, columns, rows, notes)


def named(key: str, records: Mapping[str, BaseModel]) -> list[Record]:
    return [{key: name} | dict(record) for name, record in records.items()]


def p_note(results: AnyResults, figure: Column, rival: str) -> str:
    return (
        f"p: paired permutation test of {figure.heading} against {rival}, over "
        f"{results.protocol.resampled}, Holm-corrected."
    )


def methods_table(
    results: AnyResults, title: str, figures: Sequence[Column], tested: Column, meaning: str
) -> Table:
    """`meaning` explains the `figures`."""
    methods, columns = results.methods, [METHOD, DIMENSION, *with_interval(*figures)]
    notes = [
        f"{meaning} Dim.: median over the folds. Intervals resample {results.protocol.resampled}."
    ]
    if len(methods) > 1:
        columns.append(P)
        notes.append(p_note(results, tested, results.primary))
    glossary = "; ".join(f"{n}: {m.description}" for n, m in methods.items() if not m.ablation)
    last = "Classifier" if tested is UA else "Regression"
    notes.append(f"{glossary}. {last}: {results.classifier}.")
    return table_of(title, columns, named("method", methods), *notes)
