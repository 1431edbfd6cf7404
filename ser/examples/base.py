"""The model that `--from` starts from, beside the new recordings and their labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ser.corpora.labels import matching
from ser.pipeline.adapting import Base
from ser.pipeline.file import model_digest
from ser.pipeline.recogniser import Recogniser
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError, counted, some_of
from ser.runtime.progress import log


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

    def unheard(self, rows: list[int], heard: Array) -> tuple[list[int], list[str]]:
        """The rows that it was not trained on, and notes. On the others it is too often right."""
        if not (new := [row for row in rows if not heard[row]]):
            raise SerError(f"{self.name} was trained on these very recordings. Adapt it to others.")
        if len(new) == len(rows):
            return rows, []
        note = (
            f"Left out {counted(len(rows) - len(new), 'recording')} that {self.name} learnt from."
        )
        log.warning(note)
        return new, [note]


def about_labels(base: Base, labels: Sequence[str]) -> list[str]:
    """Notes on how the new labels relate to the model's."""
    kinds = {
        "Labels matched to its own": [f"{a} is {b}" for a, b in base.labels.items() if a != b],
        "New labels": [label for label in labels if label not in base.labels],
        "Its labels that are dropped, having no recordings": [
            label for label in base.model.labels if label not in base.labels.values()
        ],
    }
    parts = [f"{kind}: {some_of(names, 12)}." for kind, names in kinds.items() if names]
    log.info(note := " ".join([f"Starting from {base.name}.", *parts]))
    return [note]
