"""The tables that only an evaluation of labels has."""

import shlex
from dataclasses import replace
from pathlib import Path

from ser.evaluation.results import Results
from ser.report.headings import (
    DIMENSION,
    F1,
    METHOD,
    RECORDINGS,
    UA,
    WA,
    P,
    Record,
    dimension,
    methods_table,
    named,
    p_note,
    rate,
    table_of,
    with_interval,
)
from ser.report.table import Column, Table

_WIDEST_MATRIX = 80  # characters, beyond which the labels head the columns by number


def label_tables(results: Results, run: Path | None) -> dict[str, Table]:
    return {
        "methods": _methods(results),
        "corpora": _corpora(results),
        "splits": _splits(results),
        "priors": _priors(results),
        "paper": _paper(results),
        "ablation": _ablation(results),
        "emotions": _emotions(results),
        "detection": _detection(results, run),
        "confounds": _confounds(results),
        "speakers": _speakers(results),
        "confusion": _confusion(results),
        "sweep": _sweep(results),
    }


def _paper_rate(value: float) -> str:
    return f"{value:.2f}"


def _on_test_curve(*columns: Column) -> list[Column]:
    return [replace(column, prefix="test_curve_") for column in columns]


def _methods(results: Results) -> Table:
    meaning = (
        "WA: share of recordings right. UA: mean recall of the emotions; chance is "
        f"{results.chance:.1f}. F1: macro average."
    )
    return methods_table(results, "Recognition rates (%)", (WA, UA, F1), UA, meaning)


def _corpora(results: Results) -> Table:
    corpora = results.of_primary.per_corpus
    columns = [
        Column("corpus", "Corpus"),
        RECORDINGS,
        Column("emotions", "Emotions", str),
        Column("chance", "Chance", rate),
        WA,
        *with_interval(UA),
    ]
    notes = []
    if any(rates.ua_among_all is not None for rates in corpora.values()):
        columns.append(Column("ua_among_all", "UA, free", rate))
        notes.append(
            "UA, free: when the model chooses among all of its labels, as it does in use, and not "
            "only among those of the corpus."
        )
    records = ({**one, "emotions": len(one["labels"])} for one in named("corpus", corpora))
    return table_of(f"Rates by corpus, {results.primary} (%)", columns, records, *notes)


def _splits(results: Results) -> Table:
    columns = [Column("split", "Set"), RECORDINGS, WA, *with_interval(UA)]
    records = named("split", results.of_primary.per_split)
    return table_of(f"Rates by set, {results.primary} (%)", columns, records)


def _priors(results: Results) -> Table:
    primary = results.of_primary
    rates = {"equal": primary, "the model's": primary.as_predicted} if primary.as_predicted else {}
    return table_of(
        f"Rates by prior, {results.primary} (%)",
        [Column("prior", "Prior"), WA, UA, F1],
        named("prior", rates),
        "The other tables take all emotions to be equally common, as UA does. `ser predict` uses "
        "the model's prior, unless it is given --prior equal, and chooses among all its labels.",
    )


def _detection(results: Results, run: Path | None) -> Table:
    columns = [
        Column("label", "Emotion"),
        Column("said", "Said", str),
        Column("confidence", "Confidence", rate),
        Column("right", "Right", rate),
        Column("auc", "AUC", "{:.3f}".format),
        Column("average_precision", "AP", "{:.3f}".format),
        Column("threshold", "Threshold", "{:g}".format),
        Column("recall_at_threshold", "Recall", rate),
    ]
    detections = results.of_primary.detection
    model = results.model or str((run or Path()) / "model.ser")
    commands = [
        shlex.join(["ser", "predict", *detection.predict_options, "--model", model])
        for detection in detections.values()
        if detection.predict_options
    ]
    notes = [
        "Said: how often `ser predict` would give the label; then its mean confidence, and how "
        "often it is right (%). AP: average precision. Threshold: the probability that "
        f"{100 * (results.false_alarms or 0):g}% of the other recordings reach. It and its recall "
        "(%) are read off these test predictions."
    ]
    if commands and not results.model:
        place = "" if run else " in the run folder"
        notes.append(f"To apply one, after `ser train`, type{place}:")
    elif commands:
        notes.append("To apply one, type:")
    title = f"Confidence and detection, {results.primary}"
    return replace(table_of(title, columns, named("label", detections), *notes), commands=commands)


def _confounds(results: Results) -> Table:
    return table_of(
        "Guessing the label from one trait alone (%)",
        [Column("trait", "Trait"), UA],
        ({"trait": name, "ua": ua} for name, ua in results.confounds.items()),
        "Each recording is looked up among all the others. Near chance, the trait is no confound.",
    )


def _paper(results: Results) -> Table:
    if not (paper := results.paper):
        return table_of("", [], [])
    published = [
        Column("published_rate", "Rate", _paper_rate, "Published"),
        Column("published_dimension", "Dim.", dimension, "Published"),
    ]
    off_curve = "Read off the test curve"
    ours = [
        Column("best_rate", "Best rate", _paper_rate, off_curve),
        Column("best_dimension", "Dim.", dimension, off_curve),
    ]
    nested = [
        Column("nested_rate", "Rate", _paper_rate, "Nested"),
        Column("nested_dimension", "Dim.", dimension, "Nested"),
    ]
    notes = [
        f"{off_curve}: our results with the dimension picked on the test folds, as in the paper, "
        "which is optimistic. Nested: ours with it chosen inside the training folds; quote these. "
        "Rates are WA. The method none is the unreduced baseline."
    ]
    if paper.name == "gmm-svm":
        published = [
            replace(published[0], heading="SHR", show=rate),
            replace(published[1], heading="Min. dim."),
        ]
        ours[:0] = [
            Column("standard_hit_rate", "SHR", _paper_rate, off_curve),
            Column("minimum_dimension", "Min. dim.", dimension, off_curve),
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
    columns = [METHOD, *published, *_on_test_curve(*ours), *nested]
    return table_of(f"Beside {paper.source} (%)", columns, map(dict, paper.rows), *notes)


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
    p = replace(P, key="p_holm_from_full")
    return table_of(
        "Ablation: do diffusion and the local graph help? (%)",
        [METHOD, Column("variant", "Variant"), WA, UA, change, p],
        records.values(),
        "t0 sets t = 0 and tau0 sets tau = 0. UA change: in points, from the full method above.",
        p_note(results, UA, "the full method"),
    )


def _emotions(results: Results) -> Table:
    rates = [Column("recall", "Recall", rate), Column("precision", "Precision", rate), F1]
    return table_of(
        f"Rates by emotion, {results.primary} (%)",
        [Column("label", "Emotion"), RECORDINGS, *rates],
        named("label", results.of_primary.per_label),
    )


def _speakers(results: Results) -> Table:
    return table_of(
        f"Rates by speaker, {results.primary} (%)",
        [Column("speaker", "Speaker"), RECORDINGS, WA, UA],
        named("speaker", results.of_primary.per_speaker),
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
    return table_of(
        "Rate against dimension: test curves (%)",
        [METHOD, DIMENSION, *_on_test_curve(WA, UA, F1)],
        [{"method": n} | dict(point) for n, m in results.methods.items() for point in m.sweep],
        "Every point is measured on the test folds, so the best of them is optimistic.",
    )
