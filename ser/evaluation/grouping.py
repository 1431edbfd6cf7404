"""`evaluation.by`: the groups that the table's columns make, and the results for each."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from ser.corpora import Manifest, Utterance
from ser.corpora.labels import is_placeholder
from ser.corpora.tables.doubts import column_doubt
from ser.corpora.tables.headers import plain
from ser.evaluation.breakdown import NOT_GIVEN, gap, groups_from
from ser.evaluation.results import Breakdown, CorpusRates
from ser.evaluation.scorecard import Scorecard
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError, some_of, suggest

Card = TypeVar("Card", bound=Scorecard)

_OWN = ("speaker", "corpus", "fold", "split", "channel", "label", "duration")
_NAMES = ("speaker", "fold", "label")  # their numbers are no quantities
_MOST_GROUPS = 200


def groups_by(utterances: Sequence[Utterance], name: str) -> tuple[Array, list[str]]:
    """Each utterance's group, and the groups in order."""
    rows = [_cells(one) for one in utterances]
    cells = [next((c for key, c in row.items() if plain(key) == plain(name)), None) for row in rows]
    if not any(cells):
        known = dict.fromkeys(key for row in rows for key, cell in row.items() if cell)
        raise SerError(
            f"evaluation.by: no column '{name}' of the label table or of corpus.speakers has one "
            f"value for each recording. {suggest(name, known)}"
        )
    if plain(name) not in _OWN:
        cells = [None if is_placeholder(cell or "") else cell for cell in cells]
    groups, order = groups_from(cells, ranges=plain(name) not in _NAMES)
    if len(order) > _MOST_GROUPS + 1:
        raise SerError(
            f"evaluation.by: {name} makes {len(order) - 1:,} groups; the limit is {_MOST_GROUPS}."
        )
    return groups, order


def check_groups(manifest: Manifest, names: Sequence[str]) -> None:
    """Before the work starts, when the audio's durations are not known yet."""
    for name in names:
        if doubt := column_doubt(manifest, name):
            raise SerError(f"evaluation.by: {doubt}")
    for name in (name for name in names if plain(name) != "duration" or not manifest.has_audio):
        groups_by(manifest.usable, name)


def _cells(one: Utterance) -> dict[str, str]:
    own = {name: getattr(one, name) for name in _OWN}
    shown = {name: f"{v:.2f}" if isinstance(v, float) else str(v) for name, v in own.items() if v}
    return {**one.columns, **{name: v for name, v in shown.items() if name not in one.columns}}


def breakdowns(
    utterances: Sequence[Utterance],
    names: Sequence[str],
    card: Card,
    rates: Callable[[Card], Any],
    seed: int,
) -> dict[str, Any]:
    """By column, the fields of a `Breakdown`."""
    found = {}
    for name in names:
        groups, order = groups_by(utterances, name)
        parts = card.divided(groups)
        rated = {group: rates(parts[group]) for group in order if group in parts}
        found[name] = {"groups": rated, "gap": gap(card, groups, seed)}
    return found


def unlike_groups(by: Mapping[str, Breakdown[CorpusRates]]) -> Iterator[str]:
    """UA is a mean over a group's own labels."""
    for name, breakdown in by.items():
        labels = [set(one.labels) for group, one in breakdown.groups.items() if group != NOT_GIVEN]
        if labels and (uneven := sorted(set.union(*labels) - set.intersection(*labels))):
            yield f"Not every {name} has {some_of(uneven)}, so their UAs are over different labels."
