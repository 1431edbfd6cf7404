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
    from ser.run.request import Request
    from ser.run.running import Finished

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
    _conclude(request, run_stages("extract", request, with_csv=form == "csv"), "train")


@click.command()
@options.takes_request
def select(request: Request) -> None:
    """Score the features and drop the weakest.

    \b
    Example:
      ser select wavs/ --set select.drop=100
    """
    _conclude(request, run_stages("select", request), "reduce")


@click.command()
@options.takes_request
def reduce(request: Request) -> None:
    """Choose settings, fit the projection and embed the corpus.

    \b
    Example:
      ser reduce wavs/ --set reduce.method=llddp
    """
    _conclude(request, run_stages("reduce", request), "train")


@click.command()
@options.takes_request
@options.start_from
def train(request: Request) -> None:
    """Fit the recogniser on everything and write model.ser.

    \b
    Example:
      ser train wavs/ -c whisper-base
      ser train my-thirty-clips/ --from general
    """
    _conclude(request, run_stages("train", request), "evaluate", "predict AUDIO")


@click.command()
@options.takes_request
@click.option(
    "--model",
    type=options.PATH,
    metavar="FILE",
    help="Score this model, or general, on SOURCE instead.",
)
@options.start_from
@_embed_audio
def evaluate(request: Request, model: Path | None, embed_audio: bool) -> None:
    """Cross-validate, print the tables and write the report.

    \b
    Example:
      ser evaluate wavs/ --labels labels.csv
      ser evaluate other-wavs/ --model ser-run/model.ser
    """
    if model:
        from ser.pipeline.file import load_recogniser
        from ser.run.transfer import transfer

        recogniser = load_recogniser(model, request.weights)
        finished = transfer(request, recogniser, model, embed_audio=embed_audio)
        _conclude(request, _printed(finished, request.out))
    else:
        written = run_stages("evaluate", request, embed_audio=embed_audio)
        trained = (request.out / "model.ser").exists()
        _conclude(request, written, "predict AUDIO" if trained else "train")


@click.command()
@options.takes_request
@options.start_from
@_embed_audio
def run(request: Request, embed_audio: bool) -> None:
    """Extract, select, reduce, train and evaluate.

    \b
    Example:
      ser run wavs/ -o my-run
      ser run emodb/ ravdess/ --set evaluation.protocol=corpora
    """
    _conclude(request, run_stages("run", request, embed_audio=embed_audio), "predict AUDIO")


def run_stages(command: str, request: Request, **choices: bool) -> list[str]:
    """Run the command's stages, print any tables, and return the names of the files written."""
    from ser.run.running import run_command

    return _printed(run_command(command, request, **choices), request.out)


def _printed(finished: Finished, run: Path) -> list[str]:
    if finished.results:
        from ser.report.terminal import print_results

        print_results(finished.results, run)
    return finished.written


def _conclude(request: Request, written: list[str], *next_commands: str) -> None:
    """Say what was written and what to run next."""
    if written:
        in_folders = (f"{name.partition('/')[0]}/" if "/" in name else name for name in written)
        log.info(f"Wrote in {request.out}: {some_of(dict.fromkeys(in_folders), 10)}")
    else:
        log.info(f"Everything in {request.out} is up to date.")
    place = "" if request.out == options.DEFAULT_OUT else f" -o {shlex.quote(str(request.out))}"
    steps = [f"open {request.out / name}" for name in written if name.endswith("report.html")]
    steps += [f"`ser {command}{place}`" for command in next_commands]
    log.info(f"Next: {', or '.join(steps)}")
