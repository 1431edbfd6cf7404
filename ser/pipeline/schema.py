"""Format 2 of the model file, spelt out: a tree of JSON values and arrays.

Every key is written here as text, so classes and fields can be renamed freely. docs/formats.md
describes the tree. Changing it takes a new `FORMAT` and a migration.
"""

from typing import Any, TypeAlias

from ser.audio.fingerprint import Sketches
from ser.audio.pieces import Lengths
from ser.features.extractor import Extractor
from ser.features.table import EXTRACTORS
from ser.learning.classifiers import Adapted, NaiveBayes, Neighbours, PairwiseMargins, Scorer
from ser.learning.maps import Map
from ser.learning.novelty import NoveltyDetector, ProbabilisticPCA
from ser.learning.ridge import LinearScores
from ser.pipeline.assembly import Assembler
from ser.pipeline.fitted import Pipeline
from ser.pipeline.frontend import Frontend
from ser.pipeline.recogniser import Recogniser
from ser.pipeline.task import Classification, Regression, Task

FORMAT = 2

Tree: TypeAlias = dict[str, Any]


def to_tree(model: Recogniser) -> Tree:
    pipeline, frontend, density = model.pipeline, model.pipeline.frontend, model.novelty.density
    parts = zip(model.extractors, frontend.assembler.parameters, model.weights, strict=True)
    return {
        "task": _task_tree(pipeline.task),
        "features": [
            _extractor_tree(extractor) | {"weights_digest": weights, "parameters": dict(learnt)}
            for extractor, learnt, weights in parts
        ],
        "pieces": {"shortest": model.lengths.shortest, "longest": model.lengths.longest},
        "per_speaker": model.per_speaker,
        "selection": {"scores": frontend.scores, "kept": frontend.kept},
        "scaling": {
            "mean": frontend.mean,
            "deviation": frontend.deviation,
            "weights": frontend.weights,
        },
        "projection": pipeline.projection and _map_tree(pipeline.projection),
        "classifier": _classifier_tree(pipeline.classifier),
        "temperature": pipeline.temperature,
        "prior": [model.prior.get(label, 0) for label in pipeline.task.labels],
        "thresholds": [model.thresholds.get(label) for label in pipeline.task.labels],
        "baseline": {
            "neutral": model.neutral,
            "offsets": [{"channel": n, "offset": offset} for n, offset in model.offsets.items()],
        },
        "novelty": {
            "mean": density.mean,
            "components": _map_tree(density.components),
            "variances": density.variances,
            "residual": density.residual,
            "threshold": model.novelty.threshold,
        },
        "training": {
            "reducer": pipeline.reducer,
            "chosen": pipeline.settings,
            "digests": model.digests,
            "files": model.files,
            "sketches": _sketches_tree(model.sketches),
            "config": model.config,
        },
    }


def from_tree(tree: Tree) -> Recogniser:
    """A tree that breaks the schema raises a LookupError, a TypeError or a ValueError."""
    features, novelty, training = tree["features"], tree["novelty"], tree["training"]
    sketches = training["sketches"]
    task = _task(tree["task"])
    assembler = Assembler(
        tuple(map(_extractor, features)),
        tuple(one["parameters"] for one in features),
        tree["per_speaker"],
    )
    frontend = Frontend(
        assembler,
        *(tree["selection"][key] for key in ("scores", "kept")),
        *(tree["scaling"][key] for key in ("mean", "deviation", "weights")),
    )
    pipeline = Pipeline(
        task,
        frontend,
        tree["projection"] and _map(tree["projection"]),
        _classifier(tree["classifier"]),
        tree["temperature"],
        training["reducer"],
        training["chosen"],
    )
    density = ProbabilisticPCA(
        novelty["mean"], _map(novelty["components"]), novelty["variances"], novelty["residual"]
    )
    return Recogniser(
        pipeline,
        NoveltyDetector(density, novelty["threshold"]),
        Lengths(tree["pieces"]["shortest"], tree["pieces"]["longest"]),
        tuple(one["weights_digest"] for one in features),
        training["digests"],
        training["config"],
        {a: share for a, share in zip(pipeline.task.labels, tree["prior"], strict=True) if share},
        tree["baseline"]["neutral"],
        {one["channel"]: one["offset"] for one in tree["baseline"]["offsets"]},
        {a: p for a, p in zip(pipeline.task.labels, tree["thresholds"], strict=True) if p},
        Sketches(sketches["words"], sketches["lengths"]) if sketches else Sketches.of([]),
        tuple(training["files"]),
    )


