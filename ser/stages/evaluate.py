"""`ser evaluate`: nested cross-validation, which resumes at the folds that are missing."""

import importlib
import json
from collections.abc import Iterator

import numpy as np

from ser.config.load import as_values
from ser.config.schema import Config
from ser.evaluation.nested import FoldResult, FoldTask, run_fold
from ser.evaluation.papers import departures, paper_table
from ser.evaluation.protocol import Protocol, make_protocol
from ser.evaluation.summary import Json, Outcomes
from ser.learning.classifiers import CLASSIFIERS
from ser.learning.reducers import REDUCERS
from ser.model.tuning import NOT_BY_SPEAKER, describe_effort, effort_for
from ser.runtime.errors import SerError, some_of
from ser.runtime.progress import log, progress
from ser.stages import results
from ser.stages.cache import digest
from ser.stages.clips import column
from ser.stages.examples import Examples, examples, require_labels
from ser.stages.extract import extract
from ser.stages.run import Run

PLACE = "evaluation"
OUTPUTS = tuple(
    f"{PLACE}/{name}"
    for name in (
        results.RESULTS,
        results.PREDICTIONS,
        "table.md",
        "table.csv",
        "table.tex",
        "report.html",
    )
)

_STRONGEST_SHOWN = 20


def evaluate(run: Run, *, embed_audio: bool = False) -> Json:
    if run.config.evaluation.paper and not run.config.evaluation.sweep:
        raise SerError("evaluation.paper needs evaluation.sweep: both papers read a curve.")
    require_labels(run)
    extract(run)
    if run.fresh("evaluate") and (stored := _stored(run))["audio_embedded"] == embed_audio:
        return stored
    config, found = run.config, examples(run)
    data = found.data
    protocol = make_protocol(data, column(found.clips, "fold"), config.evaluation, config.seed)
    if config.training.per_speaker and not protocol.speakers_held_out:
        raise SerError(
            "training.per_speaker needs folds that keep each speaker's recordings together. "
            "Set evaluation.protocol=speakers."
        )
    notes = list(found.notes)
    if (effort := effort_for(data, config)).scalable:
        notes.append(describe_effort(effort))
        log.info(notes[-1])
    outcomes = Outcomes(
        data.labels, data.y, data.speakers, protocol.folds, _run_folds(run, found, protocol)
    )
    notes += _notes(outcomes, protocol, run.corpus.known_as, config)

    stated = _state(protocol, config) | {"notes": notes}
    summary = results.describe(run, found.clips, outcomes, stated)
    for name, method in summary["methods"].items():
        reducer, _, ablated = name.partition("-")
        without = f", with {ablated.removesuffix('0')} = 0" if ablated else ""
        method["description"] = REDUCERS[reducer].summary + without
    first = outcomes.results[0]
    summary |= {
        "classifier": CLASSIFIERS[config.classifier.method].summary,
        "strongest": _strongest(found.column_names, first["fisher"]),
        "space": first.get("space"),
        "config": as_values(config),
        "audio_embedded": embed_audio,
    }
    if paper := config.evaluation.paper:
        summary["paper"] = paper_table(paper, run.corpus.known_as, summary["methods"])
    files = results.files(
        summary, found.clips, outcomes, run.folder.path / PLACE, embed_audio=embed_audio
    )
    run.deliver(
        "evaluate", {f"{PLACE}/{name}": content for name, content in files.items()}, precious=True
    )
    return _stored(run)


def _stored(run: Run) -> Json:
    return json.loads(run.folder.locate(f"{PLACE}/{results.RESULTS}").read_bytes())


def _run_folds(run: Run, found: Examples, protocol: Protocol) -> list[FoldResult]:
    cache, folds = run.folder.cache, protocol.folds

    def key(task: FoldTask) -> str:
        return digest(run.keys["evaluate"], task.fold.test.tolist(), task.illustrated)

    tasks = [FoldTask(found.data, run.config, fold, fold is folds[0]) for fold in folds]
    # Repeats sometimes draw the same fold, which would only give the same result again.
    missing = list({key(task): task for task in tasks if cache.get(key(task)) is None}.values())
    log.info(f"{protocol.description}. Folds to run: {len(missing)}.")
    with progress("Evaluating folds", len(missing)) as advance:
        for task, result in run.workers.each(
            run_fold, missing, warm_up=lambda: importlib.import_module("sklearn.svm")
        ):
            cache.put([(key(task), json.dumps(result).encode())])
            advance(1)
    return [json.loads(cache.get(key(task)) or b"") for task in tasks]


def _state(protocol: Protocol, config: Config) -> Json:
    per_speaker = config.training.per_speaker
    words = protocol.description + "; settings chosen inside the training folds"
    if per_speaker:
        words += "; per-speaker normalisation, which uses the test speakers' unlabelled recordings"
    return {
        "name": protocol.name,
        "description": words + ".",
        "speakers_held_out": protocol.speakers_held_out,
        "per_speaker": per_speaker,
        "folds": len(protocol.folds) // protocol.folds[-1].repeat,
        "repeats": protocol.folds[-1].repeat,
    }


def _notes(
    outcomes: Outcomes, protocol: Protocol, corpus: str | None, config: Config
) -> Iterator[str]:
    if protocol.speakers_held_out and not all(r["tuned_by_speaker"] for r in outcomes.results):
        yield NOT_BY_SPEAKER
    y, totals = outcomes.y, np.bincount(outcomes.y)
    confined = {
        outcomes.labels[label]
        for fold in protocol.folds
        for label in np.flatnonzero(np.bincount(y[fold.test], minlength=len(totals)) == totals)
    }
    if confined:
        yield f"One fold tests all of {some_of(sorted(confined))}, and so has none to learn from."
    if paper := config.evaluation.paper:
        yield from departures(paper, corpus, len(y), len(totals), config.features.sets)


def _strongest(names: list[str], scores: list[float]) -> list[Json]:
    ranked = sorted(zip(names, scores, strict=True), key=lambda pair: -pair[1])[:_STRONGEST_SHOWN]
    return [
        {"name": name, "family": name.partition("_")[0].rstrip("0123456789"), "score": score}
        for name, score in ranked
    ]
