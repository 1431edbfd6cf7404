"""Write docs/reference.md and configs/default.yaml from the code. Tests fail when they differ."""

from pathlib import Path

import click

from ser.cli import cli
from ser.config.load import fields, validate
from ser.config.presets import PRESETS
from ser.config.render import inline, render
from ser.learning.reducers import REDUCERS
from ser.runtime import limits

PAGE = Path(__file__).parents[2] / "docs" / "reference.md"
DEFAULT_HEADING = "The 408 features, Fisher selection, KLDDP and a linear SVM. Works offline."

TEMPLATE = """\
# Reference

`scripts/release/write_reference.py` writes this page from the code.

## Commands

SOURCE is a folder of recordings, or a YAML config that names one. Several folders are
[several corpora](corpora.md#several-corpora). Results go to standard output, and messages to
standard error. The exit status is 1 for a problem with the input, 2 for a wrong
option and 130 after Ctrl-C. For completion, add the line for your shell to its start-up file:

    eval "$(_SER_COMPLETE=bash_source ser)"
    eval "$(_SER_COMPLETE=zsh_source ser)"
    _SER_COMPLETE=fish_source ser | source

{commands}

## Presets

{presets}

## Config

`--set` overrides the config that `-c` names, which overrides the defaults. One value can stand for
a list of one. With `--set`, write a list as `a,b`, and an empty one as `training.augment=`.
A setting that has no effect on the chosen methods is pointed out.

{settings}

## Reducers

{reducers}

## Limits

Input past a limit is refused before the work starts. `ser predict` takes recordings of any length.

| What | Limit |
| --- | --- |
| An utterance | {limits.UTTERANCE_SECONDS} s |
| A label table | {limits.TABLE_BYTES:,} bytes and {limits.TABLE_ROWS:,} rows |
| A table of features | {limits.FEATURE_BYTES:,} bytes |
| A config | {limits.CONFIG_BYTES:,} bytes, {limits.CONFIG_VALUES:,} values and \
{limits.CONFIG_DEPTH} levels |
| A model file | {limits.MODEL_BYTES:,} bytes |

## Environment

| Variable | Meaning |
| --- | --- |
| `SER_CACHE` | The folder of the [feature store](formats.md#the-feature-store). |
| `SER_DEVICE` | `cuda` runs the [encoder](features.md#precision) on a GPU. Default: `cpu`. |
| `SER_CACHE_LIMIT` | Its largest size, such as `500MB`. Default: {limits.CACHE_BYTES:,} bytes. |
"""


def table(headings: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))


def reference() -> str:
    root = click.Context(cli, info_name="ser", terminal_width=80, **cli.context_settings)
    helps = {n: c.get_help(click.Context(c, root, n)) for n, c in cli.commands.items()}
    defaults = validate({}).values
    presets = [(f"`{n}`", p.read_text().splitlines()[0].lstrip("# ")) for n, p in PRESETS.items()]
    settings = [(f"`{k}`", f"`{inline(defaults[k])}`", str(f.description)) for k, f in fields()]
    reducers = [(f"`{n}`", r.summary, ", ".join(r.all_settings)) for n, r in REDUCERS.items()]
    return TEMPLATE.format(
        commands="\n\n".join(f"### ser {n}\n\n```text\n{text}\n```" for n, text in helps.items()),
        presets=table(("Preset", "What it runs"), presets),
        settings=table(("Key", "Default", "Meaning"), settings),
        reducers=table(("Method", "What it is", "Its settings"), reducers),
        limits=limits,
    )


if __name__ == "__main__":
    PRESETS["default"].write_text(render(validate({}), DEFAULT_HEADING))
    PAGE.write_text(reference())
