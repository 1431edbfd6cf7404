"""A table as a LaTeX document that compiles as it is, around a float to lift into a paper."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from ser.report.table import Table
from ser.runtime.text import printable

_ROWS_PER_PAGE = 40

_DOCUMENT = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs, graphicx}
\pagestyle{empty}
\begin{document}

%% To use in a paper, copy from here. It needs the packages booktabs and graphicx.
%s
%% Copy up to here.

\end{document}
"""
_FLOAT = r"""\begin{table}[ht]
\centering
\caption{%(caption)s}
\smallskip
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
\begin{tabular}{%(alignment)s}
\toprule
%(head)s
\midrule
%(body)s
\bottomrule
\end{tabular}}
\par\medskip
\parbox{\linewidth}{\footnotesize %(notes)s}
\end{table}"""

# Only what the default font encoding has, so that the float works under any preamble.
_SIGNS = {sign: "\\" + sign for sign in "&%#_{}"} | {
    "\\": r"\textbackslash{}",
    "$": r"{\char36}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # a row's first would be read as an option
    "`": "{}`{}",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    **{"ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "\u0131": r"\i{}"},
    **{"æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}"},
}
# From combining marks to the commands that set them.
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc", strict=True)
)  # fmt: skip


def latex(table: Table, protocol: str) -> str:
    cells = table.cells
    floats = [
        _FLOAT
        % {
            "caption": _escape(f"{table.title}{', continued' * (first > 0)}. {protocol}"),
            "alignment": "".join("r" if column.show else "l" for column in table.columns),
            "head": "\n".join(_head(table)),
            "body": "\n".join(_row(table, row) for row in cells[first : first + _ROWS_PER_PAGE]),
            "notes": _escape(" ".join(table.notes)),
        }
        for first in range(0, len(cells), _ROWS_PER_PAGE)
    ]
    return _DOCUMENT % "\n\\clearpage\n".join(floats)


def _head(table: Table) -> Iterator[str]:
    if table.grouped:
        yield _line(rf"\multicolumn{{{len(s)}}}{{c}}{{{_escape(g)}}}" for g, s in table.spans)
        yield "".join(rf"\cmidrule(lr){{{s[0] + 1}-{s[-1] + 1}}}" for g, s in table.spans if g)
    yield _line(_escape(column.heading) for column in table.columns)


def _row(table: Table, cells: list[str]) -> str:
    """Among figures, a hyphen stands for a dash: a range, a minus or nothing to show."""
    return _line(
        _escape(cell).replace("-", "--") if column.show else _escape(cell)
        for column, cell in zip(table.columns, cells, strict=True)
    )


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _escape(text: str) -> str:
    escaped = "".join(map(_character, unicodedata.normalize("NFC", printable(text))))
    return re.sub("-(?=-)", "-{}", escaped)


def _character(character: str) -> str:
    """One that pdflatex cannot set is given by its code point, which keeps labels distinct."""
    if character in _SIGNS or character.isascii():
        return _SIGNS.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    base, mark = parts[0], parts[1:]
    if base.isascii() and base.isalpha() and mark in _ACCENTS:
        return f"\\{_ACCENTS[mark]}{{{base}}}"
    return f"{{[U+{ord(character):04X}]}}"
