"""`ser extract`, `select`, `reduce`, `train`, `evaluate` and `run`: each does some stages."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ser import __version__
from ser.config.idle import idle_settings, refuse_what_needs_classes
from ser.config.render import render
from ser.config.schema import START, Config
from ser.corpora import Manifest
from ser.corpora.left_out import report_left_out
from ser.evaluation.cross_validation import cross_validate
from ser.evaluation.describing import describe
from ser.evaluation.grouping import check_groups
from ser.evaluation.results import AnyResults, from_json
from ser.examples.base import Start
from ser.examples.making import Examples, make_examples
from ser.pipeline.dataset import View
from ser.pipeline.file import MODEL, read_recogniser
from ser.run.evaluation_files import EVALUATION, EVALUATION_FILES, RESULTS, result_files
from ser.run.extract_files import FEATURES, FEATURES_CSV, MANIFEST, extraction_files
from ser.run.given_features import with_table
from ser.run.inputs import Manifests, find_recordings, keep_listings
from ser.run.keys import FOLDS, stage_keys
from ser.run.memory import Memory, resolve
from ser.run.rekey import rekey
from ser.run.request import Request
from ser.run.start import starting_point
from ser.run.train_files import (
    EMBEDDING,
    FITTED,
    SELECTION,
    fit_recogniser,
    reduction_files,
    selection_files,
)
from ser.run.upgrade import upgrade
from ser.runtime.errors import SerError
from ser.runtime.progress import log
from ser.store.database import feature_store
from ser.store.extraction import Extraction
from ser.store.folder import CONFIG, RunFolder, Settings, Update, is_run_folder, open_folder

_OUTPUTS = {
    "extract": (MANIFEST, FEATURES),
    "select": (SELECTION,),
    "reduce": (EMBEDDING,),
    "train": (MODEL,),
    "evaluate": EVALUATION_FILES,
}
_STAGES_OF = {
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
    stages, store = _STAGES_OF[command], feature_store()
    with _open_run(request, stages) as (folder, memory):
        config, start = starting_point(memory.config, folder.path, request.weights)
        refuse_what_needs_classes(config)
        extractors, table = with_table(config, config.extractors)
        config = replace(config, extractors=extractors)
        recordings = find_recordings(config, folder, request.workers, table)
        _check(memory.config, recordings.corpus, stages)
        upgrade(folder, recordings, store)

        base = start.digest if start else None
        rekey(folder, config, recordings, base)
        keys = stage_keys(config, recordings, base)
        stale = [s for s in stages if not _fresh(folder, s, keys[s], with_csv, embed_audio)]
        update = Update(
            folder, Settings(keys, render(memory.config, _HEADING), memory.model_dump())
        )
        keep_listings(recordings, update)

        extraction = Extraction(config.extractors, store, folder.scratch, request.workers)
        work = _Work(config, start, recordings, extraction, update)
        if "extract" in stale:
            work.extract(with_csv=with_csv)
        if "select" in stale:
            work.select()
        if "reduce" in stale:
            work.reduce()
        if "train" in stale:
            work.train()
        if "evaluate" in stale:
            work.evaluate(keys[FOLDS], embed_audio=embed_audio)
        update.publish()
        return Finished(update.written, _results(folder) if "evaluate" in stages else None)


@dataclass
class _Work:
    """The five stages. What several of them need is made when the first asks for it."""

    config: Config
    start: Start | None
    recordings: Manifests
    extraction: Extraction
    update: Update

    def extract(self, *, with_csv: bool) -> None:
        manifest, values = self._originals
        files = extraction_files(manifest, values, self.config.extractors, with_csv=with_csv)
        self.update.deliver("extract", files)
        if not manifest.usable:
            raise SerError(f"None of the recordings in {manifest.root} can be used.")
        # Now, so that a later evaluation needs no audio.
        self.extraction.originals(self.recordings.contested)

    def select(self) -> None:
        self.update.deliver("select", selection_files(self._examples, self.config.recipe))

    def reduce(self) -> None:
        model, head = fit_recogniser(self._examples, self.config)
        self.update.deliver("reduce", reduction_files(self._examples, model, head))

    def train(self) -> None:
        """Publish the model that `reduce` has fitted, now or in an earlier command."""
        content = self.update.locate(FITTED).read_bytes()
        self.update.deliver("train", {MODEL: content}, precious=True)

    def evaluate(self, folds_key: str, *, embed_audio: bool) -> None:
        folder, (manifest, _) = self.update.folder, self._originals
        evaluation = cross_validate(
            self._examples,
            manifest,
            self.recordings.with_contested,
            self.config,
            folder.folds,
            folds_key,
        )
        results = describe(evaluation, audio_embedded=embed_audio)
        files = result_files(results, evaluation, folder.path, EVALUATION)
        self.update.deliver("evaluate", files, precious=True)

    @cached_property
    def _originals(self) -> tuple[Manifest, View]:
        """The manifest with what decoding showed, and the features of its usable utterances."""
        manifest, values = self.extraction.originals(self.recordings.corpus)
        report_left_out(manifest)
        return manifest, values

    @cached_property
    def _examples(self) -> Examples:
        manifest, values = self._originals
        backgrounds = self.recordings.backgrounds
        return make_examples(
            manifest, values, backgrounds, self.extraction, self.config, self.start
        )


@contextmanager
def _open_run(request: Request, stages: Collection[str]) -> Iterator[tuple[RunFolder, Memory]]:
    """Lock the run folder, and work out the settings there.

    The outputs are checked at once, so that a user's file in their way costs no work.
    """
    outputs = [CONFIG, *(name for stage in stages for name in _OUTPUTS[stage])]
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
        if (folder.path / MANIFEST).resolve() in memory.config.corpus.tables:
            raise SerError("ser rewrites this folder's manifest.csv. Copy it, and name the copy.")
        yield folder, memory


def _check(config: Config, manifest: Manifest, stages: Collection[str]) -> None:
    """Say what the user should know, and refuse what cannot work, before the work starts."""
    # An evaluation prints the caveats with its results.
    caveats = () if "evaluate" in stages else manifest.caveats
    for note in (*idle_settings(config), *manifest.notes, *caveats):
        log.warning(note)
    if manifest.why_unlabelled and set(stages) != {"extract"}:
        raise SerError(manifest.why_unlabelled)
    if "evaluate" in stages:
        check_groups(manifest, config.evaluation.by)
    if "evaluate" in stages and config.evaluation.paper and not config.evaluation.sweep:
        raise SerError("evaluation.paper needs evaluation.sweep: both papers read a curve.")


def _fresh(folder: RunFolder, stage: str, key: str, with_csv: bool, embed_audio: bool) -> bool:
    """Whether the folder has the stage's files already.

    Features have versions of their own. What is learnt from them is redone by each release.
    """
    if (record := folder.intact(stage, key)) is None:
        return False
    if stage == "extract":
        return FEATURES in record.files and (FEATURES_CSV in record.files or not with_csv)
    if record.release != __version__:
        return False
    return stage != "evaluate" or _results(folder).audio_embedded == embed_audio


def _results(folder: RunFolder) -> AnyResults:
    path = folder.path / EVALUATION / RESULTS
    return from_json(path.read_bytes(), str(path))
