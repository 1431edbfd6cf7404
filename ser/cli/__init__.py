"""The `ser` command. Each subcommand imports what it needs when it runs, so `--help` is quick."""

import atexit
import gc
import os
import sys
from contextlib import suppress

import click

from ser import __version__
from ser.cli import cache, compare, predict, runs, setup
from ser.cli.console import ExplainingGroup
from ser.cli.interrupts import never_lose_interrupts
from ser.runtime.cache import keep_fonts_in_cache

# ser spreads whole tasks over the cores. Threads inside them would only compete, and would make
# sums depend on -j.
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


@click.group(cls=ExplainingGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="ser")
@click.option("-q", "--quiet", is_flag=True, help="Show only results, warnings and errors.")
def cli(quiet: bool) -> None:
    """Speech emotion recognition: from recordings to tables and a model.

    \b
    Example:
      ser demo
      ser run wavs/
      ser predict call.mp3
    """


for command in (
    setup.demo,
    setup.download,
    setup.init,
    setup.inspect,
    runs.extract,
    runs.select,
    runs.reduce,
    runs.train,
    runs.evaluate,
    runs.run,
    compare.compare,
    predict.predict,
    cache.cache,
):
    cli.add_command(command)


def main() -> None:
    never_lose_interrupts()
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, "1"))
    with suppress(RuntimeError):  # a user with no home folder can still ask for help
        keep_fonts_in_cache()
    # Imports make many objects and little garbage; sweeping them slows the start and the exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        encoding = None if stream.isatty() else "utf-8"  # whatever the locale or code page
        stream.reconfigure(encoding=encoding, errors="backslashreplace")  # type: ignore[union-attr]
    cli(prog_name="ser")
