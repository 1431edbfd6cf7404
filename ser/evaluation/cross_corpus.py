"""`ser evaluate --model`: a given model's predictions for the utterances that it never heard."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ser.config.schema import Config, Values
from ser.corpora import Manifest, Utterance
from ser.evaluation.contenders import Contender
from ser.evaluation.contested import Contested
from ser.evaluation.detection import PredictCommand
from ser.evaluation.exposure import Exposure
from ser.evaluation.given_model import GivenModel
from ser.evaluation.held_out import Evaluation
from ser.evaluation.outcomes import Outcome
from ser.evaluation.protocol import HeldOut, Protocol
from ser.evaluation.raters import Answer
from ser.examples.cutting import Cutting, in_pieces
from ser.examples.duplicates import UNCHECKED, duplicate_groups, fingerprints, heard_by, speakers_of
from ser.examples.making import groups_of
from ser.features.extractor import name_of
from ser.learning.maps import squared_distances, total_variance
from ser.pipeline.adapting import ADAPTED
from ser.pipeline.assembly import check_speakers
from ser.pipeline.dataset import View, select
from ser.pipeline.file import GENERAL, is_built_in
from ser.pipeline.prediction import Voice
from ser.runtime.arrays import Array, chunks
from ser.runtime.errors import SerError, counted
from ser.store.extraction import Extraction
from ser.store.traits import Traits, find_traits

_SUMMARIES = {GENERAL: "the built-in model", ADAPTED: "an adapted model"}  # neither is a reducer
_MAX_ANCHOR_DISTANCE = 0.03  # squared, as a share of the anchors' total variance


@dataclass(frozen=True)
class _TestSet:
    """The utterances that a model can be tested on."""

    utterances: list[Utterance]
    values: View
    traits: list[Traits] | None
    heard_speakers: set[str]  # of the corpus's utterances that the model was trained on
    notes: list[str]


@dataclass(frozen=True)
class _Predicted:
    outcome: Outcome
    unfamiliar_share: float
    contested: list[Answer]
    notes: list[str]


def evaluate_given(
    given: GivenModel,
    manifest: Manifest,
    values: View,
    *,
    with_contested: Manifest,
    extraction: Extraction,
    config: Config,
    settings: Values,
    weights: str | None,
) -> Evaluation:
    """Test a model on the manifest's usable utterances, whose features are `values`.

    The `settings` and `weights` are only recorded, to say how to repeat and apply the results.
    """
    tested = _test_set(given, manifest.usable, values, extraction)
    predicted = _predict(given, tested, with_contested, extraction)
    built_in = is_built_in(given.file)
    method = GENERAL if built_in else given.head.pipeline.reducer
    return Evaluation(
        manifest=manifest,
        settings=settings,
        seed=config.recipe.seed,
        features=name_of(extraction.extractors),
        protocol=_protocol(given, tested, new_speakers=config.evaluation.new_speakers),
        notes=tested.notes + predicted.notes,
        utterances=tested.utterances,
        traits=tested.traits,
        duplicates=duplicate_groups(tested.utterances, fingerprints(tested.traits)),
        contenders={method: Contender(method, summary=_SUMMARIES.get(method))},
        outcomes={method: [predicted.outcome]},
        contested=predicted.contested,
        predict_command=PredictCommand.of(
            extraction.extractors,
            per_speaker=given.model.per_speaker,
            model_names=given.model_names,
            weights=weights,
        ),
        model=GENERAL if built_in else str(given.file.resolve()),
        unfamiliar_percent=100 * predicted.unfamiliar_share,
    )


def _test_set(
    given: GivenModel, usable: Sequence[Utterance], values: View, extraction: Extraction
) -> _TestSet:
    """Pick the utterances whose answer the model could give, and that it was not trained on."""
    traits = find_traits(usable, extraction.store, extraction.workers)
    heard = heard_by(given.model, usable, traits) | _among_anchors(given, values)
    known = [row for row, utterance in enumerate(usable) if given.knows(utterance)]
    rows = [row for row in known if not heard[row]]
    if len({usable[row].truth for row in known}) < 2:
        raise SerError("Fewer than two of the model's labels or ratings have a usable recording.")
    if len({usable[row].truth for row in rows}) < 2:
        raise SerError(
            "The model was trained on these very recordings, or on their duplicates or other "
            "parts, so their score would mean nothing. Run `ser evaluate` without --model to "
            "cross-validate."
        )

    notes = []
    if len({usable[row].split for row in rows}) > 1:
        notes.append("The model is scored on every set of the split. Each also has its own row.")
    notes += given.notes_on_matching(usable)
    if left_out := len(known) - len(rows):
        notes.append(f"Left out {counted(left_out, 'recording')} that the model was trained on.")
    if traits is None:
        notes.append(UNCHECKED)
    return _TestSet(
        utterances=[usable[row] for row in rows],
        values=select(values, np.array(rows)),
        traits=[traits[row] for row in rows] if traits else None,
        heard_speakers=speakers_of(usable, heard),
        notes=notes,
    )


def _among_anchors(given: GivenModel, values: View) -> Array | bool:
    """Which utterances are among the training rows that the model's kernel holds.

    This is for a model of 0.1.0, which has no sketches of what it heard.
    """
    model, pipeline = given.model, given.head.pipeline
    anchors = pipeline.projection.anchors if pipeline.projection else None
    if len(model.training.sketches.words) or model.per_speaker or anchors is None:
        return False
    X = pipeline.scaler(model.assembler([values], speakers=None))
    nearest = [squared_distances(X[part], anchors).min(axis=1) for part in chunks(len(X))]
    return np.concatenate(nearest) < _MAX_ANCHOR_DISTANCE * total_variance(anchors)


def _predict(
    given: GivenModel, tested: _TestSet, with_contested: Manifest, extraction: Extraction
) -> _Predicted:
    """Predict the test set piece by piece, and then any contested utterances."""
    model, head = given.model, given.head
    cutting = Cutting.for_model(model.lengths, extraction.extractors)
    pieces = in_pieces(tested.utterances, tested.values, extraction, cutting)
    speakers = groups_of(pieces.utterances).get("speaker")
    if model.per_speaker:
        check_speakers(speakers)
    voices = [Voice(piece.channel or 0) for piece in pieces.utterances]
    X = head.scale(model.assembler([pieces.values], speakers), voices)
    unfamiliar_share = float((pieces.pooling(head.novelty(X)[:, None]) > 0.5).mean())
    outcome = given.predict(X, pieces.pooling, tested.utterances)
    notes = [
        *pieces.notes,
        f"{unfamiliar_share:.0%} of the recordings are unfamiliar to the model.",
        *given.notes_on(outcome, tested.utterances),
    ]

    scored = {utterance.id for utterance in tested.utterances}
    contested = Contested.find(with_contested, scored, extraction, model)
    asked = np.arange(len(contested.utterances))
    answers = []
    if unscored := contested.unscored(asked, cutting):
        features = unscored.assembled(model.assembler, pieces.values, speakers)
        X = head.scale(features, unscored.voices)
        labels = given.predict(X, unscored.pooling, tested.utterances).predicted
        answers = contested.answers(asked, labels, repeat=1)
    return _Predicted(outcome, unfamiliar_share, answers, notes)


def _protocol(given: GivenModel, tested: _TestSet, *, new_speakers: bool) -> Protocol[HeldOut]:
    """One fold that tests everything, qualified by whom the model may have heard."""
    protocol = Protocol(
        name="transfer",
        kind="Cross-corpus",
        details=f"{given.file.name}, unchanged, on recordings that it never heard",
        speakers_held_out=None,
        folds=(HeldOut(repeat=1, name="1", test=np.arange(len(tested.utterances))),),
    )
    exposure = Exposure(
        model=given.file.name,
        heard=tested.heard_speakers,
        built_in=is_built_in(given.file),
        stated_new=new_speakers,
    )
    return exposure.of_scoring(protocol)
