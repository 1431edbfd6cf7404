"""The commands for getting started: a demo, a corpus, a config, and a look at the recordings."""

from __future__ import annotations

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ser.cli import options
from ser.cli.runs import run_stages
from ser.runtime.errors import SerError
from ser.runtime.progress import log

if TYPE_CHECKING:
    from ser.run.request import Request


@click.command()
@options.out(Path("ser-demo"))
@options.jobs
@options.quiet
def demo(out: Path, jobs: int | None) -> None:
    """Run every stage on a small synthetic corpus, offline.

    \b
    Example:
      ser demo
    """
    from ser.commands.demo import write_demo_corpus
    from ser.run.request import Request

    recordings = write_demo_corpus(out)
    corpus = recordings[0].parents[2]
    log.info(f"Made {len(recordings)} synthetic recordings in {corpus}.")
    run_stages("run", Request((corpus,), "default", out, workers=options.workers(jobs)))
    example, folder = shlex.quote(str(recordings[0])), shlex.quote(str(out))
    click.echo(
        "\nThese voices are synthetic: the figures show that ser works, not how well.\n"
        f"The report is {out / 'evaluation' / 'report.html'}. Next, try:\n\n"
        f"  ser predict {example} -o {folder}\n"
        "  ser download emodb\n"
        "  ser run emodb/wav"
    )


@click.command()
@click.argument("corpus", type=click.Choice(["emodb"]))
@click.option(
    "-o",
    "--out",
    type=options.PATH,
    default="emodb",
    metavar="DIR",
    help="Where to put it. Default: emodb.",
)
@click.option("--url", metavar="URL", help="Fetch the archive from here instead.")
@options.quiet
def download(corpus: str, out: Path, url: str | None) -> None:
    """Fetch and verify a public corpus.

    \b
    Example:
      ser download emodb
    """
    from ser.corpora.emodb_download import download_emodb

    folder = download_emodb(out, url)
    log.info(f"EMO-DB is in {folder}, complete and verified.")
    log.info(f"Next: `ser run {shlex.quote(str(folder))}`")


@click.command()
@click.argument("preset", default="default", shell_complete=options.complete_preset)
@click.option(
    "-o",
    "--out",
    "place",
    default="ser.yaml",
    metavar="FILE",
    help="The file to write, or a folder for it. Default: ser.yaml.",
)
@options.quiet
def init(preset: str, place: str) -> None:
    """Write a commented config to edit.

    \b
    Example:
      ser init whisper-base -o my.yaml
    """
    from ser.config.load import read_values, validate
    from ser.config.render import render
    from ser.runtime.atomic import write_new

    folder = place.endswith(("/", os.sep)) or Path(place).is_dir()
    out = Path(place, "ser.yaml") if folder else Path(place)
    heading = f"Settings for ser, from {preset}. A key that you delete takes its default."
    write_new(out, render(validate(read_values(preset)), heading).encode())
    log.info(f"Wrote {out}.")
    log.info(f"Next: edit it, then `ser run FOLDER -c {shlex.quote(str(out))}`")


@click.command()
@options.takes_request
@click.option(
    "--plot", is_flag=True, help="For one recording: draw its pitch, formants and energy."
)
def inspect(request: Request, plot: bool) -> None:
    """Show what a corpus, a recording or a model holds, and its problems.

    \b
    Example:
      ser inspect wavs/ --labels labels.csv
      ser inspect wavs/clip.wav --plot
      ser inspect ser-run/model.ser
    """
    from ser.commands.describe import facts_of
    from ser.commands.inspect import inspect, plot_recording
    from ser.pipeline.file import is_model, read_recogniser
    from ser.report.survey import print_facts, print_survey

    if len(request.sources) == 1 and is_model(model := request.sources[0]):
        if plot or request.config or request.labels or request.overrides:
            raise SerError("--plot, -c, --labels and --set apply to recordings, not to a model.")
        return print_facts(str(model), facts_of(read_recogniser(model)))
    recording, sources = request.recording, shlex.join(map(str, request.sources))
    if plot and not recording:
        raise SerError(f"--plot draws one recording, but {sources or 'SOURCE'} is no such file.")
    print_survey(inspect(request))
    if plot and recording:
        log.info(f"Wrote {plot_recording(recording, request.out)}.")
    elif sources and not recording:
        log.info(f"Next: `ser run {sources}`, with the same options")
