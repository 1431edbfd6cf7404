"""The fitted parts of a head, as they stand in a model file: trees of JSON values and arrays.

Every key is written here as text, so classes and fields can be renamed freely. A tree that is
malformed raises a LookupError, a TypeError or a ValueError.
"""

from typing import Any, TypeAlias

from ser.learning.classifiers import Adapted, NaiveBayes, Neighbours, PairwiseMargins, Scorer
from ser.learning.maps import Map
from ser.learning.novelty import NoveltyDetector, ProbabilisticPCA
from ser.learning.ridge import LinearScores
from ser.pipeline.fitted import Pipeline
from ser.pipeline.frontend import Scaler
from ser.pipeline.task import Task

Tree: TypeAlias = dict[str, Any]


def pipeline_tree(pipeline: Pipeline) -> Tree:
    """All of it but the task."""
    scaler = pipeline.scaler
    return {
        "selection": {"scores": scaler.scores, "kept": scaler.kept},
        "scaling": {"mean": scaler.mean, "deviation": scaler.deviation, "weights": scaler.weights},
        "projection": pipeline.projection and map_tree(pipeline.projection),
        "classifier": _classifier_tree(pipeline.classifier),
        "temperature": pipeline.temperature,
        "reducer": pipeline.reducer,
        "chosen": pipeline.settings,
    }


def read_pipeline(tree: Tree, task: Task) -> Pipeline:
    selection, scaling = tree["selection"], tree["scaling"]
    scaler = Scaler(
        scores=selection["scores"],
        kept=selection["kept"],
        mean=scaling["mean"],
        deviation=scaling["deviation"],
        weights=scaling["weights"],
    )
    return Pipeline(
        task=task,
        scaler=scaler,
        projection=tree["projection"] and read_map(tree["projection"]),
        classifier=_read_classifier(tree["classifier"]),
        temperature=tree["temperature"],
        reducer=tree["reducer"],
        settings=tree["chosen"],
    )


def novelty_tree(novelty: NoveltyDetector) -> Tree:
    density = novelty.density
    return {
        "mean": density.mean,
        "components": map_tree(density.components),
        "variances": density.variances,
        "residual": density.residual,
        "threshold": novelty.threshold,
    }


def read_novelty(tree: Tree) -> NoveltyDetector:
    components = read_map(tree["components"])
    density = ProbabilisticPCA(tree["mean"], components, tree["variances"], tree["residual"])
    return NoveltyDetector(density, tree["threshold"])


def map_tree(mapping: Map) -> Tree:
    return {
        "weights": mapping.weights,
        "offset": mapping.offset,
        "anchors": mapping.anchors,
        "rho2": mapping.rho2,
    }


def read_map(tree: Tree) -> Map:
    return Map(tree["weights"], tree["offset"], tree["anchors"], tree["rho2"])


def _classifier_tree(scorer: Scorer) -> Tree:
    match scorer:
        case PairwiseMargins(margins, classes):
            return {"kind": "pairwise", "margins": map_tree(margins), "classes": classes}
        case Neighbours(rows, labels, k):
            return {"kind": "neighbours", "rows": rows, "labels": labels, "k": k}
        case NaiveBayes(means, variances):
            return {"kind": "naive-bayes", "means": means, "variances": variances}
        case LinearScores(scores):
            return {"kind": "linear", "scores": map_tree(scores)}
        case Adapted(projection, base, mixing, residual):
            return {
                "kind": "adapted",
                "projection": projection and map_tree(projection),
                "base": _classifier_tree(base),
                "mixing": mixing,
                "residual": map_tree(residual),
            }


def _read_classifier(tree: Tree) -> Scorer:
    match tree["kind"]:
        case "pairwise":
            return PairwiseMargins(read_map(tree["margins"]), tree["classes"])
        case "neighbours":
            return Neighbours(tree["rows"], tree["labels"], tree["k"])
        case "naive-bayes":
            return NaiveBayes(tree["means"], tree["variances"])
        case "linear":
            return LinearScores(read_map(tree["scores"]))
        case "adapted":
            base = (
                tree["projection"] and read_map(tree["projection"]),
                _read_classifier(tree["base"]),
            )
            return Adapted(*base, tree["mixing"], read_map(tree["residual"]))
    raise ValueError(f"its classifier, {tree['kind']}, is from a newer ser")
