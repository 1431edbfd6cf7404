"""The figures that only an evaluation of labels has."""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator, ScalarFormatter

from ser.evaluation.papers import components_for_90
from ser.evaluation.results import Points, Results
from ser.evaluation.significance import wilson
from ser.report import canvas
from ser.report.canvas import GREY, colour, legible, marker
from ser.report.titled import titled_figure

_MAX_ANNOTATED_LABELS = 20  # beyond which there is no room for numbers or for a legend
_MAX_LINEAR_DIMENSION = 30  # a longer sweep has a logarithmic axis


def label_figures(results: Results) -> Iterator[tuple[str, Figure | None]]:
    """Draw each figure in turn, with its name. It is None if there is nothing to show."""
    yield "confusion", _confusion(results)
    yield "precision-recall", _precision_recall(results)
    yield "reliability", _reliability(results)
    yield "sweep", _sweep(results)
    yield "contribution", _contribution(results)
    yield "space", _space(results)


def _confusion(results: Results) -> Figure:
    counts = np.array(results.of_primary.confusion)
    shares = 100 * counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    labels = [legible(label) for label in results.labels]
    side = min(2.6 + 0.3 * len(labels) + 0.04 * max(map(len, labels)), 14)
    title = f"Confusion matrix, {results.primary} (% of each true emotion)"
    figure = titled_figure(results, title, height=side, width=side + 0.2)
    axes = figure.subplots()
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=100, edgecolor="white", linewidth=1)
    middles = np.arange(len(labels)) + 0.5
    axes.set_xticks(middles, labels, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(middles, labels)
    axes.set(xlabel="Predicted", ylabel="True", ylim=(len(labels), 0), frame_on=False)
    axes.tick_params(length=0)
    if len(labels) > _MAX_ANNOTATED_LABELS:
        figure.colorbar(axes.collections[0], shrink=0.5)
        return figure
    for row, column in np.argwhere(counts):
        share = shares[row, column]
        text = f"{share:.0f}" if share >= 1 else "<1"
        ink = "white" if share > 60 else "black"
        axes.text(middles[column], middles[row], text, color=ink, ha="center", va="center")
    return figure


def _precision_recall(results: Results) -> Figure | None:
    detections = results.of_primary.detection
    if not detections:
        return None
    figure = titled_figure(results, f"Precision against recall, {results.primary}", height=4.2)
    axes = figure.subplots()
    lines = []
    for i, detection in enumerate(detections.values()):
        recalls = np.linspace(0, 100, len(detection.precisions) + 1)[1:]
        lines += axes.plot(
            recalls, detection.precisions, c=colour(i), marker=marker(i), markevery=8, ms=4
        )
    axes.set(xlabel="Recall (%)", ylabel="Precision (%)", xlim=(0, 100), ylim=(0, 102))
    axes.grid()
    names = [legible(label) for label in detections][:_MAX_ANNOTATED_LABELS]
    axes.legend(lines[: len(names)], names, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _reliability(results: Results) -> Figure | None:
    bins = results.of_primary.reliability
    if not bins:
        return None
    title = f"Reliability of the confidence, {results.primary}"
    figure = titled_figure(results, title, height=5, width=4.4)
    axes, below = figure.subplots(2, sharex=True, height_ratios=(4, 1))
    counts, confidence, right = np.array([(b.predictions, b.confidence, b.right) for b in bins]).T
    bounds = [
        wilson(r / 100, n / results.protocol.repeats) for r, n in zip(right, counts, strict=True)
    ]
    axes.plot([0, 100], [0, 100], c=GREY, ls="--", lw=1, label="perfectly calibrated")
    axes.vlines(confidence, *np.transpose(bounds), color=canvas.BLUE, lw=1)
    error = f"calibration error {results.of_primary.calibration_error:.3f}"
    axes.plot(confidence, right, "o-", c=canvas.BLUE, ms=4, label=error, clip_on=False)
    axes.set(ylabel="Right (%)", xlim=(0, 100), ylim=(0, 100))
    axes.legend(loc="upper left")
    axes.grid()
    below.bar(np.minimum(confidence // 10, 9) * 10 + 5, counts, 9, color=canvas.SKY)
    below.set(xlabel="Confidence (%)", ylabel="Predictions")
    figure.align_ylabels()
    return figure


def _sweep(results: Results) -> Figure | None:
    methods = results.methods
    swept = {name: method for name, method in methods.items() if method.sweep}
    if not swept:
        return None
    title = "Rate against dimension: test curves, so their peaks are optimistic"
    figure = titled_figure(results, title, height=4.4)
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
    _tick_dimensions(axes)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _tick_dimensions(axes: Axes) -> None:
    """Tick whole dimensions or, on the logarithmic axis of a long sweep, 1, 2, 5, 10 and so on."""
    largest = axes.dataLim.x1
    if largest <= _MAX_LINEAR_DIMENSION:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        return
    axes.set_xscale("log")
    axes.xaxis.set(major_formatter=ScalarFormatter(), minor_locator=NullLocator())
    ticks = [digit * 10**power for power in range(5) for digit in (1, 2, 5)]
    axes.set_xticks([tick for tick in ticks if tick <= largest])


def _contribution(results: Results) -> Figure | None:
    swept = [(name, method) for name, method in results.methods.items() if method.sweep]
    if not any(method.contribution for _, method in swept):
        return None
    title = "Cumulative contribution, averaged over the training folds"
    figure = titled_figure(results, title, height=3.8)
    axes = figure.subplots()
    for i, (name, method) in enumerate(swept):  # numbered as in the sweep, for the same colours
        if curve := method.contribution:
            label = f"{name}: 90% at {components_for_90(curve)}"
            axes.plot([0, *curve], c=colour(i), marker=marker(i), markevery=0.15, ms=4, label=label)
    axes.axhline(90, c=GREY, ls="--", lw=1)
    published = results.paper.published_components_for_90 if results.paper else None
    if published:
        axes.plot(published, 90, "k*", ms=10, label=f"pca as published: 90% at {published}")
    axes.set(xlabel="Components", ylabel="Cumulative contribution (%)", ylim=(0, 102))
    axes.grid()
    axes.legend(loc="lower right")
    return figure


def _space(results: Results) -> Figure | None:
    space = results.space
    if not space:
        return None
    labels = [legible(label) for label in results.labels]
    dimensions = len(space.training.points[0])
    pairs = [(0, 1)]  # of dimensions, for each row of panels
    if dimensions > 2:
        pairs.append((dimensions - 2, dimensions - 1))
    legend_columns = min(len(labels), 7, 72 // (max(map(len, labels)) + 5))
    legend_rows = math.ceil(len(labels) / legend_columns)
    title = f"The space that {results.primary} learnt, with every fold aligned to the first"
    figure = titled_figure(results, title, height=0.9 + 2.5 * len(pairs) + 0.2 * legend_rows)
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
        keys,
        labels,
        loc="outside lower center",
        ncols=legend_columns,
        handletextpad=0,
        columnspacing=0.8,
    )
    return figure


def _scatter(axes: Axes, side: Points, pair: tuple[int, int]) -> None:
    """Plot a pair of dimensions. If there is only one, each label gets a row."""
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
