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
_SIGNS = {
    "&": r"\&",
    "%": r"\%",
    "#": r"\#",
    "_": r"\_",
    "{": r"\{",
    "}": r"\}",
    "\\": r"\textbackslash{}",
    "$": r"{\char36}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",  # at the start of a row, these three would be read as an option
    "]": "{]}",
    "*": "{*}",
    "`": "{}`{}",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    "\N{LATIN SMALL LETTER DOTLESS I}": r"\i{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "ł": r"\l{}",
    "Ł": r"\L{}",
    "æ": r"\ae{}",
    "Æ": r"\AE{}",
    "œ": r"\oe{}",
    "Œ": r"\OE{}",
}
_ACCENT_COMMANDS = {
    "\N{COMBINING GRAVE ACCENT}": "`",
    "\N{COMBINING ACUTE ACCENT}": "'",
    "\N{COMBINING CIRCUMFLEX ACCENT}": "^",
    "\N{COMBINING TILDE}": "~",
    "\N{COMBINING MACRON}": "=",
    "\N{COMBINING BREVE}": "u",
    "\N{COMBINING DOT ABOVE}": ".",
    "\N{COMBINING DIAERESIS}": '"',
    "\N{COMBINING RING ABOVE}": "r",
    "\N{COMBINING DOUBLE ACUTE ACCENT}": "H",
    "\N{COMBINING CARON}": "v",
    "\N{COMBINING DOT BELOW}": "d",
    "\N{COMBINING CEDILLA}": "c",
}


def latex(table: Table, protocol: str) -> str:
    """The document, with a float for each page of rows. `protocol` ends their captions."""
    cells = table.cells
    floats = []
    for first in range(0, len(cells), _ROWS_PER_PAGE):
        title = table.title if first == 0 else f"{table.title}, continued"
        parts = {
            "caption": _escape(f"{title}. {protocol}"),
            "alignment": "".join("r" if column.show else "l" for column in table.columns),
            "head": "\n".join(_head(table)),
            "body": "\n".join(_row(table, row) for row in cells[first : first + _ROWS_PER_PAGE]),
            "notes": _escape(" ".join(table.notes)),
        }
        floats.append(_FLOAT % parts)
    return _DOCUMENT % "\n\\clearpage\n".join(floats)


def _head(table: Table) -> Iterator[str]:
    """The lines of headings: any groups with a rule under each, and then the columns."""
    if table.grouped:
        headings, rules = [], []
        for group, members in table.spans:
            headings.append(rf"\multicolumn{{{len(members)}}}{{c}}{{{_escape(group)}}}")
            if group:
                rules.append(rf"\cmidrule(lr){{{members[0] + 1}-{members[-1] + 1}}}")
        yield _line(headings)
        yield "".join(rules)
    yield _line(_escape(column.heading) for column in table.columns)


def _row(table: Table, cells: list[str]) -> str:
    """One row. Among figures, a hyphen stands for a dash: a range, a minus or nothing to show."""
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
    """Escape one character. If pdflatex cannot set it, its code point keeps labels distinct."""
    if character in _SIGNS or character.isascii():
        return _SIGNS.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    base, mark = parts[0], parts[1:]
    if base.isascii() and base.isalpha() and mark in _ACCENT_COMMANDS:
        return f"\\{_ACCENT_COMMANDS[mark]}{{{base}}}"
    return f"{{[U+{ord(character):04X}]}}"
