"""A fitted pipeline, in plain arrays."""

from dataclasses import dataclass

from ser.learning.calibration import probabilities
from ser.learning.classifiers import Scorer
from ser.learning.fitting import Settings
from ser.learning.maps import Map
from ser.pipeline.frontend import Scaler
from ser.pipeline.task import Task
from ser.runtime.arrays import Array


@dataclass(frozen=True)
class Pipeline:
    """Everything between assembled features and one task's outputs.

    Its methods take `X`, utterances x columns, as its `scaler` gives them.
    """

    task: Task
    scaler: Scaler
    projection: Map | None
    classifier: Scorer
    temperature: float | Array  # for ratings, one for each target
    reducer: str  # this and the settings only say how the rest came about
    settings: Settings

    @property
    def dimension(self) -> int:
        """How many values the classifier sees."""
        return len(self.scaler.mean if self.projection is None else self.projection.offset)

    @property
    def converged(self) -> bool:
        return getattr(self.classifier, "converged", True)

    def embed(self, X: Array) -> Array:
        """The rows in the reduced space: rows x `dimension`."""
        return X if self.projection is None else self.projection(X)

    def scores(self, X: Array) -> Array:
        """Rows x the task's outputs: logits or centred ratings, up to the temperature."""
        return self.classifier.scores(self.embed(X))

    def outputs(self, X: Array) -> Array:
        """Rows x the task's outputs: ratings, or probabilities of equally common labels."""
        return self.task.read(self.scores(X), self.temperature)

    def probabilities(self, X: Array, among: Array) -> Array:
        """Rows x the labels that the mask `among` picks, were those equally common."""
        return probabilities(self.scores(X)[:, among], self.temperature)
