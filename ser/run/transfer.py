"""`ser evaluate --model`: score a trained model on other labelled recordings."""

from collections.abc import Sequence
from pathlib import Path

from ser.config.load import changed_keys, read_values, validate
from ser.config.schema import FEATURE_TABLE
from ser.corpora import Manifest
from ser.corpora.labels import matching
from ser.corpora.left_out import report_left_out
from ser.corpora.tables.headers import plain
from ser.evaluation.describing import add_predict_options, describe
from ser.evaluation.given_model import GivenModel, score
from ser.evaluation.grouping import check_groups
from ser.evaluation.results import Results
from ser.pipeline.file import GENERAL, is_built_in, model_digest
from ser.pipeline.heads import TrainedHead
from ser.pipeline.recogniser import Recogniser
from ser.run.evaluation_files import EVALUATION, result_files
from ser.run.given_features import OWN_FEATURES, with_table
from ser.run.inputs import find_recordings, keep_listings
from ser.run.keys import data_key
from ser.run.memory import resolve
from ser.run.request import Request
from ser.run.running import Finished
from ser.runtime.digests import digest
from ser.runtime.errors import SerError, some_of
from ser.runtime.progress import log
from ser.store.database import feature_store
from ser.store.extraction import Extraction
from ser.store.folder import RunFolder, Update, open_folder

# Those that apply beside a model.
_SETTINGS = (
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
    """The folder's own run is left as it is."""
    _refuse_settings(request, model)
    with open_folder(request.out) as folder:
        remembered = resolve(request, folder).config
        targets = {
            "corpus.target": remembered.corpus.target or (() if model.labels else model.targets)
        }
        config = validate(remembered.section(*_SETTINGS) | targets)
        head = _scored_head(model, config.corpus.target)
        known = list(map(plain, head.targets))
        columns = [known.index(plain(name)) for name in config.corpus.target]
        extractors, table = with_table(config, model.extractors)
        recordings = find_recordings(config, folder, request.workers, table)
        corpus = recordings.corpus
        for note in corpus.notes:
            log.warning(note)
        if corpus.why_unlabelled:
            raise SerError(corpus.why_unlabelled)
        check_groups(corpus, config.evaluation.by)
        theirs = {} if columns else _matched_labels(corpus, model)

        extraction = Extraction(extractors, feature_store(), folder.scratch, request.workers)
        manifest, values = extraction.originals(corpus)
        report_left_out(manifest)
        given = GivenModel(model_file.name, model, head, is_built_in(model_file), theirs, columns)
        evaluation, unfamiliar = score(
            given,
            manifest.usable,
            values,
            recordings.with_contested,
            extraction,
            new_speakers=config.evaluation.new_speakers,
        )

        settings = config.section(*_SETTINGS) | model.training.config
        results = describe(evaluation, manifest, settings, config.recipe.seed)
        results.of_primary.unfamiliar = 100 * unfamiliar
        results.model = GENERAL if is_built_in(model_file) else str(model_file.resolve())
        if isinstance(results, Results):
            add_predict_options(
                results,
                extractors,
                per_speaker=model.per_speaker,
                names=theirs,
                weights=request.weights,
            )
        stage, place = _destination(folder, manifest)
        files = result_files(results, evaluation, folder.path, place, embed_audio=embed_audio)
        update = Update(folder)
        keep_listings(recordings, update)
        key = digest(
            model_digest(model),
            data_key(corpus, model.extractors),
            config.section("evaluation."),
        )
        update.stage(stage, key, files, precious=True)
        update.publish()
        return Finished(update.written, results)


def _refuse_settings(request: Request, model: Recogniser) -> None:
    source = request.config_source
    given = validate((read_values(source) if source else {}) | request.typed())
    for key in sorted(changed_keys(given)):
        if not key.startswith(_SETTINGS):
            raise SerError(f"{key} cannot be set beside --model: a model keeps its own settings.")
        if key == FEATURE_TABLE and all(one.from_audio for one in model.extractors):
            raise SerError(OWN_FEATURES)


def _destination(folder: RunFolder, manifest: Manifest) -> tuple[str, str]:
    """The stage's name and its folder: `evaluation/`, unless there is a run that owns that."""
    if not folder.state.memory:
        return "evaluate", EVALUATION
    place = f"transfer/{manifest.root.name or 'corpora'}"
    return place, place


def _scored_head(model: Recogniser, targets: Sequence[str]) -> TrainedHead:
    """The head that gives these ratings or, if none is named, the labels."""
    if not targets:
        return model.label_head("An evaluation without corpus.target")
    for head in model.heads.values():
        if isinstance(head, TrainedHead) and {*map(plain, targets)} <= {*map(plain, head.targets)}:
            return head
    gives = f"rates {some_of(model.targets)}" if model.targets else "gives labels"
    raise SerError(
        f"corpus.target is {some_of(targets)}, but the model {gives}. A column of another name is "
        "read with corpus.raters.TARGET=COLUMN."
    )


def _matched_labels(manifest: Manifest, model: Recogniser) -> dict[str, str]:
    """The model's name for each of the manifest's labels that it knows."""
    labels = sorted({one.label for one in manifest.usable if one.label})
    matched = matching(labels, model.labels)
    if len(matched) < 2:
        raise SerError(
            f"The model knows {some_of(model.labels, 12)}, but the corpus has "
            f"{some_of(labels, 12)}. Two must match; corpus.merge can rename labels."
        )
    return matched
