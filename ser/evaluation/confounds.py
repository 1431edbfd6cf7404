"""How well the label can be guessed without listening for the emotion."""

from collections.abc import Mapping

import numpy as np

from ser.runtime.arrays import Array
from ser.runtime.errors import CONFOUND

_MAX_BINS = 8
_MIN_ROWS_PER_BIN = 8
# A trait is a confound if it leads this share of the way from chance to a perfect score:
_MIN_LEAD = 0.25
_MIN_LEAD_FOR_ONE_LABEL = 0.7  # against all the rest
_MIN_STANDARD_ERRORS = 3  # above chance


def confounds(
    labels: Array, traits: Mapping[str, Array], duplicates: Array, called: str = "the label"
) -> tuple[dict[str, float], list[str]]:
    """The UA of a lookup table on each trait that varies, and a warning for each that is high.

    A recording's duplicates have no say in its guess.
    """
    distinct = np.unique(duplicates, return_index=True)[1]
    labels = labels[distinct]
    uas, warnings = {}, []
    for trait, values in traits.items():
        if len(np.unique(values[distinct])) < 2:
            continue
        categories = _categories(values[distinct])
        uas[trait] = _left_out_ua(categories, labels)
        if warning := _warning(trait, categories, labels, called):
            warnings.append(warning)
    return uas, warnings


def confounds_of_ratings(
    ratings: Mapping[str, Array], traits: Mapping[str, Array], duplicates: Array
) -> list[str]:
    """The warnings for guessing whether each rating is low, middling or high."""
    warnings = []
    for target, values in ratings.items():
        levels = np.array([f"{word} {target}" for word in ("low", "middling", "high")])
        thirds = levels[np.searchsorted(np.quantile(values, (1 / 3, 2 / 3)), values)]
        _, of_target = confounds(thirds, traits, duplicates, f"low, middling or high {target}")
        warnings += of_target
    return warnings


def _warning(trait: str, categories: Array, labels: Array, called: str) -> str | None:
    """A warning if the trait gives away the label, or else whether it is some one label."""
    questions = {called: (labels, _MIN_LEAD)}
    for label in np.unique(labels):
        questions[f"{label} or not"] = (labels == label, _MIN_LEAD_FOR_ONE_LABEL)
    for question, (answers, min_lead) in questions.items():
        ua = _left_out_ua(categories, answers)
        if _beyond_luck(ua, answers, min_lead):
            return (
                f"{CONFOUND} {question} can be guessed from the {trait} alone, with a UA of "
                f"{ua:.1f} where chance is {100 / len(np.unique(answers)):.1f}. The result may "
                "measure that, and not emotion."
            )
    return None


def _beyond_luck(ua: float, answers: Array, min_lead: float) -> bool:
    """Whether a UA is both well above chance and more than luck would give."""
    counts = np.unique(answers, return_counts=True)[1]
    chance = 1 / len(counts)
    standard_error = np.sqrt(chance * (1 - chance) * (1 / counts).sum()) / len(counts)
    by_luck = min(_MIN_STANDARD_ERRORS * standard_error, 0.9 * (1 - chance))
    return bool(ua / 100 - chance > max(min_lead * (1 - chance), by_luck))


def _categories(values: Array) -> Array:
    """A number for each value's category. Measurements are put in bins of equal count."""
    if values.dtype.kind == "f":
        bins = np.clip(len(values) // _MIN_ROWS_PER_BIN, 2, _MAX_BINS)
        values = np.digitize(values, np.quantile(values, np.arange(1, bins) / bins), right=True)
    return np.unique(values, return_inverse=True)[1]


def _left_out_ua(categories: Array, answers: Array) -> float:
    """The UA of giving each row the class in which, by the other rows, its category is likeliest.

    Classes that tie share the credit.
    """
    y = np.unique(answers, return_inverse=True)[1]
    counts = np.zeros((categories.max() + 1, y.max() + 1))
    np.add.at(counts, (categories, y), 1)
    itself = np.eye(y.max() + 1)[y]
    likelihoods = (counts[categories] - itself) / np.maximum(counts.sum(axis=0) - itself, 1)
    best = np.isclose(likelihoods, likelihoods.max(axis=1, keepdims=True))
    credit = np.where(best[np.arange(len(y)), y], 1 / best.sum(axis=1), 0)
    return float(100 * np.mean(np.bincount(y, credit) / np.bincount(y)))
