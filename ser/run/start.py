"""`--from MODEL`: which settings a run takes from the model, and which stay its own."""

from dataclasses import replace
from pathlib import Path

from ser.config.load import changed_keys, validate
from ser.config.schema import FEATURE_TABLE, START, Config
from ser.examples.base import Start
from ser.pipeline.file import MODEL, is_built_in, load_recogniser, read_recogniser
from ser.runtime.errors import SerError, some_of
from ser.runtime.progress import log

# These stay as the model has them.
_INHERITED = ("select.", "reduce.", "classifier.", "training.per_speaker", "training.ordinary")


def starting_point(config: Config, out: Path, weights: str | None) -> tuple[Config, Start | None]:
    """The config with the model's features and recipe in place of its own, and that model."""
    if not (place := config.values[START]):
        if weights:
            raise SerError("--weights goes with --model or --from. Or set features.encoder.")
        return config, None
    if Path(place) == (out / MODEL).resolve():
        raise SerError(
            f"Adapting {out / MODEL} there would replace it. Name another folder with -o."
        )
    model = load_recogniser(Path(place), weights)
    head = model.label_head("--from")
    if head.offsets or head.thresholds:
        log.warning(f"The baseline and thresholds of {Path(place).name} are not carried over.")
    own = ("corpus.", "evaluation.", "training.", "seed", FEATURE_TABLE)
    changed = changed_keys(config)
    inherited = {
        key for key in config.values if key.startswith(_INHERITED) or not key.startswith(own)
    }
    if idle := sorted(changed & inherited):
        log.warning(f"No effect beside --from, as the model keeps its own: {some_of(idle, 12)}.")
    theirs = {
        key: model.training.config[key]
        for key in {*inherited, "training.augment"} & {*model.training.config}
    }
    ours = {key: value for key, value in config.values.items() if key not in inherited}
    if "training.augment" not in changed:
        del ours["training.augment"]
    merged = replace(validate(theirs | ours), extractors=model.extractors)
    stored = read_recogniser(Path(place)) if weights else model
    return merged, Start(Path(place).name, is_built_in(Path(place)), stored)
