"""From an evaluation's predictions to its typed results."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ser import __version__
from ser.config.schema import Values
from ser.corpora import Manifest, Utterance
from ser.corpora.cells import columns_in_use
from ser.evaluation import results
from ser.evaluation.confounds import confounds, confounds_of_ratings
from ser.evaluation.grouping import breakdowns, unlike_groups
from ser.evaluation.held_out import Evaluation
from ser.evaluation.label_results import label_group, summarise
from ser.evaluation.outcomes import probability_table
from ser.evaluation.protocol import HeldOut, Protocol
from ser.evaluation.raters import among_raters, among_voters, distance_from_votes
from ser.evaluation.rating_results import rating_group, summarise_ratings
from ser.evaluation.results import (
    AnyResults,
    CorpusSummary,
    Miss,
    Mistake,
    ProtocolSummary,
    RatingResults,
    Results,
)
from ser.evaluation.scorecard import LabelCard, RatingCard, Scorecard
from ser.evaluation.shortfalls import shortfalls
from ser.features.extractor import Extractor
from ser.learning.classifiers import CLASSIFIERS
from ser.runtime.arrays import Array
from ser.runtime.libraries import versions

_MISTAKES_SHOWN, _POINTS_SHOWN = 12, 2_000


def describe(evaluation: Evaluation, manifest: Manifest, values: Values, seed: int) -> AnyResults:
    """What every `results.json` holds. `values` are the settings behind it."""
    return (_of_ratings if evaluation.targets else _of_labels)(evaluation, manifest, values, seed)


def _of_labels(evaluation: Evaluation, manifest: Manifest, values: Values, seed: int) -> Results:
    utterances, truth, folds = evaluation.utterances, evaluation.truth, evaluation.protocol.folds
    card = LabelCard(evaluation.predictions(evaluation.primary), truth)
    decided = truth.labels != ""
    traits = {name: own[decided] for name, own in _traits(evaluation).items()}
    guessable, warnings = confounds(truth.labels[decided], traits, evaluation.copies[decided])
    alarms, rates = values["evaluation.false_alarms"], partial(label_group, seed=seed)
    described = Results(
        **_circumstances(evaluation, manifest, values, seed, card, warnings),
        format=results.FORMAT,
        labels=card.labels,
        chance=card.chance,
        methods=summarise(evaluation.contenders, evaluation.outcomes, folds, truth, seed, alarms),
        mistakes=_mistakes(card, utterances),
        by=breakdowns(utterances, values["evaluation.by"], card, rates, seed),
        false_alarms=alarms,
        confounds=guessable,
    )
    described.protocol.notes += unlike_groups(described.by)
    if any(one.votes for one in utterances):
        votes = [one.votes or {str(one.label): 1} for one in utterances]
        described.raters = among_voters(card, votes, evaluation.contested, seed)
        labels, p = probability_table(evaluation.outcomes[evaluation.primary])
        tested = [votes[row] for row in card.table.utterance]
        described.distance_from_votes = distance_from_votes(labels, p, tested)
    return described


def _of_ratings(
    evaluation: Evaluation, manifest: Manifest, values: Values, seed: int
) -> RatingResults:
    utterances, truth, targets = evaluation.utterances, evaluation.truth, evaluation.targets
    card = RatingCard(evaluation.predictions(evaluation.primary), truth)
    by_target = dict(zip(targets, truth.labels.T, strict=True))
    warnings = confounds_of_ratings(by_target, _traits(evaluation), evaluation.copies)
    raters = {
        name: among_raters(card.of_target(n), [one.ratings[name] for one in utterances], seed)
        for n, name in enumerate(targets)
    }
    first = np.flatnonzero(card.table.repeat == 1)
    sample = np.random.default_rng(seed).permutation(first)[:_POINTS_SHOWN]
    points = np.stack([card.true[sample].T, card.table.predicted[sample].T], axis=-1)
    scored = evaluation.contenders, evaluation.outcomes, evaluation.protocol.folds, truth
    rates = partial(rating_group, targets=targets, seed=seed)
    return RatingResults(
        **_circumstances(evaluation, manifest, values, seed, card, warnings),
        format=results.RATINGS_FORMAT,
        targets=targets,
        methods=summarise_ratings(*scored, targets, seed),
        mistakes=_misses(card, utterances, targets),
        by=breakdowns(utterances, values["evaluation.by"], card, rates, seed),
        raters={name: own for name, own in raters.items() if own},
        points=dict(zip(targets, points.round(6).tolist(), strict=True)),
    )


def _circumstances(
    evaluation: Evaluation,
    manifest: Manifest,
    values: Values,
    seed: int,
    card: Scorecard,
    warnings: Sequence[str],
) -> dict[str, Any]:
    corpus = CorpusSummary(
        path=str(manifest.root),
        known_as=manifest.known_as,
        recordings=card.recordings,
        speakers=len(card.speakers) or None,
        left_out={reason: len(files) for reason, files in manifest.left_out.items()},
    )
    if manifest.corpora:
        corpus.names = manifest.corpora
    protocol, origin = evaluation.protocol, manifest.speakers_from if card.speakers else None
    if manifest.speakers_guessed and protocol.speakers_held_out:
        protocol = _as_guess(protocol, card.speakers)
    provenance = f"; speakers from {origin}" if origin else ""
    per_speaker = values["training.per_speaker"]
    normalised = "; per-speaker normalisation, which uses the test speakers' unlabelled recordings"
    lacking = shortfalls(evaluation.contenders, evaluation.outcomes, card)
    classifier = CLASSIFIERS[values["classifier.method"]]
    soft = values["corpus.consensus"] == "soft" and protocol.name != "transfer"
    return {
        "primary": evaluation.primary,
        "corpus": corpus,
        "protocol": ProtocolSummary(
            name=protocol.name,
            kind=protocol.kind,
            description=f"{protocol.description}{provenance}{normalised * per_speaker}.",
            speakers_held_out=protocol.speakers_held_out,
            per_speaker=per_speaker,
            folds=len(protocol.folds) // card.repeats,
            repeats=card.repeats,
            resampled="speakers" if card.by_speaker else "recordings",
            notes=[*warnings, *manifest.caveats, *evaluation.notes, *lacking],
            speakers_from=origin,
        ),
        "features": evaluation.features,
        "classifier": classifier.for_numbers if soft or evaluation.targets else classifier.summary,
        "seed": seed,
        "versions": {"ser": __version__, "python": platform.python_version()} | versions(),
        "config": values,
        "audio_embedded": False,
    }


def _traits(evaluation: Evaluation) -> dict[str, Array]:
    """What the label should not depend on. An unknown speaker is a category like any other."""
    groups = evaluation.truth.groups
    traits = {name: groups[name] for name in ("speaker", "corpus") if name in groups}
    if "speaker" in groups and len(np.unique(groups["recording"])) < len(evaluation.utterances):
        traits["source recording"] = groups["recording"]  # folds by speaker may divide one
    if evaluation.traits:
        traits["sample rate"] = np.array([one.rate for one in evaluation.traits])
        traits["bandwidth"] = np.array([one.bandwidth for one in evaluation.traits])
    seconds = [one.speech_seconds or 0.0 for one in evaluation.utterances]
    return traits | {"duration": np.array(seconds)}


def _as_guess(protocol: Protocol[HeldOut], speakers: Sequence[str]) -> Protocol[HeldOut]:
    """Folders with mere numbers for names are as likely to be sessions, batches or years."""
    if any(name.rpartition("/")[2].isdigit() for name in speakers):
        kind = protocol.kind.replace("Speaker-", "Folder-")
        protocol = replace(protocol, kind=kind, speakers_held_out=None)
    return replace(protocol, kind=f"{protocol.kind} (speakers guessed)")


def add_predict_options(
    described: Results,
    extractors: Sequence[Extractor],
    *,
    per_speaker: bool,
    names: Mapping[str, str] | None = None,
    weights: str | None = None,
) -> None:
    """Say how `ser predict` applies each threshold. `names` are the model's own for the labels."""
    if all(extractor.from_audio for extractor in extractors):
        words = ["AUDIO", "--whole"]  # a threshold is for recordings, and not for their pieces
        if per_speaker:
            words += ["--speakers", "one"]
    elif len(extractors) == 1 and not per_speaker:
        words = ["--features", "TABLE"]
    else:
        return  # `ser predict` refuses such a model
    if weights:
        words += ["--weights", weights]
    for label, detection in described.of_primary.detection.items():
        threshold = f"{(names or {}).get(label, label)}={detection.threshold:g}"
        detection.predict_options = [*words, "--threshold", threshold]


