"""A given model's predictions for the recordings that it can be tested on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ser.commands.copies import UNCHECKED, copy_groups, fingerprints, heard_by
from ser.commands.dataset import groups_of
from ser.commands.held_out import Evaluation
from ser.commands.pieces import in_pieces
from ser.corpora import Utterance
from ser.evaluation.nested import Contender
from ser.evaluation.predictions import Outcome, Pooling, predict_held_out
from ser.evaluation.protocol import HeldOut, Protocol
from ser.features.extractor import name_of
from ser.learning.maps import squared_distances, total_variance
from ser.pipeline.adapting import ADAPTED
from ser.pipeline.assembly import check_speakers
from ser.pipeline.dataset import View, select
from ser.pipeline.file import GENERAL
from ser.pipeline.recogniser import Recogniser
from ser.runtime.arrays import Array, chunks
from ser.runtime.errors import SerError, counted, some_of
from ser.store.extraction import Extraction
from ser.store.traits import find_traits

_NOT_REDUCERS = {GENERAL: "the built-in model", ADAPTED: "an adapted model"}


def score(
    model: Recogniser,
    name: str,
    usable: Sequence[Utterance],
    values: View,
    theirs: Mapping[str, str],
    columns: Sequence[int],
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
    unfamiliar = float((pieces.pooling(model.novelty(X)[:, None]) > 0.5).mean())
    notes.append(f"{unfamiliar:.0%} of the recordings are unfamiliar to the model.")
    if columns:
        outcome = predict_held_out(model.pipeline, X, pieces.pooling)
        outcome = replace(outcome, predicted=np.array(outcome.predicted)[:, columns].tolist())
        notes.append(
            "CCC and RMSE take the ratings to be on the model's scale. Pearson's r does not."
        )
    else:
        outcome, more = _in_our_labels(model, X, pieces.pooling, utterances, theirs)
        notes += more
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
    about = traits, copies, name_of(extraction.extractors)
    return Evaluation(utterances, protocol, contenders, outcomes, notes, *about), unfamiliar


def _in_our_labels(
    model: Recogniser,
    X: Array,
    pooling: Pooling,
    utterances: Sequence[Utterance],
    theirs: Mapping[str, str],
) -> tuple[Outcome, list[str]]:
    ours, notes = {theirs[one.label]: one.label for one in utterances if one.label}, []
    outcome = predict_held_out(model.pipeline, X, pooling, list(ours), model.prior)
    if outcome.among_all:
        truth = np.array([theirs[str(one.label)] for one in utterances])
        right = np.array(outcome.among_all) == truth
        free = 100 * np.mean([right[truth == label].mean() for label in ours])
        unused = (label for label in model.labels if label not in ours)
        notes.append(
            f"The corpus lacks the model's {some_of(unused, 20)}, so it chose among the shared "
            f"labels. Choosing among all its own, its UA is {free:.1f}."
        )
    renamed = replace(
        outcome,
        predicted=[ours[label] for label in outcome.predicted],
        probabilities={ours[label]: p for label, p in (outcome.probabilities or {}).items()},
        among_all=outcome.among_all and [ours.get(label, label) for label in outcome.among_all],
    )
    return renamed, notes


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
    shared = [row for row, one in enumerate(usable) if one.ratings or one.label in theirs]
    rows = [row for row in shared if not heard[row]]
    if len({usable[row].truth for row in shared}) < 2:
        raise SerError("Fewer than two of the model's labels or ratings have a usable recording.")
    if len({usable[row].truth for row in rows}) < 2:
        raise SerError(
            "The model was trained on these very recordings, or on their copies or other parts, so "
            "their score would mean nothing. Run `ser evaluate` without --model to cross-validate."
        )
    notes = []
    if len({usable[row].split for row in rows}) > 1:
        notes.append("The model is scored on every set of the split. Each also has its own row.")
    if renamed := [f"{label} is its {own}" for label, own in theirs.items() if label != own]:
        notes.append(f"Labels matched to the model's: {'; '.join(renamed)}.")
    if theirs and (foreign := sorted({one.label for one in usable if one.label} - theirs.keys())):
        notes.append(f"Not scored, since the model lacks them: {some_of(foreign, 20)}.")
    if count := len(shared) - len(rows):
        notes.append(f"Left out {counted(count, 'recording')} that the model was trained on.")
    return np.array(rows), notes
