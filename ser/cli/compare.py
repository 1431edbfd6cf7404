"""`ser compare`."""

from pathlib import Path

import click

from ser.cli import options
from ser.runtime.errors import some_of
from ser.runtime.progress import log


@click.command()
@click.argument("runs", metavar="RUN RUN...", type=options.PATH, nargs=-1, required=True)
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "md", "csv", "tex"]),
    default="table",
    help="How to print the table. All are written.",
)
@click.option(
    "--unpaired", is_flag=True, help="Show runs whose recordings or folds differ, untested."
)
@click.option(
    "-o",
    "--out",
    type=options.PATH,
    default="ser-compare",
    metavar="DIR",
    help="Where to write the table and the plot. Default: ser-compare.",
)
@options.quiet
def compare(runs: tuple[Path, ...], form: str, unpaired: bool, out: Path) -> None:
    """Put finished runs in one table and one plot, with paired tests.

    Each corpus is a column, and its first run is the one that the others are tested against.

    \b
    Example:
      ser compare default-run acoustic-run whisper-run
    """
    from ser.commands.compare import compare_runs, write_comparison
    from ser.report.comparison_table import Layout
    from ser.report.forest import forest_plot
    from ser.report.plain import show

    layout = Layout(compare_runs(runs, paired=not unpaired))
    texts = layout.texts
    written = write_comparison({**texts, **forest_plot(layout)}, out)
    if form == "table":
        show(layout.for_terminal)
    else:
        click.echo(texts[form], nl=False)
    log.info(f"Wrote in {out}: {some_of(written)}")
