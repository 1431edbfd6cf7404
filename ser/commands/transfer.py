"""`ser evaluate --model`: score a trained model on other labelled recordings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ser.commands.copies import UNCHECKED, copy_groups, fingerprints, heard_by
from ser.commands.dataset import groups_of
from ser.commands.keys import data_key
from ser.commands.memory import resolve
from ser.commands.models import matching
from ser.commands.pieces import in_pieces
from ser.commands.recordings import find_recordings, keep_listings, report_left_out
from ser.commands.request import Request
from ser.commands.results import EVALUATION, Evaluation, describe, result_files
from ser.commands.stages import Finished
from ser.config.load import changed_keys, read_values, validate
from ser.corpora import Manifest, Utterance
from ser.evaluation.nested import Contender
from ser.evaluation.predictions import predict_held_out
from ser.evaluation.protocol import HeldOut, Protocol
from ser.learning.maps import squared_distances, total_variance
from ser.pipeline.adapting import ADAPTED
from ser.pipeline.assembly import check_speakers
from ser.pipeline.dataset import View, select
from ser.pipeline.file import GENERAL, is_built_in, model_digest
from ser.pipeline.recogniser import Recogniser
from ser.runtime.arrays import Array, chunks
from ser.runtime.digests import digest
from ser.runtime.errors import SerError, counted, some_of
from ser.runtime.progress import log
from ser.store.database import feature_store
from ser.store.extraction import Extraction
from ser.store.folder import RunFolder, Update, open_folder
from ser.store.traits import find_traits

_SETTINGS = ("corpus.", "seed", "evaluation.false_alarms")  # that apply beside a model
_NOT_REDUCERS = {GENERAL: "the built-in model", ADAPTED: "an adapted model"}


def transfer(
    request: Request, model: Recogniser, model_file: Path, *, embed_audio: bool
) -> Finished:
    """The folder's own run is left as it is."""
    _refuse_settings(request)
    with open_folder(request.out) as folder:
        remembered = resolve(request, folder).config
        config = validate(remembered.section(*_SETTINGS))
        recordings = find_recordings(config, folder, request.workers)
        corpus = recordings.corpus
        for note in corpus.notes:
            log.warning(note)
        if corpus.why_unlabelled:
            raise SerError(corpus.why_unlabelled)
        theirs = _matched_labels(corpus, model)

        extraction = Extraction(model.extractors, feature_store(), folder.scratch, request.workers)
        manifest, values = extraction.originals(corpus)
        report_left_out(manifest)
        evaluation, unfamiliar = _score(
            model, model_file.name, manifest.usable, values, theirs, extraction
        )

        settings = config.section(*_SETTINGS) | model.config
        results = describe(evaluation, manifest, settings, config.recipe.seed)
        results.of_primary.unfamiliar = 100 * unfamiliar
        results.model = GENERAL if is_built_in(model_file) else str(model_file.resolve())
        stage, place = _destination(folder, manifest)
        files = result_files(results, evaluation, folder.path, place, embed_audio=embed_audio)
        update = Update(folder)
        keep_listings(recordings, update)
        key = digest(
            model_digest(model),
            data_key(corpus, model.extractors),
            config.evaluation.false_alarms,
        )
        update.stage(stage, key, files, precious=True)
        update.publish()
        return Finished(update.written, results)


def _refuse_settings(request: Request) -> None:
    source = request.config_source
    given = validate((read_values(source) if source else {}) | request.typed())
    for key in sorted(changed_keys(given)):
        if not key.startswith(_SETTINGS):
            raise SerError(f"{key} cannot be set beside --model: a model keeps its own settings.")


def _destination(folder: RunFolder, manifest: Manifest) -> tuple[str, str]:
    """The stage's name and its folder: `evaluation/`, unless there is a run that owns that."""
    if not folder.state.memory:
        return "evaluate", EVALUATION
    place = f"transfer/{manifest.root.name or 'corpora'}"
    return place, place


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


