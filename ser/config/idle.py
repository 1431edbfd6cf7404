"""No setting is silently ignored."""

from collections.abc import Iterator

from ser.config.load import changed_keys
from ser.config.schema import ORDINARY, RBF, START, SURROUNDINGS, Config
from ser.features.registry import EXTRACTORS
from ser.learning.classifiers import CLASSIFIERS
from ser.learning.reducers import REDUCERS
from ser.runtime.errors import SerError

_NOT_FOR_ADAPTING = (
    "evaluation.compare",
    "evaluation.sweep",
    "evaluation.ablation",
    "evaluation.paper",
)
_FOR_LABELS = ("training.prior", "evaluation.false_alarms")


def idle_settings(config: Config) -> Iterator[str]:
    """Yield a sentence for each setting that was changed from its default to no effect."""
    if config.values["training.augment"] and not config.augment:
        yield "training.augment has no effect: a table has no features of degraded copies."
    for key in sorted(changed_keys(config)):
        if reason := _why_idle(key, config):
            yield f"{key} has no effect {reason}."


def _why_idle(key: str, config: Config) -> str | None:
    """The end of the sentence "KEY has no effect...", or None if it has one."""
    if key in SURROUNDINGS and not config.uses_surroundings(key):
        return f"without {' or '.join(sorted(SURROUNDINGS[key]))} in training.augment"
    if config.values[START]:
        return "beside --from" if key in _NOT_FOR_ADAPTING else None
    if key in _FOR_LABELS and config.corpus.target:
        return "on ratings"
    if key == "evaluation.new_speakers":
        return "without --from or --model"
    if key == ORDINARY and config.numeric:
        return f"beside {config.numeric}"
    extractors_in_use = {extractor.name for extractor in config.extractors}
    for name, extractor in EXTRACTORS.items():
        if name not in extractors_in_use and key in extractor.settings():
            return f"without {name} in features.sets"
    return _why_idle_for_reducers(key, config) or _why_idle_for_classifiers(key, config)


def _why_idle_for_reducers(key: str, config: Config) -> str | None:
    used = {"method"}
    for reducer in config.reducers:
        used.update(REDUCERS[reducer].all_settings)
    section, _, name = key.partition(".")
    if section == "reduce" and name not in used:
        return f"on {', '.join(config.reducers)}"
    if key == "evaluation.ablation" and "tau" not in used:
        return "without llddp or klddp"
    if key == "evaluation.sweep" and "dimension" not in used:
        return "without a reducer"
    return None


def _why_idle_for_classifiers(key: str, config: Config) -> str | None:
    classifier = config.recipe.method.classifier
    used = {"method", *CLASSIFIERS[classifier].settings}
    if RBF in config.evaluation.compare:
        used.update(CLASSIFIERS[RBF].settings)
    section, _, name = key.partition(".")
    if section == "classifier" and name not in used:
        return f"on {classifier}"
    if key == ORDINARY and not CLASSIFIERS[classifier].takes_nuisance:
        return f"on {classifier}"
    return None


def refuse_what_needs_classes(config: Config) -> None:
    """Raise if ratings or soft labels are to be learnt by something that only takes classes."""
    if not config.numeric:
        return
    if culprit := _what_needs_classes(config):
        raise SerError(f"{culprit} needs one label a recording, so not {config.numeric}.")


def _what_needs_classes(config: Config) -> str | None:
    for reducer in config.reducers:
        if REDUCERS[reducer].needs_classes:
            return f"The reducer {reducer}"
    classifier = config.recipe.method.classifier
    if not CLASSIFIERS[classifier].for_numbers:
        return f"The classifier {classifier}"
    if config.values[START]:
        return "--from"
    if config.corpus.target and config.evaluation.sweep:
        return "evaluation.sweep"
    return None
