"""Fit a recogniser: the front end, then the reduction, then the classifier."""

import numpy as np

from ser.config.load import as_values
from ser.config.schema import Config
from ser.features.sets import Analysis
from ser.learning.familiarity import fit_spread
from ser.learning.workspace import Workspace
from ser.model.dataset import Dataset
from ser.model.frontend import Frontend, fit_frontend
from ser.model.recogniser import Recogniser, Reduction
from ser.model.tuning import NOT_BY_SPEAKER, Tuner, effort_for, make_plan
from ser.runtime.arrays import Array
from ser.runtime.progress import log


def fit_recogniser(data: Dataset, rows: Array, config: Config, analysis: Analysis) -> Recogniser:
    """What the select, reduce and train stages do, in one call."""
    frontend, _ = fit_frontend(data, rows, config)
    reduction = fit_reduction(data, rows, config, frontend)
    return finish_recogniser(data, rows, config, analysis, frontend, reduction)


def fit_reduction(data: Dataset, rows: Array, config: Config, frontend: Frontend) -> Reduction:
    plan = make_plan(config, config.reduce.method)
    tuner = Tuner(data, rows, config)
    if not tuner.by_speaker:
        log.warning(NOT_BY_SPEAKER)
    choice = tuner.choose(plan)
    temperature = tuner.temperature(plan, choice)
    X = frontend.training_rows(data, rows)
    workspace = Workspace(X, data.targets(rows), tuner.effort.landmarks)
    projection = plan.fit_projection(workspace, choice.settings)
    return Reduction(
        plan.reducer,
        choice.settings,
        projection,
        temperature,
        fit_spread(X),
        tuner.familiar_distance(),
    )


def finish_recogniser(
    data: Dataset,
    rows: Array,
    config: Config,
    analysis: Analysis,
    frontend: Frontend,
    reduction: Reduction,
) -> Recogniser:
    seen, y = np.unique(data.targets(rows), return_inverse=True)
    classifier = make_plan(config, reduction.method).fit_classifier(
        reduction(frontend.training_rows(data, rows)),
        y,
        reduction.settings,
        effort_for(data, config),
    )
    # A model gets passed around, so it doesn't say where the recordings were kept.
    private = ("corpus.", "evaluation.", "supervector.background")
    values = {k: v for k, v in as_values(config).items() if not k.startswith(private)}
    labels = tuple(data.labels[label] for label in seen)
    return Recogniser(
        labels, analysis, frontend, reduction, classifier, np.unique(data.sounds[rows]), values
    )
