"""One outer fold of `ser evaluate --from`: adapting, beside not adapting and starting afresh."""

from dataclasses import replace

from ser.evaluation.nested import Contender, FoldResult, FoldTask, held_out_side, label_unscored
from ser.evaluation.outcomes import Outcome, predict_held_out
from ser.pipeline.adapting import ADAPTED, Adapter, Base
from ser.pipeline.dataset import Pooling, select
from ser.pipeline.prediction import Voice
from ser.pipeline.training import Trainer

_UNADAPTED, _SCRATCH = "unadapted", "scratch"


def adapting_contenders(base: Base) -> dict[str, Contender]:
    descriptions = {
        ADAPTED: f"{base.name}, adapted to the training folds",
        _UNADAPTED: f"{base.name} as it is, choosing among the labels that it knows",
        _SCRATCH: "its features and settings, trained on the training folds alone",
    }
    if len(base.labels) < 2:
        del descriptions[_UNADAPTED]
    return {name: Contender(name, summary=text) for name, text in descriptions.items()}


def run_adapting_fold(task: FoldTask) -> FoldResult:
    data, rows, base = task.data, task.training_rows, task.base
    assert base
    adapter = Adapter(data, rows, task.recipe, base)
    adapted = adapter.fit()
    trainer = Trainer(data, rows, task.recipe)
    scratch = trainer.fit_rival(task.recipe.method)
    X, pooling, among = held_out_side(adapter.frontend, task)
    prior = data.prior(rows, adapted.task.labels)
    outcomes = {
        ADAPTED: predict_held_out(adapted, X, pooling, among, prior),
        _SCRATCH: predict_held_out(scratch, *held_out_side(trainer.frontend, task)),
    }
    if _UNADAPTED in task.contenders:
        outcomes[_UNADAPTED] = _unadapted(base, task, pooling, among)
    return FoldResult(
        outcomes,
        adapter.by_speaker,
        unscored=label_unscored(adapted, base.model.assembler, task, among),
    )


def _unadapted(base: Base, task: FoldTask, pooling: Pooling, among: list[str] | None) -> Outcome:
    """The model as it is, with any baseline and thresholds of its own."""
    data, test, head = task.data, task.fold.test, base.head
    features = base.model.assembler([select(data.views[0], test)], data.speakers_of(test))
    X = head.scale(features, [Voice(channel) for channel in data.groups["channel"][test].tolist()])
    offered = [label for label in base.labels if among is None or label in among]
    ours = {base.labels[label]: label for label in offered or base.labels}
    outcome = predict_held_out(head.pipeline, X, pooling, list(ours), head.prior, head.thresholds)
    return replace(outcome.renamed(ours), among_all=None, probabilities=None, said=None)
