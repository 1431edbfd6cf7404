"""An empty figure for an evaluation."""

from matplotlib.figure import Figure

from ser.evaluation.results import AnyResults
from ser.report import canvas, wording

WIDTH_INCHES = 6.4


def titled_figure(
    results: AnyResults, title: str, *, height: float, width: float = WIDTH_INCHES
) -> Figure:
    """A figure, in inches, that states its corpus and protocol: it travels without its report."""
    setting = f"{wording.corpus_name(results)}. {wording.setting(results)}."
    return canvas.figure(width, height, title, setting)
