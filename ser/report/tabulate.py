"""Each table of an evaluation, defined once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from ser.evaluation.results import Results
from ser.report.table import Column, Table

_WIDEST_MATRIX = 80  # characters, beyond which the labels head the columns by number


def _rate(value: float) -> str:
    return f"{value:.1f}"


def _paper_rate(value: float) -> str:
    return f"{value:.2f}"


def _interval(bounds: Sequence[float]) -> str:
    return f"{bounds[0]:.1f}-{bounds[1]:.1f}"


def _dimension(value: float) -> str:
    """A mean over the folds need not be whole."""
    return f"{value:.1f}".removesuffix(".0")


def _p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


_METHOD = Column("method", "Method")
_DIMENSION = Column("dimension", "Dim.", _dimension)
_RECORDINGS = Column("recordings", "Recordings", str)
_WA, _UA, _F1 = Column("wa", "WA", _rate), Column("ua", "UA", _rate), Column("f1", "F1", _rate)
_P = Column("p_holm", "p", _p_value)

Record = Mapping[str, Any]  # a row's values, by the keys of columns


def _with_interval(rate: Column) -> list[Column]:
    return [rate, Column(f"{rate.key}_interval", "95% CI", _interval)]


def tables(results: Results) -> dict[str, Table]:
    """Those that these results have something for, by the name of their files."""
    made = {
        "methods": _methods(results),
        "corpora": _corpora(results),
        "splits": _splits(results),
        "priors": _priors(results),
        "paper": _paper(results),
        "ablation": _ablation(results),
        "emotions": _emotions(results),
        "detection": _detection(results),
        "confounds": _confounds(results),
        "speakers": _speakers(results),
        "confusion": _confusion(results),
        "sweep": _sweep(results),
        "features": _features(results),
    }
    return {name: table for name, table in made.items() if table.rows}


def _table(title: str, columns: Sequence[Column], records: Iterable[Record], *notes: str) -> Table:
    rows = [[record.get(column.key) for column in columns] for record in records]
    return Table(title, columns, rows, notes)


def _named(key: str, records: Mapping[str, BaseModel]) -> list[Record]:
    return [{key: name} | dict(record) for name, record in records.items()]


def _on_test_curve(*columns: Column) -> list[Column]:
    return [replace(column, prefix="test_curve_") for column in columns]


def _p_note(results: Results, rival: str) -> str:
    return (
        f"p: paired permutation test of UA against {rival}, over "
        f"{results.protocol.resampled}, Holm-corrected."
    )


def _methods(results: Results) -> Table:
    methods = results.methods
    columns = [_METHOD, _DIMENSION]
    for rate in (_WA, _UA, _F1):
        columns += _with_interval(rate)
    notes = [
        "WA: share of recordings right. UA: mean recall of the emotions; chance is "
        f"{results.chance:.1f}. F1: macro average. Dim.: median over the folds. "
        f"Intervals resample {results.protocol.resampled}."
    ]
    if len(methods) > 1:
        columns.append(_P)
        notes.append(_p_note(results, results.primary))
    glossary = "; ".join(f"{n}: {m.description}" for n, m in methods.items() if not m.ablation)
    notes.append(f"{glossary}. Classifier: {results.classifier}.")
    return _table("Recognition rates (%)", columns, _named("method", methods), *notes)


def _corpora(results: Results) -> Table:
    corpora = results.of_primary.per_corpus
    columns = [
        Column("corpus", "Corpus"),
        _RECORDINGS,
        Column("emotions", "Emotions", str),
        Column("chance", "Chance", _rate),
        _WA,
        *_with_interval(_UA),
    ]
    notes = []
    if any(rates.ua_among_all is not None for rates in corpora.values()):
        columns.append(Column("ua_among_all", "UA, free", _rate))
        notes.append(
            "UA, free: when the model chooses among all of its labels, as it does in use, and not "
            "only among those of the corpus."
        )
    records = ({**one, "emotions": len(one["labels"])} for one in _named("corpus", corpora))
    return _table(f"Rates by corpus, {results.primary} (%)", columns, records, *notes)


def _splits(results: Results) -> Table:
    columns = [Column("split", "Set"), _RECORDINGS, _WA, *_with_interval(_UA)]
    records = _named("split", results.of_primary.per_split)
    return _table(f"Rates by set, {results.primary} (%)", columns, records)


def _priors(results: Results) -> Table:
    primary = results.of_primary
    rates = {"equal": primary, "the model's": primary.as_predicted} if primary.as_predicted else {}
    return _table(
        f"Rates by prior, {results.primary} (%)",
        [Column("prior", "Prior"), _WA, _UA, _F1],
        _named("prior", rates),
        "The other tables take all emotions to be equally common, as UA does. `ser predict` uses "
        "the model's prior, unless it is given --prior equal.",
    )


def _detection(results: Results) -> Table:
    columns = [
        Column("label", "Emotion"),
        Column("said", "Said", str),
        Column("confidence", "Confidence", _rate),
        Column("right", "Right", _rate),
        Column("auc", "AUC", "{:.3f}".format),
        Column("average_precision", "AP", "{:.3f}".format),
        Column("threshold", "Threshold", "{:g}".format),
        Column("recall_at_threshold", "Recall", _rate),
    ]
    return _table(
        f"Confidence and detection, {results.primary}",
        columns,
        _named("label", results.of_primary.detection),
        "Said: how often `ser predict` would give the label; then its mean confidence, and how "
        "often it is right (%). AP: average precision. Threshold: for `ser predict --threshold`, "
        f"with {100 * (results.false_alarms or 0):g}% false alarms among the other recordings. It "
        "and its recall (%) are read off these test predictions.",
    )


def _confounds(results: Results) -> Table:
    return _table(
        "Guessing the label from one trait alone (%)",
        [Column("trait", "Trait"), _UA],
        ({"trait": name, "ua": ua} for name, ua in results.confounds.items()),
        "Each recording is looked up among all the others. Near chance, the trait is no confound.",
    )


def _paper(results: Results) -> Table:
    if not (paper := results.paper):
        return _table("", [], [])
    published = [
        Column("published_rate", "Rate", _paper_rate, "Published"),
        Column("published_dimension", "Dim.", _dimension, "Published"),
    ]
    off_curve = "Read off the test curve"
    ours = [
        Column("best_rate", "Best rate", _paper_rate, off_curve),
        Column("best_dimension", "Dim.", _dimension, off_curve),
    ]
    nested = [
        Column("nested_rate", "Rate", _paper_rate, "Nested"),
        Column("nested_dimension", "Dim.", _dimension, "Nested"),
    ]
    notes = [
        f"{off_curve}: our results with the dimension picked on the test folds, as in the paper, "
        "which is optimistic. Nested: ours with it chosen inside the training folds; quote these. "
        "Rates are WA. The method none is the unreduced baseline."
    ]
    if paper.name == "gmm-svm":
        published = [
            replace(published[0], heading="SHR", show=_rate),
            replace(published[1], heading="Min. dim."),
        ]
        ours[:0] = [
            Column("standard_hit_rate", "SHR", _paper_rate, off_curve),
            Column("minimum_dimension", "Min. dim.", _dimension, off_curve),
        ]
        notes.append(
            "SHR: standard hit rate, 95% of the best rate. Min. dim.: the dimension from which it "
            "always holds; a share of the contribution counts as its mean dimension."
        )
        if count := paper.components_for_90:
            theirs = paper.published_components_for_90
            notes.append(
                f"Principal components for 90% of the contribution: {count}"
                + (f" (published: {theirs})." if theirs else ".")
            )
    if all(row.published_rate is None for row in paper.rows):
        notes.append("The paper has no figures for these methods on this corpus.")
    columns = [_METHOD, *published, *_on_test_curve(*ours), *nested]
    return _table(f"Beside {paper.source} (%)", columns, map(dict, paper.rows), *notes)


def _ablation(results: Results) -> Table:
    methods = results.methods
    variants = {"t": "no diffusion", "tau": "no local graph"}
    records: dict[str, Record] = {}
    for name, method in methods.items():
        if ablation := method.ablation:
            full = {"method": ablation.of, "variant": "full method"}
            records.setdefault(ablation.of, full | dict(methods[ablation.of]))
            records[name] = {"method": name, "variant": variants[ablation.setting]} | dict(method)
    change = Column("ua_difference_from_full", "UA change", "{:+z.1f}".format)
    p = replace(_P, key="p_holm_from_full")
    return _table(
        "Ablation: do diffusion and the local graph help? (%)",
        [_METHOD, Column("variant", "Variant"), _WA, _UA, change, p],
        records.values(),
        "t0 sets t = 0 and tau0 sets tau = 0. UA change: in points, from the full method above.",
        _p_note(results, "the full method"),
    )


def _emotions(results: Results) -> Table:
    rates = [Column("recall", "Recall", _rate), Column("precision", "Precision", _rate), _F1]
    return _table(
        f"Rates by emotion, {results.primary} (%)",
        [Column("label", "Emotion"), _RECORDINGS, *rates],
        _named("label", results.of_primary.per_label),
    )


def _speakers(results: Results) -> Table:
    return _table(
        f"Rates by speaker, {results.primary} (%)",
        [Column("speaker", "Speaker"), _RECORDINGS, _WA, _UA],
        _named("speaker", results.of_primary.per_speaker),
    )


def _confusion(results: Results) -> Table:
    labels, repeats = results.labels, results.protocol.repeats
    numbered = max(map(len, labels)) + sum(len(label) + 2 for label in labels) > _WIDEST_MATRIX
    columns = [
        Column(label, str(n) if numbered else label, str) for n, label in enumerate(labels, 1)
    ]
    summed = f", summed over {repeats} repeats" * (repeats > 1)
    return Table(
        f"Confusion matrix, {results.primary}",
        [Column("true", "True"), *columns],
        [[label, *row] for label, row in zip(labels, results.of_primary.confusion, strict=True)],
        [f"Rows are true emotions and columns predicted ones. Counts of recordings{summed}."],
        numbered,
    )


def _sweep(results: Results) -> Table:
    return _table(
        "Rate against dimension: test curves (%)",
        [_METHOD, _DIMENSION, *_on_test_curve(_WA, _UA, _F1)],
        [{"method": n} | dict(point) for n, m in results.methods.items() for point in m.sweep],
        "Every point is measured on the test folds, so the best of them is optimistic.",
    )


def _features(results: Results) -> Table:
    score = Column("score", "Fisher score", "{:.2f}".format)
    return _table(
        "Strongest features",
        [Column("name", "Feature"), Column("family", "Family"), score],
        map(dict, results.strongest),
        "Scored on the training side of the first fold. A feature scores highly when it varies "
        "much between emotions and little within them.",
    )
