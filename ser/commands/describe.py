"""`ser inspect` on a model."""

from collections.abc import Mapping
from typing import Any

from ser.config.render import inline
from ser.features.extractor import Extractor
from ser.pipeline.heads import TrainedHead
from ser.pipeline.recogniser import Recogniser


def facts_of(model: Recogniser) -> dict[str, str]:
    """What there is to say of it, by heading."""
    config = model.training.config
    facts: dict[str, str] = {}
    for head in model.heads.values():
        facts |= head.facts
    facts["Features"] = " + ".join(_described(extractor, config) for extractor in model.extractors)
    if trained := next((h for h in model.heads.values() if isinstance(h, TrainedHead)), None):
        pipeline = trained.pipeline
        facts["Method"] = (
            f"reducer {pipeline.reducer}, classifier {config.get('classifier.method')}"
        )
        facts["Chosen"] = ", ".join(f"{name} {value}" for name, value in pipeline.settings.items())
    facts |= {
        "Trained on": f"{len(model.training.digests):,} distinct recordings",
        "Copies": ", ".join(config.get("training.augment", ())),
        "Pieces": f"{model.lengths.shortest:g} to {model.lengths.longest:g} s",
        "Per speaker": "each speaker is normalised" if model.per_speaker else "",
    }
    return {heading: fact for heading, fact in facts.items() if fact}


def _described(extractor: Extractor, config: Mapping[str, Any]) -> str:
    name = extractor.name if extractor.from_audio else extractor.description
    settings = [f"{key} {inline(config[key])}" for key in extractor.settings() if config.get(key)]
    return "; ".join([f"{name}, version {extractor.version}", *settings])
