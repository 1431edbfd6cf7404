"""`ser inspect` on a model."""

from ser.config.render import inline
from ser.pipeline.recogniser import Recogniser
from ser.pipeline.task import Regression, Task


def facts_of(model: Recogniser) -> dict[str, str]:
    pipeline, config = model.pipeline, model.config
    extractors = (
        f"{one.name if one.from_audio else one.description}, version {one.version}"
        + "".join(f"; {key} {inline(config[key])}" for key in one.settings() if config.get(key))
        for one in model.extractors
    )
    chosen = ", ".join(f"{name} {value}" for name, value in pipeline.settings.items())
    facts = {
        "Labels": ", ".join(model.labels),
        "Ratings": ", ".join(_ranges(pipeline.task)),
        "Prior": ", ".join(f"{label} {share:.0%}" for label, share in model.prior.items()),
        "Features": " + ".join(extractors),
        "Method": f"reducer {pipeline.reducer}, classifier {config.get('classifier.method')}",
        "Chosen": chosen,
        "Trained on": f"{len(model.digests):,} distinct recordings",
        "Copies": ", ".join(config.get("training.augment", ())),
        "Pieces": f"{model.lengths.shortest:g} to {model.lengths.longest:g} s",
        "Per speaker": "each speaker is normalised" * model.per_speaker,
        "Baseline": "it is corrected by one" * bool(model.offsets),
        "Thresholds": ", ".join(f"{label} {p:g}" for label, p in model.thresholds.items()),
    }
    return {name: fact for name, fact in facts.items() if fact}


def _ranges(task: Task) -> list[str]:
    if not isinstance(task, Regression):
        return []
    ranges = zip(task.outputs, task.lowest, task.highest, strict=True)
    return [f"{name} from {low:.3g} to {high:.3g}" for name, low, high in ranges]
