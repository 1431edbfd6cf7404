"""`ser evaluate`: nested cross-validation, which resumes at the folds that are missing."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import TypeAdapter

from ser import __version__
from ser.commands.dataset import Examples
from ser.commands.held_out import Evaluation
from ser.commands.results import describe
from ser.config.schema import Config
from ser.corpora import Manifest
from ser.evaluation.adapting import adapting_contenders, run_adapting_fold
from ser.evaluation.nested import FoldResult, FoldTask, contenders, run_fold
from ser.evaluation.papers import departures, paper_table
from ser.evaluation.protocol import Fold, HeldOut, Protocol, make_protocol
from ser.evaluation.results import AnyResults, Results, StrongFeature
from ser.evaluation.space import MOST_POINTS, embedding
from ser.features.extractor import name_of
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
    config: Config,
    finished: Database,
    key: str,
    workers: Workers,
) -> tuple[AnyResults, Evaluation]:
    """Folds are kept in `finished`, under the `key` of all that they depend on."""
    data, recipe, base = examples.data, config.recipe, examples.base
    rivals = adapting_contenders(base) if base else contenders(config)
    protocol = make_protocol(data, config.evaluation, recipe.seed)
    if recipe.per_speaker and not protocol.speakers_held_out:
        raise SerError(
            "training.per_speaker needs folds that keep each speaker's recordings together. "
            "Set evaluation.protocol=speakers."
        )
    notes = [*examples.notes, *protocol.notes, *_unscored(examples, protocol)]
    if (approximation := recipe.approximation(data.size)).scalable:
        notes.append(describe_approximation(approximation))
        log.info(notes[-1])

    log.info(f"{protocol.description}.")
    tasks = [
        FoldTask(data, recipe, rivals, fold, shown, examples.pooling, base)
        for fold, shown in zip(protocol.folds, _shown(protocol.folds), strict=True)
    ]
    folds = _run_folds(tasks, finished, key, workers)

    if protocol.speakers_held_out and not all(fold.tuned_by_speaker for fold in folds):
        notes.append(NOT_BY_SPEAKER)
    if paper := not base and config.evaluation.paper:
        size = len(examples.utterances), len(data.task.labels)
        notes += departures(paper, manifest.known_as, *size, data.extractors)
    details = protocol.details + "; settings chosen inside the training folds" * (
        protocol.name != "split"
    )
    owner = examples.pooling.utterance
    tests = tuple(HeldOut(f.repeat, f.name, np.unique(owner[f.test])) for f in protocol.folds)
    nested = Protocol(protocol.name, protocol.kind, details, protocol.speakers_held_out, tests)
    outcomes = {name: [fold.outcomes[name] for fold in folds] for name in rivals}
    about = examples.traits, examples.copies, name_of(data.extractors)
    evaluation = Evaluation(examples.utterances, nested, rivals, outcomes, notes, *about)

    results = describe(evaluation, manifest, config.values, recipe.seed)
    results.strongest = _strongest(data.names, folds[0].fisher_scores)
    if isinstance(results, Results):
        results.space = embedding([fold.space for fold in folds if fold.space], results.labels)
        if paper:
            results.paper = paper_table(paper, manifest.known_as, results.methods)
    return results, evaluation


def _shown(folds: Sequence[Fold]) -> Iterator[tuple[int, int]]:
    """The first fold's training side, and a like share of each test side in the first repeat."""
    tested = sum(len(fold.test) for fold in folds if fold.repeat == 1)
    for fold in folds:
        share = -(-MOST_POINTS * len(fold.test) // tested)
        yield MOST_POINTS * (fold is folds[0]), share * (fold.repeat == 1)


def _run_folds(
    tasks: Sequence[FoldTask], finished: Database, key: str, workers: Workers
) -> list[FoldResult]:
    codec = TypeAdapter(FoldResult)

    def key_of(task: FoldTask) -> str:
        return digest(key, __version__, task.fold.test.tolist(), task.shown)

    stored = finished.get([key_of(task) for task in tasks])
    results = {name: codec.validate_json(content) for name, content in stored.items()}
    # Repeats sometimes draw the same fold, which would only give the same result again.
    missing = list({key_of(task): task for task in tasks if key_of(task) not in results}.values())
    log.info(f"Folds to run: {len(missing)}.")
    with progress("Evaluating folds", len(missing)) as advance:
        for task, result in workers.each(run_adapting_fold if tasks[0].base else run_fold, missing):
            finished.put({key_of(task): codec.dump_json(result)})
            results[key_of(task)] = result
            advance(1)
    return [results[key_of(task)] for task in tasks]


def _unscored(examples: Examples, protocol: Protocol[Fold]) -> Iterator[str]:
    """Labels that a fold cannot have learnt."""
    data, folds, y = examples.data, protocol.folds, examples.data.strata()
    if not data.task.labels:
        return

    def names(classes: Array) -> str:
        return some_of(data.task.decode(np.unique(classes)), 12)

    untested = np.delete(np.arange(len(data.y)), np.concatenate([fold.test for fold in folds]))
    untested = untested[y[untested] != TIED]
    count = len(np.unique(examples.pooling.utterance[untested]))
    if count and protocol.name == "corpora":
        yield (
            f"Not scored, since no other corpus has their label: "
            f"{counted(count, 'recording')} of {names(y[untested])}."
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
