"""Gather settings from a file or preset and from overrides, and validate them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from ser.config.parse import parse_yaml
from ser.config.presets import find_config
from ser.config.schema import (
    BACKGROUNDS,
    MAPPINGS,
    ORDINARY,
    RATERS,
    ROOMS,
    START,
    Config,
    Section,
    Values,
    schema,
)
from ser.features.registry import EXTRACTORS
from ser.pipeline.file import GENERAL
from ser.runtime import limits
from ser.runtime.errors import SerError, suggest


def fields() -> Iterator[tuple[str, FieldInfo]]:
    """Yield each setting's dotted key, with its field in the schema."""
    for name, field in schema().model_fields.items():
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
    return checked_values(tree or {}, str(source), path.parent)


def checked_values(tree: Mapping[str, Any], origin: str, base: Path) -> Values:
    """Validate settings in sections or by dotted key, and key them so. Paths start at `base`."""
    values = _flatten(tree, origin)
    valid = validate(values, origin).values
    return _with_absolute_paths({key: valid[key] for key in values}, base)


def merged(values: Values, newer: Values) -> Values:
    """`values`, overridden by `newer`. Those in `MAPPINGS` are overridden an entry at a time."""
    both = [key for key in MAPPINGS if values.get(key) and newer.get(key)]
    return values | newer | {key: values[key] | newer[key] for key in both}


def _mapping_of(key: str) -> str | None:
    """The setting that `key` is an entry of, as `corpus.columns.label` is of `corpus.columns`."""
    return next((name for name in MAPPINGS if key.startswith(f"{name}.")), None)


def parse_override(text: str) -> Values:
    """Read KEY=VALUE from the command line. Lists are written [a, b] or a,b."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise SerError(f"--set {text}: write KEY=VALUE, such as --set reduce.method=lda.")
    return checked_values({key: _parse_value(key, value)}, "--set", Path())


def _parse_value(key: str, value: str) -> Any:
    """Read a value as YAML, unless it is bare text or a bare list for a setting that takes one."""
    origin = f"--set {key}"
    if value in ("", "null") or value.startswith(("'", '"')):
        return parse_yaml(value, origin)
    bracketed = value.startswith("[")
    if _mapping_of(key):
        return parse_yaml(value, origin) if bracketed and key.startswith(RATERS) else value
    if field := dict(fields()).get(key):
        if key in _path_kinds() or field.annotation in (str, str | None):
            return value  # paths and patterns are seldom valid YAML
        if isinstance(field.default, tuple) and not bracketed:
            return [item.strip() for item in value.split(",")]
    return parse_yaml(value, origin)


def _flatten(tree: Mapping[str, Any], origin: str) -> Values:
    """The settings by dotted key. Raises for a key that is unknown, or is given twice."""
    known = [key for key, _ in fields()]
    values: Values = {}
    for key, value in _dotted_items(tree, known, origin):
        if mapping := _mapping_of(key):
            entry = key.removeprefix(f"{mapping}.")
            values = merged(values, {mapping: {entry: value}})
        elif key not in known:
            raise SerError(f"{origin}: unknown key '{key}'. {_nearest_key(key, known)}")
        elif key in values:
            raise SerError(f"{origin}: '{key}' is given twice. Keep one.")
        else:
            values[key] = value
    return values


def _dotted_items(
    tree: Mapping[str, Any], known: list[str], origin: str
) -> Iterator[tuple[str, Any]]:
    """Yield each key and value, with the keys within a section as `section.key`."""
    for name, value in tree.items():
        is_section = name in schema().model_fields and name not in known
        if not is_section:
            yield name, value
        elif isinstance(value, dict):
            for key, inner in value.items():
                yield f"{name}.{key}", inner
        elif value is not None:
            example = next(key for key in known if key.startswith(f"{name}."))
            raise SerError(f"{origin}: '{name}' is a section. Set a key in it, such as {example}.")


def _nearest_key(key: str, known: list[str]) -> str:
    """A sentence that offers what an unknown key may have meant."""
    section, _, name = key.rpartition(".")
    if misplaced := [other for other in known if other.lower().endswith(f".{name.lower()}")]:
        return f"Did you mean {' or '.join(map(repr, misplaced))}?"
    siblings = [other for other in known if other.startswith(f"{section}.")]
    if siblings:
        return suggest(key, siblings)
    return suggest(key, known if section else schema().model_fields)


def _path_kinds() -> dict[str, str]:
    """For each setting that is a path, what it leads to."""
    kinds = {
        "corpus.path": "recordings",
        "corpus.labels": "table",
        "corpus.speakers": "table",
        START: "model",
        ORDINARY: "recordings",
        ROOMS: "recordings",
        BACKGROUNDS: "recordings",
    }
    for extractor in EXTRACTORS.values():
        for key, (_, details) in extractor.settings().items():
            if details.path:
                kinds[key] = details.path
    return kinds


def _with_absolute_paths(values: Values, base: Path) -> Values:
    """Make paths mean the same from any folder. A name that is no path stays as it is."""

    def absolute(value: Any, kind: str) -> Any:
        if isinstance(value, list):
            return [absolute(text, kind) for text in value]
        path = base / Path(value.replace("\\", "/")).expanduser()
        on_hub = kind == "weights" and not (path.is_dir() or value.startswith("."))
        built_in = kind == "model" and value == GENERAL and not path.is_file()
        return value if on_hub or built_in else str(path.resolve())

    resolved = dict(values)
    for key, kind in _path_kinds().items():
        if values.get(key):
            resolved[key] = absolute(values[key], kind)
    return resolved


def validate(values: Values, origin: str = "The config") -> Config:
    """Check settings by dotted key, and fill in the defaults. `origin` names them in errors."""
    tree: dict[str, Any] = {}
    for key, value in values.items():
        section, _, name = key.rpartition(".")
        if section == "corpus" and value is None:  # there, nothing means the default
            continue
        if section:
            tree.setdefault(section, {})[name] = value
        else:
            tree[name] = value
    try:
        return Config.of(schema().model_validate(tree))
    except ValidationError as error:
        raise SerError(f"{origin}: {_first_problem(error)}") from None


def _first_problem(error: ValidationError) -> str:
    """The key at fault and why. Pydantic's own reasons also get the value and the key's meaning."""
    problem = error.errors()[0]
    key = ".".join(map(str, problem["loc"][:2]))
    reason = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "value_error":
        return f"{key}: {reason}"
    given = "nothing" if problem["input"] is None else f"'{str(problem['input'])[:60]}'"
    meaning = dict(fields())[key].description
    return f"{key}: got {given}, but {reason[0].lower()}{reason[1:]}. {meaning}"


def changed_keys(config: Config) -> set[str]:
    """The keys of the settings whose values are not the defaults."""
    defaults = validate({}).values
    return {key for key, value in config.values.items() if value != defaults[key]}


def model_values(config: Config) -> Values:
    """The settings that a model file keeps. It is passed around, so none says where data is."""
    private = {key for key, kind in _path_kinds().items() if kind != "weights"}
    return {
        key: value
        for key, value in config.values.items()
        if key not in private and not key.startswith(("corpus.", "evaluation."))
    }
