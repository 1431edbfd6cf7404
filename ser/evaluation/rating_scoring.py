"""The scoring of ratings."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from ser.evaluation.confounds import confounds_of_ratings
from ser.evaluation.grouping import breakdowns
from ser.evaluation.raters import among_raters
from ser.evaluation.rating_results import rating_group, summarise_ratings
from ser.evaluation.results import (
    RATINGS_FORMAT,
    Breakdown,
    Miss,
    Raters,
    RatingGroup,
    RatingRates,
    RatingResults,
)
from ser.evaluation.scorecard import RatingCard, Truth
from ser.evaluation.scoring import MAX_MISTAKES, AnswerCells, Scoring, clip_fields

_MAX_PLOTTED_POINTS = 2_000


class RatingScoring(Scoring):
    NOUN = "ratings"
    CARD = RatingCard
    MAX_POINTS_IN_SPACE = 0  # that picture marks each point by its label

    def results(self, *, audio_embedded: bool) -> RatingResults:
        evaluation, card, targets = self.evaluation, self._card, self.evaluation.targets
        methods = summarise_ratings(
            evaluation.contenders,
            evaluation.outcomes,
            evaluation.protocol.folds,
            self._truth,
            targets=targets,
            seed=evaluation.seed,
            unfamiliar_percent=evaluation.unfamiliar_percent,
        )
        by_target = dict(zip(targets, self._truth.values.T, strict=True))
        warnings = confounds_of_ratings(by_target, self._traits(), evaluation.duplicates)
        rates_of = partial(rating_group, targets=targets, seed=evaluation.seed)
        return RatingResults(
            **self._circumstances(card, warnings=warnings),
            format=RATINGS_FORMAT,
            audio_embedded=audio_embedded,
            classifier=self._classifier(learns_numbers=True),
            targets=targets,
            methods=methods,
            mistakes=self._misses(),
            by=breakdowns(evaluation, card, rates_of, Breakdown[RatingGroup]),
            raters=self._raters(),
            points=self._points(),
        )

    def extra_columns(self) -> list[str]:
        return ["target"]

    def answer_cells(self, contender: str) -> Iterator[list[AnswerCells]]:
        """An entry has a row for each target."""
        table = self.evaluation.predictions(contender)
        targets = self.evaluation.targets
        for row, predicted in zip(table.utterance, table.predicted, strict=True):
            true = self._truth.values[row]
            yield [
                AnswerCells(_rounded(true[n]), _rounded(predicted[n]), None, extra=[target])
                for n, target in enumerate(targets)
            ]

    @staticmethod
    def read_answer(rows: Sequence[Mapping[str, str]], column: str) -> tuple[float, ...]:
        by_target = sorted(rows, key=lambda row: row["target"])
        return tuple(float(row[column]) for row in by_target)

    @cached_property
    def _truth(self) -> Truth:
        ratings = [list(utterance.targets.values()) for utterance in self.evaluation.utterances]
        return Truth(np.array(ratings), self.evaluation.groups)

    @cached_property
    def _card(self) -> RatingCard:
        """The primary method's scorecard."""
        return RatingCard(self.evaluation.predictions(self.evaluation.primary), self._truth)

    def _misses(self) -> list[Miss]:
        """The largest errors of the first repeat, in deviations of their target."""
        card, table = self._card, self._card.table
        errors = np.abs(table.predicted - card.true) / (card.true.std(axis=0) + 1e-30)
        worst_first = np.lexsort((-errors.max(axis=1), table.repeat))[: card.utterances]
        misses = []
        for entry in worst_first[:MAX_MISTAKES]:
            column = errors[entry].argmax()
            miss = Miss(
                **clip_fields(self.evaluation.utterances[table.utterance[entry]]),
                target=self.evaluation.targets[column],
                label=card.true[entry, column],
                predicted=table.predicted[entry, column],
            )
            misses.append(miss)
        return misses

    def _raters(self) -> dict[str, Raters[RatingRates]]:
        """The raters beside the model, for each target that has several raters."""
        by_target = {}
        for column, target in enumerate(self.evaluation.targets):
            ratings = [utterance.ratings[target] for utterance in self.evaluation.utterances]
            if raters := among_raters(self._card.of_target(column), ratings, self.evaluation.seed):
                by_target[target] = raters
        return by_target

    def _points(self) -> dict[str, list[list[float]]]:
        """By target, a sample of the first repeat's pairs of true and predicted ratings."""
        card = self._card
        first_repeat = np.flatnonzero(card.table.repeat == 1)
        random = np.random.default_rng(self.evaluation.seed)
        sample = random.permutation(first_repeat)[:_MAX_PLOTTED_POINTS]
        pairs = np.stack([card.true[sample].T, card.table.predicted[sample].T], axis=-1)
        return dict(zip(self.evaluation.targets, pairs.round(6).tolist(), strict=True))


def _rounded(rating: float) -> float:
    return float(f"{rating:.9g}")
