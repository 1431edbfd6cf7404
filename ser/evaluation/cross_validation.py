"""`ser evaluate`: nested cross-validation, which resumes at the folds that are missing."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from pydantic import TypeAdapter

from ser import __version__
from ser.config.schema import Config
from ser.corpora import Manifest
from ser.evaluation.adapting_fold import adapting_contenders, run_adapting_fold
from ser.evaluation.contested import Contested
from ser.evaluation.describing import add_predict_options, describe
from ser.evaluation.exposure import Exposure
from ser.evaluation.held_out import Evaluation
from ser.evaluation.nested import FoldResult, FoldTask, contenders, run_fold
from ser.evaluation.papers import departures, paper_table
from ser.evaluation.protocol import Fold, HeldOut, Protocol, make_protocol
from ser.evaluation.results import AnyResults, Results, StrongFeature
from ser.evaluation.space import MOST_POINTS, embedding
from ser.examples.making import Examples
from ser.features.extractor import name_of
from ser.pipeline.dataset import Dataset
from ser.pipeline.inner import NOT_BY_SPEAKER
from ser.pipeline.recipe import describe_approximation
from ser.pipeline.task import TIED
from ser.runtime.arrays import Array
from ser.runtime.digests import digest
from ser.runtime.errors import SerError, counted, some_of
from ser.runtime.progress import log, progress
from ser.runtime.workers import Workers
from ser.store.database import Database

_STRONGEST_SHOWN = 20


def cross_validate(
    examples: Examples,
    manifest: Manifest,
    with_contested: Manifest,
    config: Config,
    finished: Database,
    key: str,
) -> tuple[AnyResults, Evaluation]:
    """Folds are kept in `finished`, under the `key` of all that they depend on."""
    data, recipe, base = examples.whole, config.recipe, examples.base
    extraction = examples.cutter.extraction
    rivals = adapting_contenders(base) if base else contenders(config)
    protocol = make_protocol(data, config.evaluation, recipe.seed)
    if recipe.per_speaker and not protocol.speakers_held_out:
        raise SerError(
            "training.per_speaker needs folds that keep each speaker's recordings together. "
            "Set evaluation.protocol=speakers."
        )
    notes = [*examples.notes, *examples.for_model.notes, *protocol.notes]
    notes += _unscored(data, protocol)
    if (approximation := recipe.approximation(examples.for_model.data.size)).scalable:
        notes.append(describe_approximation(approximation))
        log.info(notes[-1])
    stated = _as_stated(protocol, examples, config)
    log.info(f"{stated.description}.")

    scored = {examples.utterances[n].id for fold in protocol.folds for n in fold.test}
    contested = Contested.find(with_contested, scored, extraction, base.model if base else None)
    chosen = contested.by_fold(protocol, examples.utterances)
    tasks = []
    for fold, shown, which in zip(protocol.folds, _shown(protocol.folds), chosen, strict=True):
        cut = examples.cutter.cut_for(fold.train)
        rows = replace(fold, train=cut.rows_of(fold.train), test=cut.rows_of(fold.test))
        unscored = contested.unscored(which, cut.cutting)
        tasks.append(FoldTask(cut.data, recipe, rivals, rows, shown, cut.pooling, base, unscored))
    keys = [
        digest(key, __version__, fold.test.tolist(), task.shown, which.tolist())
        for fold, task, which in zip(protocol.folds, tasks, chosen, strict=True)
    ]
    folds = _run_folds(tasks, keys, finished, extraction.workers)

    if protocol.speakers_held_out and not all(fold.tuned_by_speaker for fold in folds):
        notes.append(NOT_BY_SPEAKER)
    if paper := not base and config.evaluation.paper:
        size = len(examples.utterances), len(data.task.labels)
        notes += departures(paper, manifest.known_as, *size, data.extractors)
    answers = []
    for fold, which, result in zip(protocol.folds, chosen, folds, strict=True):
        answers += contested.answers(which, result.unscored, fold.repeat)
    evaluation = Evaluation(
        utterances=examples.utterances,
        protocol=stated,
        contenders=rivals,
        outcomes={name: [fold.outcomes[name] for fold in folds] for name in rivals},
        notes=notes,
        traits=examples.traits,
        copies=examples.copies,
        features=name_of(data.extractors),
        contested=answers,
    )

    results = describe(evaluation, manifest, config.values, recipe.seed)
    results.strongest = _strongest(data.names, folds[0].fisher_scores)
    if isinstance(results, Results):
        add_predict_options(results, config.extractors, per_speaker=recipe.per_speaker)
        results.space = embedding([fold.space for fold in folds if fold.space], results.labels)
        if paper:
            results.paper = paper_table(paper, manifest.known_as, results.methods)
    return results, evaluation


def _as_stated(protocol: Protocol[Fold], examples: Examples, config: Config) -> Protocol[HeldOut]:
    """The protocol as the results give it."""
    stated: Protocol[HeldOut] = protocol
    if protocol.name != "split":
        details = f"{protocol.details}; settings chosen inside the training folds"
        stated = replace(stated, details=details)
    if base := examples.base:
        new = config.evaluation.new_speakers
        stated = Exposure(base.name, examples.heard_speakers, base.built_in, new).of_adapting(
            stated
        )
    return stated


def _shown(folds: Sequence[Fold]) -> Iterator[tuple[int, int]]:
    """The first fold's training side, and a like share of each test side in the first repeat."""
    tested = sum(len(fold.test) for fold in folds if fold.repeat == 1)
    for fold in folds:
        training = MOST_POINTS if fold is folds[0] else 0
        held_out = math.ceil(MOST_POINTS * len(fold.test) / tested) if fold.repeat == 1 else 0
        yield training, held_out


