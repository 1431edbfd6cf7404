"""Gather settings from a file or preset and from overrides, and validate them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from ser.config.parse import parse_yaml
from ser.config.presets import find_config
from ser.config.schema import Config, Section
from ser.learning.classifiers import CLASSIFIERS
from ser.learning.reducers import REDUCERS
from ser.runtime import limits
from ser.runtime.errors import SerError, suggest

Values: TypeAlias = dict[str, Any]  # by dotted key, not yet validated

_PATHS = ("corpus.path", "corpus.labels", "supervector.background", "features.encoder")


def fields() -> Iterator[tuple[str, FieldInfo]]:
    """Every setting by its dotted key."""
    for name, field in Config.model_fields.items():
        if isinstance(field.default, Section):
            inner = type(field.default).model_fields
            yield from ((f"{name}.{key}", setting) for key, setting in inner.items())
        else:
            yield name, field


def read_values(source: str | Path) -> Values:
    """The settings that a YAML file or a preset states."""
    path = find_config(source)
    with path.open("rb") as file:
        tree = parse_yaml(file.read(limits.CONFIG_BYTES + 1), str(source))
    if not isinstance(tree, dict | None):
        raise SerError(f"{source} should hold settings, as in `ser init`'s file.")
    values = _flatten(tree or {}, str(source))
    validate(values, str(source))
    return with_absolute_paths(values, path.parent)


def parse_override(text: str) -> Values:
    """KEY=VALUE from the command line. Lists are written [a, b] or a,b."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise SerError(f"--set {text}: write KEY=VALUE, such as --set reduce.method=lda.")
    field = dict(fields()).get(key)
    bare = value not in ("", "null") and not value.startswith(("'", '"'))
    if bare and field and field.annotation in (str, str | None):
        parsed: Any = value  # paths and patterns are seldom valid YAML
    elif bare and field and isinstance(field.default, tuple) and not value.startswith("["):
        parsed = [item.strip() for item in value.split(",")]
    else:
        parsed = parse_yaml(value, f"--set {key}")
    values = _flatten({key: parsed}, "--set")
    validate(values, "--set")
    return with_absolute_paths(values, Path())


def _flatten(tree: Mapping[str, Any], origin: str) -> Values:
    known = [key for key, _ in fields()]
    values: Values = {}
    for name, value in tree.items():
        if name in Config.model_fields and name not in known:
            if not isinstance(value, dict | None):
                example = next(key for key in known if key.startswith(f"{name}."))
                raise SerError(
                    f"{origin}: '{name}' is a section. Set a key in it, such as {example}."
                )
            found = {f"{name}.{key}": inner for key, inner in (value or {}).items()}
        else:
            found = {name: value}
        for key, setting in found.items():
            if key not in known:
                raise SerError(f"{origin}: unknown key '{key}'. {_nearest_key(key, known)}")
            if key in values:
                raise SerError(f"{origin}: '{key}' is given twice. Keep one.")
            values[key] = setting
    return values


def _nearest_key(key: str, known: list[str]) -> str:
    section, _, name = key.rpartition(".")
    if misplaced := [other for other in known if other.lower().endswith(f".{name.lower()}")]:
        return f"Did you mean {' or '.join(map(repr, misplaced))}?"
    siblings = [other for other in known if other.startswith(f"{section}.")]
    return suggest(key, siblings or (known if section else Config.model_fields))


def with_absolute_paths(values: Values, base: Path) -> Values:
    """So that they mean the same from any folder. An encoder's name on the hub stays as it is."""
    absolute = {}
    for key in _PATHS:
        if text := values.get(key):
            path = base / Path(text.replace("\\", "/")).expanduser()
            if key != "features.encoder" or path.is_dir() or text.startswith("."):
                absolute[key] = str(path.resolve())
    return values | absolute


def validate(values: Values, origin: str = "The config") -> Config:
    tree: dict[str, Any] = {}
    for key, value in values.items():
        section, _, name = key.rpartition(".")
        if value is not None or section != "corpus":  # there, nothing means the default
            (tree.setdefault(section, {}) if section else tree)[name] = value
    try:
        return Config.model_validate(tree)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"][:2]))
        reason = problem["msg"].removeprefix("Value error, ")
        if problem["type"] != "value_error":
            given = "nothing" if problem["input"] is None else f"'{str(problem['input'])[:60]}'"
            meaning = dict(fields())[key].description
            reason = f"got {given}, but {reason[0].lower()}{reason[1:]}. {meaning}"
        raise SerError(f"{origin}: {key}: {reason}") from None


def as_values(config: Config) -> Values:
    """The inverse of `validate`, fit for JSON."""
    return _flatten(config.model_dump(mode="json"), "The config")


def changed_keys(config: Config) -> set[str]:
    """Those whose values are not the defaults."""
    defaults = as_values(Config())
    return {key for key, value in as_values(config).items() if value != defaults[key]}


def idle_settings(config: Config) -> Iterator[str]:
    """A sentence for each setting that was changed from its default to no effect."""
    reducers = {f"reduce.{name}" for m in config.methods for name in REDUCERS[m].all_settings}
    classifier = {f"classifier.{n}" for n in CLASSIFIERS[config.classifier.method].settings}
    sets = config.features.sets
    for key in sorted(changed_keys(config)):
        section, _, name = key.partition(".")
        if name == "method":
            continue
        if section == "reduce" and key not in reducers:
            yield f"{key} has no effect on {', '.join(config.methods)}."
        elif section == "classifier" and key not in classifier:
            yield f"{key} has no effect on {config.classifier.method}."
        elif section == "supervector" and "supervector" not in sets:
            yield f"{key} has no effect without supervector in features.sets."
        elif section == "features" and name != "sets" and "whisper" not in sets:
            yield f"{key} has no effect without whisper in features.sets."
        elif key == "supervector.neutral" and config.supervector.background:
            yield f"{key} has no effect beside supervector.background."
        elif key == "evaluation.ablation" and "reduce.tau" not in reducers:
            yield f"{key} has no effect without llddp or klddp."
        elif key == "evaluation.sweep" and "reduce.dimension" not in reducers:
            yield f"{key} has no effect without a reducer."
