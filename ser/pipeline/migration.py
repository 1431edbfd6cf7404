"""Earlier formats of the model file, brought to today's tree. The names here are those formats'."""

from collections.abc import Mapping
from typing import Any

from ser.pipeline.part_trees import Tree
from ser.runtime.arrays import Array

_CLASSIFIERS = {
    "PairwiseMargins": "pairwise",
    "Neighbours": "neighbours",
    "NaiveBayes": "naive-bayes",
}


# Format 2 had one head, whose parts stood at the top of the tree.
_HEAD_PARTS = ("selection", "scaling", "projection", "classifier", "temperature")
_KINDS = {"classification": "labels", "regression": "ratings"}


def from_format_2(tree: Tree) -> Tree:
    """Format 3's tree for it."""
    task, training = dict(tree["task"]), dict(tree["training"])
    kind = _KINDS[task.pop("kind")]
    parts = task | {key: tree[key] for key in (*_HEAD_PARTS, "novelty")}
    parts |= {"reducer": training.pop("reducer"), "chosen": training.pop("chosen")}
    if kind == "labels":
        offsets = [offset | {"speaker": ""} for offset in tree["baseline"]["offsets"]]
        baseline = {"neutral": tree["baseline"]["neutral"], "offsets": offsets}
        parts |= {"prior": tree["prior"], "thresholds": tree["thresholds"], "baseline": baseline}
    return {
        "features": tree["features"],
        "pieces": tree["pieces"],
        "per_speaker": tree["per_speaker"],
        "heads": [{"name": kind, "kind": kind, "parts": parts}],
        "training": training,
    }


def to_format_2(tree: Tree) -> Tree | None:
    """The tree as 0.2.0 wrote it, key for key, or None if it has other heads than that knew.

    A batch that 0.2.0 began knows its model by a digest of those very bytes.
    """
    head, *others = tree["heads"]
    parts = head["parts"]
    if others or head["kind"] not in _KINDS.values():
        return None
    if head["kind"] == "labels":
        task = {"kind": "classification", "labels": parts["labels"]}
    else:
        scale = {key: parts[key] for key in ("targets", "means", "lowest", "highest")}
        task = {"kind": "regression", **scale}
    baseline = parts.get("baseline", {"neutral": None, "offsets": []})
    offsets = [{"channel": o["channel"], "offset": o["offset"]} for o in baseline["offsets"]]
    return {
        "task": task,
        "features": [_as_format_2_had_it(features) for features in tree["features"]],
        **{key: tree[key] for key in ("pieces", "per_speaker")},
        **{key: parts[key] for key in _HEAD_PARTS},
        "prior": parts.get("prior", []),
        "thresholds": parts.get("thresholds", []),
        "baseline": {"neutral": baseline["neutral"], "offsets": offsets},
        "novelty": parts["novelty"],
        "training": {"reducer": parts["reducer"], "chosen": parts["chosen"], **tree["training"]},
    }


def _as_format_2_had_it(features: Tree) -> Tree:
    """Without the setting that came later, unless that is in use."""
    settings = dict(features["settings"])
    if not settings.get("features.halve_from"):
        settings.pop("features.halve_from", None)
    return features | {"settings": settings}


def from_format_1(root: Tree, arrays: Mapping[str, Array]) -> Tree:
    """Format 2's tree for it.

    Its nodes are {"part", "fields"}, {"array"} and {"value"}, after 0.1.0's classes.
    """

    def plain(node: Tree) -> Any:
        if "part" in node:
            return {name: plain(inner) for name, inner in node["fields"].items()}
        return arrays[node["array"]] if "array" in node else node["value"]

    model = plain(root)
    frontend, reduction = model["frontend"], model["reduction"]
    spread = reduction["spread"]
    return {
        "task": {"kind": "classification", "labels": model["labels"]},
        "features": [_features(model, identity) for identity in model["analysis"]["identities"]],
        "pieces": {"shortest": 1.3, "longest": 4.0},  # not recorded: those of acted sentences
        "per_speaker": frontend["assembler"]["per_speaker"],
        "selection": {key: frontend[key] for key in ("scores", "kept")},
        "scaling": {key: frontend[key] for key in ("mean", "deviation", "weights")},
        "projection": reduction["projection"],
        "classifier": {"kind": _CLASSIFIERS[root["fields"]["classifier"]["part"]]}
        | model["classifier"],
        "temperature": reduction["temperature"],
        "prior": [1 / len(model["labels"])] * len(model["labels"]),
        "thresholds": [None] * len(model["labels"]),
        "baseline": {"neutral": None, "offsets": []},
        "novelty": {key: spread[key] for key in ("mean", "components", "variances")}
        | {"residual": spread["leftover"], "threshold": reduction["familiar_distance"]},
        "training": {
            "reducer": reduction["method"],
            "chosen": reduction["settings"],
            "digests": model["sounds"],
            "sketches": None,
            "files": [],
            "config": model["config"],
        },
    }


def _features(model: Tree, identity: str) -> Tree:
    """An identity is a name, a version and, for an encoder, its settings and a digest."""
    name, version, *more = identity.split()
    config = model["config"]
    prefixes = (f"{name}.", "features.") if more else (f"{name}.",)  # the last: an encoder's
    settings = {
        key: value
        for key, value in config.items()
        if key.startswith(prefixes) and key != "features.sets"
    }
    # The one set with a section of its own was the one that learnt anything: a mixture.
    learns = any(key.startswith(f"{name}.") for key in config)
    return {
        "name": name,
        "version": int(version),
        "settings": settings,
        "weights_digest": more[-1] if more else "",
        "parameters": model["frontend"]["assembler"]["mixture"] if learns else {},
    }
