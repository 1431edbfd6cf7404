"""One outer fold of `ser evaluate --from`: adapting, beside not adapting and starting afresh."""

from dataclasses import replace

from ser.evaluation.nested import Contender, FoldResult, FoldTask, held_out_side
from ser.evaluation.predictions import predict_held_out
from ser.pipeline.adapting import ADAPTED, Adapter, Base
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
    outcomes = {}
    for name, model in {
        ADAPTED: adapter.fit(),
        _SCRATCH: Trainer(data, rows, task.recipe).fit_rival(task.recipe.method),
    }.items():
        prior = data.prior(rows, model.task.labels) if name == ADAPTED else None
        outcomes[name] = predict_held_out(model, *held_out_side(model, task), prior)
    if _UNADAPTED in task.contenders:
        X, pooling, among = held_out_side(base.model.pipeline, task)
        known = {label: own for label, own in base.labels.items() if label in (among or [label])}
        ours = {own: label for label, own in (known or base.labels).items()}
        outcome = predict_held_out(base.model.pipeline, X, pooling, list(ours))
        predicted = [ours[label] for label in outcome.predicted]
        outcomes[_UNADAPTED] = replace(outcome, predicted=predicted, among_all=None)
    return FoldResult(outcomes, adapter.by_speaker)