def _mistakes(card: LabelCard, utterances: Sequence[Utterance]) -> list[Mistake]:
    """The most confident ones of the first repeat."""
    wrong = card.table[(card.table.repeat == 1) & (card.table.predicted != card.true)]
    return [
        Mistake(
            **_clip(one := utterances[wrong.utterance[i]]),
            label=one.label,
            predicted=wrong.predicted[i],
            confidence=wrong.confidence[i],
        )
        for i in np.lexsort((wrong.utterance, -wrong.confidence))[:_MISTAKES_SHOWN]
    ]


def _misses(card: RatingCard, utterances: Sequence[Utterance], targets: list[str]) -> list[Miss]:
    errors = np.abs(card.table.predicted - card.true) / (card.true.std(axis=0) + 1e-30)
    worst = np.lexsort((-errors.max(axis=1), card.table.repeat))[: card.recordings]
    return [
        Miss(
            **_clip(utterances[card.table.utterance[i]]),
            target=targets[n],
            label=card.true[i, n],
            predicted=card.table.predicted[i, n],
        )
        for i, n in zip(worst[:_MISTAKES_SHOWN], errors[worst].argmax(axis=1), strict=False)
    ]


def _clip(one: Utterance) -> dict[str, Any]:
    facts = ["file", "start", "end", "speaker", *columns_in_use([one], "channel")]
    return {name: getattr(one, name) for name in facts}
