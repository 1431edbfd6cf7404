"""`ser predict`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ser.cli import options
from ser.cli.console import AFTER_INTERRUPTION
from ser.cli.interrupts import interruption_ends_input
from ser.runtime.errors import SerError
from ser.runtime.progress import log


@click.command()
@click.argument("audio", nargs=-1, type=options.PATH)
@click.option(
    "--model",
    type=options.PATH,
    metavar="FILE",
    help="A model file, or general. Default: the run folder's; without a run, general.",
)
@click.option(
    "--features",
    type=options.PATH,
    metavar="FILE",
    help="In place of AUDIO, for a model trained on such a table: label its rows.",
)
@click.option("--only", multiple=True, metavar="A,B", help="Choose among these labels alone.")
@click.option(
    "--prior",
    multiple=True,
    metavar="SHARES",
    help="How common the labels are here: equal, or such as anger=0.02,neutral=0.9.",
)
@click.option(
    "--threshold",
    multiple=True,
    metavar="LABEL=P",
    help="Give this label exactly where its probability reaches P. `ser evaluate` suggests one.",
)
@click.option(
    "--baseline",
    multiple=True,
    type=options.PATH,
    metavar="AUDIO",
    help="Correct by this file or folder of ordinary speech from the same setting.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json", "jsonl"]),
    help="Default: table; with --output, csv or what its extension says.",
)
@click.option(
    "--output",
    type=options.PATH,
    metavar="FILE",
    help="Write the rows there. The same command resumes there after an interruption.",
)
@click.option("--per-channel", is_flag=True, help="Take each channel by itself, as for a call.")
@click.option("--turns", type=options.PATH, metavar="FILE", help="Who speaks when, as RTTM.")
@click.option(
    "--pause",
    type=float,
    metavar="SECONDS",
    help="How long a pause must be to end an utterance. Default: 0.5.",
)
@click.option(
    "--summary",
    is_flag=True,
    help="Give one row for each speaker or channel, with time by emotion.",
)
@click.option("--whole", is_flag=True, help="Give each file one row, as one utterance.")
@click.option(
    "--speakers",
    type=click.Choice(["one", "folder", "file"]),
    help="For a per-speaker model: who is one speaker. Each channel counts apart.",
)
@click.option("--rate", type=int, metavar="HZ", help="For - and .pcm files: raw samples' rate.")
@click.option(
    "--encoding",
    type=click.Choice(["s16le", "f32le", "mulaw", "alaw"]),
    help="Of raw samples. Default: s16le.",
)
@click.option("--channels", type=int, metavar="N", help="Of raw samples. Default: 1.")
@click.option("--textgrid", is_flag=True, help="Also write a Praat TextGrid for each file.")
@click.option("--audacity", is_flag=True, help="Also write Audacity labels for each file.")
@click.option("--plot", is_flag=True, help="Also draw each file's timeline over its waveform.")
@options.weights
@options.out()
@options.jobs
@options.quiet
def predict(
    audio: tuple[Path, ...],
    model: Path | None,
    features: Path | None,
    only: tuple[str, ...],
    prior: tuple[str, ...],
    threshold: tuple[str, ...],
    baseline: tuple[Path, ...],
    form: str | None,
    output: Path | None,
    summary: bool,
    weights: str | None,
    out: Path,
    jobs: int | None,
    **given: Any,
) -> None:
    """Label the speech in files and folders, or live from standard input (-).

    TextGrids, labels and plots go to predictions/ in the run folder.

    \b
    Example:
      ser predict memo.m4a
      ser predict call.wav --per-channel --baseline calm-calls/
      ser predict calls/ --per-channel --output calls.csv
      ser predict meeting.wav --turns meeting.rttm --summary
      arecord -f S16_LE -r 16000 | ser predict -
    """
    from ser.batch.output import Output
    from ser.commands.predict import Inputs, ModelChoice, predict_audio, predict_table
    from ser.inference.recordings import STDIN

    context = click.get_current_context()
    if features:
        _refuse_beside_features({"AUDIO": audio, "baseline": baseline, "summary": summary} | given)
    elif not audio:
        raise click.UsageError("Missing argument 'AUDIO...'.")
    annotations = [kind for kind in ("textgrid", "audacity", "plot") if given.pop(kind)]
    live = STDIN in audio
    if live and (len(audio) > 1 or "plot" in annotations):
        raise SerError("A live stream (-) goes with no other audio, and cannot be plotted.")
    if live or not output:
        advice = "" if live else "Only a batch with --output FILE can resume."
        context.meta[AFTER_INTERRUPTION] = advice
    if threshold and (only or prior or baseline):
        log.warning("An evaluation's threshold does not hold with --only, --prior or --baseline.")

    destination = Output.of(output, form, summary=summary)
    inputs = Inputs.of(audio, **given)
    named = context.get_parameter_source("out") != ParameterSource.DEFAULT
    choice = ModelChoice(model, out if named else None, weights, only, prior, threshold)
    recogniser = choice.load(default_run=out)
    if features:
        predict_table(recogniser, features, destination)
        return
    with interruption_ends_input() if live else nullcontext():
        workers = options.workers(jobs)
        predict_audio(recogniser, inputs, baseline, destination, annotations, out, workers)


def _refuse_beside_features(values: dict[str, Any]) -> None:
    """`values` are those of the arguments that are about audio."""
    if used := [name for name, value in values.items() if value]:
        argument = used[0] if used[0] == "AUDIO" else f"--{used[0].replace('_', '-')}"
        raise SerError(f"--features labels a table's rows, and takes no {argument}.")
