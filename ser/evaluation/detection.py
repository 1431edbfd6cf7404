"""What the held-out probabilities say about each label by itself, as for a rare emotion."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context, Decimal

import numpy as np

from ser.evaluation.results import Detection
from ser.features.extractor import Extractor
from ser.runtime.arrays import Array

_CURVE_RECALLS = np.linspace(0, 1, 51)[1:]  # at which precision is kept


@dataclass(frozen=True)
class PredictCommand:
    """How `ser predict` is told to apply a threshold with the evaluated model."""

    words: Sequence[str]
    model_names: Mapping[str, str]  # for the corpus's labels, where the model has others

    @classmethod
    def of(
        cls,
        extractors: Sequence[Extractor],
        *,
        per_speaker: bool,
        model_names: Mapping[str, str] | None = None,
        weights: str | None = None,
    ) -> "PredictCommand | None":
        """The command for a model of these features, or None if `ser predict` refuses one."""
        if all(extractor.from_audio for extractor in extractors):
            words = ["AUDIO", "--whole"]  # a threshold is for utterances, and not for their pieces
            if per_speaker:
                words += ["--speakers", "one"]
        elif len(extractors) == 1 and not per_speaker:
            words = ["--features", "TABLE"]
        else:
            return None
        if weights:
            words += ["--weights", weights]
        return cls(words, model_names or {})

    def options(self, label: str, threshold: float) -> list[str]:
        return [*self.words, "--threshold", f"{self.model_names.get(label, label)}={threshold:g}"]


def detection(
    p: Array,
    true: Array,
    said: Array,
    false_alarms: float,
    options_for: Callable[[float], list[str]] | None = None,
) -> Detection:
    """The figures for finding one label among all the others.

    For each entry, `p` has the label's probability, `true` whether it is the truth, and `said`
    whether it is the answer. The threshold lets through at most the share `false_alarms` of the
    other entries. `options_for` gives the options of `ser predict` that apply a threshold.
    """
    hits = np.sort(p[true])[::-1]
    others = np.sort(p[~true])
    # Each of these counts is for a threshold at each hit's probability in turn.
    others_below = np.searchsorted(others, hits, "left")
    others_not_above = np.searchsorted(others, hits, "right")
    hits_found = len(hits) - np.searchsorted(hits[::-1], hits, "left")
    precision = hits_found / (hits_found + len(others) - others_below)
    on_curve = np.ceil(_CURVE_RECALLS * len(hits) - 1e-9).astype(int) - 1

    threshold = _just_above(float(others[-1 - int(false_alarms * len(others))]))
    if_applicable = {"predict_options": options_for(threshold)} if options_for else {}
    return Detection(
        said=int(said.sum()),
        confidence=100 * p[said].mean() if said.any() else None,
        right=100 * true[said].mean() if said.any() else None,
        auc=(others_below + others_not_above).mean() / (2 * len(others)),
        average_precision=precision.mean(),
        threshold=threshold,
        recall_at_threshold=100 * np.mean(hits >= threshold),
        precisions=(100 * precision[on_curve]).tolist(),
        **if_applicable,
    )


def _just_above(p: float) -> float:
    """The next probability above `p` that has four digits, so that it can be typed."""
    digits = Context(4, ROUND_FLOOR)
    rounded_down = digits.plus(Decimal(str(max(p, 1e-30))))
    return min(float(digits.next_plus(rounded_down)), 1.0)
