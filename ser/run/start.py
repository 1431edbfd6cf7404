"""`--from MODEL`: which settings a run takes from the model, and which stay its own."""

from dataclasses import replace
from pathlib import Path

from ser.config.load import changed_keys, validate
from ser.config.schema import FEATURE_TABLE, START, Config
from ser.examples.base import Start
from ser.pipeline.file import MODEL, is_built_in, load_recogniser, read_recogniser
from ser.pipeline.recogniser import Recogniser
from ser.runtime.errors import SerError, some_of
from ser.runtime.progress import log

# The prefixes of the settings that stay the run's own, and of the exceptions among them.
_OF_THE_RUN = ("corpus.", "evaluation.", "training.", "seed", FEATURE_TABLE)
_EXCEPTIONS = ("training.per_speaker", "training.ordinary")
_AUGMENT = "training.augment"  # the model's, unless the user has changed it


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
    stored = read_recogniser(Path(place)) if weights else model
    start = Start(Path(place).name, is_built_in(Path(place)), stored)
    return _with_settings_of(model, config), start


def _with_settings_of(model: Recogniser, config: Config) -> Config:
    changed = changed_keys(config)
    inherited = {
        key
        for key in config.values
        if key.startswith(_EXCEPTIONS) or not key.startswith(_OF_THE_RUN)
    }
    if idle := sorted(changed & inherited):
        log.warning(f"No effect beside --from, as the model keeps its own: {some_of(idle, 12)}.")
    if _AUGMENT not in changed:
        inherited.add(_AUGMENT)
    of_the_model = {key: value for key, value in model.training.config.items() if key in inherited}
    of_the_run = {key: value for key, value in config.values.items() if key not in inherited}
    return replace(validate(of_the_model | of_the_run), extractors=model.extractors)
