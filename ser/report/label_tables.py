"""The tables of an evaluation of labels."""

import shlex
from dataclasses import replace
from pathlib import Path

from ser.evaluation.results import Breakdown, CorpusRates, Results
from ser.report import people
from ser.report.headings import (
    F1,
    RECORDINGS,
    UA,
    WA,
    methods_table,
    named,
    rate,
    table_of,
    with_interval,
)
from ser.report.paper_tables import ablation_table, beside_paper_table, sweep_table
from ser.report.table import Column, Table

_MAX_MATRIX_CHARACTERS = 80  # in a wider one, numbers stand for the labels above the columns


def label_tables(results: Results, run: Path | None) -> dict[str, Table]:
    """The tables by name, in the order that they are shown. Some may have no rows."""
    breakdowns = {
        people.breakdown_name(column): _breakdown(results, column, breakdown)
        for column, breakdown in results.by.items()
    }
    return {
        "methods": _methods(results),
        "raters": _raters(results),
        "gaps": people.gaps_table(results, UA),
        **breakdowns,
        "corpora": _corpora(results),
        "splits": _splits(results),
        "priors": _priors(results),
        "paper": beside_paper_table(results),
        "ablation": ablation_table(results),
        "emotions": _emotions(results),
        "detection": _detection(results, run),
        "confounds": _confounds(results),
        "speakers": _speakers(results),
        "confusion": _confusion(results),
        "sweep": sweep_table(results),
    }


def _methods(results: Results) -> Table:
    title = "Recognition rates (%)"
    meaning = (
        "WA: share of recordings right. UA: mean recall of the emotions; chance is "
        f"{results.chance:.1f}. F1: macro average."
    )
    return methods_table(
        results, title, rates=(WA, UA, F1), tested=UA, meaning=meaning, learner="Classifier"
    )


def _raters(results: Results) -> Table:
    notes = []
    if results.distance_from_votes is not None:
        notes.append(
            f"The model's probabilities are {results.distance_from_votes:.1f}% away from the "
            "shares of the votes (mean total variation distance)."
        )
    return people.raters_table(
        {"label": results.raters} if results.raters else {},
        [*with_interval(WA, UA), F1],
        method=results.primary,
        consensus="majority",
        more_notes=notes,
    )


def _breakdown(results: Results, column: str, breakdown: Breakdown[CorpusRates]) -> Table:
    return table_of(
        f"Rates by {column}, {results.primary} (%)",
        [Column("group", column), *people.size_columns(results), *with_interval(WA, UA)],
        named("group", breakdown.groups),
        *people.breakdown_notes(results, breakdown),
    )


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
    records = [{**row, "emotions": len(row["labels"])} for row in named("corpus", corpora)]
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
    confusion = results.of_primary.confusion
    width = max(map(len, labels)) + sum(len(label) + 2 for label in labels)
    numbered = width > _MAX_MATRIX_CHARACTERS
    columns = [
        Column(label, str(n) if numbered else label, str) for n, label in enumerate(labels, 1)
    ]
    summed = f", summed over {repeats} repeats" if repeats > 1 else ""
    return Table(
        title=f"Confusion matrix, {results.primary}",
        columns=[Column("true", "True"), *columns],
        rows=[[label, *row] for label, row in zip(labels, confusion, strict=True)],
        notes=[f"Rows are true emotions and columns predicted ones. Counts of recordings{summed}."],
        numbered=numbered,
    )
