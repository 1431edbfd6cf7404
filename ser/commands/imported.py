"""`--features FILE`: the table, and the extractor that stands for it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ser.audio.channel import Segment
from ser.commands.predict import Event
from ser.config.schema import FEATURE_TABLE, START, Config
from ser.corpora.answers import Questions
from ser.corpora.columns import Columns
from ser.corpora.feature_table import FeatureTable, read_features
from ser.features.extractor import Extractor
from ser.features.imported import Imported
from ser.pipeline.prediction import Piece, predict
from ser.pipeline.recogniser import Recogniser
from ser.runtime.errors import SerError
from ser.runtime.progress import log

OWN_FEATURES = "This model computes its own features, so it takes no --features."


def with_table(
    config: Config, extractors: Sequence[Extractor]
) -> tuple[tuple[Extractor, ...], FeatureTable | None]:
    """The extractors, of which an imported one now knows its columns; and its table."""
    if not (imported := next((one for one in extractors if isinstance(one, Imported)), None)):
        if config.values[FEATURE_TABLE] and config.values[START]:
            raise SerError(OWN_FEATURES)
        return tuple(extractors), None
    if not (path := config.values[FEATURE_TABLE]):
        raise SerError("These features come from a table. Name it with --features.")
    corpus = config.corpus
    questions = Questions(corpus.target, corpus.raters, corpus.votes)
    table = read_features(Path(path), imported.columns, Columns(corpus.columns, questions))
    known = replace(imported, file=path, columns=table.names)
    return tuple(known if one is imported else one for one in extractors), table


def predict_table(model: Recogniser, path: Path) -> list[Event]:
    """A prediction for each row."""
    imported, *others = model.extractors
    if others or not isinstance(imported, Imported) or model.per_speaker:
        raise SerError(
            "ser predict --features needs a model that was trained on such a table alone, without "
            "training.per_speaker."
        )
    table = read_features(path, imported.columns)
    for note in table.notes:
        log.warning(note)
    rows = list(table.rows.values())
    pieces = [
        Piece(
            Segment(row.channel, row.start or 0.0, row.end or 0.0, None),
            1.0,
            {imported.name: np.frombuffer(row.imported, np.float32)} if row.imported else None,
        )
        for row in rows
    ]
    pairs = zip(rows, predict(model, pieces), strict=True)
    return [(Path(row.file), prediction) for row, prediction in pairs]