def _run_folds(
    tasks: Sequence[FoldTask], keys: Sequence[str], finished: Database, workers: Workers
) -> list[FoldResult]:
    codec = TypeAdapter(FoldResult)
    results = {key: codec.validate_json(content) for key, content in finished.get(keys).items()}
    # Repeats sometimes draw the same fold, which would only give the same result again.
    missing = {key: task for key, task in zip(keys, tasks, strict=True) if key not in results}
    key_of = {id(task): key for key, task in missing.items()}
    run = run_adapting_fold if tasks[0].base else run_fold
    log.info(f"Folds to run: {len(missing)}.")
    with progress("Evaluating folds", len(missing)) as advance:
        for task, result in workers.each(run, list(missing.values())):
            finished.put({key_of[id(task)]: codec.dump_json(result)})
            results[key_of[id(task)]] = result
            advance(1)
    return [results[key] for key in keys]


def _unscored(data: Dataset, protocol: Protocol[Fold]) -> Iterator[str]:
    """A note for labels that a fold cannot have learnt."""
    folds, y = protocol.folds, data.strata()
    if not data.task.labels:
        return

    def names(classes: Array) -> str:
        return some_of(data.task.decode(np.unique(classes)), 12)

    untested = np.delete(np.arange(len(data.y)), np.concatenate([fold.test for fold in folds]))
    untested = untested[y[untested] != TIED]
    if len(untested) and protocol.name == "corpora":
        yield (
            f"Not scored, since no other corpus has their label: "
            f"{counted(len(untested), 'recording')} of {names(y[untested])}."
        )
    confined = np.concatenate([np.setdiff1d(y[f.test], y[f.train]) for f in folds])
    if len(confined):
        yield f"One fold tests all of {names(confined)}, and so has none to learn from."


def _strongest(names: Sequence[str], scores: Sequence[float] | None) -> list[StrongFeature]:
    if scores is None:
        return []
    ranked = sorted(zip(names, scores, strict=True), key=lambda pair: -pair[1])[:_STRONGEST_SHOWN]
    return [
        StrongFeature(name=name, family=name.partition("_")[0].rstrip("0123456789"), score=score)
        for name, score in ranked
    ]
