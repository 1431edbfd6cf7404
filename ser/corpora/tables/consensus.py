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


def as_one(rows: Mapping[str, Utterance], table: Table) -> Utterance:
    """One utterance's rows, by line. Each rater counts once, and must agree with themselves."""
    rows = {line: row for line, row in rows.items() if row.left_out != REJECTED} or rows
    (line, first), *others = rows.items()
    if not others or first.left_out in (NO_FILE, REJECTED):
        return first
    by_rater: dict[str, str] = {}
    for again in rows:
        anonymous = again if table.questions.consensus else ""
        rater = identity(table.raters.get(again, anonymous))
        _check_agreement(table, rows, (line, again), _FACTS)
        earlier = by_rater.setdefault(rater, again)
        _check_agreement(table, rows, (earlier, again), ("votes", "label", "ratings"))
    if len(by_rater) == 1:
        return first

    answered, votes = [rows[line] for line in by_rater.values()], Counter[str]()
    for one in answered:
        votes.update(one.votes or filter(None, [one.label]))
    ratings = {
        name: tuple(value for one in answered for value in one.ratings.get(name, ()))
        for name in table.questions.targets
    }
    return replace(
        first,
        label=next(iter(votes), None),
        left_out=None if votes and first.left_out == TIE else first.left_out,
        columns={
            name: cell
            for name, cell in first.columns.items()
            if all(one.columns.get(name) == cell for one in answered)
        },
        votes=dict(votes),
        ratings={name: own for name, own in ratings.items() if own},
        cells=tuple(cell for row in answered for cell in row.cells),
    )


def _check_agreement(
    table: Table, rows: Mapping[str, Utterance], lines: tuple[str, str], names: Sequence[str]
) -> None:
    def typed(value: object) -> str:
        if not isinstance(value, Mapping):
            return str(value or "")
        return ", ".join(
            f"{name} {own}".strip("(,)").replace("(", "") for name, own in value.items()
        )

    for name in names:
        one, other = (typed(getattr(rows[line], name)) for line in lines)
        if identity(one) != identity(other):
            by_raters = name not in _FACTS and lines[0] not in table.raters
            hint = " If each row is a rater's, name their column with corpus.columns.rater."
            raise SerError(
                f"{table.path}, lines {lines[0]} and {lines[1]}: {rows[lines[0]].file} has the "
                f"{name} '{one}' and also '{other}'. Keep one of the rows, or give each a start "
                f"and an end.{hint * by_raters}"
            )


def with_consensus(utterances: Sequence[Utterance], questions: Questions) -> list[Utterance]:
    """The label is the one with the most votes. A tie has none, and is left out unless votes or
    ratings are what is learnt."""
    if questions.consensus == "soft" and not any(len(one.votes) > 1 for one in utterances):
        raise SerError(
            "corpus.consensus=soft needs raters who disagree. Name their columns with "
            "corpus.raters.label or corpus.votes, or that of their names with corpus.columns.rater."
        )
    keeps_ties = questions.targets or questions.consensus == "soft"

    def decided(one: Utterance) -> Utterance:
        if len(one.ratings) < len(questions.targets):
            one = replace(one, left_out=one.left_out or NO_RATING)
        if len(best := leaders(one.votes)) > 1:
            return replace(one, label=None, left_out=one.left_out or (None if keeps_ties else TIE))
        return replace(one, label=best[0]) if best else one

    return [decided(one) for one in utterances]
