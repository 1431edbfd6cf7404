"""A config as commented YAML that reads back as itself."""

import textwrap

import yaml

from ser.config.load import changed_keys, fields
from ser.config.schema import Config, schema

_WIDTH = 100


def render(config: Config, heading: str) -> str:
    """A corpus setting at its default is commented out, so that a run folder's own can stand."""
    values, changed = config.values, changed_keys(config)
    lines, current = _comment(heading), None
    for key, field in fields():
        section, _, name = key.rpartition(".")
        if section != current:
            current = section
            lines.append("")
            if section:
                meaning = schema().model_fields[section].default.__doc__
                lines += [*_comment(meaning), f"{section}:"]
        indent = "  " if section else ""
        unset = section == "corpus" and key not in changed
        lines += _comment(field.description or "", indent)
        lines.append(f"{indent}{'# ' * unset}{name}: {inline(values[key])}")
    return "\n".join(lines) + "\n"


def inline(value: object) -> str:
    """One value as YAML on one line."""
    text = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=2**30)
    return text.strip()[1:-1]


def _comment(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(
        text, _WIDTH, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# "
    )
