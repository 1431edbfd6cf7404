"""Which of the texts in a table's label cells are classes: not placeholders, lists or sentences."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from ser.corpora.labels import identity, is_placeholder
from ser.corpora.manifest import TIE, Cell, Utterance
from ser.corpora.tables.answers import LABEL, Questions, number
from ser.corpora.tables.codes import is_code
from ser.corpora.vocabulary import emotion_meant
from ser.runtime.errors import SerError, counted, some_of

_TOKEN = re.compile(r"<\|(\w+)\|>")  # as speech models write their classes
_STRUCTURE = re.compile(r"""\[\s*[{"'\d]|\[.*,.*\]\Z|\{\s*["']""")
_LIST_MARKS = re.compile(r"[;|#:\n]")  # which no class has in its name
_JOINERS = re.compile(r"[;|#:\n,+/&]| and | or ")
_SENTENCE = re.compile(r"(?:\S+\s+){3}\S|[\u0e00-\u0e7f\u3040-\u9fff]{8}")  # or without spaces
_MIN_ROWS_TO_RECUR = 20


def with_classes(
    path: Path, rows: Mapping[str, Utterance], questions: Questions
) -> tuple[dict[str, Utterance], list[str]]:
    """The rows with only classes as labels and votes; and notes. Several in a cell are a tie."""
    if questions.counts:  # the user has named each class
        return dict(rows), []
    places = {}  # the first of each text
    for line, row in reversed(list(rows.items())):
        for text in filter(None, _answers(row)):
            places[text] = f"{path}, line {line}"
    meanings = _meanings(places, questions)
    classes = {names[0] for names in meanings.values() if len(names) == 1}
    numbered = not questions.targets and all(number(name) is not None for name in classes)

    cleared = {}
    unused = Counter[str]()
    for line, row in rows.items():
        answers = _answers(row)
        votes: dict[str, float] = {}
        for text, count in answers.items():
            names = meanings[text]
            if len(names) == 1:
                votes[names[0]] = votes.get(names[0], 0) + count
            elif row.votes or not names:
                unused[text] += int(count)
        tied = not votes and not questions.targets and any(meanings[text] for text in answers)
        cells = _number_cells(f"{path}, line {line}", votes, questions) if numbered else ()
        cleared[line] = replace(
            row,
            label=next(iter(votes), None),
            votes=votes if row.votes else {},
            left_out=row.left_out or (TIE if tied else None),
            cells=row.cells + cells,
        )
    if not unused:
        return cleared, []
    return cleared, [
        f"{path.name}: {counted(unused.total(), 'cell')} gave no label ({some_of(unused)}). "
        "To make one of those a class, list it with the others in corpus.keep."
    ]


def _answers(row: Utterance) -> Mapping[str, float]:
    """The row's votes, or else one vote for its label."""
    if row.votes:
        return row.votes
    return {row.label: 1} if row.label else {}


def look_like_transcripts(labels: Collection[str]) -> bool:
    """Whether most are sentences, or texts that never recur. `labels` has one for each row."""
    counts = Counter(label for label in labels if number(label) is None)
    if not counts or all(any(map(emotion_meant, label.split())) for label in counts):
        return False
    sentences = sum(count for label, count in counts.items() if _SENTENCE.search(label))
    unique = len(labels) >= _MIN_ROWS_TO_RECUR and len(counts) > 0.8 * len(labels)
    return unique or sentences > len(labels) / 2


def _number_cells(where: str, labels: Collection[str], questions: Questions) -> tuple[Cell, ...]:
    """The labels that are numbers, as cells to be checked for codes."""
    values = (number(label) for label in labels if not questions.is_class(label))
    return tuple(Cell(where, LABEL, LABEL, value) for value in values if value is not None)


def _meanings(places: Mapping[str, str], questions: Questions) -> dict[str, list[str]]:
    """The classes that each text names: none, one or several. `places` says where each one is."""
    listed = {text: _listed(where, text) for text, where in places.items()}
    alone = {identity(names[0]) for names in listed.values() if len(names) == 1}
    blanks = _placeholders({identity(name) for names in listed.values() for name in names})
    meanings = {}
    for text, names in listed.items():
        if len(names) == 1 and not questions.is_class(names[0]):
            names = [] if identity(names[0]) in blanks else _parts(names[0], alone - blanks)
        classes = {
            identity(name): name
            for name in names
            if questions.is_class(name)
            or not (identity(name) in blanks or questions.is_missing(name))
        }
        meanings[text] = list(classes.values())
    return meanings


def _listed(where: str, text: str) -> list[str]:
    """The items of a list in JSON or Python, or else the text itself."""
    if token := _TOKEN.fullmatch(text):
        return [token[1]]
    if bare := re.fullmatch(r"\[\s*(\d+|[^\d\"'{}\[\]]*,[^\d\"'{}\[\]]*)\s*\]", text):
        return [name.strip() for name in bare[1].split(",")]
    if bare := re.fullmatch(r"""\[([^"',{}]+)\]""", text):
        return [bare[1]]
    if not _STRUCTURE.match(text):
        return [text]
    try:
        with warnings.catch_warnings(action="ignore"):  # about JSON's escapes
            value = ast.literal_eval(re.sub(r"'\s+'", "', '", text))  # NumPy prints no commas
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        value = None
    names = value.get("choices") if isinstance(value, dict) else value
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise SerError(
            f"{where}: the label {text[:40]} is a list or JSON. Give one label, or a list of names."
        )
    return [name.strip() for name in names]


def _placeholders(names: Collection[str]) -> set[str]:
    """The names that stand for no label, in a table that has all these."""
    blanks = {name for name in names if not name or is_placeholder(name)}
    if "+" in names:
        blanks -= {"-", "--"}
    if "neutral" in map(emotion_meant, names):  # otherwise it may mean no emotion
        blanks.add("none")
    values = {name: number(name) for name in names if name not in blanks}
    codes = {name for name, value in values.items() if value is not None and is_code(value)}
    words = [name for name, value in values.items() if value is None]
    if len(words) > 1 and len(words) + len(codes) == len(values):
        blanks |= codes
    return blanks


def _parts(label: str, alone: Collection[str]) -> list[str]:
    """The classes that it joins, or else itself. `alone` are those that fill a cell somewhere."""

    def split(joiner: re.Pattern[str]) -> list[str]:
        return [part.strip() for part in joiner.split(label) if part.strip()]

    def stand_alone(parts: list[str]) -> list[bool]:
        return [identity(part) in alone for part in parts]

    if number(label) is not None:  # with a decimal comma
        return [label]
    parts = split(_LIST_MARKS)
    if len(parts) > 1 and any(stand_alone(parts)):
        return parts
    parts = split(_JOINERS)
    known = all(identity(part) in alone or emotion_meant(part) for part in parts)
    # `happy/excited` is a class of its own, unless one of the two is.
    if len(parts) > 1 and known and (any(stand_alone(parts)) or re.search("[;|#]", label)):
        return parts
    parts = label.split()
    if len(parts) > 1 and all(stand_alone(parts)):
        return parts
    return [label]
