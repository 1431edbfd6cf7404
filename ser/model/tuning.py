"""Choose settings and calibrate by cross-validation among the training recordings."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ser.config.schema import Config
from ser.learning.familiarity import fit_spread
from ser.learning.search import Choice, Effort, Plan, Trial, assess, choose
from ser.learning.splits import deal
from ser.model.dataset import Dataset
from ser.model.frontend import fit_frontend
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError

_SEARCH_LANDMARKS = 600  # enough to rank settings, at a fraction of the exact cost
_SEARCH_ROWS = 9_000
_FAMILIAR_SHARE = 0.99


def make_plan(config: Config, reducer: str, **fixed: object) -> Plan:
    values = config.reduce.model_dump() | config.classifier.model_dump()
    values |= {name: (value,) for name, value in fixed.items()}
    return Plan(reducer, config.classifier.method, values, config.evaluation.sweep)


def effort_for(data: Dataset, recordings: int, config: Config) -> Effort:
    large = recordings * len(data.views) > config.training.exact_rows
    return Effort(config.training.landmarks, scalable=True) if large else Effort()


def describe_effort(effort: Effort) -> str:
    return (
        f"Past training.exact_rows, so training is approximate: a Nystrom kernel on "
        f"{effort.landmarks:,} landmarks, neighbours sought within cells, a search on at most "
        f"{_SEARCH_ROWS:,} rows, and a primal SVM."
    )


@dataclass(frozen=True)
class Split:
    """Training and held-out rows, through a front end that saw only the former."""

    X: Array
    y: Array
    held_out: Array
    truth: Array

    @classmethod
    def of(cls, data: Dataset, train: Array, test: Array, config: Config) -> "Split":
        frontend, X = fit_frontend(data, train, config)
        held_out = frontend(data.views[0], test, data.speakers_of(test))
        return cls(X, data.targets(train), held_out, data.y[test])


class Tuner:
    """The inner folds of one training set, shared by every method that is tuned on it."""

    def __init__(self, data: Dataset, rows: Array, config: Config) -> None:
        self._data, self._rows, self._config = data, rows, config
        self.effort = effort_for(data, len(rows), config)
        self._sample = self._bounded(rows) if self.effort.scalable else rows
        self._splits = list(self._inner_splits(self._sample))
        landmarks = min(self.effort.landmarks or _SEARCH_LANDMARKS, _SEARCH_LANDMARKS)
        self._trials = self._trials_on(self._splits, Effort(landmarks, self.effort.scalable))

    def choose(self, plan: Plan) -> Choice:
        return choose(plan, self._trials, _truth(self._splits))

    def temperature(self, plan: Plan, choice: Choice) -> float:
        """Of the chosen settings, for models that are fitted as the final one is."""
        splits = self._splits
        if len(self._sample) < len(self._rows):  # then one fold holds plenty of recordings
            splits = [next(self._inner_splits(self._rows))]
        trials = self._trials_on(splits, self.effort)
        return assess(plan, choice.settings, trials, _truth(splits)).temperature

    def familiar_distance(self) -> float:
        """The distance from the training data that nearly all held-out recordings stay within."""
        distances = [fit_spread(split.X).distances(split.held_out) for split in self._splits]
        return float(np.quantile(np.concatenate(distances), _FAMILIAR_SHARE))

    def _trials_on(self, splits: list[Split], effort: Effort) -> list[Trial]:
        return [Trial(s.X, s.y, s.held_out, len(self._data.labels), effort) for s in splits]

    def _bounded(self, rows: Array) -> Array:
        """A sample with an equal quota for each class, so that rare ones stay in it."""
        quota = _SEARCH_ROWS // len(self._data.views) // len(self._data.labels)
        random = np.random.default_rng(self._config.seed)
        if self._config.training.per_speaker and self._data.speakers is not None:
            _, speaker = np.unique(self._data.speakers[rows], return_inverse=True)
            order = np.argsort(random.permutation(speaker.max() + 1)[speaker], kind="stable")
            shuffled = rows[order]  # speaker by speaker, since each is normalised by their own
        else:
            shuffled = random.permutation(rows)
        y = self._data.y[shuffled]
        return np.sort(np.concatenate([shuffled[y == label][:quota] for label in np.unique(y)]))

    def _inner_splits(self, rows: Array) -> Iterator[Split]:
        """By speaker or, where the speakers don't allow that, by recording."""
        y = self._data.y[rows]
        for groups in (self._data.speakers_of(rows), self._data.sounds[rows]):
            if groups is None:
                continue
            count = min(self._config.training.inner_folds, len(np.unique(groups)))
            fold = deal(groups, y, count, np.random.default_rng(self._config.seed))
            usable = [
                held
                for held in (fold == k for k in range(count))
                if len(np.unique(y[~held])) > 1 and np.isin(y[held], y[~held]).any()
            ]
            if usable:
                return (Split.of(self._data, rows[~h], rows[h], self._config) for h in usable)
        raise SerError("Too few recordings: a training fold needs two or more of two classes.")


def _truth(splits: list[Split]) -> Array:
    return np.concatenate([split.truth for split in splits])
