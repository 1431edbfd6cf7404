"""`--features FILE`: the table, and the extractor that stands for it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ser.config.schema import FEATURE_TABLE, START, Config
from ser.corpora.tables.answers import Questions
from ser.corpora.tables.columns import Columns
from ser.corpora.tables.feature_table import FeatureTable, read_features
from ser.features.extractor import Extractor
from ser.features.imported import Imported
from ser.runtime.errors import SerError

OWN_FEATURES = "This model computes its own features, so it takes no --features."


def with_table(
    config: Config, extractors: Sequence[Extractor]
) -> tuple[tuple[Extractor, ...], FeatureTable | None]:
    """The extractors, of which an imported one now knows its columns; and its table."""
    imported = next((e for e in extractors if isinstance(e, Imported)), None)
    if imported is None:
        if config.values[FEATURE_TABLE] and config.values[START]:
            raise SerError(OWN_FEATURES)
        return tuple(extractors), None
    if not (path := config.values[FEATURE_TABLE]):
        raise SerError("These features come from a table. Name it with --features.")
    corpus = config.corpus
    questions = Questions(corpus.target, corpus.raters, corpus.votes)
    table = read_features(Path(path), imported.columns, Columns(corpus.columns, questions))
    known = replace(imported, file=path, columns=table.names)
    return tuple(known if extractor is imported else extractor for extractor in extractors), table
