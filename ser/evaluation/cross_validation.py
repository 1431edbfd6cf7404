"""`ser evaluate`: nested cross-validation, which resumes at the folds that are missing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from pydantic import TypeAdapter

from ser import __version__
from ser.config.schema import Config
from ser.corpora import Manifest
from ser.evaluation.adapting_fold import adapting_contenders, run_adapting_fold
from ser.evaluation.contenders import Contender, contenders_of
from ser.evaluation.contested import Contested
from ser.evaluation.describing import scoring_for
from ser.evaluation.detection import PredictCommand
from ser.evaluation.exposure import Exposure
from ser.evaluation.held_out import Evaluation
from ser.evaluation.nested import FoldResult, FoldTask, run_fold
from ser.evaluation.papers import departures
from ser.evaluation.protocol import Fold, HeldOut, Protocol, make_protocol
from ser.evaluation.raters import Answer
from ser.evaluation.results import StrongFeature
from ser.evaluation.space import point_counts
from ser.examples.making import Examples
from ser.features.extractor import name_of
from ser.pipeline.dataset import Dataset
from ser.pipeline.inner import NOT_BY_SPEAKER
from ser.pipeline.recipe import describe_approximation
from ser.pipeline.task import TIED
from ser.runtime.digests import digest
from ser.runtime.errors import SerError, counted, some_of
from ser.runtime.progress import log, progress
from ser.runtime.workers import Workers
from ser.store.database import Database

_MAX_STRONG_FEATURES = 20


def cross_validate(
    examples: Examples,
    manifest: Manifest,
    with_contested: Manifest,
    config: Config,
    finished: Database,
    key: str,
) -> Evaluation:
    """Run every fold, and gather what was predicted.

    Folds are kept in `finished`, under the `key` of all that they depend on.
    """
    data = examples.whole
    contenders = adapting_contenders(examples.base) if examples.base else contenders_of(config)
    protocol = _checked_protocol(data, config)
    notes = _opening_notes(examples, protocol, config)
    stated = _as_stated(protocol, examples, config)
    log.info(f"{stated.description}.")

    contested = _contested(examples, with_contested, protocol)
    folds, answers = _predict_folds(
        examples, config, contenders, protocol, contested, finished, key
    )

    if protocol.speakers_held_out and not all(fold.tuned_by_speaker for fold in folds):
        notes.append(NOT_BY_SPEAKER)
    paper = None if examples.base else config.evaluation.paper
    if paper:
        notes += departures(paper, manifest.known_as, data)
    return Evaluation(
        manifest=manifest,
        settings=config.values,
        seed=config.recipe.seed,
        features=name_of(data.extractors),
        protocol=stated,
        notes=notes,
        utterances=examples.utterances,
        traits=examples.traits,
        duplicates=examples.duplicates,
        contenders=contenders,
        outcomes={name: [fold.outcomes[name] for fold in folds] for name in contenders},
        contested=answers,
        predict_command=PredictCommand.of(config.extractors, per_speaker=config.recipe.per_speaker),
        strongest=_strongest(data.names, folds[0].fisher_scores),
        spaces=[fold.space for fold in folds if fold.space],
        paper=paper,
    )


def _checked_protocol(data: Dataset, config: Config) -> Protocol[Fold]:
    protocol = make_protocol(data, config.evaluation, config.recipe.seed)
    if config.recipe.per_speaker and not protocol.speakers_held_out:
        raise SerError(
            "training.per_speaker needs folds that keep each speaker's recordings together. "
            "Set evaluation.protocol=speakers."
        )
    return protocol


def _opening_notes(examples: Examples, protocol: Protocol[Fold], config: Config) -> list[str]:
    """The notes that are known before any fold has run."""
    notes = [*examples.notes, *examples.for_model.notes, *protocol.notes]
    notes += _about_unlearnt_labels(examples.whole, protocol)
    approximation = config.recipe.approximation(examples.for_model.data.size)
    if approximation.scalable:
        notes.append(describe_approximation(approximation))
        log.info(notes[-1])
    return notes


def _about_unlearnt_labels(data: Dataset, protocol: Protocol[Fold]) -> Iterator[str]:
    """A note for labels that a fold cannot have learnt."""
    task = data.task
    tested = np.concatenate([fold.test for fold in protocol.folds])
    untested = np.setdiff1d(np.flatnonzero(data.strata() != TIED), tested)
    if len(untested) and protocol.name == "corpora":
        labels = task.decode(task.classes(data.y[untested]))
        yield (
            f"Not scored, since no other corpus has their label: "
            f"{counted(len(untested), 'recording')} of {some_of(labels, 12)}."
        )
    only_tested = [
        np.setdiff1d(task.classes(data.y[fold.test]), task.classes(data.y[fold.train]))
        for fold in protocol.folds
    ]
    labels = task.decode(np.unique(np.concatenate(only_tested)))
    if len(labels):
        yield f"One fold tests all of {some_of(labels, 12)}, and so has none to learn from."


def _as_stated(protocol: Protocol[Fold], examples: Examples, config: Config) -> Protocol[HeldOut]:
    """The protocol as the results give it."""
    stated: Protocol[HeldOut] = protocol
    if protocol.name != "split":
        details = f"{protocol.details}; settings chosen inside the training folds"
        stated = replace(stated, details=details)
    if not examples.base:
        return stated
    exposure = Exposure(
        model=examples.base.name,
        heard=examples.heard_speakers,
        built_in=examples.base.built_in,
        stated_new=config.evaluation.new_speakers,
    )
    return exposure.of_adapting(stated)


def _contested(examples: Examples, with_contested: Manifest, protocol: Protocol[Fold]) -> Contested:
    """The utterances that have votes, but that no fold scores."""
    scored = {examples.utterances[n].id for fold in protocol.folds for n in fold.test}
    model = examples.base.model if examples.base else None
    return Contested.find(with_contested, scored, examples.cutter.extraction, model)


def _predict_folds(
    examples: Examples,
    config: Config,
    contenders: Mapping[str, Contender],
    protocol: Protocol[Fold],
    contested: Contested,
    finished: Database,
    key: str,
) -> tuple[list[FoldResult], list[Answer]]:
    """Each fold's result, and what the folds called the contested utterances."""
    asked_by_fold = contested.by_fold(protocol, examples.utterances)
    counts = point_counts(protocol.folds, scoring_for(config.corpus.target).MAX_POINTS_IN_SPACE)
    tasks, keys = [], []
    for fold, shown, asked in zip(protocol.folds, counts, asked_by_fold, strict=True):
        cut = examples.cutter.cut_for(fold.train)
        task = FoldTask(
            data=cut.data,
            recipe=config.recipe,
            contenders=contenders,
            fold=replace(fold, train=cut.rows_of(fold.train), test=cut.rows_of(fold.test)),
            shown=shown,
            pooling=cut.pooling,
            base=examples.base,
            unscored=contested.unscored(asked, cut.cutting),
        )
        tasks.append(task)
        keys.append(digest(key, __version__, fold.test.tolist(), shown, asked.tolist()))

    results = _run_missing(tasks, keys, finished, examples.cutter.extraction.workers)
    answers = []
    for fold, asked, result in zip(protocol.folds, asked_by_fold, results, strict=True):
        answers += contested.answers(asked, result.unscored, fold.repeat)
    return results, answers


