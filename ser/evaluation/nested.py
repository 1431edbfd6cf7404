"""One outer fold: tune and fit every method on its training side, then test it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ser.config.schema import Config
from ser.evaluation.protocol import Fold
from ser.learning.calibration import probabilities
from ser.learning.reducers import REDUCERS
from ser.learning.search import Plan, Settings, Trial
from ser.model.dataset import Dataset
from ser.model.tuning import Split, Tuner, make_plan
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError

FoldResult = dict[str, Any]  # fit for JSON, so that a finished fold can be kept

_MOST_POINTS = 1_000  # of each side, in the picture of the reduced space


def plans(config: Config) -> dict[str, Plan]:
    """By the name that tables show, the configured method first."""
    named = {method: make_plan(config, method) for method in config.methods}
    if config.evaluation.ablation:
        for method in (m for m in config.methods if "tau" in REDUCERS[m].settings):
            named[f"{method}-t0"] = make_plan(config, method, t=0)
            named[f"{method}-tau0"] = make_plan(config, method, tau=0.0)
    return named


@dataclass(frozen=True)
class FoldTask:
    data: Dataset
    config: Config
    fold: Fold
    illustrated: bool  # whether to also give what the report's pictures need


def run_fold(task: FoldTask) -> FoldResult:
    data, config, test = task.data, task.config, task.fold.test
    train = np.setdiff1d(np.arange(len(data.y)), test)
    if len(np.unique(data.y[train])) < 2:
        raise SerError(
            f"Without fold '{task.fold.name}', only one class is left to train on. "
            "Each class needs recordings in two or more folds, and so from two or more speakers."
        )
    methods, primary = plans(config), config.reduce.method
    tuner = Tuner(data, train, config)
    choices = {name: tuner.choose(plan) for name, plan in methods.items()}
    temperature = tuner.temperature(methods[primary], choices[primary])

    split = Split.of(data, train, test, config)
    trial = Trial(split.X, split.y, split.held_out, len(data.labels), tuner.effort)

    result: FoldResult = {"methods": {}, "tuned_by_speaker": tuner.by_speaker}
    for name, plan in methods.items():
        settings = choices[name].settings
        outcome = result["methods"][name] = _test(trial, plan, settings) | {"chosen": settings}
        if name == plan.reducer and (solved := trial.solution(plan, settings)):
            outcome["sweep"] = [_test(trial, plan, settings | {"dimension": d}) for d in plan.sweep]
            if plan.components is None:
                outcome["contribution"] = solved[0].contribution().tolist()

    plan, settings = methods[primary], choices[primary].settings
    chances = probabilities(trial.scores(plan, settings), temperature)
    result["methods"][primary]["confidence"] = chances.max(axis=1).tolist()
    if task.illustrated:
        result["fisher"] = split.frontend.scores.tolist()
        if plan.reducer != "none":
            sides = zip(
                ("training", "held_out"), trial.embed(plan, settings), (train, test), strict=True
            )
            result["space"] = {
                side: _points(Z[: len(rows)], data.y[rows]) for side, Z, rows in sides
            }
    return result


def _test(trial: Trial, plan: Plan, settings: Settings) -> dict[str, Any]:
    return {
        "predicted": trial.scores(plan, settings).argmax(axis=1).tolist(),
        "dimension": trial.embed(plan, settings)[1].shape[1],
    }


def _points(Z: Array, y: Array) -> dict[str, Any]:
    sample = np.sort(np.random.default_rng(0).permutation(len(y))[:_MOST_POINTS])
    return {"points": Z[sample, :4].round(4).tolist(), "labels": y[sample].tolist()}
