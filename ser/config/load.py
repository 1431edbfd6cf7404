"""Gather settings from a file or preset and from overrides, and validate them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from ser.config.parse import parse_yaml
from ser.config.presets import find_config
from ser.config.schema import MAPPINGS, ORDINARY, RATERS, START, Config, Section, Values, schema
from ser.features.registry import EXTRACTORS
from ser.pipeline.file import GENERAL
from ser.runtime import limits
from ser.runtime.errors import SerError, suggest


def fields() -> Iterator[tuple[str, FieldInfo]]:
    """Every setting by its dotted key."""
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
    """Settings in sections or by dotted key, as valid ones by dotted key. Paths start at `base`."""
    values = _flatten(tree, origin)
    valid = validate(values, origin).values
    return _with_absolute_paths({key: valid[key] for key in values}, base)


def merged(values: Values, newer: Values) -> Values:
    """A setting replaces the earlier one, but columns and raters are named an entry at a time."""
    both = [key for key in MAPPINGS if values.get(key) and newer.get(key)]
    return values | newer | {key: values[key] | newer[key] for key in both}


def _mapping_of(key: str) -> str | None:
    return next((name for name in MAPPINGS if key.startswith(f"{name}.")), None)


def parse_override(text: str) -> Values:
    """KEY=VALUE from the command line. Lists are written [a, b] or a,b."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise SerError(f"--set {text}: write KEY=VALUE, such as --set reduce.method=lda.")
    field = dict(fields()).get(key)
    bare = value not in ("", "null") and not value.startswith(("'", '"'))
    if bare and _mapping_of(key) and not (key.startswith(RATERS) and value.startswith("[")):
        parsed: Any = value
    elif bare and field and (key in _path_kinds() or field.annotation in (str, str | None)):
        parsed = value  # paths and patterns are seldom valid YAML
    elif bare and field and isinstance(field.default, tuple) and not value.startswith("["):
        parsed = [item.strip() for item in value.split(",")]
    else:
        parsed = parse_yaml(value, f"--set {key}")
    return checked_values({key: parsed}, "--set", Path())


def _flatten(tree: Mapping[str, Any], origin: str) -> Values:
    known = [key for key, _ in fields()]
    values: Values = {}
    for name, value in tree.items():
        if name in schema().model_fields and name not in known:
            if not isinstance(value, dict | None):
                example = next(key for key in known if key.startswith(f"{name}."))
                raise SerError(
                    f"{origin}: '{name}' is a section. Set a key in it, such as {example}."
                )
            found = {f"{name}.{key}": inner for key, inner in (value or {}).items()}
        else:
            found = {name: value}
        for key, setting in found.items():
            if mapping := _mapping_of(key):
                values = merged(values, {mapping: {key.removeprefix(f"{mapping}."): setting}})
                continue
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
    return suggest(key, siblings or (known if section else schema().model_fields))


def _path_kinds() -> dict[str, str]:
    kinds = {"corpus.path": "recordings", "corpus.labels": "table", "corpus.speakers": "table"}
    kinds |= {START: "model", ORDINARY: "recordings"}
    for extractor in EXTRACTORS.values():
        kinds |= {key: one.path for key, (_, one) in extractor.settings().items() if one.path}
    return kinds


def _with_absolute_paths(values: Values, base: Path) -> Values:
    """So that they mean the same from any folder. A name that is no path stays as it is."""

    def absolute(value: Any, kind: str) -> Any:
        if isinstance(value, list):
            return [absolute(text, kind) for text in value]
        path = base / Path(value.replace("\\", "/")).expanduser()
        on_hub = kind == "weights" and not (path.is_dir() or value.startswith("."))
        built_in = kind == "model" and value == GENERAL and not path.is_file()
        return value if on_hub or built_in else str(path.resolve())

    kinds = _path_kinds()
    return {k: absolute(v, kinds[k]) if v and k in kinds else v for k, v in values.items()}


def validate(values: Values, origin: str = "The config") -> Config:
    tree: dict[str, Any] = {}
    for key, value in values.items():
        section, _, name = key.rpartition(".")
        if value is not None or section != "corpus":  # there, nothing means the default
            (tree.setdefault(section, {}) if section else tree)[name] = value
    try:
        return Config.of(schema().model_validate(tree))
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"][:2]))
        reason = problem["msg"].removeprefix("Value error, ")
        if problem["type"] != "value_error":
            given = "nothing" if problem["input"] is None else f"'{str(problem['input'])[:60]}'"
            meaning = dict(fields())[key].description
            reason = f"got {given}, but {reason[0].lower()}{reason[1:]}. {meaning}"
        raise SerError(f"{origin}: {key}: {reason}") from None


def changed_keys(config: Config) -> set[str]:
    """Those whose values are not the defaults."""
    defaults = validate({}).values
    return {key for key, value in config.values.items() if value != defaults[key]}


def model_values(config: Config) -> Values:
    """Those that a model file keeps. It gets passed around, so none says where recordings are."""
    private = {key for key, kind in _path_kinds().items() if kind != "weights"}
    return {
        key: value
        for key, value in config.values.items()
        if key not in private and not key.startswith(("corpus.", "evaluation."))
    }
