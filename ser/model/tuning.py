"""Choose settings and calibrate by cross-validation among the training recordings."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ser.config.schema import Config
from ser.learning.familiarity import fit_spread
from ser.learning.search import Choice, Effort, Plan, Trial, assess, choose
from ser.learning.splits import deal
from ser.model.dataset import Dataset
from ser.model.frontend import Frontend, fit_frontend
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError

_SEARCH_LANDMARKS = 600  # enough to rank settings, at a fraction of the exact cost
_MOST_LANDMARKS = 2_000
_KERNEL_VALUES = 360_000_000  # rows times landmarks
_SEARCH_ROWS = 9_000
_FAMILIAR_SHARE = 0.99

NOT_BY_SPEAKER = (
    "Too few training speakers to hold some out for the search and the calibration, so these "
    "held out recordings. Confidence will be too high for new speakers."
)


def make_plan(config: Config, reducer: str, **fixed: object) -> Plan:
    values = config.reduce.model_dump() | config.classifier.model_dump()
    values |= {name: (value,) for name, value in fixed.items()}
    return Plan(reducer, config.classifier.method, values, config.evaluation.sweep)


def effort_for(data: Dataset, config: Config) -> Effort:
    """By the whole corpus's size, so that the folds measure the path that the model takes."""
    rows = len(data.y) * len(data.views)
    if rows <= config.training.exact_rows:
        return Effort()
    affordable = min(_MOST_LANDMARKS, max(_SEARCH_LANDMARKS, _KERNEL_VALUES // rows))
    return Effort(config.training.landmarks or affordable, scalable=True)


def describe_effort(effort: Effort) -> str:
    return (
        f"Past training.exact_rows, so training is approximate: a Nystrom kernel on "
        f"{effort.landmarks:,} landmarks, neighbours sought within cells, a search on at most "
        f"{_SEARCH_ROWS:,} rows, and a linear-time SVM."
    )


@dataclass(frozen=True)
class Split:
    """Training and held-out rows, through a front end that saw only the former."""

    frontend: Frontend
    X: Array
    y: Array
    held_out: Array
    truth: Array

    @classmethod
    def of(cls, data: Dataset, train: Array, test: Array, config: Config) -> "Split":
        frontend, X = fit_frontend(data, train, config)
        held_out = frontend(data.views[0], test, data.speakers_of(test))
        return cls(frontend, X, data.targets(train), held_out, data.y[test])


class Tuner:
    """The inner folds of one training set, shared by every method that is tuned on it."""

    def __init__(self, data: Dataset, rows: Array, config: Config) -> None:
        self._data, self._rows, self._config = data, rows, config
        self.effort = effort_for(data, config)
        self._sample = self._bounded(rows) if self.effort.scalable else rows
        self.by_speaker, held_out = self._inner_folds(self._sample)
        self._splits = [self._split(self._sample, held) for held in held_out]
        landmarks = min(self.effort.landmarks or _SEARCH_LANDMARKS, _SEARCH_LANDMARKS)
        self._trials = self._trials_on(self._splits, Effort(landmarks, self.effort.scalable))

    def choose(self, plan: Plan) -> Choice:
        return choose(plan, self._trials, _truth(self._splits))

    def temperature(self, plan: Plan, choice: Choice) -> float:
        """Of the chosen settings, for models that are fitted as the final one is."""
        splits = self._splits
        if len(self._sample) < len(self._rows):  # then one fold holds plenty of recordings
            splits = [self._split(self._rows, self._inner_folds(self._rows)[1][0])]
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
        budget = _SEARCH_ROWS // len(self._data.views)
        if len(rows) <= budget:
            return rows
        shuffled = np.random.default_rng(self._config.seed).permutation(rows)
        speakers, y = self._data.speakers_of(shuffled), self._data.y[shuffled]
        if self._config.training.per_speaker and speakers is not None:
            # Whole speakers instead, since each is normalised by all of their own recordings.
            sizes = Counter(speakers.tolist())
            count = max(
                self._config.training.inner_folds,
                int((np.cumsum(list(sizes.values())) <= budget).sum()),
            )
            return np.sort(shuffled[np.isin(speakers, list(sizes)[:count])])
        quota = budget // len(self._data.labels)
        return np.sort(np.concatenate([shuffled[y == label][:quota] for label in np.unique(y)]))

    def _inner_folds(self, rows: Array) -> tuple[bool, list[Array]]:
        """Whether they go by speaker or, failing that, by recording; and a mask for each."""
        y, speakers = self._data.y[rows], self._data.speakers_of(rows)
        for groups in (speakers, self._data.sounds[rows]):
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
                return groups is speakers, usable
        raise SerError("Too few recordings: a training fold needs two or more of two classes.")

    def _split(self, rows: Array, held: Array) -> Split:
        return Split.of(self._data, rows[~held], rows[held], self._config)


def _truth(splits: list[Split]) -> Array:
    return np.concatenate([split.truth for split in splits])
