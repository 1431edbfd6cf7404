"""A finished evaluation, before any figure is worked out: what was predicted, and how."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ser.config.schema import Values
from ser.corpora import Manifest, Utterance
from ser.evaluation.contenders import Contender
from ser.evaluation.detection import PredictCommand
from ser.evaluation.outcomes import Outcome, Predictions
from ser.evaluation.protocol import HeldOut, Protocol
from ser.evaluation.raters import Answer
from ser.evaluation.results import StrongFeature
from ser.evaluation.space import FoldSpace
from ser.examples.duplicates import sources
from ser.examples.making import groups_of
from ser.runtime.arrays import Array
from ser.store.traits import Traits


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """All that the results are made from, whether by cross-validation or with a given model."""

    manifest: Manifest
    settings: Values
    seed: int
    features: str  # their name
    protocol: Protocol[HeldOut]
    notes: Sequence[str]

    utterances: Sequence[Utterance]
    traits: Sequence[Traits] | None  # of each utterance
    duplicates: Array  # for each utterance, a number that it shares with its duplicates

    contenders: Mapping[str, Contender]  # the first is the primary one
    outcomes: Mapping[str, Sequence[Outcome]]  # each contender's, for each of the protocol's folds
    contested: Sequence[Answer]  # the primary contender's, on what has votes but is not scored
    predict_command: PredictCommand | None  # none if `ser predict` refuses such a model

    # Only from cross-validation:
    strongest: Sequence[StrongFeature] | None = None
    spaces: Sequence[FoldSpace] | None = None
    paper: str | None = None  # whose figures are set beside ours

    # Only with a given model:
    model: str | None = None  # its file
    unfamiliar_percent: float | None = None

    @property
    def primary(self) -> str:
        return next(iter(self.contenders))

    @property
    def targets(self) -> list[str]:
        """The names of the ratings, if those are what was predicted."""
        return list(self.utterances[0].ratings)

    @cached_property
    def groups(self) -> dict[str, Array]:
        """Each utterance's speaker, corpus, source recording and so on, by the kind of group."""
        groups = groups_of(self.utterances) | {"source": sources(self.utterances, self.duplicates)}
        if self.protocol.name not in ("split", "transfer"):
            groups.pop("split", None)
        return groups

    def predictions(self, contender: str) -> Predictions:
        return Predictions.of(self.protocol.folds, self.outcomes[contender])
