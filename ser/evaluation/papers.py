"""The two papers' published figures, and our results read in the way that each reads its own."""

from collections.abc import Callable, Iterator, Sequence

from ser.evaluation.summary import Json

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
_GMM_SVM = {"emodb": {"pca": (68.1, 44), "kpca": (69.9, 38)}}
_COMPONENTS_FOR_90_PERCENT = {"emodb": 218}
# What those figures were measured on: the feature set, and the recordings and emotions.
_MATERIAL = {
    ("lddp", "emodb"): ("prosodic", 494, 7),
    ("lddp", "enterface"): ("prosodic", 900, 6),
    ("gmm-svm", "emodb"): ("supervector", 535, 7),
}

_ORDER = ("none", "pca", "kpca", "lpp", "dm", "lda", "mfa", "llddp", "klddp")


def departures(
    paper: str, corpus: str | None, recordings: int, classes: int, sets: Sequence[str]
) -> Iterator[str]:
    """A sentence for each way in which a run is not the paper's experiment."""
    if (material := _MATERIAL.get((paper, corpus or ""))) is None:
        return
    features, their_recordings, their_classes = material
    if list(sets) != [features]:
        yield f"The published figures are for the {features} features alone."
    if classes != their_classes or abs(recordings / their_recordings - 1) > 0.05:
        yield (
            f"The published figures are for about {their_recordings} "
            f"recordings of {their_classes} emotions."
        )


def standard_hit_rate(sweep: Sequence[Json]) -> tuple[float, float | None]:
    """Equations 12 and 13: 95% of the best rate, and the dimension from which it always holds."""
    standard = 0.95 * max(point["wa"] for point in sweep)
    failing = max((point["dimension"] for point in sweep if point["wa"] < standard), default=0)
    holding = [point["dimension"] for point in sweep if point["dimension"] > failing]
    return standard, min(holding, default=None)


def _rows(methods: Json, published: Json, read: Callable[[list[Json]], Json]) -> list[Json]:
    rows = []
    for name in sorted(methods.keys() & set(_ORDER), key=_ORDER.index):
        method, (rate, dimension) = methods[name], published.get(name, (None, None))
        rows.append(
            {"method": name, "published_rate": rate, "published_dimension": dimension}
            | {"nested_rate": method["wa"], "nested_dimension": method["dimension"]}
            | (read(method["sweep"]) if method.get("sweep") else {})
        )
    return rows


def _best(sweep: list[Json]) -> Json:
    best = max(sweep, key=lambda point: (point["wa"], -point["dimension"]))
    return {"best_rate": best["wa"], "best_dimension": best["dimension"]}


def _standard(sweep: list[Json]) -> Json:
    rate, dimension = standard_hit_rate(sweep)
    return _best(sweep) | {"standard_hit_rate": rate, "minimum_dimension": dimension}


def paper_table(paper: str, corpus: str | None, methods: Json) -> Json:
    """Published figures appear only for the corpus that they were measured on."""
    corpus = corpus or ""
    if paper == "lddp":
        rows = _rows(methods, _LDDP.get(corpus, {}), _best)
        return {"name": paper, "source": "Xu et al. (2016), Table 2", "rows": rows}
    contribution = methods.get("pca", {}).get("contribution", [])
    return {
        "name": paper,
        "source": "Jiang et al. (2013), Table I",
        "rows": _rows(methods, _GMM_SVM.get(corpus, {}), _standard),
        "components_for_90": 1 + sum(c < 90 for c in contribution) if contribution else None,
        "published_components_for_90": _COMPONENTS_FOR_90_PERCENT.get(corpus),
    }
