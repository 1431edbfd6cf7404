"""`ser predict`."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ser.cli import options
from ser.cli.console import AFTER_INTERRUPTION
from ser.cli.interrupts import interruption_ends_input
from ser.runtime.errors import SerError, counted
from ser.runtime.progress import log

if TYPE_CHECKING:
    from ser.commands.predict import Segmentation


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
    from ser.commands.batch import output_form, run_batch, write_events
    from ser.commands.models import default_model, with_only, with_prior, with_thresholds
    from ser.commands.predict import STDIN, check, corrected, expand
    from ser.pipeline.file import load_recogniser

    if features:
        unused = {"baseline": baseline, "summary": summary} | given
        if used := ["AUDIO"] * bool(audio) + [f"--{key}" for key, it in unused.items() if it]:
            raise SerError(
                f"--features labels a table's rows, and takes no {used[0].replace('_', '-')}."
            )
    elif not audio:
        raise click.UsageError("Missing argument 'AUDIO...'.")
    live, kinds = STDIN in audio, [k for k in ("textgrid", "audacity", "plot") if given.pop(k)]
    if live and (len(audio) > 1 or "plot" in kinds):
        raise SerError("A live stream (-) goes with no other audio, and cannot be plotted.")
    if live or not output:
        advice = "" if live else "Only a batch with --output FILE can resume."
        click.get_current_context().meta[AFTER_INTERRUPTION] = advice

    form = output_form(output, form)
    files = expand(audio)
    how = _segmentation(files, **given)
    named = click.get_current_context().get_parameter_source("out") != ParameterSource.DEFAULT
    recogniser = load_recogniser(model or default_model(out, named=named), weights)
    if not features:
        check(recogniser, files, how)
    if only:
        recogniser = with_only(recogniser, ",".join(only).split(","))
    if prior:
        recogniser = with_prior(recogniser, ",".join(prior))
    if threshold and (only or prior or baseline):
        log.warning("An evaluation's threshold does not hold with --only, --prior or --baseline.")
    if threshold:
        recogniser = with_thresholds(recogniser, ",".join(threshold))
    if features:
        from ser.commands.imported import predict_table

        return write_events(recogniser, predict_table(recogniser, features), form, output)
    if baseline:
        recogniser = corrected(recogniser, baseline, how, options.workers(jobs))
    annotator = None
    if kinds:
        from ser.commands.annotate import PLACE, Annotator

        annotator = Annotator(kinds, recogniser.labels, out, files)
    with ExitStack() as stack:
        if live:
            stack.enter_context(interruption_ends_input())
        if annotator:
            stack.callback(annotator.flush)
        failures = run_batch(
            *(recogniser, files, how, options.workers(jobs)),
            form=form,
            summary=summary,
            output=output,
            sink=annotator.add if annotator else None,
        )
    if annotator:
        log.info(f"Wrote {counted(annotator.written, 'file')} in {out / PLACE}.")
    if failures:
        raise SerError(f"Could not read {counted(failures, 'input')}; see above.")


def _segmentation(
    files: list[Path],
    per_channel: bool,
    turns: Path | None,
    pause: float | None,
    whole: bool,
    speakers: str | None,
    **raw: Any,
) -> Segmentation:
    from ser.audio.live import RawFormat
    from ser.audio.rttm import assign_turns
    from ser.audio.segment import PAUSE_SECONDS, check_pause
    from ser.commands.predict import Segmentation, is_bare

    if whole and (per_channel or turns or pause is not None):
        raise SerError("--whole gives one row, so it takes no --per-channel, --turns or --pause.")
    raw = {name: value for name, value in raw.items() if value is not None}
    if raw and not any(map(is_bare, files)):
        raise SerError(f"--{min(raw)} is for raw samples on standard input (-), or in .pcm files.")
    if raw and "rate" not in raw:
        raise SerError(f"--{min(raw)} is for raw samples, which need --rate too.")
    check_pause(pause := PAUSE_SECONDS if pause is None else pause)
    by_recording = assign_turns(files, turns) if turns else None
    return Segmentation(
        per_channel, pause, whole, by_recording, speakers, RawFormat(**raw) if raw else None
    )
