"""An evaluation's results, and its files: `predictions.csv`, `results.json` and the report."""

import platform
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path

import numpy as np

from ser import __version__
from ser.commands.columns import cells, columns_in_use
from ser.commands.copies import sources
from ser.commands.dataset import groups_of
from ser.config.schema import Values
from ser.corpora import Manifest, Utterance
from ser.evaluation import results
from ser.evaluation.confounds import confounds
from ser.evaluation.nested import Contender
from ser.evaluation.predictions import Outcome, Predictions, probability_table
from ser.evaluation.protocol import HeldOut, Protocol
from ser.evaluation.results import CorpusSummary, Mistake, ProtocolSummary, Results
from ser.evaluation.scorecard import Scorecard, Truth
from ser.evaluation.shortfalls import shortfalls
from ser.evaluation.summary import summarise
from ser.learning.classifiers import CLASSIFIERS
from ser.runtime.arrays import Array
from ser.runtime.text import csv_text
from ser.store.folder import Content
from ser.store.traits import Traits

EVALUATION, RESULTS, PREDICTIONS = "evaluation", "results.json", "predictions.csv"
EVALUATION_FILES = tuple(
    f"{EVALUATION}/{name}"
    for name in (RESULTS, PREDICTIONS, "table.md", "table.csv", "table.tex", "report.html")
)

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "librosa", "numba", "soundfile", "soxr", "av")
_MISTAKES_SHOWN = 12


@dataclass(frozen=True)
class Evaluation:
    """What was predicted for which utterances, whether by cross-validation or by a given model."""

    utterances: Sequence[Utterance]
    protocol: Protocol[HeldOut]
    contenders: Mapping[str, Contender]  # the first is the primary one
    outcomes: Mapping[str, Sequence[Outcome]]  # each contender's, for each of the protocol's folds
    notes: Sequence[str]
    traits: Sequence[Traits] | None  # this and the next: of each utterance
    copies: Array

    def predictions(self, contender: str) -> Predictions:
        return Predictions.of(self.protocol.folds, self.outcomes[contender])


def describe(evaluation: Evaluation, manifest: Manifest, values: Values, seed: int) -> Results:
    """What every `results.json` holds. `values` are the settings behind it."""
    utterances, protocol = evaluation.utterances, evaluation.protocol
    groups = groups_of(utterances) | {"source": sources(utterances, evaluation.copies)}
    if protocol.name not in ("split", "transfer"):
        groups.pop("split", None)
    labels = np.array([one.label for one in utterances])
    truth = Truth(labels, groups, [] if protocol.name == "corpora" else np.unique(labels).tolist())
    primary = next(iter(evaluation.contenders))
    card = Scorecard(evaluation.predictions(primary), truth)
    corpus = CorpusSummary(
        path=str(manifest.root),
        known_as=manifest.known_as,
        recordings=len(card.true) // card.repeats,
        speakers=len(card.speakers) or None,
        left_out={reason: len(files) for reason, files in manifest.left_out.items()},
    )
    if manifest.corpora:
        corpus.names = manifest.corpora
    guessable, warnings = confounds(labels, _traits(evaluation, groups), evaluation.copies)
    origin = manifest.speakers_from if card.speakers else None
    if manifest.speakers_guessed and protocol.speakers_held_out:
        protocol = _as_guess(protocol, card.speakers)
    provenance = f"; speakers from {origin}" if origin else ""
    false_alarms = values["evaluation.false_alarms"]
    per_speaker = values["training.per_speaker"]
    normalised = "; per-speaker normalisation, which uses the test speakers' unlabelled recordings"
    return Results(
        format=results.FORMAT,
        primary=primary,
        labels=card.labels,
        chance=card.chance,
        corpus=corpus,
        protocol=ProtocolSummary(
            name=protocol.name,
            kind=protocol.kind,
            description=f"{protocol.description}{provenance}{normalised * per_speaker}.",
            speakers_held_out=protocol.speakers_held_out,
            per_speaker=per_speaker,
            folds=len(protocol.folds) // card.repeats,
            repeats=card.repeats,
            resampled="speakers" if card.by_speaker else "recordings",
            notes=[
                *warnings,
                *manifest.caveats,
                *evaluation.notes,
                *shortfalls(evaluation.contenders, evaluation.outcomes, card),
            ],
            speakers_from=origin,
        ),
        methods=summarise(
            evaluation.contenders, evaluation.outcomes, protocol.folds, truth, seed, false_alarms
        ),
        classifier=CLASSIFIERS[values["classifier.method"]].summary,
        mistakes=_mistakes(card, utterances),
        seed=seed,
        versions={"ser": __version__, "python": platform.python_version()}
        | {name: metadata.version(name) for name in _LIBRARIES},
        config=values,
        audio_embedded=False,
        false_alarms=false_alarms,
        confounds=guessable,
    )


