"""`ser evaluate`: nested cross-validation, which resumes at the folds that are missing."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import TypeAdapter

from ser import __version__
from ser.commands.dataset import Examples
from ser.commands.results import Evaluation, describe
from ser.config.schema import Config
from ser.corpora import Manifest
from ser.evaluation.adapting import adapting_contenders, run_adapting_fold
from ser.evaluation.nested import FoldResult, FoldTask, Scatter, contenders, run_fold
from ser.evaluation.papers import departures, paper_table
from ser.evaluation.protocol import Fold, HeldOut, Protocol, make_protocol
from ser.evaluation.results import Embedding, Points, Results, StrongFeature
from ser.pipeline.inner import NOT_BY_SPEAKER
from ser.pipeline.recipe import describe_approximation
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
) -> tuple[Results, Evaluation]:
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
        FoldTask(data, recipe, rivals, f, f is protocol.folds[0], examples.pooling, base)
        for f in protocol.folds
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
    evaluation = Evaluation(
        examples.utterances, nested, rivals, outcomes, notes, examples.traits, examples.copies
    )

    results = describe(evaluation, manifest, config.values, recipe.seed)
    results.strongest = _strongest(data.names, folds[0].fisher_scores)
    results.space = _embedding(folds[0].space, results.labels)
    if paper:
        results.paper = paper_table(paper, manifest.known_as, results.methods)
    return results, evaluation


def _run_folds(
    tasks: Sequence[FoldTask], finished: Database, key: str, workers: Workers
) -> list[FoldResult]:
    codec = TypeAdapter(FoldResult)

    def key_of(task: FoldTask) -> str:
        return digest(key, __version__, task.fold.test.tolist(), task.illustrated)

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
    data, folds = examples.data, protocol.folds

    def names(classes: Array) -> str:
        return some_of(data.task.decode(np.unique(classes)), 12)

    untested = np.delete(np.arange(len(data.y)), np.concatenate([fold.test for fold in folds]))
    count = len(np.unique(examples.pooling.utterance[untested]))
    if count and protocol.name == "corpora":
        yield (
            f"Not scored, since no other corpus has their label: "
            f"{counted(count, 'recording')} of {names(data.y[untested])}."
        )
    confined = np.concatenate([np.setdiff1d(data.y[f.test], data.y[f.train]) for f in folds])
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


def _embedding(space: Sequence[Scatter], labels: Sequence[str]) -> Embedding | None:
    """Without the training points of labels that are not scored."""

    def points(side: Scatter) -> Points:
        shown = [i for i, label in enumerate(side.labels) if label in labels]
        return Points(
            points=[side.points[i] for i in shown],
            labels=[labels.index(side.labels[i]) for i in shown],
        )

    return Embedding(training=points(space[0]), held_out=points(space[1])) if space else None
