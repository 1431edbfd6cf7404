"""From an utterance's rows, and its raters' answers, to what is learnt."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ser.corpora.labels import identity, leaders
from ser.corpora.manifest import NO_FILE, TIE, Utterance
from ser.corpora.tables.answers import Questions
from ser.corpora.tables.label_table import Table
from ser.corpora.tables.rejections import REJECTED
from ser.runtime.errors import SerError

NO_RATING = "no rating in the table"

_FACTS = ("speaker", "fold", "split", "corpus")
_ANSWERS = ("votes", "label", "ratings")


def join_rows(rows: Mapping[str, Utterance], table: Table) -> Utterance:
    """Join an utterance's rows, given by line. Each rater counts once."""
    accepted = {line: row for line, row in rows.items() if row.left_out != REJECTED}
    rows = accepted or rows
    first = next(iter(rows.values()))
    if len(rows) == 1 or first.left_out in (NO_FILE, REJECTED):
        return first
    answers = _row_of_each_rater(rows, table)
    if len(answers) == 1:
        return first

    votes = Counter[str]()
    for row in answers:
        if row.votes:
            votes.update(row.votes)
        elif row.label:
            votes[row.label] += 1
    ratings = {
        target: tuple(value for row in answers for value in row.ratings.get(target, ()))
        for target in table.questions.targets
    }
    shared_columns = {
        name: cell
        for name, cell in first.columns.items()
        if all(row.columns.get(name) == cell for row in answers)
    }
    return replace(
        first,
        label=next(iter(votes), None),
        left_out=None if votes and first.left_out == TIE else first.left_out,
        columns=shared_columns,
        votes=dict(votes),
        ratings={target: values for target, values in ratings.items() if values},
        cells=tuple(cell for row in answers for cell in row.cells),
    )


def _row_of_each_rater(rows: Mapping[str, Utterance], table: Table) -> list[Utterance]:
    """Each rater's first row. All must agree on the facts, and a rater with themselves."""
    first_line = next(iter(rows))
    first_lines: dict[str, str] = {}  # by rater
    for line in rows:
        # Rows that name no rater are different raters' only if a consensus is asked for.
        anonymous = line if table.questions.consensus else ""
        rater = identity(table.raters.get(line, anonymous))
        _check_agreement(table, rows, (first_line, line), _FACTS)
        earlier = first_lines.setdefault(rater, line)
        _check_agreement(table, rows, (earlier, line), _ANSWERS)
    return [rows[line] for line in first_lines.values()]


def _check_agreement(
    table: Table, rows: Mapping[str, Utterance], lines: tuple[str, str], names: Sequence[str]
) -> None:
    """Refuse two lines that differ in any of the fields with these names."""
    earlier, later = lines
    for name in names:
        first = _as_text(getattr(rows[earlier], name))
        second = _as_text(getattr(rows[later], name))
        if identity(first) == identity(second):
            continue
        message = (
            f"{table.path}, lines {earlier} and {later}: {rows[earlier].file} has the "
            f"{name} '{first}' and also '{second}'. Keep one of the rows, or give each a start "
            "and an end."
        )
        if name in _ANSWERS and earlier not in table.raters:
            message += " If each row is a rater's, name their column with corpus.columns.rater."
        raise SerError(message)


def _as_text(value: object) -> str:
    """A field as a message shows it: `{"arousal": (3.0,)}` is `arousal 3.0`."""
    if not isinstance(value, Mapping):
        return str(value or "")
    entries = (f"{name} {numbers}" for name, numbers in value.items())
    return ", ".join(entry.strip("(,)").replace("(", "") for entry in entries)


def with_consensus(utterances: Sequence[Utterance], questions: Questions) -> list[Utterance]:
    """Give each utterance the label with the most votes.

    A tie has no label, and is left out unless votes or ratings are what is learnt.
    """
    if questions.consensus == "soft" and not any(len(u.votes) > 1 for u in utterances):
        raise SerError(
            "corpus.consensus=soft needs raters who disagree. Name their columns with "
            "corpus.raters.label or corpus.votes, or that of their names with corpus.columns.rater."
        )
    keeps_ties = questions.targets or questions.consensus == "soft"

    def decided(utterance: Utterance) -> Utterance:
        if len(utterance.ratings) < len(questions.targets):
            utterance = replace(utterance, left_out=utterance.left_out or NO_RATING)
        best = leaders(utterance.votes)
        if not best:
            return utterance
        if len(best) == 1:
            return replace(utterance, label=best[0])
        reason = None if keeps_ties else TIE
        return replace(utterance, label=None, left_out=utterance.left_out or reason)

    return [decided(utterance) for utterance in utterances]
