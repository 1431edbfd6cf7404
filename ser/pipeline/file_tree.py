"""Format 3 of the model file: a tree of JSON values and arrays, which docs/formats.md describes.

Each head writes its own part, so a new kind of head needs no new format. Any other change takes a
new `FORMAT` and a step in `migration.py`.
"""

from ser.audio.fingerprint import Sketches
from ser.audio.lengths import Lengths
from ser.features.extractor import Extractor
from ser.features.registry import EXTRACTORS
from ser.pipeline.assembly import Assembler
from ser.pipeline.heads import HEADS, Head
from ser.pipeline.part_trees import Tree
from ser.pipeline.recogniser import Provenance, Recogniser

FORMAT = 3


def to_tree(model: Recogniser) -> Tree:
    parts = zip(model.extractors, model.assembler.parameters, model.weights, strict=True)
    return {
        "features": [
            _extractor_tree(extractor) | {"weights_digest": weights, "parameters": dict(learnt)}
            for extractor, learnt, weights in parts
        ],
        "pieces": {"shortest": model.lengths.shortest, "longest": model.lengths.longest},
        "per_speaker": model.per_speaker,
        "heads": [
            {"name": name, "kind": head.kind, "parts": head.to_tree()}
            for name, head in model.heads.items()
        ],
        "training": _provenance_tree(model.training),
    }


def from_tree(tree: Tree) -> Recogniser:
    """A tree that breaks the schema raises a LookupError, a TypeError or a ValueError."""
    features = tree["features"]
    assembler = Assembler(
        extractors=tuple(map(_read_extractor, features)),
        parameters=tuple(entry["parameters"] for entry in features),
        per_speaker=tree["per_speaker"],
    )
    model = Recogniser(
        assembler=assembler,
        heads={entry["name"]: _read_head(entry) for entry in tree["heads"]},
        lengths=Lengths(tree["pieces"]["shortest"], tree["pieces"]["longest"]),
        weights=tuple(entry["weights_digest"] for entry in features),
        training=_read_provenance(tree["training"]),
    )
    if not model.labels and not model.targets:
        raise ValueError("it gives neither labels nor ratings")
    return model


def _read_head(tree: Tree) -> Head:
    if tree["kind"] not in HEADS:
        raise ValueError(f"its head of the kind '{tree['kind']}' is from a newer ser")
    return HEADS[tree["kind"]].from_tree(tree["parts"])


def _extractor_tree(extractor: Extractor) -> Tree:
    """Its settings go by their keys in a config, which are public already."""
    settings = {
        key: getattr(extractor, field.name)
        for key, (field, details) in extractor.settings().items()
        if details.path not in ("recordings", "table")
    }
    return {"name": extractor.name, "version": extractor.version, "settings": settings}


def _read_extractor(tree: Tree) -> Extractor:
    """A setting that the extractor has gained since takes its default."""
    kind, stored = EXTRACTORS.get(tree["name"]), tree["settings"]
    if not kind or tree["version"] not in kind.versions or stored.keys() - kind.settings().keys():
        raise ValueError(f"it needs {tree['name']} features from a newer ser")
    settings: Tree = {
        kind.settings()[key][0].name: tuple(value) if isinstance(value, list) else value
        for key, value in stored.items()
    }
    return kind(version=tree["version"], **settings)


def _provenance_tree(training: Provenance) -> Tree:
    sketches = {"words": training.sketches.words, "lengths": training.sketches.lengths}
    return {
        "digests": training.digests,
        "files": training.files,
        "sketches": sketches if len(training.sketches.words) else None,
        "config": training.config,
    }


def _read_provenance(tree: Tree) -> Provenance:
    stored = tree["sketches"]
    return Provenance(
        config=tree["config"],
        digests=tree["digests"],
        sketches=Sketches(stored["words"], stored["lengths"]) if stored else Sketches.of([]),
        files=tuple(tree["files"]),
    )
