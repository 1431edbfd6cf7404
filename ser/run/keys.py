"""For each stage, a digest of everything that its files depend on."""

from collections.abc import Sequence

from ser import audio
from ser.audio.degrade import recipe
from ser.config.load import model_values
from ser.config.schema import FEATURE_TABLE, Config
from ser.corpora import Manifest
from ser.examples.duplicates import row_digest
from ser.features.extractor import Extractor
from ser.run.listings import Recordings
from ser.runtime.digests import digest
from ser.runtime.libraries import versions

FOLDS = "folds"  # no stage, but what an evaluation keeps of each fold

_SCORING = (
    "evaluation.by",
    "evaluation.false_alarms",
    "evaluation.new_speakers",
    "corpus.path",
    FEATURE_TABLE,
)


def stage_keys(config: Config, recordings: Recordings, base: str | None = None) -> dict[str, str]:
    """`base` digests the model that is adapted."""
    corpus = recordings.corpus
    data = data_key(corpus, config.extractors)
    # Where an encoder's weights lie matters only to the model file, which names the place.
    extractor_settings = [
        config.values[key]
        for extractor in config.extractors
        for key, (_, details) in extractor.settings().items()
        if details.path not in ("weights", "table")
    ]
    select = digest(
        data,
        [data_key(background, ()) for background in recordings.backgrounds.values()],
        base,
        config.honours_split and any(one.split for one in corpus.usable),
        extractor_settings,
        config.numeric,
        [recipe(name) for name in config.augment],
        config.section("select.", "training.", "seed"),
    )
    fit = digest(select, config.section("reduce.", "classifier."))
    model = digest(fit, model_values(config))
    cells = [(one.label, dict(one.columns)) for one in corpus.utterances]
    # These leave the folds' results as they are, and change only what is made of them.
    scoring = config.section(*_SCORING)
    protocol = {k: v for k, v in config.section("evaluation.").items() if k not in scoring}
    folds = digest(fit, protocol, data_key(recordings.with_contested, ()))
    ratings = [dict(utterance.ratings) for utterance in corpus.utterances]
    return {
        "extract": digest(data, audio.VERSION, cells),
        "select": select,
        "reduce": model,
        "train": model,
        "evaluate": digest(folds, scoring, ratings, config.evaluation.by and cells),
        # Finished results outlast a library's upgrade, but no evaluation mixes two releases' folds.
        FOLDS: digest(folds, versions()),
    }


def data_key(manifest: Manifest, extractors: Sequence[Extractor]) -> str:
    rows = [
        (one.id, one.file_digest, one.left_out, one.groups, one.targets, row_digest(one))
        for one in manifest.utterances
    ]
    return digest(rows, [extractor.identity for extractor in extractors])
