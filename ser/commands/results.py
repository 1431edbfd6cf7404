"""An evaluation's results, and its files: `predictions.csv`, `results.json` and the report."""

import platform
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import numpy as np

from ser import __version__
from ser.commands.columns import cells, columns_in_use
from ser.commands.dataset import groups_of
from ser.config.schema import Values
from ser.corpora import Manifest, Utterance
from ser.evaluation import results
from ser.evaluation.nested import Contender
from ser.evaluation.predictions import Outcome, Predictions
from ser.evaluation.protocol import HeldOut, Protocol
from ser.evaluation.results import CorpusSummary, Mistake, ProtocolSummary, Results
from ser.evaluation.scorecard import Scorecard, Truth
from ser.evaluation.summary import summarise
from ser.learning.classifiers import CLASSIFIERS
from ser.runtime.text import csv_text
from ser.store.folder import Content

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

    def predictions(self, contender: str) -> Predictions:
        return Predictions.of(self.protocol.folds, self.outcomes[contender])


def describe(evaluation: Evaluation, manifest: Manifest, values: Values, seed: int) -> Results:
    """What every `results.json` holds. `values` are the settings behind it."""
    utterances, protocol = evaluation.utterances, evaluation.protocol
    truth = Truth(np.array([one.label for one in utterances]), groups_of(utterances))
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
            description=f"{protocol.description}{normalised * per_speaker}.",
            speakers_held_out=protocol.speakers_held_out,
            per_speaker=per_speaker,
            folds=len(protocol.folds) // card.repeats,
            repeats=card.repeats,
            resampled="speakers" if card.by_speaker else "recordings",
            notes=[*manifest.caveats, *evaluation.notes],
        ),
        methods=summarise(evaluation.contenders, evaluation.outcomes, protocol.folds, truth, seed),
        classifier=CLASSIFIERS[values["classifier.method"]].summary,
        mistakes=_mistakes(card, utterances),
        seed=seed,
        versions={"ser": __version__, "python": platform.python_version()}
        | {name: metadata.version(name) for name in _LIBRARIES},
        config=values,
        audio_embedded=False,
    )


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
    yield ["method", "repeat", "fold", *facts, "predicted", "confidence", *optional]
    for rank, method in enumerate(evaluation.contenders):
        table = evaluation.predictions(method)
        columns = table.utterance, table.repeat, table.fold, table.predicted, table.confidence
        for row, repeat, fold, predicted, confidence in zip(
            *(c.tolist() for c in columns), strict=True
        ):
            one = evaluation.utterances[row]
            sure = None if rank else round(confidence, 4)  # only the primary one is calibrated
            yield [method, repeat, fold, *cells(one, facts), predicted, sure, *cells(one, optional)]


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
