"""The tables that follow the two papers: their published figures, ablations and the sweep."""

from dataclasses import replace

from ser.evaluation.results import PaperTable, Results
from ser.report.headings import (
    DIMENSION,
    F1,
    METHOD,
    UA,
    WA,
    P,
    Record,
    dimension,
    p_note,
    rate,
    table_of,
)
from ser.report.table import Column, Table

_OFF_CURVE = "Read off the test curve"
_VARIANTS = {"t": "no diffusion", "tau": "no local graph"}  # by the setting that is 0


def beside_paper_table(results: Results) -> Table:
    """Our rates beside a paper's."""
    paper = results.paper
    if not paper:
        return table_of("", [], [])
    published = [
        Column("published_rate", "Rate", _paper_rate, "Published"),
        Column("published_dimension", "Dim.", dimension, "Published"),
    ]
    off_curve = [
        Column("best_rate", "Best rate", _paper_rate, _OFF_CURVE),
        Column("best_dimension", "Dim.", dimension, _OFF_CURVE),
    ]
    nested = [
        Column("nested_rate", "Rate", _paper_rate, "Nested"),
        Column("nested_dimension", "Dim.", dimension, "Nested"),
    ]
    if paper.name == "gmm-svm":
        published = [
            Column("published_rate", "SHR", rate, "Published"),
            Column("published_dimension", "Min. dim.", dimension, "Published"),
        ]
        off_curve = [
            Column("standard_hit_rate", "SHR", _paper_rate, _OFF_CURVE),
            Column("minimum_dimension", "Min. dim.", dimension, _OFF_CURVE),
            *off_curve,
        ]
    columns = [METHOD, *published, *_on_test_curve(*off_curve), *nested]
    title = f"Beside {paper.source} (%)"
    return table_of(title, columns, map(dict, paper.rows), *_paper_notes(paper))


def _paper_notes(paper: PaperTable) -> list[str]:
    notes = [
        f"{_OFF_CURVE}: our results with the dimension picked on the test folds, as in the paper, "
        "which is optimistic. Nested: ours with it chosen inside the training folds; quote these. "
        "Rates are WA. The method none is the unreduced rival."
    ]
    if paper.name == "gmm-svm":
        notes.append(
            "SHR: standard hit rate, 95% of the best rate. Min. dim.: the dimension from which it "
            "always holds; a share of the contribution counts as its mean dimension."
        )
    if count := paper.components_for_90:
        theirs = paper.published_components_for_90
        published = f" (published: {theirs})" if theirs else ""
        notes.append(f"Principal components for 90% of the contribution: {count}{published}.")
    if all(row.published_rate is None for row in paper.rows):
        notes.append("The paper has no figures for these methods on this corpus.")
    return notes


def ablation_table(results: Results) -> Table:
    """Each full method, followed by its ablations."""
    methods = results.methods
    records: dict[str, Record] = {}
    for name, method in methods.items():
        if ablation := method.ablation:
            full = {"method": ablation.of, "variant": "full method"}
            records.setdefault(ablation.of, full | dict(methods[ablation.of]))
            records[name] = {"method": name, "variant": _VARIANTS[ablation.setting]} | dict(method)
    change = Column("ua_difference_from_full", "UA change", "{:+z.1f}".format)
    return table_of(
        "Ablation: do diffusion and the local graph help? (%)",
        [METHOD, Column("variant", "Variant"), WA, UA, change, replace(P, key="p_holm_from_full")],
        records.values(),
        "t0 sets t = 0 and tau0 sets tau = 0. UA change: in points, from the full method above.",
        p_note(results, UA, "the full method"),
    )


def sweep_table(results: Results) -> Table:
    """Each method's rates at each dimension."""
    records = [
        {"method": name} | dict(point)
        for name, method in results.methods.items()
        for point in method.sweep
    ]
    return table_of(
        "Rate against dimension: test curves (%)",
        [METHOD, DIMENSION, *_on_test_curve(WA, UA, F1)],
        records,
        "Every point is measured on the test folds, so the best of them is optimistic.",
    )


def _paper_rate(value: float) -> str:
    return f"{value:.2f}"


def _on_test_curve(*columns: Column) -> list[Column]:
    """The columns, marked in CSV as read off the test curve."""
    return [replace(column, prefix="test_curve_") for column in columns]
