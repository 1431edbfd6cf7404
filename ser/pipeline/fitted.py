"""A fitted pipeline, in plain arrays."""

from dataclasses import dataclass

from ser.learning.calibration import probabilities
from ser.learning.classifiers import Scorer
from ser.learning.fitting import Settings
from ser.learning.maps import Map
from ser.pipeline.frontend import Frontend
from ser.pipeline.task import Regression, Task
from ser.runtime.arrays import Array


@dataclass(frozen=True)
class Pipeline:
    """Everything that decides a prediction. Its methods take the rows that `frontend` gives."""

    task: Task
    frontend: Frontend
    projection: Map | None
    classifier: Scorer
    temperature: float | Array  # for ratings, one for each target
    reducer: str  # this and the settings only say how the rest came about
    settings: Settings

    @property
    def dimension(self) -> int:
        """How many values the classifier sees."""
        return len(self.frontend.mean if self.projection is None else self.projection.offset)

    @property
    def converged(self) -> bool:
        return getattr(self.classifier, "converged", True)

    def embed(self, X: Array) -> Array:
        """Rows x `dimension`."""
        return X if self.projection is None else self.projection(X)

    def scores(self, X: Array) -> Array:
        """Rows x the task's outputs: logits or centred ratings, up to the temperature."""
        return self.classifier.scores(self.embed(X))

    def probabilities(self, X: Array, among: Array | slice = slice(None)) -> Array:
        """Rows x the task's labels, or x those that `among` picks, were all equally common."""
        return probabilities(self.scores(X)[:, among], self.temperature)

    def ratings(self, X: Array) -> Array:
        """Rows x the task's targets."""
        assert isinstance(self.task, Regression)
        return self.task.ratings(self.scores(X), self.temperature)
