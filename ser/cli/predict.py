"""`ser predict`."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from ser.cli import options
from ser.runtime.errors import SerError, counted
from ser.runtime.progress import log


@click.command()
@click.argument("audio", nargs=-1, required=True, type=options.PATH)
@click.option(
    "--model", type=options.PATH, metavar="FILE", help="Default: model.ser in the run folder."
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    help="Default: table.",
)
@click.option("--per-channel", is_flag=True, help="Judge each channel by itself, as for a call.")
@click.option(
    "--pause",
    type=float,
    default=0.5,
    metavar="SECONDS",
    help="The shortest pause at which to split a long recording. Default: 0.5.",
)
@click.option(
    "--summary", is_flag=True, help="Print one row for each file in place of its timeline."
)
@click.option("--whole", is_flag=True, help="Judge each file as one utterance, unsplit.")
@click.option(
    "--speakers",
    type=click.Choice(["one", "folder", "file"]),
    help="For a per-speaker model: who is one speaker. Each channel counts apart.",
)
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
    form: str,
    textgrid: bool,
    audacity: bool,
    plot: bool,
    weights: str | None,
    out: Path,
    jobs: int | None,
    summary: bool,
    **how: Any,
) -> None:
    """Label files and folders. A long recording gets a timeline.

    TextGrids, labels and plots go to predictions/ in the run folder.

    \b
    Example:
      ser predict clip.wav
      ser predict calls/ --per-channel --format csv > calls.csv
    """
    from ser.commands.predict import FileEnd, Segmentation, predict_files
    from ser.pipeline.file import load_recogniser
    from ser.pipeline.prediction import summarise
    from ser.report.predictions import WRITERS

    recogniser = load_recogniser(model or out / "model.ser", weights)
    wanted = {"textgrid": textgrid, "audacity": audacity, "plot": plot}
    annotator = None
    if kinds := [kind for kind, on in wanted.items() if on]:
        from ser.commands.annotate import PLACE, Annotator, Timeline

        annotator = Annotator(kinds, recogniser.labels, out)

    events = predict_files(recogniser, audio, Segmentation(**how), options.workers(jobs))
    timeline, failures = [], 0
    with closing(WRITERS[form](recogniser.labels, sys.stdout)) as writer:
        for path, event in events:
            if not isinstance(event, FileEnd):
                timeline.append(event)
                if not summary:
                    writer.add(str(path), event)
                continue
            if event.failure:
                log.error(f"{path}: {event.failure}")
                failures += 1
            else:
                for overall in summarise(timeline) if summary else ():
                    writer.add(str(path), overall)
                if not summary:
                    writer.end_file(str(path), timeline)
                if annotator:
                    annotator.add(Timeline(path, event.duration, timeline))
            timeline = []
    if annotator:
        annotator.flush()
        log.info(f"Wrote {counted(annotator.written, 'file')} in {out / PLACE}.")
    if failures:
        raise SerError(f"Could not read {counted(failures, 'input')}; see above.")
