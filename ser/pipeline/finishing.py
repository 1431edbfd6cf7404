"""Make a model's head of a fitted pipeline, with what it takes to use that on other audio."""

import numpy as np

from ser.learning.ridge import balanced_weights
from ser.pipeline.adapting import Adapter
from ser.pipeline.dataset import Dataset, select
from ser.pipeline.frontend import Frontend
from ser.pipeline.heads import LabelHead, RatingHead, TrainedHead
from ser.pipeline.recipe import Recipe
from ser.pipeline.task import TIED, Regression
from ser.pipeline.training import Trainer
from ser.runtime.arrays import Array

# In another corpus than its own, a model finds the emotions closer together, and neutral with them.
_CONTRAST_ELSEWHERE = 0.6


def fit_head(trainer: Trainer | Adapter, data: Dataset, rows: Array, recipe: Recipe) -> TrainedHead:
    """The head for the dataset's task. `trainer` fits on these `rows` of it."""
    pipeline, novelty = trainer.fit(), trainer.fit_novelty()
    if isinstance(pipeline.task, Regression):
        return RatingHead(pipeline, novelty)
    return LabelHead(
        pipeline,
        novelty,
        prior=data.prior(rows, pipeline.task.labels),
        neutral=_neutral_rows(trainer.frontend, data, rows, recipe),
    )


def _neutral_rows(frontend: Frontend, data: Dataset, rows: Array, recipe: Recipe) -> Array | None:
    """The classes' centre, and where ordinary speech belongs in the setting calibrated for."""
    rows = rows[data.strata(rows) != TIED]
    y = data.strata(rows)
    if data.neutral not in y or frontend.assembler.per_speaker:
        return None
    X, weights = frontend(select(data.views[0], rows)), balanced_weights(y)
    neutral = np.where(y == data.neutral, weights, 0)
    elsewhere = recipe.hold_out == "corpora" and "corpus" in data.groups
    contrast = _CONTRAST_ELSEWHERE if elsewhere else 1
    mixed = (1 - contrast) * weights + contrast * neutral / neutral.sum()
    return np.array([weights, mixed], X.dtype) @ X
