"""`evaluation.by`: the groups that the table's columns make, and the results for each."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from ser.corpora import Manifest, Utterance
from ser.corpora.labels import is_placeholder
from ser.corpora.tables.doubts import column_doubt
from ser.corpora.tables.headers import plain
from ser.evaluation.breakdown import NOT_GIVEN, gap, groups_from
from ser.evaluation.held_out import Evaluation
from ser.evaluation.results import Breakdown, CorpusRates, Scores
from ser.evaluation.scorecard import Scorecard
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError, some_of, suggest

Card = TypeVar("Card", bound=Scorecard)

_UTTERANCE_FIELDS = ("speaker", "corpus", "fold", "split", "channel", "label", "duration")
_NOT_QUANTITIES = ("speaker", "fold", "label")  # their numbers are names
_MAX_GROUPS = 200


def groups_by(utterances: Sequence[Utterance], column: str) -> tuple[Array, list[str]]:
    """Each utterance's group, and the groups in order."""
    rows = [_cells(utterance) for utterance in utterances]
    cells = [_cell_in(row, column) for row in rows]
    if not any(cells):
        known = dict.fromkeys(key for row in rows for key, cell in row.items() if cell)
        raise SerError(
            f"evaluation.by: no column '{column}' of the label table or of corpus.speakers has one "
            f"value for each recording. {suggest(column, known)}"
        )
    if plain(column) not in _UTTERANCE_FIELDS:
        cells = [None if is_placeholder(cell or "") else cell for cell in cells]
    groups, order = groups_from(cells, ranges=plain(column) not in _NOT_QUANTITIES)
    count = len(order) - 1  # the last is NOT_GIVEN
    if count > _MAX_GROUPS:
        raise SerError(
            f"evaluation.by: {column} makes {count:,} groups; the limit is {_MAX_GROUPS}."
        )
    return groups, order


def check_groups(manifest: Manifest, columns: Sequence[str]) -> None:
    """Refuse columns that make no groups, before the work starts."""
    for column in columns:
        if doubt := column_doubt(manifest, column):
            raise SerError(f"evaluation.by: {doubt}")
    for column in columns:
        awaits_audio = plain(column) == "duration" and manifest.has_audio
        if not awaits_audio:
            groups_by(manifest.usable, column)


def _cells(utterance: Utterance) -> dict[str, str]:
    """An utterance's columns from the tables, and then its fields as text."""
    cells = dict(utterance.columns)
    for name in _UTTERANCE_FIELDS:
        if value := getattr(utterance, name):
            cells.setdefault(name, f"{value:.2f}" if isinstance(value, float) else str(value))
    return cells


def _cell_in(row: Mapping[str, str], column: str) -> str | None:
    """The cell of that column, however its name is spelt."""
    return next((cell for key, cell in row.items() if plain(key) == plain(column)), None)


def breakdowns(
    evaluation: Evaluation,
    card: Card,
    rates_of: Callable[[Card], Scores],
    breakdown_class: type[Breakdown[Scores]],
) -> dict[str, Breakdown[Scores]]:
    """A breakdown of the card for each column of `evaluation.by`."""
    by_column = {}
    for column in evaluation.settings["evaluation.by"]:
        groups, order = groups_by(evaluation.utterances, column)
        parts = card.divided(groups)
        by_column[column] = breakdown_class(
            groups={group: rates_of(parts[group]) for group in order if group in parts},
            gap=gap(card, groups, evaluation.seed),
        )
    return by_column


def about_unlike_groups(by: Mapping[str, Breakdown[CorpusRates]]) -> list[str]:
    """A note for each column whose groups have different labels, since UA is a mean over those."""
    notes = []
    for column, breakdown in by.items():
        labels = [
            set(rates.labels) for name, rates in breakdown.groups.items() if name != NOT_GIVEN
        ]
        uneven = sorted(set.union(*labels) - set.intersection(*labels)) if labels else []
        if uneven:
            notes.append(
                f"Not every {column} has {some_of(uneven)}, so their UAs are over different labels."
            )
    return notes
