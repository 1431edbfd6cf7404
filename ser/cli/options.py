"""The options that several commands share."""

import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ser.config.presets import PRESETS
from ser.runtime.progress import log

if TYPE_CHECKING:
    from ser.runtime.workers import Workers

DEFAULT_OUT = Path("ser-run")
PATH = click.Path(path_type=Path, readable=False)

Command = Callable[..., None]


def _be_quiet(_: click.Context, __: click.Parameter, wanted: bool) -> None:
    if wanted:
        log.setLevel(logging.WARNING)


def complete_preset(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    configs = [str(path) for path in Path(typed + "x").parent.glob("*.y*ml")]
    return [name for name in (*PRESETS, *configs) if name.startswith(typed)]


quiet = click.option(
    "-q",
    "--quiet",
    is_flag=True,
    expose_value=False,
    callback=_be_quiet,
    help="Show only results, warnings and errors.",
)
jobs = click.option(
    "-j", "--jobs", type=click.IntRange(1), metavar="N", help="Cores to use. Default: all."
)
weights = click.option(
    "--weights", metavar="DIR", help="Where the model's encoder weights are on this machine."
)


def start_from(command: Command) -> Command:
    """For a command that `takes_request`, which reads these."""
    meaning = "Adapt this model file, or general, to the recordings."
    return click.option("--from", "start", metavar="MODEL", help=meaning)(weights(command))


def out(default: Path = DEFAULT_OUT) -> Callable[[Command], Command]:
    return click.option(
        "-o",
        "--out",
        type=PATH,
        default=default,
        metavar="DIR",
        help=f"The run folder. Default: {default}.",
    )


def workers(jobs: int | None, scheduler: str | None = None) -> "Workers":
    from ser.runtime.cores import usable_cores
    from ser.runtime.workers import Workers

    return Workers(jobs or usable_cores(), scheduler)


_REQUEST = (
    click.argument("sources", metavar="[SOURCE]...", type=PATH, nargs=-1),
    click.option(
        "-c",
        "--config",
        metavar="X",
        shell_complete=complete_preset,
        help=f"A YAML file, or a preset: {', '.join(PRESETS)}.",
    ),
    out(),
    click.option(
        "--labels",
        type=PATH,
        multiple=True,
        metavar="FILE",
        help="A table of file, label and optionally speaker, fold, start, end. Give one, or one "
        "for each SOURCE.",
    ),
    click.option(
        "--features",
        metavar="FILE",
        help="Use this table of features, as CSV or NPZ, in place of ser's own.",
    ),
    click.option(
        "--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Override one config value."
    ),
    jobs,
    click.option(
        "--scheduler", metavar="ADDRESS", help="Use a Dask cluster that shares the files."
    ),
    quiet,
)


def takes_request(command: Command) -> Command:
    """Add the stages' common arguments, and hand them to `command` as one `Request`."""

    @functools.wraps(command)
    def with_request(jobs: int | None, scheduler: str | None, **given: Any) -> None:
        from ser.config.load import checked_values, parse_override
        from ser.config.schema import FEATURE_TABLE, START
        from ser.run.request import Request

        overrides = [parse_override(text) for text in given.pop("overrides")]
        for name, option, key in (
            ("start", "--from", START),
            ("features", "--features", FEATURE_TABLE),
        ):
            if (path := given.pop(name, None)) is not None:
                overrides.append(checked_values({key: path or "."}, option, Path()))
        request = Request(
            sources=given.pop("sources"),
            config=given.pop("config"),
            out=given.pop("out"),
            labels=given.pop("labels"),
            overrides=tuple(overrides),
            workers=workers(jobs, scheduler),
            weights=given.pop("weights", None),
        )
        command(request, **given)

    decorated: Command = with_request
    for add in reversed(_REQUEST):
        decorated = add(decorated)
    return decorated
