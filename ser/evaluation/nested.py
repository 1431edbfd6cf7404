"""One outer fold: fit every method on its training side, then predict its test side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ser.evaluation.contenders import Contender
from ser.evaluation.contested import Unscored
from ser.evaluation.outcomes import Outcome, predict_held_out
from ser.evaluation.protocol import Fold
from ser.evaluation.space import NO_POINTS, FoldSpace, PointCounts, fold_space
from ser.learning.fitting import Method
from ser.learning.search import edges
from ser.pipeline.adapting import Base
from ser.pipeline.assembly import Assembler
from ser.pipeline.dataset import Dataset, Pooling, View, select
from ser.pipeline.decisions import LabelRules
from ser.pipeline.fitted import Pipeline
from ser.pipeline.frontend import Frontend
from ser.pipeline.recipe import Recipe
from ser.pipeline.training import Trainer
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError


@dataclass(frozen=True)
class FoldTask:
    """All that a worker needs to run one fold."""

    data: Dataset
    recipe: Recipe
    contenders: Mapping[str, Contender]  # the first is the recipe's own
    fold: Fold
    shown: PointCounts = NO_POINTS  # how many points the report wants
    pooling: Pooling | None = None  # if rows are pieces of utterances
    base: Base | None = None  # the model to adapt, if any
    unscored: Unscored | None = None

    @property
    def training_rows(self) -> Array:
        """The fold's training side. Refuses one from which nothing can be learnt."""
        y = self.data.y[self.fold.train]
        if not self.data.task.learnable(y, y):
            raise SerError(f"Without fold '{self.fold.name}', {self.data.task.why_unlearnable}")
        return self.fold.train

    @property
    def test_values(self) -> View:
        return select(self.data.views[0], self.fold.test)

    @property
    def test_speakers(self) -> Array | None:
        return self.data.speakers_of(self.fold.test)

    @property
    def test_pooling(self) -> Pooling:
        rows = self.fold.test
        return self.pooling[rows] if self.pooling else Pooling(rows, np.ones(len(rows)))

    @property
    def offered(self) -> list[str] | None:
        """The labels to choose among, if not all."""
        classes = self.fold.classes
        return None if classes is None else self.data.task.decode(classes).tolist()

    def test_rows(self, frontend: Frontend) -> Array:
        """The test side through a front end: pieces x columns."""
        return frontend(self.test_values, self.test_speakers)

    def predict(self, pipeline: Pipeline, X: Array, *, primary: bool = False) -> Outcome:
        """Predict the `test_rows`. The primary method also gives what `ser predict` would."""
        prior = self.data.prior(self.fold.train, pipeline.task.labels) if primary else None
        return predict_held_out(pipeline, X, self.test_pooling, LabelRules(self.offered, prior))

    def label_unscored(self, pipeline: Pipeline, assembler: Assembler) -> list[str]:
        """A label for each utterance of `unscored`."""
        if not self.unscored:
            return []
        features = self.unscored.assembled(assembler, self.test_values, self.test_speakers)
        X = pipeline.scaler(features)
        rules = LabelRules(self.offered)
        return predict_held_out(pipeline, X, self.unscored.pooling, rules).predicted


@dataclass(frozen=True)
class FoldResult:
    outcomes: dict[str, Outcome]  # by contender
    tuned_by_speaker: bool
    # For the report's pictures, if the fold is illustrated:
    fisher_scores: list[float] | None = None
    space: FoldSpace | None = None
    unscored: Sequence[str] = ()  # the primary contender's labels for the task's `unscored`


def run_fold(task: FoldTask) -> FoldResult:
    """Fit each contender on the fold's training side, and predict its test side."""
    trainer = Trainer(task.data, task.training_rows, task.recipe)
    model = trainer.fit()
    frontend = trainer.frontend
    X = task.test_rows(frontend)

    outcomes: dict[str, Outcome] = {}
    for position, (name, contender) in enumerate(task.contenders.items()):
        primary = position == 0
        method = contender.method(task.recipe.method)
        pipeline = model if primary else trainer.fit_rival(method)
        outcome = task.predict(pipeline, X, primary=primary)
        outcome = replace(outcome, edges=_choices_at_edges(method, pipeline))
        solution = trainer.fitter.solution(method.narrowed(pipeline.settings), pipeline.settings)
        if solution and not contender.ablation:
            resized = (trainer.refit(method, pipeline, dimension=d) for d in method.sweep)
            outcome = replace(
                outcome,
                sweep=tuple(task.predict(refitted, X) for refitted in resized),
                contribution=None if method.components else solution.contribution().tolist(),
            )
        outcomes[name] = outcome

    space = None
    if task.shown.held_out and model.projection:
        space = fold_space(frontend, model, task.data, task.fold, task.shown)
    return FoldResult(
        outcomes=outcomes,
        tuned_by_speaker=trainer.by_speaker,
        fisher_scores=model.scaler.scores.tolist() if task.shown.training else None,
        space=space,
        unscored=task.label_unscored(model, frontend.assembler),
    )


def _choices_at_edges(method: Method, pipeline: Pipeline) -> Sequence[str]:
    """The pipeline's settings that are at the end of their lists."""
    grid = dict(method.grid)
    if pipeline.settings.get("dimension") != pipeline.dimension:  # then it has no more to give
        grid.pop("dimension", None)
    return edges(grid, pipeline.settings, method.room)
