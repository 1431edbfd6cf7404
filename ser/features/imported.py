"""Features that another program computed, as `--features` gives them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ser.features.extractor import Extractor, Parameters, setting
from ser.runtime.arrays import Array, Rows
from ser.runtime.errors import SerError

NOT_FROM_AUDIO = (
    "These features came from a table (--features), and ser cannot compute them from audio. "
    "Give the new recordings' table, as in `ser predict --features new.csv`."
)


@dataclass(frozen=True)
class Imported(Extractor):
    """A table with a row for each recording."""

    name = "file"
    section = "features"
    from_audio = False

    file: str | None = setting(
        None,
        "For file: a CSV or NPZ table of features, as --features names it.",
        decides_values=False,
        path="table",
    )
    columns: tuple[str, ...] = setting(
        (),
        "For file: the columns to use, with * and ?; !name leaves one out. Default: all.",
    )

    @property
    def names(self) -> Sequence[str]:
        return self.columns

    @property
    def description(self) -> str:
        return f"{Path(self.file or 'imported').name} ({len(self.columns):,})"

    def extract(self, batch: Sequence[Array]) -> list[Array]:
        raise SerError(NOT_FROM_AUDIO)

    def fit(
        self, values: Rows, labels: Array, background: Rows | None, random: np.random.Generator
    ) -> Parameters:
        """Learn each column's mean, which stands in for a missing value."""
        totals, counts = np.zeros((2, len(self.columns)))
        for row in range(len(values)):
            cells = values[row]
            known = ~np.isnan(cells)
            totals[known] += cells[known]
            counts += known
        return {"means": (totals / np.maximum(counts, 1)).astype(np.float32)}

    def vector(self, values: Array, parameters: Parameters) -> Array:
        return np.where(np.isnan(values), parameters["means"], values)
