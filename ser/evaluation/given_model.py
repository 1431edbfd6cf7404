"""A given model's predictions for the recordings that it can be tested on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ser.corpora import Manifest, Utterance
from ser.evaluation.contested import Contested
from ser.evaluation.exposure import Exposure
from ser.evaluation.held_out import Evaluation
from ser.evaluation.nested import Contender
from ser.evaluation.outcomes import Outcome, predict_held_out
from ser.evaluation.protocol import HeldOut, Protocol
from ser.examples.cutting import Cutting, in_pieces
from ser.examples.duplicates import UNCHECKED, duplicate_groups, fingerprints, heard_by, speakers_of
from ser.examples.making import groups_of
from ser.features.extractor import name_of
from ser.learning.maps import squared_distances, total_variance
from ser.pipeline.adapting import ADAPTED
from ser.pipeline.assembly import check_speakers
from ser.pipeline.dataset import Pooling, View, select
from ser.pipeline.file import GENERAL
from ser.pipeline.heads import LabelHead, TrainedHead
from ser.pipeline.prediction import Voice
from ser.pipeline.recogniser import Recogniser
from ser.runtime.arrays import Array, chunks
from ser.runtime.errors import SerError, counted, some_of
from ser.store.extraction import Extraction
from ser.store.traits import find_traits

_NOT_REDUCERS = {GENERAL: "the built-in model", ADAPTED: "an adapted model"}


@dataclass(frozen=True)
class GivenModel:
    """A model that is scored as it is, and how its outputs answer to the corpus's."""

    name: str
    model: Recogniser
    head: TrainedHead  # the one that is scored
    built_in: bool
    labels: Mapping[str, str]  # its own name for each of the corpus's labels that it knows
    columns: Sequence[int]  # or, for each of the corpus's targets, which of its ratings that is


def score(
    given: GivenModel,
    usable: Sequence[Utterance],
    values: View,
    with_contested: Manifest,
    extraction: Extraction,
    *,
    new_speakers: bool,
) -> tuple[Evaluation, float]:
    """Test it on those of `usable` that it can be tested on. Also give the unfamiliar share."""
    model, head = given.model, given.head
    traits = find_traits(usable, extraction.store, extraction.workers)
    heard = heard_by(model, usable, traits) | _among_anchors(model, head, values)
    rows, notes = _testable(usable, given.labels, heard)
    if traits is None:
        notes.append(UNCHECKED)
    traits = traits and [traits[row] for row in rows]
    utterances = [usable[row] for row in rows]
    cutting = Cutting.for_model(model.lengths, extraction.extractors)
    pieces = in_pieces(utterances, select(values, rows), extraction, cutting)
    notes += pieces.notes
    speakers = groups_of(pieces.utterances).get("speaker")
    if model.per_speaker:
        check_speakers(speakers)
    voices = [Voice(piece.channel or 0) for piece in pieces.utterances]
    X = head.scale(model.assembler([pieces.values], speakers), voices)
    unfamiliar = float((pieces.pooling(head.novelty(X)[:, None]) > 0.5).mean())
    notes.append(f"{unfamiliar:.0%} of the recordings are unfamiliar to the model.")

    answers = []
    if not isinstance(head, LabelHead):
        outcome = predict_held_out(head.pipeline, X, pieces.pooling)
        outcome = replace(outcome, predicted=np.array(outcome.predicted)[:, given.columns].tolist())
        notes.append(
            "CCC and RMSE take the ratings to be on the model's scale. Pearson's r does not."
        )
    else:
        ours = {given.labels[u.label]: u.label for u in utterances if u.label}
        outcome = _labelled(head, X, pieces.pooling, ours)
        notes += _about_labels(head, outcome, utterances, ours)
        contested = Contested.find(with_contested, {u.id for u in utterances}, extraction, model)
        everyone = np.arange(len(contested.utterances))
        if unscored := contested.unscored(everyone, cutting):
            features = unscored.assembled(model.assembler, pieces.values, speakers)
            X = head.scale(features, unscored.voices)
            labels = _labelled(head, X, unscored.pooling, ours).predicted
            answers = contested.answers(everyone, labels, repeat=1)

    protocol = Protocol(
        name="transfer",
        kind="Cross-corpus",
        details=f"{given.name}, unchanged, on recordings that it never heard",
        speakers_held_out=None,
        folds=(HeldOut(1, "1", np.arange(len(rows))),),
    )
    exposure = Exposure(given.name, speakers_of(usable, heard), given.built_in, new_speakers)
    method = GENERAL if given.built_in else head.pipeline.reducer
    evaluation = Evaluation(
        utterances=utterances,
        protocol=exposure.of_scoring(protocol),
        contenders={method: Contender(method, summary=_NOT_REDUCERS.get(method))},
        outcomes={method: [outcome]},
        notes=notes,
        traits=traits,
        copies=duplicate_groups(utterances, fingerprints(traits)),
        features=name_of(extraction.extractors),
        contested=answers,
    )
    return evaluation, unfamiliar


def _labelled(head: LabelHead, X: Array, pooling: Pooling, ours: Mapping[str, str]) -> Outcome:
    """Chosen among the corpus's labels, and under its names, which `ours` has by the model's."""
    outcome = predict_held_out(head.pipeline, X, pooling, list(ours), head.prior, head.thresholds)
    return outcome.renamed(ours)


def _about_labels(
    head: LabelHead, outcome: Outcome, utterances: Sequence[Utterance], ours: Mapping[str, str]
) -> Iterator[str]:
    if head.thresholds:
        listed = ", ".join(f"{label} {p:g}" for label, p in head.thresholds.items())
        yield f"The model's thresholds are applied: {listed}."
    if outcome.among_all:
        truth = np.array([utterance.label for utterance in utterances])
        right = np.array(outcome.among_all) == truth
        free = 100 * np.mean([right[truth == label].mean() for label in ours.values()])
        unused = (label for label in head.labels if label not in ours)
        yield (
            f"The corpus lacks the model's {some_of(unused, 20)}, so it chose among the shared "
            f"labels. Choosing among all its own, its UA is {free:.1f}."
        )


def _among_anchors(model: Recogniser, head: TrainedHead, values: View) -> Array | bool:
    """A model of 0.1.0 has no sketches, but a kernel holds its training rows themselves."""
    projection = head.pipeline.projection
    anchors = projection.anchors if projection else None
    if len(model.training.sketches.words) or model.per_speaker or anchors is None:
        return False
    X = head.pipeline.scaler(model.assembler([values], speakers=None))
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
