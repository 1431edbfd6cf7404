"""One outer fold of `ser evaluate --from`: adapting, beside not adapting and starting afresh."""

from dataclasses import replace

from ser.evaluation.contenders import Contender
from ser.evaluation.nested import FoldResult, FoldTask
from ser.evaluation.outcomes import Outcome, predict_with_head
from ser.pipeline.adapting import ADAPTED, Adapter, Base
from ser.pipeline.prediction import Voice
from ser.pipeline.training import Trainer

_UNADAPTED = "unadapted"
_SCRATCH = "scratch"


def adapting_contenders(base: Base) -> dict[str, Contender]:
    """The adapted model and its rivals, by the names that tables show."""
    summaries = {
        ADAPTED: f"{base.name}, adapted to the training folds",
        _UNADAPTED: f"{base.name} as it is, choosing among the labels that it knows",
        _SCRATCH: "its features and settings, trained on the training folds alone",
    }
    if len(base.labels) < 2:
        del summaries[_UNADAPTED]
    return {name: Contender(name, summary=summary) for name, summary in summaries.items()}


def run_adapting_fold(task: FoldTask) -> FoldResult:
    """Adapt the base to the fold's training side, and predict its test side."""
    assert task.base
    rows = task.training_rows
    adapter = Adapter(task.data, rows, task.recipe, task.base)
    adapted = adapter.fit()
    trainer = Trainer(task.data, rows, task.recipe)
    scratch = trainer.fit_rival(task.recipe.method)
    outcomes = {
        ADAPTED: task.predict(adapted, task.test_rows(adapter.frontend), primary=True),
        _SCRATCH: task.predict(scratch, task.test_rows(trainer.frontend)),
    }
    if _UNADAPTED in task.contenders:
        outcomes[_UNADAPTED] = _predict_unadapted(task.base, task)
    return FoldResult(
        outcomes=outcomes,
        tuned_by_speaker=adapter.by_speaker,
        unscored=task.label_unscored(adapted, task.base.model.assembler),
    )


def _predict_unadapted(base: Base, task: FoldTask) -> Outcome:
    """Predict the test side with the model as it is, with any baseline and thresholds it has."""
    features = base.model.assembler([task.test_values], task.test_speakers)
    channels = task.data.groups["channel"][task.fold.test].tolist()
    X = base.head.scale(features, [Voice(channel) for channel in channels])
    offered = [label for label in base.labels if task.offered is None or label in task.offered]
    corpus_names = {base.labels[label]: label for label in offered or base.labels}
    outcome = predict_with_head(base.head, X, task.test_pooling, corpus_names)
    return replace(outcome, among_all=None, probabilities=None, said=None)
