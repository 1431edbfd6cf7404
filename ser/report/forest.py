"""A comparison's plot: each run's headline figure and its interval."""

from ser.evaluation.results import Results
from ser.report import canvas, wording
from ser.report.canvas import GREY, colour, legible, marker
from ser.report.comparison_table import Layout, figures_of

_ACROSS = 4  # corpora in a row


@canvas.look()
def forest_plot(layout: Layout) -> dict[str, bytes]:
    """By format."""
    systems, corpora = layout.systems, layout.comparison.corpora
    across, down = min(len(corpora), _ACROSS), -(-len(corpora) // _ACROSS)
    kinds = dict.fromkeys(wording.short_protocol(run.results) for own in corpora for run in own)
    title = "Runs compared, with 95% intervals", f"{'; '.join(kinds)}."
    figure = canvas.figure(
        max(6.4, 2.6 + 1.8 * across), 0.5 + down * (0.9 + 0.42 * len(systems)), *title
    )
    panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for column, (axes, name, runs) in enumerate(zip(panels, layout.corpora, corpora, strict=False)):
        headline = figures_of(runs[0])[0]
        for row, run in ((n, s.runs[column]) for n, s in enumerate(systems) if column in s.runs):
            record = layout.record(run)
            axes.plot(record[f"{headline.key}_interval"], [row, row], c=colour(row), lw=1.6)
            axes.plot(record[headline.key], row, marker(row), c=colour(row), ms=6)
        axes.axvline(layout.record(runs[0])[headline.key], c=GREY, ls=":", lw=1, zorder=0)
        unit = " (%)" * isinstance(runs[0].results, Results)
        axes.set(title=legible(name, 26), xlabel=headline.heading + unit)
        axes.locator_params(axis="x", nbins=5)
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="x")
    for axes in panels[len(corpora) :]:
        axes.remove()
    names = [f"{legible(s.features, 44)}\n{legible(s.method, 44)}" for s in systems]
    panels[0].set_yticks(range(len(systems)), names)
    panels[0].set_ylim(len(systems) - 0.5, -0.5)
    return canvas.for_page_and_paper(figure)
