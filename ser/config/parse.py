"""YAML to nested dicts and lists of text.

Values stay text until the schema says what they are. That avoids YAML's guesses, under which `03`
is 3 but `08` is text, `no` is false, and `1e-3` is not a number.
"""

from typing import Any

import yaml

from ser.runtime import limits
from ser.runtime.errors import SerError

_NULLS = {"", "~", "null", "Null", "NULL"}


def parse_yaml(content: bytes | str, name: str) -> Any:
    """Parse a YAML document. `name` says in messages where it came from."""
    if len(content) > limits.CONFIG_BYTES:
        raise SerError(f"{name} is over the limit of {limits.CONFIG_BYTES:,} bytes for a config.")
    try:
        _check_size(content, name)
        root = yaml.compose(content, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise SerError(
            f"{name}{line} is not valid YAML: {error.problem}. Indent with spaces, put a space "
            "after each colon, and put paths and patterns in 'single quotes'."
        ) from error
    except yaml.YAMLError as error:
        raise SerError(f"{name} is not UTF-8 text. Save it as UTF-8.") from error
    return None if root is None else _Reader(name).value(root, ())


def _check_size(content: bytes | str, name: str) -> None:
    """Refuse YAML that is too deep or too long before a tree is built, since that recurses."""
    depth = 0
    for count, event in enumerate(yaml.parse(content, yaml.BaseLoader)):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        _check_limits(depth, count, name)


def _check_limits(depth: int, count: int, name: str) -> None:
    if depth > limits.CONFIG_DEPTH:
        raise SerError(f"{name} nests deeper than the limit of {limits.CONFIG_DEPTH} levels.")
    if count > limits.CONFIG_VALUES:
        raise SerError(f"{name} holds more than the limit of {limits.CONFIG_VALUES:,} values.")


class _Reader:
    """Turns YAML's nodes into plain values, within the limits, and refuses a repeated key."""

    def __init__(self, name: str) -> None:
        self._name, self._count = name, 0

    def value(self, node: yaml.Node, path: tuple[str, ...]) -> Any:
        self._count += 1  # aliases can multiply a small file
        _check_limits(len(path), self._count, self._name)
        if isinstance(node, yaml.ScalarNode):
            return None if node.style is None and node.value in _NULLS else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, (*path, "item")) for item in node.value]
        mapping: dict[str, Any] = {}
        for key_node, item in node.value:
            where = f"{self._name}, line {key_node.start_mark.line + 1}"
            key = key_node.value
            if not isinstance(key, str):
                raise SerError(f"{where}: a key must be a plain name.")
            if key in mapping:
                raise SerError(f"{where}: '{'.'.join((*path, key))}' is given twice. Keep one.")
            mapping[key] = self.value(item, (*path, key))
        return mapping