def _score(
    model: Recogniser,
    name: str,
    usable: Sequence[Utterance],
    values: View,
    theirs: Mapping[str, str],
    extraction: Extraction,
) -> tuple[Evaluation, float]:
    """On those of `usable` that it can be tested on. Also the share that is unfamiliar to it."""
    traits = find_traits(usable, extraction.store, extraction.workers)
    heard = heard_by(model, usable, traits) | _among_anchors(model, values)
    rows, notes = _testable(usable, theirs, heard)
    notes += [UNCHECKED] * (traits is None)
    traits = traits and [traits[row] for row in rows]
    utterances = [usable[row] for row in rows]
    pieces = in_pieces(utterances, select(values, rows), extraction, model.lengths)
    notes += pieces.notes
    speakers = groups_of(pieces.utterances).get("speaker")
    if model.per_speaker:
        check_speakers(speakers)
    X = model.rows(pieces.values, speakers, [one.channel for one in pieces.utterances])
    ours = {theirs[one.label]: one.label for one in utterances if one.label}
    outcome = predict_held_out(model.pipeline, X, pieces.pooling, list(ours), model.prior)
    unfamiliar = float((pieces.pooling(model.novelty(X)[:, None]) > 0.5).mean())

    notes.append(f"{unfamiliar:.0%} of the recordings are unfamiliar to the model.")
    if outcome.among_all:
        truth = np.array([theirs[str(one.label)] for one in utterances])
        right = np.array(outcome.among_all) == truth
        free = 100 * np.mean([right[truth == label].mean() for label in ours])
        unused = (label for label in model.labels if label not in ours)
        notes.append(
            f"The corpus lacks the model's {some_of(unused, 20)}, so it chose among the shared "
            f"labels. Choosing among all its own, its UA is {free:.1f}."
        )
    outcome = replace(
        outcome,
        predicted=[ours[label] for label in outcome.predicted],
        probabilities={ours[label]: p for label, p in (outcome.probabilities or {}).items()},
        among_all=outcome.among_all and [ours.get(label, label) for label in outcome.among_all],
    )
    details = f"{name}, unchanged, on recordings that it never heard"
    protocol = Protocol(
        "transfer",
        "Cross-corpus",
        f"{details}; whether it heard their speakers is not known",
        None,
        (HeldOut(1, "1", np.arange(len(rows))),),
    )
    method = GENERAL if name == GENERAL else model.pipeline.reducer
    contenders = {method: Contender(method, summary=_NOT_REDUCERS.get(method))}
    copies = copy_groups(utterances, fingerprints(traits))
    outcomes = {method: [outcome]}
    return Evaluation(utterances, protocol, contenders, outcomes, notes, traits, copies), unfamiliar


def _among_anchors(model: Recogniser, values: View) -> Array | bool:
    """A model of 0.1.0 has no sketches, but a kernel holds its training rows themselves."""
    projection = model.pipeline.projection
    anchors = projection.anchors if projection else None
    if len(model.sketches.words) or model.per_speaker or anchors is None:
        return False
    X = model.pipeline.frontend(values)
    nearest = [squared_distances(X[part], anchors).min(axis=1) for part in chunks(len(X))]
    return np.concatenate(nearest) < 0.03 * total_variance(anchors)


def _testable(
    usable: Sequence[Utterance], theirs: Mapping[str, str], heard: Array
) -> tuple[Array, list[str]]:
    """The rows with a label that the model knows, and that it was not trained on; and notes."""
    shared = [row for row, one in enumerate(usable) if one.label in theirs]
    rows = [row for row in shared if not heard[row]]
    if len({usable[row].label for row in shared}) < 2:
        raise SerError("Fewer than two of the model's labels have a usable recording.")
    if len({usable[row].label for row in rows}) < 2:
        raise SerError(
            "The model was trained on these very recordings, or on their copies or other parts, so "
            "their score would mean nothing. Run `ser evaluate` without --model to cross-validate."
        )
    notes = []
    if len({usable[row].split for row in rows}) > 1:
        notes.append("The model is scored on every set of the split. Each also has its own row.")
    if renamed := [f"{label} is its {own}" for label, own in theirs.items() if label != own]:
        notes.append(f"Labels matched to the model's: {'; '.join(renamed)}.")
    if foreign := sorted({one.label for one in usable if one.label} - theirs.keys()):
        notes.append(f"Not scored, since the model lacks them: {some_of(foreign, 20)}.")
    if count := len(shared) - len(rows):
        notes.append(f"Left out {counted(count, 'recording')} that the model was trained on.")
    return np.array(rows), notes
