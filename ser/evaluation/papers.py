"""The two papers' published figures, and our results read in the way that each reads its own."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ser.evaluation.results import MethodResults, PaperRow, PaperTable, SweepPoint
from ser.pipeline.dataset import Dataset

# Table 2 of Xu et al. (2016), with the unreduced rate from its text: rate and dimension.
_LDDP: dict[str, dict[str, tuple[float, int | None]]] = {
    "emodb": {
        "none": (72.21, None),
        "pca": (66.16, 9),
        "lpp": (67.50, 9),
        "lda": (71.96, 7),
        "mfa": (69.90, 9),
        "llddp": (74.60, 8),
        "klddp": (76.59, 8),
    },
    "enterface": {
        "none": (52.73, None),
        "pca": (41.24, 9),
        "lpp": (43.49, 9),
        "lda": (53.41, 5),
        "mfa": (47.64, 9),
        "llddp": (55.11, 7),
        "klddp": (55.62, 8),
    },
}
# Table I of Jiang et al. (2013): standard hit rate and minimum dimension.
_GMM_SVM: dict[str, dict[str, tuple[float, int | None]]] = {
    "emodb": {"pca": (68.1, 44), "kpca": (69.9, 38)}
}
_COMPONENTS_FOR_90_PERCENT = {"emodb": 218}
# How many recordings and emotions those figures were measured on.
_MATERIAL = {
    ("lddp", "emodb"): (494, 7),
    ("lddp", "enterface"): (900, 6),
    ("gmm-svm", "emodb"): (535, 7),
}

_ORDER = ("none", "pca", "kpca", "lpp", "dm", "lda", "mfa", "llddp", "klddp")


def departures(paper: str, corpus: str | None, data: Dataset) -> Iterator[str]:
    """A sentence for each way in which a run is not the paper's experiment."""
    material = _MATERIAL.get((paper, corpus or ""))
    if material is None:
        return
    their_recordings, their_classes = material
    if [extractor.paper for extractor in data.extractors] != [paper]:
        yield f"The published figures are for the features of the {paper}-paper preset alone."
    if len(data.task.labels) != their_classes or abs(len(data.y) / their_recordings - 1) > 0.05:
        yield (
            f"The published figures are for about {their_recordings} "
            f"recordings of {their_classes} emotions."
        )


def standard_hit_rate(sweep: Sequence[SweepPoint]) -> tuple[float, float | None]:
    """95% of the best rate, and the dimension from which it always holds (equations 12, 13)."""
    standard = 0.95 * max(point.wa for point in sweep)
    failing = max((point.dimension for point in sweep if point.wa < standard), default=0)
    holding = [point.dimension for point in sweep if point.dimension > failing]
    return standard, min(holding, default=None)


def components_for_90(contribution: Sequence[float]) -> int:
    """How many components it takes for their cumulative contribution to reach 90%."""
    return 1 + len([share for share in contribution if share < 90])


def paper_table(paper: str, corpus: str | None, methods: Mapping[str, MethodResults]) -> PaperTable:
    """Our figures beside the paper's, which appear only for the corpus that they are from."""
    published = (_LDDP if paper == "lddp" else _GMM_SVM).get(corpus or "", {})
    rows = [
        _row(paper, name, methods[name], *published.get(name, (None, None)))
        for name in _ORDER
        if name in methods
    ]
    if paper == "lddp":
        return PaperTable(name=paper, source="Xu et al. (2016), Table 2", rows=rows)
    curve = methods["pca"].contribution if "pca" in methods else []
    return PaperTable(
        name=paper,
        source="Jiang et al. (2013), Table I",
        rows=rows,
        components_for_90=components_for_90(curve) if curve else None,
        published_components_for_90=_COMPONENTS_FOR_90_PERCENT.get(corpus or ""),
    )


def _row(
    paper: str, name: str, ours: MethodResults, rate: float | None, dimension: int | None
) -> PaperRow:
    off_the_curve: dict[str, Any] = {}
    if ours.sweep:
        best = max(ours.sweep, key=lambda point: (point.wa, -point.dimension))
        off_the_curve.update(best_rate=best.wa, best_dimension=best.dimension)
        if paper == "gmm-svm":
            standard, minimum = standard_hit_rate(ours.sweep)
            off_the_curve.update(standard_hit_rate=standard, minimum_dimension=minimum)
    return PaperRow(
        method=name,
        published_rate=rate,
        published_dimension=dimension,
        nested_rate=ours.wa,
        nested_dimension=ours.dimension,
        **off_the_curve,
    )
