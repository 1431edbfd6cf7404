"""An evaluation's figures. Each states its protocol, since figures travel without their report."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, NullLocator, ScalarFormatter

from ser.evaluation.results import AnyResults, Points, RatingResults, Results
from ser.evaluation.significance import wilson
from ser.report import canvas, wording
from ser.report.canvas import GREY, colour, legible, marker

_WIDTH = 6.4  # inches
_MOST_NUMBERED_CLASSES = 20  # beyond which a confusion matrix has no room for its figures
_LONGEST_LINEAR_SWEEP = 30


def figures(results: AnyResults) -> dict[str, bytes]:
    """Those that these results have something for, by file name."""
    drawers: dict[str, Callable[[Any], Figure | None]] = {"ratings": _ratings}
    if isinstance(results, Results):
        drawers = {
            "confusion": _confusion,
            "precision-recall": _precision_recall,
            "reliability": _reliability,
            "sweep": _sweep,
            "contribution": _contribution,
            "space": _space,
        }
    with canvas.look():
        return {
            f"{name}.{form}": content
            for name, draw in (drawers | {"features": _features}).items()
            if (drawn := draw(results))
            for form, content in canvas.for_page_and_paper(drawn).items()
        }


def _figure(results: AnyResults, title: str, height: float, width: float = _WIDTH) -> Figure:
    setting = f"{wording.corpus_name(results)}. {wording.setting(results)}."
    return canvas.figure(width, height, title, setting)


def _confusion(results: Results) -> Figure:
    counts = np.array(results.of_primary.confusion)
    shares = 100 * counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    labels = [legible(label) for label in results.labels]
    side = min(2.6 + 0.3 * len(labels) + 0.04 * max(map(len, labels)), 14)
    title = f"Confusion matrix, {results.primary} (% of each true emotion)"
    figure = _figure(results, title, side, side + 0.2)
    axes = figure.subplots()
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=100, edgecolor="white", linewidth=1)
    middles = np.arange(len(labels)) + 0.5
    axes.set_xticks(middles, labels, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(middles, labels)
    axes.set(xlabel="Predicted", ylabel="True", ylim=(len(labels), 0), frame_on=False)
    axes.tick_params(length=0)
    if len(labels) > _MOST_NUMBERED_CLASSES:
        figure.colorbar(axes.collections[0], shrink=0.5)
        return figure
    for row, column in np.argwhere(counts):
        share = shares[row, column]
        text, ink = f"{share:.0f}" if share >= 1 else "<1", "white" if share > 60 else "black"
        axes.text(middles[column], middles[row], text, color=ink, ha="center", va="center")
    return figure


def _precision_recall(results: Results) -> Figure | None:
    if not (detection := results.of_primary.detection):
        return None
    figure = _figure(results, f"Precision against recall, {results.primary}", 4.2)
    axes, lines = figure.subplots(), []
    for i, own in enumerate(detection.values()):
        recalls = np.linspace(0, 100, len(own.precisions) + 1)[1:]
        lines += axes.plot(
            recalls, own.precisions, c=colour(i), marker=marker(i), markevery=8, ms=4
        )
    axes.set(xlabel="Recall (%)", ylabel="Precision (%)", xlim=(0, 100), ylim=(0, 102))
    axes.grid()
    names = list(map(legible, detection))[:_MOST_NUMBERED_CLASSES]
    axes.legend(lines[: len(names)], names, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _reliability(results: Results) -> Figure | None:
    if not (bins := results.of_primary.reliability):
        return None
    figure = _figure(results, f"Reliability of the confidence, {results.primary}", 5, 4.4)
    axes, below = figure.subplots(2, sharex=True, height_ratios=(4, 1))
    counts, sure, right = np.array([(b.predictions, b.confidence, b.right) for b in bins]).T
    bounds = [
        wilson(r / 100, n / results.protocol.repeats) for r, n in zip(right, counts, strict=True)
    ]
    axes.plot([0, 100], [0, 100], c=GREY, ls="--", lw=1, label="perfectly calibrated")
    axes.vlines(sure, *np.transpose(bounds), color=canvas.BLUE, lw=1)
    error = f"calibration error {results.of_primary.calibration_error:.3f}"
    axes.plot(sure, right, "o-", c=canvas.BLUE, ms=4, label=error, clip_on=False)
    axes.set(ylabel="Right (%)", xlim=(0, 100), ylim=(0, 100))
    axes.legend(loc="upper left")
    axes.grid()
    below.bar(np.minimum(sure // 10, 9) * 10 + 5, counts, 9, color=canvas.SKY)
    below.set(xlabel="Confidence (%)", ylabel="Predictions")
    figure.align_ylabels()
    return figure


def _ratings(results: RatingResults) -> Figure:
    across = min(len(results.targets), 3)
    down, title = -(-len(results.targets) // across), f"Held-out ratings, {results.primary}"
    side = min(_WIDTH / across, 3.6)
    figure = _figure(results, title, 0.7 + down * (side + 0.1), max(across * side, 4.2))
    for n, (name, points) in enumerate(results.points.items()):
        axes, (true, predicted) = figure.add_subplot(down, across, n + 1), np.array(points).T
        axes.plot(true, predicted, "o", c=canvas.BLUE, ms=3, mew=0, alpha=0.4)
        ends = [np.min(points), np.max(points)]
        axes.plot(ends, ends, c=GREY, ls="--", lw=1)
        heading = f"{legible(name)}: CCC {results.of_primary.per_target[name].ccc:.3f}"
        axes.set(title=heading, xlabel="Rated", ylabel="Predicted" * (n % across == 0), aspect=1)
    return figure


def _sweep(results: Results) -> Figure | None:
    methods = results.methods
    if not (swept := {name: method for name, method in methods.items() if method.sweep}):
        return None
    title = "Rate against dimension: test curves, so their peaks are optimistic"
    figure = _figure(results, title, 4.4)
    axes = figure.subplots()
    for i, (name, method) in enumerate(swept.items()):
        curve = np.array([(point.dimension, point.wa) for point in method.sweep])
        weight = 2 if name == results.primary else 1
        axes.plot(*curve.T, c=colour(i), marker=marker(i), ms=3.5, lw=weight, label=name)
        nested = method.dimension, method.wa
        axes.plot(*nested, c=colour(i), marker=marker(i), ms=10, mfc="none", mew=1.4, zorder=3)
    if "none" in methods:
        axes.axhline(methods["none"].wa, c=GREY, ls="--", lw=1, label="no reduction")
    axes.plot(
        [], [], "o", c=GREY, ms=10, mfc="none", mew=1.4, label="nested choice\n(large, hollow)"
    )
    axes.set(xlabel="Dimension", ylabel="WA on the test folds (%)")
    axes.grid()
    if axes.dataLim.x1 > _LONGEST_LINEAR_SWEEP:
        axes.set_xscale("log")
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_locator=NullLocator())
        axes.set_xticks(
            [n * 10**k for k in range(5) for n in (1, 2, 5) if n * 10**k <= axes.dataLim.x1]
        )
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _contribution(results: Results) -> Figure | None:
    swept = [(name, method) for name, method in results.methods.items() if method.sweep]
    if not any(method.contribution for _, method in swept):
        return None
    figure = _figure(results, "Cumulative contribution, averaged over the training folds", 3.8)
    axes = figure.subplots()
    for i, (name, method) in enumerate(swept):  # numbered as in the sweep, for the same colours
        if curve := method.contribution:
            needed = 1 + sum(share < 90 for share in curve)
            label = f"{name}: 90% at {needed}"
            axes.plot([0, *curve], c=colour(i), marker=marker(i), markevery=0.15, ms=4, label=label)
    axes.axhline(90, c=GREY, ls="--", lw=1)
    if published := results.paper and results.paper.published_components_for_90:
        axes.plot(published, 90, "k*", ms=10, label=f"pca as published: 90% at {published}")
    axes.set(xlabel="Components", ylabel="Cumulative contribution (%)", ylim=(0, 102))
    axes.grid()
    axes.legend(loc="lower right")
    return figure


def _space(results: Results) -> Figure | None:
    if not (space := results.space):
        return None
    labels = [legible(label) for label in results.labels]
    dimensions = len(space.training.points[0])
    pairs = [(0, 1), (dimensions - 2, dimensions - 1)][: 1 + (dimensions > 2)]
    across = min(len(labels), 7, 72 // (max(map(len, labels)) + 5))
    lines = math.ceil(len(labels) / across)
    title = f"The space that {results.primary} learnt, with every fold aligned to the first"
    figure = _figure(results, title, 0.9 + 2.5 * len(pairs) + 0.2 * lines)
    grid = figure.subplots(len(pairs), 2, sharex="row", sharey="row", squeeze=False)
    for row, pair in zip(grid, pairs, strict=True):
        for axes, side in zip(row, (space.training, space.held_out), strict=True):
            _scatter(axes, side, pair)
        row[0].set_ylabel(
            f"Dimension {pair[1] + 1}" if dimensions > 1 else "A row for each emotion"
        )
    for axes, title in zip(grid[0], ("Training, first fold", "Held out, every fold"), strict=True):
        axes.set_title(title)
    # Given outright, since a label of an artist's own is hidden if it starts with an underscore.
    keys = [Line2D([], [], c=colour(i), marker=marker(i), ls="") for i in range(len(labels))]
    figure.legend(
        keys, labels, loc="outside lower center", ncols=across, handletextpad=0, columnspacing=0.8
    )
    return figure


def _scatter(axes: Axes, side: Points, pair: tuple[int, int]) -> None:
    points, labels = np.array(side.points), np.array(side.labels)
    axes.locator_params(nbins=5)
    if points.shape[1] == 1:
        jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(labels))
        points = np.column_stack([points, jitter - labels])
        axes.set_yticks([])
    for label in np.unique(labels):
        x, y = points[labels == label][:, pair].T
        axes.plot(x, y, marker(label), c=colour(label), ms=4, mec="white", mew=0.3, alpha=0.85)
    axes.set_xlabel(f"Dimension {pair[0] + 1}")


def _features(results: AnyResults) -> Figure | None:
    if not (strongest := results.strongest):
        return None
    families = list(dict.fromkeys(feature.family for feature in strongest))
    keyed = len(families) <= canvas.COLOURS
    title = "Strongest features, on the training side of the first fold"
    figure = _figure(results, title, 1.3 + 0.17 * len(strongest))
    axes = figure.subplots()
    axes.barh(
        range(len(strongest)),
        [feature.score for feature in strongest],
        color=[colour(families.index(feature.family) * keyed) for feature in strongest],
        tick_label=[legible(feature.name, 40) for feature in strongest],
    )
    axes.set(xlabel="Fisher score", ylim=(len(strongest) - 0.4, -0.6))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    if keyed:
        keys: list[Artist] = [Patch(color=colour(i)) for i in range(len(families))]
        axes.legend(
            keys, map(legible, families), title="Family", loc="upper left", bbox_to_anchor=(1, 1)
        )
    return figure
