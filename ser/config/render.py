"""A config as commented YAML that reads back as itself."""

import textwrap

import yaml

from ser.config.load import changed_keys, fields
from ser.config.schema import Config, schema

_LINE_COLUMNS = 100


def render(config: Config, heading: str) -> str:
    """Write every setting as YAML, each under a comment that gives its meaning.

    A corpus setting at its default is commented out, so that a run folder's own can stand.
    """
    changed = changed_keys(config)
    lines = _comment(heading)
    current_section = None
    for key, field in fields():
        section, _, name = key.rpartition(".")
        if section != current_section:
            current_section = section
            lines.append("")
            if section:
                lines += _comment(schema().model_fields[section].default.__doc__)
                lines.append(f"{section}:")
        setting = f"{name}: {inline(config.values[key])}"
        if section == "corpus" and key not in changed:
            setting = f"# {setting}"
        indent = "  " if section else ""
        lines += _comment(field.description or "", indent)
        lines.append(indent + setting)
    return "\n".join(lines) + "\n"


def inline(value: object) -> str:
    """One value as YAML on one line."""
    text = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=2**30)
    return text.strip()[1:-1]


def _comment(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(
        text, _LINE_COLUMNS, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# "
    )
