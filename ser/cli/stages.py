"""The commands that work in a run folder."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ser.cli import options
from ser.runtime.errors import some_of
from ser.runtime.progress import log

if TYPE_CHECKING:
    from ser.stages.request import Request

_embed_audio = click.option(
    "--embed-audio", is_flag=True, help="Put the mistaken recordings inside report.html."
)


@click.command()
@options.takes_request
@click.option(
    "--format",
    "form",
    type=click.Choice(["npz", "csv"]),
    default="npz",
    help="With csv, also write features.csv.",
)
def extract(request: Request, form: str) -> None:
    """Compute each recording's features. Needs no labels.

    \b
    Example:
      ser extract wavs/ --format csv
    """
    from ser.stages import extract
    from ser.stages.run import open_run

    with open_run(request, extract.OUTPUTS) as run:
        extract.extract(run, with_csv=form == "csv")
    _conclude(request, run.written, "train")


@click.command()
@options.takes_request
def select(request: Request) -> None:
    """Score the features and drop the weakest.

    \b
    Example:
      ser select wavs/ --set select.drop=100
    """
    from ser.stages import learn
    from ser.stages.run import open_run

    with open_run(request, learn.OUTPUTS[:1]) as run:
        learn.select(run)
    _conclude(request, run.written, "reduce")


@click.command()
@options.takes_request
def reduce(request: Request) -> None:
    """Choose settings, fit the projection and embed the corpus.

    \b
    Example:
      ser reduce wavs/ --set reduce.method=llddp
    """
    from ser.stages import learn
    from ser.stages.run import open_run

    with open_run(request, learn.OUTPUTS[:2]) as run:
        learn.reduce(run)
    _conclude(request, run.written, "train")


@click.command()
@options.takes_request
def train(request: Request) -> None:
    """Fit the recogniser on everything and write model.ser.

    \b
    Example:
      ser train wavs/ -c whisper-base
    """
    from ser.stages import learn
    from ser.stages.run import open_run

    with open_run(request, learn.OUTPUTS) as run:
        learn.train(run)
    _conclude(request, run.written, "evaluate", "predict AUDIO")


@click.command()
@options.takes_request
@click.option(
    "--model", type=options.PATH, metavar="FILE", help="Score this model on SOURCE instead."
)
@options.weights
@_embed_audio
def evaluate(request: Request, model: Path | None, weights: str | None, embed_audio: bool) -> None:
    """Cross-validate, print the tables and write the report.

    \b
    Example:
      ser evaluate wavs/ --labels labels.csv
      ser evaluate other-wavs/ --model ser-run/model.ser
    """
    from ser.report.terminal import print_results
    from ser.stages import evaluate
    from ser.stages.learn import MODEL
    from ser.stages.run import open_run
    from ser.stages.transfer import transfer

    if model:
        results, written = transfer(request, model, weights, embed_audio=embed_audio)
    elif weights:
        raise click.UsageError("--weights goes with --model. To train, set features.encoder.")
    else:
        with open_run(request, evaluate.OUTPUTS) as run:
            results = evaluate.evaluate(run, embed_audio=embed_audio)
        written = run.written
    print_results(results)
    if model:
        _conclude(request, written)
    else:
        trained = (request.out / MODEL).exists()
        _conclude(request, written, "predict AUDIO" if trained else "train")


@click.command()
@options.takes_request
@_embed_audio
def run(request: Request, embed_audio: bool) -> None:
    """Extract, select, reduce, train and evaluate.

    \b
    Example:
      ser run wavs/ -o my-run
    """
    _conclude(request, run_all(request, embed_audio=embed_audio), "predict AUDIO")


def run_all(request: Request, *, embed_audio: bool = False) -> list[str]:
    """Run every stage, print the tables, and return the names of the files written."""
    from ser.report.terminal import print_results
    from ser.stages import evaluate, learn
    from ser.stages.run import open_run

    with open_run(request, (*learn.OUTPUTS, *evaluate.OUTPUTS)) as run:
        learn.train(run)
        results = evaluate.evaluate(run, embed_audio=embed_audio)
    print_results(results)
    return run.written


def _conclude(request: Request, written: list[str], *next_commands: str) -> None:
    """Say what was written and what to run next."""
    if written:
        in_folders = ("".join(name.partition("/")[:2]) for name in written)
        log.info(f"Wrote in {request.out}: {some_of(dict.fromkeys(in_folders), 10)}")
    else:
        log.info(f"Everything in {request.out} is up to date.")
    place = "" if request.out == options.DEFAULT_OUT else f" -o {shlex.quote(str(request.out))}"
    steps = [f"open {request.out / name}" for name in written if name.endswith("report.html")]
    steps += [f"`ser {command}{place}`" for command in next_commands]
    log.info(f"Next: {', or '.join(steps)}")
