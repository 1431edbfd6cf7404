"""Earlier formats of the model file, brought to today's tree. The names here are those formats'."""

from collections.abc import Mapping
from typing import Any

from ser.pipeline.schema import Tree
from ser.runtime.arrays import Array

_CLASSIFIERS = {
    "PairwiseMargins": "pairwise",
    "Neighbours": "neighbours",
    "NaiveBayes": "naive-bayes",
}


def from_format_1(root: Tree, arrays: Mapping[str, Array]) -> Tree:
    """Its nodes are {"part", "fields"}, {"array"} and {"value"}, after 0.1.0's classes."""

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
    sections = {"features": bool(more), name: True}  # an encoder's settings were in the first
    settings = {
        key: value
        for key, value in config.items()
        if sections.get(key.partition(".")[0]) and key != "features.sets"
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
