"""No setting is silently ignored."""

from collections.abc import Iterator

from ser.config.load import changed_keys
from ser.config.schema import ORDINARY, RBF, START, Config
from ser.features.registry import EXTRACTORS
from ser.learning.classifiers import CLASSIFIERS
from ser.learning.reducers import REDUCERS
from ser.runtime.errors import SerError

_NOT_FOR_ADAPTING = ("compare", "sweep", "ablation", "paper")
_FOR_LABELS = ("training.prior", "evaluation.false_alarms")


def idle_settings(config: Config) -> Iterator[str]:
    """A sentence for each setting that was changed from its default to no effect."""
    if config.values["training.augment"] and not config.augment:
        yield "training.augment has no effect: a table has no features of degraded copies."
    if config.values[START]:
        idle = changed_keys(config) & {f"evaluation.{name}" for name in _NOT_FOR_ADAPTING}
        yield from (f"{key} has no effect beside --from." for key in sorted(idle))
        return
    classifier = config.recipe.method.classifier
    reducing = {name for method in config.reducers for name in REDUCERS[method].all_settings}
    classifiers = {classifier, *({RBF} & set(config.evaluation.compare))}
    classifying = {name for one in classifiers for name in CLASSIFIERS[one].settings}
    unused = EXTRACTORS.keys() - {extractor.name for extractor in config.extractors}
    owners = {key: name for name in unused for key in EXTRACTORS[name].settings()}
    for key in sorted(changed_keys(config)):
        section, _, name = key.partition(".")
        if key in _FOR_LABELS and config.corpus.target:
            yield f"{key} has no effect on ratings."
        elif key == "evaluation.new_speakers":
            yield f"{key} has no effect without --from or --model."
        elif key == ORDINARY and config.numeric:
            yield f"{key} has no effect beside {config.numeric}."
        elif key in owners:
            yield f"{key} has no effect without {owners[key]} in features.sets."
        elif section == "reduce" and name not in {"method", *reducing}:
            yield f"{key} has no effect on {', '.join(config.reducers)}."
        elif (section == "classifier" and name not in {"method", *classifying}) or (
            key == ORDINARY and not CLASSIFIERS[classifier].takes_nuisance
        ):
            yield f"{key} has no effect on {classifier}."
        elif key == "evaluation.ablation" and "tau" not in reducing:
            yield f"{key} has no effect without llddp or klddp."
        elif key == "evaluation.sweep" and "dimension" not in reducing:
            yield f"{key} has no effect without a reducer."


def refuse_what_needs_classes(config: Config) -> None:
    """For ratings and soft labels."""
    if not config.numeric:
        return
    classifier = config.recipe.method.classifier
    refused = [
        *(f"The reducer {name}" for name in config.reducers if REDUCERS[name].needs_classes),
        *[f"The classifier {classifier}"] * (not CLASSIFIERS[classifier].for_numbers),
        *["--from"] * bool(config.values[START]),
        *["evaluation.sweep"] * bool(config.corpus.target and config.evaluation.sweep),
    ]
    if refused:
        raise SerError(f"{refused[0]} needs one label a recording, so not {config.numeric}.")
