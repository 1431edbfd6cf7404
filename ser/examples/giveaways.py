"""A table of features may hold the answer, under a name that no list of headers would know."""

from collections.abc import Sequence

import numpy as np

from ser.config.schema import Config
from ser.corpora import Utterance
from ser.learning.fisher import fisher_scores
from ser.pipeline.task import TIED, Task
from ser.runtime.arrays import Array
from ser.runtime.errors import CONFOUND, SerError, some_of

_MAX_ROWS = 2_000  # a sample of this size shows a copy as well as all the rows would
_MIN_ROWS = 8  # with a value in a column, for it to be judged

# Fisher scores, or explained over residual variances. Ratings are often rounded.
_SAME_AS_LABELS, _SAME_AS_RATINGS, _NEARLY_THE_SAME = 1e9, 1e4, 100
_SUSPECT = 20  # a measurement can reach this where two classes sound very unlike
_MIN_LEAD = 10  # of a near copy over every other column; a measurement has relatives
_MAX_NEAR_COPIES = 5  # more such columns mean that the classes are simply easy to tell apart

# Kappas between the labels of rows that are neighbours in a column's order:
_MIN_KAPPA_OF_CODES = 0.35  # a label column with 40% of its cells changed has about this
_MIN_KAPPA = 0.8
_SURE_DEVIATIONS = 4  # above the kappa of a shuffled column

_CHANGED_SHARE = 0.15  # of a rating's copy, which may differ from the rating
_MIN_RANK_CORRELATION = 0.99  # of the rest
_MIN_RANK_CORRELATION_OF_ALL = 0.6  # two columns that are nearly all zeros agree in the rest too
_MIN_RANK_CORRELATION_OF_CODES = 0.9  # such as a rounded rating, or one rater's
_MAX_SCALE_STEPS = 11


def giveaways(config: Config, utterances: Sequence[Utterance], task: Task, y: Array) -> list[str]:
    """Refuse a column that is the answer or nearly so. Return a warning for any that stays."""
    names = [name for e in config.extractors if not e.from_audio for name in e.names]
    if not names:
        return []
    sample = np.random.default_rng(0).permutation(len(y))[:_MAX_ROWS]
    X = np.array([np.frombuffer(utterances[n].imported or b"", np.float32) for n in sample])
    y = y[sample]

    scores = _fisher_scores(X, y)
    near = scores > _NEARLY_THE_SAME
    copies = scores > (_SAME_AS_RATINGS if y.ndim > 1 else _SAME_AS_LABELS)
    if near.sum() <= _MAX_NEAR_COPIES:
        copies |= near & (scores > _MIN_LEAD * scores[~near].max(initial=0))
    if task.labels:
        copies |= [_encodes_labels(column, task.strata(y)) for column in X.T]
    if y.ndim > 1:
        copies |= [any(_copies_numbers(column, numbers) for numbers in y.T) for column in X.T]

    asked = config.values["features.columns"]
    if leaks := [names[n] for n in np.flatnonzero(copies) if names[n] not in asked]:
        raise SerError(
            f"The feature table gives the answer away in {some_of(leaks)}. Remove such columns, "
            f"or leave them out with --set 'features.columns=!{',!'.join(leaks[:20])}'. If they "
            f"were measured from the audio alone, set 'features.columns=*,{','.join(leaks[:20])}'."
        )
    if suspects := [names[n] for n in np.flatnonzero(copies | (scores > _SUSPECT))]:
        return [f"{CONFOUND} {some_of(suspects)} nearly gives the answer away. Check its source."]
    return []


def _fisher_scores(X: Array, y: Array) -> Array:
    """Each column's, over the rows in which it has a value."""
    scores = fisher_scores(np.nan_to_num(X), y)
    for column in np.flatnonzero(np.isnan(X).any(axis=0)):
        known = ~np.isnan(X[:, column])
        enough = known.sum() >= _MIN_ROWS
        scores[column] = fisher_scores(X[known][:, [column]], y[known])[0] if enough else 0
    return scores


def _encodes_labels(column: Array, labels: Array) -> bool:
    """Whether it holds codes, or whole numbers, by which the label can be looked up.

    That is true of a label column with some mistakes, of a column that marks one label, and of
    files numbered in the order of their labels. Measurements are not whole, and seldom repeat.
    """
    known = ~np.isnan(column) & (labels != TIED)
    column, labels = column[known], labels[known]
    if len(column) < _MIN_ROWS:
        return False
    classes = np.unique(labels)
    coded = len(np.unique(column)) <= min(2 * len(classes) + 2, len(column) / 2)
    if not coded and (column % 1).any():
        return False
    in_order = labels[np.argsort(column, kind="stable")]
    if not coded:
        return _neighbours_agree(in_order, _MIN_KAPPA)
    return _neighbours_agree(in_order, _MIN_KAPPA_OF_CODES) or any(
        _neighbours_agree(in_order == label, _MIN_KAPPA) for label in classes
    )


def _neighbours_agree(labels: Array, min_kappa: float) -> bool:
    """Whether each label is that of its neighbour, beyond this kappa and beyond luck."""
    counts = np.unique(labels, return_counts=True)[1]
    if len(counts) < 2:
        return False
    by_chance = np.sum((counts / len(labels)) ** 2)
    kappa = (np.mean(labels[1:] == labels[:-1]) - by_chance) / (1 - by_chance)
    luck = _SURE_DEVIATIONS / np.sqrt(len(labels) * (len(counts) - 1))
    return bool(kappa > max(min_kappa, luck))


def _copies_numbers(column: Array, numbers: Array) -> bool:
    """Whether it ranks the rows as the numbers do, but for a few."""
    known = ~np.isnan(column)
    if known.sum() < 2 * _MIN_ROWS:
        return False
    column, numbers = column[known], numbers[known]
    ours, theirs = _ranks(column), _ranks(numbers)
    correlation = ours @ theirs
    if abs(correlation) < _MIN_RANK_CORRELATION_OF_ALL:
        return False
    gaps = np.abs(ours - np.sign(correlation) * theirs)
    rest = gaps <= np.quantile(gaps, 1 - _CHANGED_SHARE)
    if abs(_ranks(column[rest]) @ _ranks(numbers[rest])) > _MIN_RANK_CORRELATION:
        return True
    coded = len(np.unique(column)) <= _MAX_SCALE_STEPS
    return bool(coded and abs(correlation) > _MIN_RANK_CORRELATION_OF_CODES)


def _ranks(values: Array) -> Array:
    """Centred and of unit length, so that the product of two is Spearman's correlation."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[which] - len(values) / 2
    return ranks / (np.linalg.norm(ranks) or 1)