def _task_tree(task: Task) -> Tree:
    if isinstance(task, Regression):
        scale = {"means": task.means, "lowest": task.lowest, "highest": task.highest}
        return {"kind": task.kind, "targets": task.outputs} | scale
    return {"kind": task.kind, "labels": task.labels}


def _task(tree: Tree) -> Task:
    match tree["kind"]:
        case Classification.kind:
            return Classification(tuple(tree["labels"]))
        case Regression.kind:
            return Regression(*(tuple(tree[k]) for k in ("targets", "means", "lowest", "highest")))
    raise ValueError(f"its task, {tree['kind']}, is from a newer ser")


def _extractor_tree(extractor: Extractor) -> Tree:
    """Its settings go by their keys in a config, which are public already."""
    settings = {
        key: getattr(extractor, field.name)
        for key, (field, details) in extractor.settings().items()
        if details.path not in ("recordings", "table")
    }
    return {"name": extractor.name, "version": extractor.version, "settings": settings}


def _extractor(tree: Tree) -> Extractor:
    """A setting that the extractor has gained since takes its default."""
    kind, stored = EXTRACTORS.get(tree["name"]), tree["settings"]
    if not kind or tree["version"] not in kind.versions or stored.keys() - kind.settings().keys():
        raise ValueError(f"it needs {tree['name']} features from a newer ser")
    settings: Tree = {
        kind.settings()[key][0].name: tuple(value) if isinstance(value, list) else value
        for key, value in stored.items()
    }
    return kind(version=tree["version"], **settings)


def _sketches_tree(sketches: Sketches) -> Tree | None:
    return {"words": sketches.words, "lengths": sketches.lengths} if len(sketches.words) else None


def _map_tree(mapping: Map) -> Tree:
    return {
        "weights": mapping.weights,
        "offset": mapping.offset,
        "anchors": mapping.anchors,
        "rho2": mapping.rho2,
    }


def _map(tree: Tree) -> Map:
    return Map(tree["weights"], tree["offset"], tree["anchors"], tree["rho2"])


def _classifier_tree(scorer: Scorer) -> Tree:
    match scorer:
        case PairwiseMargins(margins, classes):
            return {"kind": "pairwise", "margins": _map_tree(margins), "classes": classes}
        case Neighbours(rows, labels, k):
            return {"kind": "neighbours", "rows": rows, "labels": labels, "k": k}
        case NaiveBayes(means, variances):
            return {"kind": "naive-bayes", "means": means, "variances": variances}
        case LinearScores(scores):
            return {"kind": "linear", "scores": _map_tree(scores)}
        case Adapted(projection, base, mixing, residual):
            return {
                "kind": "adapted",
                "projection": projection and _map_tree(projection),
                "base": _classifier_tree(base),
                "mixing": mixing,
                "residual": _map_tree(residual),
            }


def _classifier(tree: Tree) -> Scorer:
    match tree["kind"]:
        case "pairwise":
            return PairwiseMargins(_map(tree["margins"]), tree["classes"])
        case "neighbours":
            return Neighbours(tree["rows"], tree["labels"], tree["k"])
        case "naive-bayes":
            return NaiveBayes(tree["means"], tree["variances"])
        case "linear":
            return LinearScores(_map(tree["scores"]))
        case "adapted":
            base = tree["projection"] and _map(tree["projection"]), _classifier(tree["base"])
            return Adapted(*base, tree["mixing"], _map(tree["residual"]))
    raise ValueError(f"its classifier, {tree['kind']}, is from a newer ser")
