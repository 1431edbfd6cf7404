"""Rows for a table of features, which stands in for the audio."""

from pathlib import Path

import numpy as np

from ser.corpora.tables.feature_table import read_features
from ser.features.imported import Imported
from ser.pipeline.prediction import Prediction
from ser.pipeline.recogniser import Recogniser
from ser.runtime.errors import SerError
from ser.runtime.progress import log


def label_table(model: Recogniser, path: Path) -> list[tuple[Path, Prediction]]:
    """The recording that each of the table's rows names, and its prediction."""
    imported, *others = model.extractors
    if others or not isinstance(imported, Imported) or model.per_speaker:
        raise SerError(
            "A table of features needs a model that was trained on such a table alone, without "
            "training.per_speaker."
        )
    table = read_features(path, imported.columns)
    for note in table.notes:
        log.warning(note)
    labelled = []
    for row in table.rows.values():
        prediction = Prediction(row.channel, row.start or 0.0, row.end or 0.0)
        if row.imported:
            values = {imported.name: [np.frombuffer(row.imported, np.float32)]}
            prediction = model.judge(model.assembler([values], speakers=None)[0], prediction)
        labelled.append((Path(row.file), prediction))
    return labelled
