"""What every plot shares: its look, users' text empty safe to draw, and repeatable files."""

import functools
import io
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib import font_manager, style
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from ser.runtime.text import printable

# Okabe and Ito's palette, with grey for its faint yellow.
VERMILION = "#D55E00"
BLUE = "#0072B2"
GREEN = "#009E73"
ORANGE = "#E69F00"
SKY = "#56B4E9"
_COLOURS = (VERMILION, BLUE, GREEN, "#CC79A7", ORANGE, SKY, "#000000", "#999999")
COLOUR_COUNT = len(_COLOURS)
GREY = "#666666"  # for lines of reference
# There is one marker more than there are colours, so no pair comes again before the 73rd class.
_MARKERS = "os^Dv<P>X"

# Matplotlib brings the first. The others are the usual systems' fonts for Chinese and Japanese.
_FONTS = (
    "DejaVu Sans",
    "Microsoft YaHei",
    "Arial Unicode MS",
    "Noto Sans CJK JP",
    "WenQuanYi Zen Hei",
    "Droid Sans Fallback",
)
_LOOK = {
    "font.size": 9,
    "text.parse_math": False,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "savefig.dpi": 170,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


@contextmanager
def look() -> Iterator[None]:
    """Apply ser's style in place of the user's matplotlibrc. Both draw and save within it."""
    with style.context(["default", _LOOK | {"font.family": _fonts()}]):
        yield


def figure(width: float, height: float, *title: str) -> Figure:
    """An empty figure, sized in inches, with a line or more for each part of its title."""
    empty = Figure((width, height), layout="constrained")
    lines = [line for part in title for line in textwrap.wrap(legible(part, 200), int(12 * width))]
    empty.suptitle("\n".join(lines), x=0.01, ha="left", fontsize=9.5, linespacing=1.4)
    return empty


def legible(text: str, max_characters: int = 24) -> str:
    """Shorten text to leave room for the plot, and spell out the characters that no font has."""
    text = "".join(c if c.isascii() or _drawable(c) else ascii(c)[1:-1] for c in printable(text))
    kept = max_characters // 2 - 1
    return text if len(text) <= max_characters else f"{text[:kept]}…{text[-kept:]}"


def render(drawn: Figure, form: str, title: str = "", **options: Any) -> bytes:
    """The figure as a file of this format. The same figure always gives the same bytes."""
    if engine := drawn.get_layout_engine():  # once, where saving would do it for each format
        engine.execute(drawn)
        drawn.set_layout_engine(None)
    metadata = {"CreationDate": None, "Title": " ".join(title.splitlines())}
    file = io.BytesIO()
    drawn.savefig(file, format=form, metadata=metadata, **options)
    return file.getvalue()


def for_page_and_paper(drawn: Figure) -> dict[str, bytes]:
    """A PNG under its title, and a PDF without it: a paper sets its own caption.

    The title, and so the protocol, stays in the PDF's properties.
    """
    png = render(drawn, "png")
    title = drawn.get_suptitle()
    heading = next(text for text in drawn.texts if text.get_text() == title)
    below = Bbox.from_bounds(0, 0, drawn.get_figwidth(), heading.get_window_extent().y0 / drawn.dpi)
    heading.set_visible(False)
    return {"png": png, "pdf": render(drawn, "pdf", title, bbox_inches=below)}


@functools.cache
def _fonts() -> list[str]:
    installed = font_manager.get_font_names()
    return [name for name in _FONTS if name in installed]


def _drawable(character: str) -> bool:
    fonts = (font_manager.get_font(font_manager.findfont(name)) for name in _fonts())
    return any(font.get_char_index(ord(character)) for font in fonts)