def _run_missing(
    tasks: Sequence[FoldTask], keys: Sequence[str], finished: Database, workers: Workers
) -> list[FoldResult]:
    """Each task's result: from `finished` if its key is there, or else run and put there."""
    codec = TypeAdapter(FoldResult)
    results = {key: codec.validate_json(content) for key, content in finished.get(keys).items()}
    # Repeats sometimes draw the same fold, which would only give the same result again.
    missing = {key: task for key, task in zip(keys, tasks, strict=True) if key not in results}
    key_of = {id(task): key for key, task in missing.items()}
    run = run_adapting_fold if tasks[0].base else run_fold
    log.info(f"Folds to run: {len(missing)}.")
    with progress("Evaluating folds", len(missing)) as advance:
        for task, result in workers.each(run, list(missing.values())):
            key = key_of[id(task)]
            finished.put({key: codec.dump_json(result)})
            results[key] = result
            advance(1)
    return [results[key] for key in keys]


def _strongest(names: Sequence[str], scores: Sequence[float] | None) -> list[StrongFeature]:
    """The features with the highest Fisher scores, the best first."""
    if scores is None:
        return []
    ranked = sorted(zip(names, scores, strict=True), key=lambda pair: -pair[1])
    return [
        StrongFeature(name=name, family=name.partition("_")[0].rstrip("0123456789"), score=score)
        for name, score in ranked[:_MAX_STRONG_FEATURES]
    ]
