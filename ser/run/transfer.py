"""`ser evaluate --model`: score a trained model on other labelled recordings."""

from pathlib import Path

from ser.config.load import changed_keys, read_values, validate
from ser.config.schema import FEATURE_TABLE, Config
from ser.corpora import Manifest
from ser.corpora.left_out import report_left_out
from ser.evaluation.cross_corpus import evaluate_given
from ser.evaluation.describing import describe
from ser.evaluation.given_model import given_model
from ser.evaluation.grouping import check_groups
from ser.pipeline.file import model_digest
from ser.pipeline.recogniser import Recogniser
from ser.run.evaluation_files import EVALUATION, result_files
from ser.run.given_features import OWN_FEATURES, with_table
from ser.run.inputs import find_recordings, keep_listings
from ser.run.keys import data_key
from ser.run.memory import resolve
from ser.run.request import Request
from ser.run.running import Finished
from ser.runtime.digests import digest
from ser.runtime.errors import SerError
from ser.runtime.progress import log
from ser.store.database import feature_store
from ser.store.extraction import Extraction
from ser.store.folder import RunFolder, Update, open_folder

_SETTINGS_BESIDE_A_MODEL = (
    "corpus.",
    "seed",
    "evaluation.false_alarms",
    "evaluation.by",
    "evaluation.new_speakers",
    FEATURE_TABLE,
)


def transfer(
    request: Request, model: Recogniser, model_file: Path, *, embed_audio: bool
) -> Finished:
    """Score the model, and write the results. The folder's own run is left as it is."""
    _refuse_settings(request, model)
    with open_folder(request.out) as folder:
        config = _config_beside(model, resolve(request, folder).config)
        given = given_model(model, model_file, config.corpus.target)
        extractors, table = with_table(config, model.extractors)
        recordings = find_recordings(config, folder, request.workers, table)
        _check_corpus(recordings.corpus, config)
        given = given.matched_to(recordings.corpus)

        extraction = Extraction(extractors, feature_store(), folder.scratch, request.workers)
        manifest, values = extraction.originals(recordings.corpus)
        report_left_out(manifest)
        evaluation = evaluate_given(
            given,
            manifest,
            values,
            with_contested=recordings.with_contested,
            extraction=extraction,
            config=config,
            settings=config.section(*_SETTINGS_BESIDE_A_MODEL) | model.training.config,
            weights=request.weights,
        )
        results = describe(evaluation, audio_embedded=embed_audio)

        stage, place = _destination(folder, manifest)
        files = result_files(results, evaluation, folder.path, place)
        update = Update(folder)
        keep_listings(recordings, update)
        update.stage(stage, _key(model, recordings.corpus, config), files, precious=True)
        update.publish()
        return Finished(update.written, results)


def _refuse_settings(request: Request, model: Recogniser) -> None:
    """Refuse the settings that a trained model would ignore."""
    from_file = read_values(request.config_source) if request.config_source else {}
    for key in sorted(changed_keys(validate(from_file | request.typed()))):
        if not key.startswith(_SETTINGS_BESIDE_A_MODEL):
            raise SerError(f"{key} cannot be set beside --model: a model keeps its own settings.")
        if key == FEATURE_TABLE and all(extractor.from_audio for extractor in model.extractors):
            raise SerError(OWN_FEATURES)


def _config_beside(model: Recogniser, remembered: Config) -> Config:
    """The settings that apply beside a model. One that only rates is scored on all its ratings."""
    targets = remembered.corpus.target
    if not targets and not model.labels:
        targets = model.targets
    return validate(remembered.section(*_SETTINGS_BESIDE_A_MODEL) | {"corpus.target": targets})


def _check_corpus(corpus: Manifest, config: Config) -> None:
    """Say what the user should know, and refuse what cannot work, before the work starts."""
    for note in corpus.notes:
        log.warning(note)
    if corpus.why_unlabelled:
        raise SerError(corpus.why_unlabelled)
    check_groups(corpus, config.evaluation.by)


def _destination(folder: RunFolder, manifest: Manifest) -> tuple[str, str]:
    """The stage's name and its folder: `evaluation/`, unless there is a run that owns that."""
    if not folder.state.memory:
        return "evaluate", EVALUATION
    place = f"transfer/{manifest.root.name or 'corpora'}"
    return place, place


def _key(model: Recogniser, corpus: Manifest, config: Config) -> str:
    """A digest of all that the results depend on."""
    return digest(
        model_digest(model), data_key(corpus, model.extractors), config.section("evaluation.")
    )
