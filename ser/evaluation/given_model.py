"""A model that is scored as it is, and how its outputs answer to a corpus's labels or ratings."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from ser.corpora import Manifest, Utterance
from ser.corpora.labels import matching
from ser.corpora.tables.headers import plain
from ser.evaluation.outcomes import Outcome, predict_held_out, predict_with_head
from ser.pipeline.dataset import Pooling
from ser.pipeline.decisions import LabelRules
from ser.pipeline.heads import LabelHead, TrainedHead
from ser.pipeline.recogniser import Recogniser
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError, some_of


@dataclass(frozen=True, kw_only=True)
class GivenModel(ABC):
    file: Path
    model: Recogniser
    head: TrainedHead  # the one that is scored
    # The model's name for each of the corpus's labels that it knows:
    model_names: Mapping[str, str] = field(default_factory=dict)

    def matched_to(self, corpus: Manifest) -> Self:
        """The same model, ready to be scored on this corpus."""
        return self

    def knows(self, utterance: Utterance) -> bool:
        """Whether it could give this utterance's label or ratings."""
        return True

    def notes_on_matching(self, usable: Sequence[Utterance]) -> Iterator[str]:
        """Notes on how the corpus's labels answer to the model's."""
        return iter(())

    @abstractmethod
    def predict(self, X: Array, pooling: Pooling, tested: Sequence[Utterance]) -> Outcome:
        """Predict scaled pieces, in the terms of the `tested` utterances."""

    @abstractmethod
    def notes_on(self, outcome: Outcome, tested: Sequence[Utterance]) -> Iterator[str]:
        """Notes on how the outcome is to be read."""


@dataclass(frozen=True, kw_only=True)
class GivenLabeller(GivenModel):
    head: LabelHead

    def matched_to(self, corpus: Manifest) -> Self:
        labels = sorted({utterance.label for utterance in corpus.usable if utterance.label})
        model_names = matching(labels, self.model.labels)
        if len(model_names) < 2:
            raise SerError(
                f"The model knows {some_of(self.model.labels, 12)}, but the corpus has "
                f"{some_of(labels, 12)}. Two must match; corpus.merge can rename labels."
            )
        return replace(self, model_names=model_names)

    def knows(self, utterance: Utterance) -> bool:
        return utterance.label in self.model_names

    def notes_on_matching(self, usable: Sequence[Utterance]) -> Iterator[str]:
        renamed = [
            f"{label} is its {name}" for label, name in self.model_names.items() if label != name
        ]
        if renamed:
            yield f"Labels matched to the model's: {'; '.join(renamed)}."
        labels = {utterance.label for utterance in usable if utterance.label}
        if foreign := sorted(labels - self.model_names.keys()):
            yield f"Not scored, since the model lacks them: {some_of(foreign, 20)}."

    def predict(self, X: Array, pooling: Pooling, tested: Sequence[Utterance]) -> Outcome:
        return predict_with_head(self.head, X, pooling, self._corpus_names(tested))

    def notes_on(self, outcome: Outcome, tested: Sequence[Utterance]) -> Iterator[str]:
        if self.head.thresholds:
            listed = ", ".join(f"{label} {p:g}" for label, p in self.head.thresholds.items())
            yield f"The model's thresholds are applied: {listed}."
        if outcome.among_all:
            corpus_names = self._corpus_names(tested)
            truth = np.array([utterance.label for utterance in tested])
            right = np.array(outcome.among_all) == truth
            ua = 100 * np.mean([right[truth == label].mean() for label in corpus_names.values()])
            unused = [label for label in self.head.labels if label not in corpus_names]
            yield (
                f"The corpus lacks the model's {some_of(unused, 20)}, so it chose among the shared "
                f"labels. Choosing among all its own, its UA is {ua:.1f}."
            )

    def _corpus_names(self, tested: Sequence[Utterance]) -> dict[str, str]:
        """The corpus's name for each of the model's labels that is tested."""
        return {self.model_names[u.label]: u.label for u in tested if u.label}


@dataclass(frozen=True, kw_only=True)
class GivenRater(GivenModel):
    columns: Sequence[int]  # for each of the corpus's targets, which of the head's ratings it is

    def predict(self, X: Array, pooling: Pooling, tested: Sequence[Utterance]) -> Outcome:
        outcome = predict_held_out(self.head.pipeline, X, pooling, LabelRules())
        return replace(outcome, predicted=np.array(outcome.predicted)[:, self.columns].tolist())

    def notes_on(self, outcome: Outcome, tested: Sequence[Utterance]) -> Iterator[str]:
        yield "CCC and RMSE take the ratings to be on the model's scale. Pearson's r does not."


def given_model(model: Recogniser, file: Path, targets: Sequence[str]) -> GivenModel:
    """The model with the head that gives these ratings or, if none is named, its labels."""
    if not targets:
        label_head = model.label_head("An evaluation without corpus.target")
        return GivenLabeller(file=file, model=model, head=label_head)
    wanted = [plain(target) for target in targets]
    for head in model.heads.values():
        rated = [plain(target) for target in head.targets]
        if isinstance(head, TrainedHead) and set(wanted) <= set(rated):
            columns = [rated.index(target) for target in wanted]
            return GivenRater(file=file, model=model, head=head, columns=columns)
    gives = f"rates {some_of(model.targets)}" if model.targets else "gives labels"
    raise SerError(
        f"corpus.target is {some_of(targets)}, but the model {gives}. A column of another name is "
        "read with corpus.raters.TARGET=COLUMN."
    )
