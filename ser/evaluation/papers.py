"""The two papers' published figures, and our results read in the way that each reads its own."""

from collections.abc import Iterator, Mapping, Sequence

from ser.evaluation.results import MethodResults, PaperRow, PaperTable, SweepPoint
from ser.features.extractor import Extractor

# Table 2 of Xu et al. (2016), with the baseline from its text: rate and dimension.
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


def departures(
    paper: str, corpus: str | None, recordings: int, classes: int, extractors: Sequence[Extractor]
) -> Iterator[str]:
    """A sentence for each way in which a run is not the paper's experiment."""
    if (material := _MATERIAL.get((paper, corpus or ""))) is None:
        return
    their_recordings, their_classes = material
    if [extractor.paper for extractor in extractors] != [paper]:
        yield f"The published figures are for the features of the {paper}-paper preset alone."
    if classes != their_classes or abs(recordings / their_recordings - 1) > 0.05:
        yield (
            f"The published figures are for about {their_recordings} "
            f"recordings of {their_classes} emotions."
        )


def standard_hit_rate(sweep: Sequence[SweepPoint]) -> tuple[float, float | None]:
    """Equations 12 and 13: 95% of the best rate, and the dimension from which it always holds."""
    standard = 0.95 * max(point.wa for point in sweep)
    failing = max((point.dimension for point in sweep if point.wa < standard), default=0)
    holding = [point.dimension for point in sweep if point.dimension > failing]
    return standard, min(holding, default=None)


def paper_table(paper: str, corpus: str | None, methods: Mapping[str, MethodResults]) -> PaperTable:
    """Published figures appear only for the corpus that they were measured on."""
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
        components_for_90=1 + sum(share < 90 for share in curve) if curve else None,
        published_components_for_90=_COMPONENTS_FOR_90_PERCENT.get(corpus or ""),
    )


def _row(
    paper: str, name: str, ours: MethodResults, rate: float | None, dimension: int | None
) -> PaperRow:
    row = PaperRow(
        method=name,
        published_rate=rate,
        published_dimension=dimension,
        nested_rate=ours.wa,
        nested_dimension=ours.dimension,
    )
    if ours.sweep:
        best = max(ours.sweep, key=lambda point: (point.wa, -point.dimension))
        row.best_rate, row.best_dimension = best.wa, best.dimension
        if paper == "gmm-svm":
            row.standard_hit_rate, row.minimum_dimension = standard_hit_rate(ours.sweep)
    return row
