"""An evaluation's figures, as files."""

import itertools

from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ser.evaluation.results import AnyResults
from ser.report import canvas
from ser.report.canvas import colour, legible
from ser.report.presentation import presentation_of
from ser.report.titled import titled_figure


def figures(results: AnyResults) -> dict[str, bytes]:
    """The figures that these results have something for, by file name."""
    files = {}
    with canvas.look():
        drawn = presentation_of(results).figures()
        for name, figure in itertools.chain(drawn, [("features", _features(results))]):
            if figure is None:
                continue
            for suffix, content in canvas.for_page_and_paper(figure).items():
                files[f"{name}.{suffix}"] = content
    return files


def _features(results: AnyResults) -> Figure | None:
    """The strongest features, coloured by family if there are colours enough."""
    strongest = results.strongest
    if not strongest:
        return None
    families = list(dict.fromkeys(feature.family for feature in strongest))
    by_family = len(families) <= canvas.COLOUR_COUNT
    title = "Strongest features, on the training side of the first fold"
    figure = titled_figure(results, title, height=1.3 + 0.17 * len(strongest))
    axes = figure.subplots()
    axes.barh(
        range(len(strongest)),
        [feature.score for feature in strongest],
        color=[colour(families.index(feature.family) if by_family else 0) for feature in strongest],
        tick_label=[legible(feature.name, 40) for feature in strongest],
    )
    axes.set(xlabel="Fisher score", ylim=(len(strongest) - 0.4, -0.6))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    if by_family:
        keys: list[Artist] = [Patch(color=colour(i)) for i in range(len(families))]
        names = [legible(family) for family in families]
        axes.legend(keys, names, title="Family", loc="upper left", bbox_to_anchor=(1, 1))
    return figure