def _traits(evaluation: Evaluation, groups: Mapping[str, Array]) -> dict[str, Array]:
    """What the label should not depend on. An unknown speaker is a category like any other."""
    traits = {name: groups[name] for name in ("speaker", "corpus") if name in groups}
    if "speaker" in groups and len(np.unique(groups["recording"])) < len(evaluation.utterances):
        traits["source recording"] = groups["recording"]  # folds by speaker may divide one
    if evaluation.traits:
        traits["sample rate"] = np.array([one.rate for one in evaluation.traits])
        traits["bandwidth"] = np.array([one.bandwidth for one in evaluation.traits])
    return traits | {"duration": np.array([one.speech_seconds for one in evaluation.utterances])}


def _as_guess(protocol: Protocol[HeldOut], speakers: Sequence[str]) -> Protocol[HeldOut]:
    """Folders with mere numbers for names are as likely to be sessions, batches or years."""
    if any(name.rpartition("/")[2].isdigit() for name in speakers):
        kind = protocol.kind.replace("Speaker-", "Folder-")
        protocol = replace(protocol, kind=kind, speakers_held_out=None)
    return replace(protocol, kind=f"{protocol.kind} (speakers guessed)")


def result_files(
    described: Results, evaluation: Evaluation, folder: Path, place: str, *, embed_audio: bool
) -> dict[str, Content]:
    """By name in the run `folder`, where they are bound for its sub-folder `place`."""
    from ser.report.files import report_files  # Matplotlib is slow to import

    described.audio_embedded = embed_audio
    files = {
        PREDICTIONS: csv_text(_prediction_rows(evaluation)),
        RESULTS: results.to_json(described),
        **report_files(described, folder / place, embed_audio=embed_audio),
    }
    return {f"{place}/{name}": content for name, content in files.items()}


def _prediction_rows(evaluation: Evaluation) -> Iterator[list[object]]:
    facts = ["file", "speaker", "label"]
    optional = columns_in_use(evaluation.utterances, "start", "end", "corpus", "channel")
    labels, probabilities = probability_table(next(iter(evaluation.outcomes.values())))
    last = [f"p_{label}" for label in labels]
    yield ["method", "repeat", "fold", *facts, "predicted", "confidence", *optional, *last]
    for rank, method in enumerate(evaluation.contenders):
        table = evaluation.predictions(method)
        figures = np.c_[table.confidence, probabilities].round(6)
        columns = table.utterance, table.repeat, table.fold, table.predicted, figures
        for row, repeat, fold, predicted, own in zip(*(c.tolist() for c in columns), strict=True):
            one = evaluation.utterances[row]
            sure, *p = [None] * len(own) if rank else own  # only the primary one is calibrated
            where = [repeat, one.split if evaluation.protocol.name == "split" else fold]
            said = [predicted, sure and round(sure, 4)]
            yield [method, *where, *cells(one, facts), *said, *cells(one, optional), *p]


def _mistakes(card: Scorecard, utterances: Sequence[Utterance]) -> list[Mistake]:
    """The most confident ones of the first repeat."""
    wrong = card.table[(card.table.repeat == 1) & (card.table.predicted != card.true)]
    mistakes = []
    for i in np.lexsort((wrong.utterance, -wrong.confidence))[:_MISTAKES_SHOWN]:
        one = utterances[wrong.utterance[i]]
        facts = ["file", "start", "end", "speaker", "label", *columns_in_use([one], "channel")]
        known = {name: getattr(one, name) for name in facts}
        mistakes.append(
            Mistake(**known, predicted=wrong.predicted[i], confidence=wrong.confidence[i])
        )
    return mistakes
