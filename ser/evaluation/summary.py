"""From raw predictions to every figure that is shown."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from ser.evaluation import metrics
from ser.evaluation.nested import FoldResult
from ser.evaluation.protocol import Fold
from ser.evaluation.significance import holm, intervals, paired_p_value
from ser.runtime.arrays import Array

Json = dict[str, Any]


@dataclass(frozen=True)
class Outcomes:
    """What was predicted for which recording, and what was true."""

    labels: tuple[str, ...]
    y: Array
    speakers: Array | None
    folds: Sequence[Fold]
    results: Sequence[FoldResult]

    @property
    def by_speaker(self) -> bool:
        """Whether speakers are the unit of resampling. Failing that, recordings are."""
        return self.speakers is not None and len(np.unique(self.speakers)) > 1

    def of(self, method: str) -> list[Json]:
        return [result["methods"][method] for result in self.results]

    def gather(self, per_fold: Sequence[Json], key: str = "predicted") -> Array:
        """Repeats x recordings."""
        table = np.zeros((self.folds[-1].repeat, len(self.y)), type(per_fold[0][key][0]))
        for fold, values in zip(self.folds, per_fold, strict=True):
            table[fold.repeat - 1, fold.test] = values[key]
        return table

    def confusions(self, per_fold: Sequence[Json], groups: Array) -> Array:
        return metrics.confusions(self.y, self.gather(per_fold), groups, len(self.labels))


def summarise(outcomes: Outcomes, seed: int) -> dict[str, Json]:
    """By method. The first is the primary one, which the others are tested against."""
    units = np.arange(len(outcomes.y))
    if outcomes.speakers is not None and outcomes.by_speaker:
        units = np.unique(outcomes.speakers, return_inverse=True)[1]
    primary, *others = names = list(outcomes.results[0]["methods"])
    by_unit = {name: outcomes.confusions(outcomes.of(name), units) for name in names}
    methods = {name: _describe(outcomes, name, by_unit[name], seed) for name in names}

    random = np.random.default_rng(seed)
    # An ablated method, such as llddp-t0, is also tested against the method that it is cut from.
    ablated = {name: name.partition("-")[0] for name in others if "-" in name}
    for suffix, rivals in (("", dict.fromkeys(others, primary)), ("_from_full", ablated)):
        raw = [paired_p_value(by_unit[a], by_unit[b], random) for a, b in rivals.items()]
        for (name, rival), p, adjusted in zip(rivals.items(), raw, holm(raw), strict=True):
            difference = methods[name]["ua"] - methods[rival]["ua"]
            tested = {"ua_difference": difference, "p": p, "p_holm": adjusted}
            methods[name] |= {key + suffix: value for key, value in tested.items()}
    return methods


def _describe(outcomes: Outcomes, name: str, by_unit: Array, seed: int) -> Json:
    per_fold, confusion = outcomes.of(name), by_unit.sum(axis=0)
    repeats = outcomes.folds[-1].repeat
    described = _rates(outcomes, per_fold)
    for rate, interval in intervals(by_unit, repeats, np.random.default_rng(seed)).items():
        described[f"{rate}_interval"] = interval
    columns = {
        "recordings": np.bincount(outcomes.y),
        "recall": metrics.recalls(confusion),
        "precision": metrics.precisions(confusion),
        "f1": metrics.f1_scores(confusion),
    }
    described["per_label"] = _records(outcomes.labels, columns)
    described["confusion"] = confusion.astype(int).tolist()
    if outcomes.speakers is not None and outcomes.by_speaker:
        columns = {
            "recordings": by_unit.sum(axis=(1, 2)).astype(int) // repeats,
            "wa": metrics.weighted_accuracy(by_unit),
            "ua": metrics.unweighted_accuracy(by_unit),
        }
        described["per_speaker"] = _records(np.unique(outcomes.speakers).tolist(), columns)
    described["dimension"] = statistics.median_low(fold["dimension"] for fold in per_fold)
    described["chosen"] = [fold["chosen"] for fold in per_fold]
    if "confidence" in per_fold[0]:
        confidence = outcomes.gather(per_fold, "confidence").ravel()
        right = (outcomes.gather(per_fold) == outcomes.y).ravel()
        described["calibration_error"] = metrics.calibration_error(confidence, right)
    if "unfamiliar" in per_fold[0]:
        described["unfamiliar"] = 100 * float(outcomes.gather(per_fold, "unfamiliar").mean())
    if per_fold[0].get("sweep"):
        described["sweep"] = _sweep(outcomes, per_fold)
    if "contribution" in per_fold[0]:
        curves = [fold["contribution"] for fold in per_fold]
        described["contribution"] = [
            100 * statistics.fmean(c) for c in zip_longest(*curves, fillvalue=1)
        ]
    return described


def _rates(outcomes: Outcomes, per_fold: Sequence[Json]) -> Json:
    """Of each repeat's pooled predictions, averaged over the repeats."""
    repeat = np.arange(outcomes.folds[-1].repeat)[:, None]
    by_repeat = outcomes.confusions(per_fold, repeat)
    return {name: float(rate(by_repeat).mean()) for name, rate in metrics.RATES.items()}


def _sweep(outcomes: Outcomes, per_fold: Sequence[Json]) -> list[Json]:
    """A share of the contribution takes another dimension in each fold, so take their mean."""
    points: dict[float, Json] = {}  # a method with few dimensions repeats its last
    for point in zip(*(fold["sweep"] for fold in per_fold), strict=True):
        dimension = statistics.mean(fold["dimension"] for fold in point)
        points[dimension] = {"dimension": dimension} | _rates(outcomes, point)
    return [points[dimension] for dimension in sorted(points)]


def _records(names: Sequence[str], columns: Mapping[str, Array]) -> Json:
    return {
        name: {column: values[i].item() for column, values in columns.items()}
        for i, name in enumerate(names)
    }
