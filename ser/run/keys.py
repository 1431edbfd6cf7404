"""For each stage, a digest of everything that its files depend on."""

from collections.abc import Sequence

from ser import audio
from ser.audio import degrade, segment
from ser.config.load import model_values
from ser.config.schema import FEATURE_TABLE, Config
from ser.corpora import Manifest
from ser.examples.duplicates import row_digest
from ser.features.extractor import Extractor
from ser.run.inputs import Manifests
from ser.runtime.digests import digest
from ser.runtime.libraries import versions

FOLDS = "folds"  # no stage, but what an evaluation keeps of each fold

# These leave the folds' results as they are, and change only what is made of them.
_SCORING = (
    "evaluation.by",
    "evaluation.false_alarms",
    "evaluation.new_speakers",
    "corpus.path",
    FEATURE_TABLE,
)


def stage_keys(
    config: Config, recordings: Manifests, base: str | None = None, copies: list[str] | None = None
) -> dict[str, str]:
    """The key of each stage, and of the folds.

    `base` digests the model that is adapted. `copies` says how those are made, if not as today.
    """
    if copies is None:
        copies = [f"{name} {degrade.VERSION} {segment.VERSION}" for name in config.augment]
    corpus = recordings.corpus
    data = data_key(corpus, config.extractors)
    table_cells = [(utterance.label, dict(utterance.columns)) for utterance in corpus.utterances]
    ratings = [dict(utterance.ratings) for utterance in corpus.utterances]
    scoring = config.section(*_SCORING)
    protocol = {k: v for k, v in config.section("evaluation.").items() if k not in scoring}

    select = digest(
        data,
        [data_key(background, ()) for background in recordings.backgrounds.values()],
        base,
        config.honours_split and any(utterance.split for utterance in corpus.usable),
        _extractor_settings(config),
        config.numeric,
        copies,
        config.section("select.", "training.", "seed"),
    )
    fit = digest(select, config.section("reduce.", "classifier."))
    model = digest(fit, model_values(config))
    folds = digest(fit, protocol, data_key(recordings.with_contested, ()))
    return {
        "extract": digest(data, audio.VERSION, table_cells),
        "select": select,
        "reduce": model,
        "train": model,
        "evaluate": digest(folds, scoring, ratings, table_cells if config.evaluation.by else []),
        # Finished results outlast a library's upgrade, but no evaluation mixes two releases' folds.
        FOLDS: digest(folds, versions()),
    }


def data_key(manifest: Manifest, extractors: Sequence[Extractor]) -> str:
    """A digest of the recordings, their groups and targets, and their features' identities."""
    rows = [
        (u.id, u.file_digest, u.left_out, u.groups, u.targets, row_digest(u))
        for u in manifest.utterances
    ]
    return digest(rows, [extractor.identity for extractor in extractors])


def _extractor_settings(config: Config) -> list[object]:
    """Their values, but for where weights and tables lie, which changes no result."""
    return [
        config.values[key]
        for extractor in config.extractors
        for key, (_, details) in extractor.settings().items()
        if key in config.values and details.path not in ("weights", "table")
    ]
