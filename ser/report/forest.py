"""A comparison's plot: each run's headline figure and its interval."""

import math

from matplotlib.axes import Axes

from ser.report import canvas, wording
from ser.report.canvas import GREY, colour, legible, marker
from ser.report.comparison_table import Layout
from ser.report.presentation import presentation_of

_MAX_PANELS_ACROSS = 4


@canvas.look()
def forest_plot(layout: Layout) -> dict[str, bytes]:
    """The plot, by format. It has a panel for each corpus, and a row for each system."""
    systems, corpora = layout.systems, layout.comparison.corpora
    across = min(len(corpora), _MAX_PANELS_ACROSS)
    down = math.ceil(len(corpora) / _MAX_PANELS_ACROSS)
    width = max(6.4, 2.6 + 1.8 * across)
    height = 0.5 + down * (0.9 + 0.42 * len(systems))
    kinds = dict.fromkeys(wording.short_protocol(run.results) for runs in corpora for run in runs)
    figure = canvas.figure(
        width, height, "Runs compared, with 95% intervals", f"{'; '.join(kinds)}."
    )

    panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for corpus in range(len(corpora)):
        _draw_corpus(panels[corpus], layout, corpus)
    for unused in panels[len(corpora) :]:
        unused.remove()
    names = [f"{legible(s.features, 44)}\n{legible(s.method, 44)}" for s in systems]
    panels[0].set_yticks(range(len(systems)), names)
    panels[0].set_ylim(len(systems) - 0.5, -0.5)
    return canvas.for_page_and_paper(figure)


def _draw_corpus(axes: Axes, layout: Layout, corpus: int) -> None:
    first_run = layout.comparison.corpora[corpus][0]
    headline = presentation_of(first_run.results).HEADLINE
    key = headline.column.key
    for row, system in enumerate(layout.systems):
        if corpus in system.runs:
            record = layout.record(system.runs[corpus])
            axes.plot(record[f"{key}_interval"], [row, row], c=colour(row), lw=1.6)
            axes.plot(record[key], row, marker(row), c=colour(row), ms=6)
    axes.axvline(layout.record(first_run)[key], c=GREY, ls=":", lw=1, zorder=0)
    axes.set(title=legible(layout.corpus_names[corpus], 26), xlabel=headline.axis)
    axes.locator_params(axis="x", nbins=5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
