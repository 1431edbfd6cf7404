"""`ser extract`, `select`, `reduce`, `train`, `evaluate` and `run`: one chain, cut at a stage."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ser import __version__
from ser.config.idle import idle_settings, refuse_what_needs_classes
from ser.config.render import render
from ser.config.schema import START, Config
from ser.corpora import Manifest
from ser.corpora.left_out import report_left_out
from ser.evaluation.cross_validation import cross_validate
from ser.evaluation.grouping import check_groups
from ser.evaluation.results import AnyResults, from_json
from ser.examples.making import make_examples
from ser.pipeline.file import MODEL, read_recogniser
from ser.run import extract_files, train_files
from ser.run.evaluation_files import EVALUATION, EVALUATION_FILES, RESULTS, result_files
from ser.run.given_features import with_table
from ser.run.keys import FOLDS, stage_keys
from ser.run.listings import find_recordings, keep_listings
from ser.run.memory import Memory, resolve
from ser.run.request import Request
from ser.run.start import starting_point
from ser.run.upgrade import upgrade
from ser.runtime.errors import SerError
from ser.runtime.progress import log
from ser.store.database import feature_store
from ser.store.extraction import Extraction
from ser.store.folder import CONFIG, RunFolder, Settings, Update, is_run_folder, open_folder

_OUTPUTS = {
    "extract": (extract_files.MANIFEST, extract_files.FEATURES),
    "select": (train_files.SELECTION,),
    "reduce": (train_files.EMBEDDING,),
    "train": (MODEL,),
    "evaluate": EVALUATION_FILES,
}
CHAINS = {
    "extract": ("extract",),
    "select": ("extract", "select"),
    "reduce": ("extract", "select", "reduce"),
    "train": ("extract", "select", "reduce", "train"),
    "evaluate": ("extract", "evaluate"),
    "run": tuple(_OUTPUTS),
}
_HEADING = "The settings behind the results in this folder. Edit them, and the next command obeys."


@dataclass(frozen=True)
class Finished:
    written: list[str]  # the files' names in the run folder
    results: AnyResults | None = None


def run_command(
    command: str, request: Request, *, with_csv: bool = False, embed_audio: bool = False
) -> Finished:
    """Redo those stages of the command whose files are missing or stale."""
    chain, workers, store = CHAINS[command], request.workers, feature_store()
    with _open_run(request, chain) as (folder, memory):
        config, start = starting_point(memory.config, folder.path, request.weights)
        refuse_what_needs_classes(config)
        extractors, table = with_table(config, config.extractors)
        config = replace(config, extractors=extractors)
        recordings = find_recordings(config, folder, workers, table)
        _check(memory.config, recordings.corpus, chain)
        upgrade(folder, recordings, store)
        keys = stage_keys(config, recordings, start.digest if start else None)
        stale = {s for s in chain if not _fresh(folder, s, keys[s], with_csv, embed_audio)}
        text = render(memory.config, _HEADING)
        update = Update(folder, Settings(keys, text, memory.model_dump()))
        keep_listings(recordings, update)

        extraction = Extraction(config.extractors, store, folder.scratch, workers)
        if stale - {"train"}:
            manifest, originals = extraction.originals(recordings.corpus)
            report_left_out(manifest)
        if "extract" in stale:
            files = extract_files.extraction_files(
                manifest, originals, config.extractors, with_csv=with_csv
            )
            update.deliver("extract", files)
            if not manifest.usable:
                raise SerError(f"None of the recordings in {manifest.root} can be used.")
        if stale - {"extract", "train"}:
            examples = make_examples(
                manifest, originals, recordings.backgrounds, extraction, config, start
            )
        if "select" in stale:
            update.deliver("select", train_files.selection_files(examples, config.recipe))
        if "reduce" in stale:
            model, head = train_files.fit_recogniser(examples, config)
            update.deliver("reduce", train_files.reduction_files(examples, model, head))
        if "train" in stale:
            content = update.locate(train_files.FITTED).read_bytes()
            update.deliver("train", {MODEL: content}, precious=True)
        if "evaluate" in stale:
            results, evaluation = cross_validate(
                examples, manifest, recordings.with_contested, config, folder.folds, keys[FOLDS]
            )
            files = result_files(
                results, evaluation, folder.path, EVALUATION, embed_audio=embed_audio
            )
            update.deliver("evaluate", files, precious=True)
        update.publish()
        return Finished(update.written, _results(folder) if "evaluate" in chain else None)


@contextmanager
def _open_run(request: Request, chain: Collection[str]) -> Iterator[tuple[RunFolder, Memory]]:
    """The outputs are checked at once, so that a user's file in their way costs no work."""
    outputs = [CONFIG, *(name for stage in chain for name in _OUTPUTS[stage])]
    if not is_run_folder(request.out):  # a mistake should not leave an empty one behind
        unused = RunFolder(request.out)
        config = resolve(request, unused).config
        if start := config.values[START]:
            read_recogniser(Path(start))
        for place in config.corpus.folders:
            if not place.exists():
                raise SerError(f"{place} does not exist. Give the folder of recordings.")
        unused.refuse_foreign(outputs)
    with open_folder(request.out) as folder:
        folder.refuse_foreign(outputs)
        memory = resolve(request, folder)
        if (folder.path / extract_files.MANIFEST).resolve() in memory.config.corpus.tables:
            raise SerError("ser rewrites this folder's manifest.csv. Copy it, and name the copy.")
        yield folder, memory


def _check(config: Config, manifest: Manifest, chain: Collection[str]) -> None:
    """Say what the user should know, and refuse what cannot work, before the work starts."""
    # An evaluation prints the caveats with its results.
    caveats = () if "evaluate" in chain else manifest.caveats
    for note in (*idle_settings(config), *manifest.notes, *caveats):
        log.warning(note)
    if manifest.why_unlabelled and set(chain) != {"extract"}:
        raise SerError(manifest.why_unlabelled)
    if "evaluate" in chain:
        check_groups(manifest, config.evaluation.by)
    if "evaluate" in chain and config.evaluation.paper and not config.evaluation.sweep:
        raise SerError("evaluation.paper needs evaluation.sweep: both papers read a curve.")


def _fresh(folder: RunFolder, stage: str, key: str, with_csv: bool, embed_audio: bool) -> bool:
    """Features have versions of their own. What is learnt from them is redone by each release."""
    if (record := folder.intact(stage, key)) is None:
        return False
    if stage == "extract":
        return {
            extract_files.FEATURES,
            *[extract_files.FEATURES_CSV] * with_csv,
        } <= record.files.keys()
    if record.release != __version__:
        return False
    return stage != "evaluate" or _results(folder).audio_embedded == embed_audio


def _results(folder: RunFolder) -> AnyResults:
    path = folder.path / EVALUATION / RESULTS
    return from_json(path.read_bytes(), str(path))
