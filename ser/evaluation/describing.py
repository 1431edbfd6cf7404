"""From an evaluation to its results. This is where labels and ratings part ways."""

from collections.abc import Sequence

from ser.evaluation.held_out import Evaluation
from ser.evaluation.label_scoring import LabelScoring
from ser.evaluation.rating_scoring import RatingScoring
from ser.evaluation.results import AnyResults
from ser.evaluation.scoring import Scoring


def scoring_for(targets: Sequence[str]) -> type[Scoring]:
    """The way to score these ratings or, if none is named, labels."""
    return RatingScoring if targets else LabelScoring


def describe(evaluation: Evaluation, *, audio_embedded: bool) -> AnyResults:
    """Everything that `results.json` holds."""
    return scoring_for(evaluation.targets)(evaluation).results(audio_embedded=audio_embedded)
