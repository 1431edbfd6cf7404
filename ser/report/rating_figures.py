"""The figure that only an evaluation of ratings has."""

import math

import numpy as np
from matplotlib.figure import Figure

from ser.evaluation.results import RatingResults
from ser.report.canvas import BLUE, GREY, legible
from ser.report.titled import WIDTH_INCHES, titled_figure

_MAX_PANELS_ACROSS = 3


def ratings_figure(results: RatingResults) -> Figure:
    """Predicted ratings against the true ones, with a panel for each target."""
    across = min(len(results.targets), _MAX_PANELS_ACROSS)
    down = math.ceil(len(results.targets) / across)
    side = min(WIDTH_INCHES / across, 3.6)
    figure = titled_figure(
        results,
        f"Held-out ratings, {results.primary}",
        height=0.7 + down * (side + 0.1),
        width=max(across * side, 4.2),
    )
    for n, (target, points) in enumerate(results.points.items()):
        axes = figure.add_subplot(down, across, n + 1)
        true, predicted = np.array(points).T
        axes.plot(true, predicted, "o", c=BLUE, ms=3, mew=0, alpha=0.4)
        ends = [np.min(points), np.max(points)]
        axes.plot(ends, ends, c=GREY, ls="--", lw=1)
        axes.set(
            title=f"{legible(target)}: CCC {results.of_primary.per_target[target].ccc:.3f}",
            xlabel="Rated",
            ylabel="Predicted" if n % across == 0 else "",
            aspect=1,
        )
    return figure
