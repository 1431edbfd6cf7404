"""The scoring of labels."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from ser.evaluation.confounds import confounds
from ser.evaluation.grouping import about_unlike_groups, breakdowns
from ser.evaluation.label_results import label_group, summarise_labels
from ser.evaluation.outcomes import probability_table
from ser.evaluation.papers import paper_table
from ser.evaluation.raters import among_voters, distance_from_votes
from ser.evaluation.results import FORMAT, Breakdown, CorpusRates, MethodResults, Mistake, Results
from ser.evaluation.scorecard import LabelCard, Truth
from ser.evaluation.scoring import MAX_MISTAKES, AnswerCells, Scoring, clip_fields
from ser.evaluation.space import MAX_POINTS_PER_SIDE, embedding
from ser.runtime.arrays import Array


class LabelScoring(Scoring):
    NOUN = "labels"
    CARD = LabelCard
    MAX_POINTS_IN_SPACE = MAX_POINTS_PER_SIDE

    def results(self, *, audio_embedded: bool) -> Results:
        evaluation, card = self.evaluation, self._card
        false_alarms = evaluation.settings["evaluation.false_alarms"]
        methods = summarise_labels(
            evaluation.contenders,
            evaluation.outcomes,
            evaluation.protocol.folds,
            self._truth,
            seed=evaluation.seed,
            false_alarms=false_alarms,
            predict_command=evaluation.predict_command,
            unfamiliar_percent=evaluation.unfamiliar_percent,
        )
        guessable, warnings = self._confounds()
        rates_of = partial(label_group, seed=evaluation.seed)
        by = breakdowns(evaluation, card, rates_of, Breakdown[CorpusRates])
        return Results(
            **self._circumstances(card, warnings=warnings, closing_notes=about_unlike_groups(by)),
            format=FORMAT,
            audio_embedded=audio_embedded,
            classifier=self._classifier(learns_numbers=self._learnt_soft_labels),
            labels=card.labels,
            chance=card.chance,
            methods=methods,
            mistakes=self._mistakes(),
            by=by,
            false_alarms=false_alarms,
            confounds=guessable,
            **self._fields_on_votes(),
            **self._fields_of_cross_validation(methods),
        )

    def extra_columns(self) -> list[str]:
        labels, _ = self._probabilities
        return [f"p_{label}" for label in labels]

    def answer_cells(self, contender: str) -> Iterator[list[AnswerCells]]:
        table = self.evaluation.predictions(contender)
        true = self._truth.values[table.utterance].tolist()
        labels, probabilities = self._probabilities
        confidences: list[Any] = [None] * len(true)
        rows: list[Any] = [[None] * len(labels)] * len(true)
        if contender == self.evaluation.primary:  # only that one is calibrated
            confidences = table.confidence.round(4).tolist()
            rows = probabilities.round(6).tolist()
        for entry, predicted in enumerate(table.predicted.tolist()):
            yield [AnswerCells(true[entry], predicted, confidences[entry], extra=rows[entry])]

    @staticmethod
    def read_answer(rows: Sequence[Mapping[str, str]], column: str) -> str:
        return rows[0][column]

    @cached_property
    def _truth(self) -> Truth:
        evaluation = self.evaluation
        labels = [utterance.label or "" for utterance in evaluation.utterances]
        offered = [] if evaluation.protocol.name == "corpora" else sorted(set(labels) - {""})
        return Truth(np.array(labels), evaluation.groups, offered)

    @cached_property
    def _card(self) -> LabelCard:
        """The primary method's scorecard."""
        return LabelCard(self.evaluation.predictions(self.evaluation.primary), self._truth)

    @cached_property
    def _probabilities(self) -> tuple[list[str], Array]:
        """The primary method's labels, and their probabilities as entries x labels."""
        return probability_table(self.evaluation.outcomes[self.evaluation.primary])

    @property
    def _learnt_soft_labels(self) -> bool:
        """Whether the folds learnt shares of votes. A given model learnt nothing here."""
        return self.evaluation.settings["corpus.consensus"] == "soft" and not self.evaluation.model

    def _confounds(self) -> tuple[dict[str, float], list[str]]:
        labels = self._truth.values
        decided = labels != ""
        traits = {name: values[decided] for name, values in self._traits().items()}
        return confounds(labels[decided], traits, self.evaluation.duplicates[decided])

    def _mistakes(self) -> list[Mistake]:
        """The most confident mistakes of the first repeat."""
        table = self._card.table
        wrong = table[(table.repeat == 1) & (table.predicted != self._card.true)]
        mistakes = []
        for entry in np.lexsort((wrong.utterance, -wrong.confidence))[:MAX_MISTAKES]:
            utterance = self.evaluation.utterances[wrong.utterance[entry]]
            mistake = Mistake(
                **clip_fields(utterance),
                label=utterance.label,
                predicted=wrong.predicted[entry],
                confidence=wrong.confidence[entry],
            )
            mistakes.append(mistake)
        return mistakes

    def _fields_on_votes(self) -> dict[str, Any]:
        """The fields of `Results` that a corpus with votes has."""
        evaluation, card = self.evaluation, self._card
        if not any(utterance.votes for utterance in evaluation.utterances):
            return {}
        votes = [u.votes or {str(u.label): 1} for u in evaluation.utterances]
        labels, probabilities = self._probabilities
        tested_votes = [votes[row] for row in card.table.utterance]
        return {
            "raters": among_voters(card, votes, evaluation.contested, evaluation.seed),
            "distance_from_votes": distance_from_votes(labels, probabilities, tested_votes),
        }

    def _fields_of_cross_validation(self, methods: Mapping[str, MethodResults]) -> dict[str, Any]:
        """The fields of `Results` that a given model's lack."""
        evaluation = self.evaluation
        fields: dict[str, Any] = {}
        if evaluation.spaces is not None:
            fields["space"] = embedding(evaluation.spaces, self._card.labels)
        if evaluation.paper:
            fields["paper"] = paper_table(evaluation.paper, evaluation.manifest.known_as, methods)
        return fields
