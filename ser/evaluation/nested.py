"""One outer fold: fit every method on its training side, then predict its test side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ser.config.schema import RBF, Config
from ser.evaluation.outcomes import Outcome, predict_held_out
from ser.evaluation.protocol import Fold
from ser.evaluation.results import Ablation
from ser.evaluation.space import FoldSpace, fold_space
from ser.learning.fitting import Method
from ser.learning.reducers import REDUCERS
from ser.learning.search import edges
from ser.pipeline.adapting import Base
from ser.pipeline.assembly import Assembler
from ser.pipeline.dataset import Dataset, Pooling, View, select
from ser.pipeline.fitted import Pipeline
from ser.pipeline.frontend import Frontend
from ser.pipeline.prediction import Voice
from ser.pipeline.recipe import Recipe
from ser.pipeline.training import Trainer
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError

_ZEROS = {"t": 0, "tau": 0.0}  # the ablations of LDDP


@dataclass(frozen=True)
class Contender:
    """A row of the table of methods."""

    reducer: str
    ablation: Ablation | None = None
    summary: str | None = None  # if it is not one of the reducers
    classifier: str | None = None  # if it is not the configured one
    baseline: bool = False  # then it is given room, so that no list of ours holds it back

    @property
    def description(self) -> str:
        without = f", with {self.ablation.setting} = 0" if self.ablation else ""
        return self.summary or REDUCERS[self.reducer].summary + without

    def method(self, configured: Method) -> Method:
        zeroed = {self.ablation.setting: (_ZEROS[self.ablation.setting],)} if self.ablation else {}
        classifier, values = (
            self.classifier or configured.classifier,
            {**configured.values, **zeroed},
        )
        return Method(self.reducer, classifier, values, configured.sweep, self.baseline)


def contenders(config: Config) -> dict[str, Contender]:
    """By the name that tables show, the configured method first."""
    method = config.recipe.method
    named = {name: Contender(name, baseline=name != method.reducer) for name in config.reducers}
    if RBF in config.evaluation.compare and (method.reducer, method.classifier) != ("none", RBF):
        named[RBF] = Contender("none", None, "no reduction, with an RBF SVM", RBF, baseline=True)
    for name in config.reducers:
        if config.evaluation.ablation and "tau" in REDUCERS[name].settings:
            for setting in _ZEROS:
                named[f"{name}-{setting}0"] = replace(
                    named[name], ablation=Ablation(of=name, setting=setting)
                )
    return named


@dataclass(frozen=True)
class FoldResult:
    outcomes: dict[str, Outcome]  # by contender
    tuned_by_speaker: bool
    # For the report's pictures, if the fold is illustrated:
    fisher_scores: list[float] | None = None
    space: FoldSpace | None = None
    unscored: Sequence[str] = ()  # the primary contender's labels for the task's `unscored`


@dataclass(frozen=True)
class Unscored:
    """Held-out recordings that are not in the dataset, and that only need a label."""

    values: View
    pooling: Pooling
    speakers: Array  # this and the next: of each row
    voices: Sequence[Voice]

    def assembled(self, assembler: Assembler, tested: View, speakers: Array | None) -> Array:
        """Its rows. Where speakers are normalised, that takes their `tested` rows too."""
        if not assembler.per_speaker or speakers is None:
            return assembler([self.values], speakers=None)
        both = np.vstack([assembler([view], speakers=None) for view in (self.values, tested)])
        assembler.normalise(both, np.r_[self.speakers, speakers])
        return both[: len(self.speakers)]


@dataclass(frozen=True)
class FoldTask:
    data: Dataset
    recipe: Recipe
    contenders: Mapping[str, Contender]  # the first is the recipe's own
    fold: Fold
    shown: tuple[int, int] = (0, 0)  # how many training and held-out points the report wants
    pooling: Pooling | None = None  # if rows are pieces of utterances
    base: Base | None = None  # the model to adapt, if any
    unscored: Unscored | None = None

    @property
    def training_rows(self) -> Array:
        y = self.data.y[self.fold.train]
        if not self.data.task.labels and not self.data.task.learnable(y, y):
            raise SerError(f"Without fold '{self.fold.name}', all the ratings are the same.")
        if not self.data.task.learnable(y, y):
            raise SerError(
                f"Without fold '{self.fold.name}', only one class is left to train on. Each class "
                "needs recordings in two or more folds, and so from two or more speakers."
            )
        return self.fold.train


def held_out_side(frontend: Frontend, task: FoldTask) -> tuple[Array, Pooling, list[str] | None]:
    """The test rows through the front end, their pooling, and the labels on offer."""
    data, fold = task.data, task.fold
    X = frontend(select(data.views[0], fold.test), data.speakers_of(fold.test))
    pooling = task.pooling[fold.test] if task.pooling else Pooling(fold.test, np.ones(len(X)))
    return X, pooling, None if fold.classes is None else data.task.decode(fold.classes).tolist()


def label_unscored(
    model: Pipeline, assembler: Assembler, task: FoldTask, among: list[str] | None
) -> list[str]:
    if not (unscored := task.unscored):
        return []
    data, test = task.data, task.fold.test
    X = model.scaler(
        unscored.assembled(assembler, select(data.views[0], test), data.speakers_of(test))
    )
    return predict_held_out(model, X, unscored.pooling, among).predicted


def run_fold(task: FoldTask) -> FoldResult:
    data, fold = task.data, task.fold
    trainer = Trainer(data, task.training_rows, task.recipe)
    model = trainer.fit()
    frontend = trainer.frontend
    X, pooling, among = held_out_side(frontend, task)

    outcomes: dict[str, Outcome] = {}
    for name, contender in task.contenders.items():
        method = contender.method(task.recipe.method)
        pipeline = trainer.fit_rival(method) if outcomes else model
        prior = None if outcomes else data.prior(fold.train, model.task.labels)
        outcome = predict_held_out(pipeline, X, pooling, among, prior)
        grid = dict(method.grid)
        if pipeline.settings.get("dimension") != pipeline.dimension:  # then it has no more to give
            grid.pop("dimension", None)
        outcome = replace(outcome, edges=edges(grid, pipeline.settings, method.room))
        solution = trainer.fitter.solution(method.narrowed(pipeline.settings), pipeline.settings)
        if solution and not contender.ablation:
            resized = (trainer.refit(method, pipeline, dimension=d) for d in method.sweep)
            outcome = replace(
                outcome,
                sweep=tuple(predict_held_out(one, X, pooling, among) for one in resized),
                contribution=None if method.components else solution.contribution().tolist(),
            )
        outcomes[name] = outcome

    scores = model.scaler.scores.tolist() if task.shown[0] else None
    drawn = task.shown[1] and model.projection and data.task.labels
    space = (
        fold_space(frontend, model, data, (fold.train, fold.test), task.shown) if drawn else None
    )
    return FoldResult(
        outcomes,
        trainer.by_speaker,
        scores,
        space,
        label_unscored(model, frontend.assembler, task, among),
    )
