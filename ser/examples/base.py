"""The model that `--from` starts from, beside the new recordings and their labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ser.corpora.labels import matching
from ser.pipeline.adapting import Base
from ser.pipeline.file import model_digest
from ser.pipeline.recogniser import Recogniser
from ser.runtime.errors import some_of


@dataclass(frozen=True)
class Start:
    name: str
    built_in: bool
    model: Recogniser  # as it is stored: where --weights finds its encoder is no part of it

    @property
    def digest(self) -> str:
        return model_digest(self.model)

    def base_for(self, labels: Iterable[str]) -> Base:
        return Base(self.name, self.model, matching(labels, self.model.labels), self.built_in)


def about_labels(base: Base, labels: Sequence[str]) -> str:
    """Say how the new labels relate to the model's."""
    matched = [f"{ours} is {theirs}" for ours, theirs in base.labels.items() if ours != theirs]
    new = [label for label in labels if label not in base.labels]
    dropped = [label for label in base.model.labels if label not in base.labels.values()]
    note = f"Starting from {base.name}."
    if matched:
        note += f" Labels matched to its own: {some_of(matched, 12)}."
    if new:
        note += f" New labels: {some_of(new, 12)}."
    if dropped:
        note += f" Its labels that are dropped, having no recordings: {some_of(dropped, 12)}."
    return note
