"""How an evaluation's predictions become results: what labels and ratings have in common."""

import platform
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeAlias

import numpy as np

from ser import __version__
from ser.corpora import Utterance
from ser.evaluation.held_out import Evaluation
from ser.evaluation.protocol import HeldOut, Protocol
from ser.evaluation.results import AnyResults, CorpusSummary, ProtocolSummary
from ser.evaluation.scorecard import Scorecard
from ser.evaluation.shortfalls import shortfalls
from ser.learning.classifiers import CLASSIFIERS
from ser.runtime.arrays import Array
from ser.runtime.libraries import versions

MAX_MISTAKES = 12

LabelOrRatings: TypeAlias = str | tuple[float, ...]


@dataclass(frozen=True)
class AnswerCells:
    """The part of a row of `predictions.csv` that differs between labels and ratings."""

    true: str | float
    predicted: str | float
    confidence: float | None
    extra: Sequence[object]  # for `Scoring.extra_columns`


class Scoring(ABC):
    """One evaluation's scoring. A subclass owns all that is particular to labels or to ratings."""

    NOUN: ClassVar[str]  # for what is predicted
    CARD: ClassVar[type[Scorecard]]
    MAX_POINTS_IN_SPACE: ClassVar[int]  # held-out points, in the picture of the reduced space

    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation = evaluation

    @abstractmethod
    def results(self, *, audio_embedded: bool) -> AnyResults:
        """Work out every figure."""

    @abstractmethod
    def extra_columns(self) -> list[str]:
        """The columns of `predictions.csv` that only this kind has."""

    @abstractmethod
    def answer_cells(self, contender: str) -> Iterator[list[AnswerCells]]:
        """For each entry of a contender's predictions, the cells of its rows in that file."""

    @staticmethod
    @abstractmethod
    def read_answer(rows: Sequence[Mapping[str, str]], column: str) -> LabelOrRatings:
        """Read the `label` or `predicted` of one entry back from its rows in that file."""

    def _circumstances(
        self, card: Scorecard, *, warnings: Sequence[str], closing_notes: Sequence[str] = ()
    ) -> dict[str, Any]:
        """The fields of `Circumstances` that both kinds fill alike.

        `card` is the primary method's.
        """
        evaluation = self.evaluation
        notes = [
            *warnings,
            *evaluation.manifest.caveats,
            *evaluation.notes,
            *shortfalls(evaluation.contenders, evaluation.outcomes, card),
            *closing_notes,
        ]
        fields: dict[str, Any] = {
            "primary": evaluation.primary,
            "corpus": self._corpus_summary(card),
            "protocol": self._protocol_summary(card, notes),
            "features": evaluation.features,
            "seed": evaluation.seed,
            "versions": {"ser": __version__, "python": platform.python_version()} | versions(),
            "config": evaluation.settings,
        }
        if evaluation.strongest is not None:
            fields["strongest"] = evaluation.strongest
        if evaluation.model:
            fields["model"] = evaluation.model
        return fields

    def _corpus_summary(self, card: Scorecard) -> CorpusSummary:
        manifest = self.evaluation.manifest
        if_several = {"names": manifest.corpora} if manifest.corpora else {}
        return CorpusSummary(
            path=str(manifest.root),
            known_as=manifest.known_as,
            recordings=card.utterances,
            speakers=len(card.speakers) or None,
            left_out={reason: len(files) for reason, files in manifest.left_out.items()},
            **if_several,
        )

    def _protocol_summary(self, card: Scorecard, notes: list[str]) -> ProtocolSummary:
        manifest, protocol = self.evaluation.manifest, self.evaluation.protocol
        if manifest.speakers_guessed and protocol.speakers_held_out:
            protocol = _with_guessed_speakers(protocol, card.speakers)
        speakers_from = manifest.speakers_from if card.speakers else None
        per_speaker = self.evaluation.settings["training.per_speaker"]

        description = protocol.description
        if speakers_from:
            description += f"; speakers from {speakers_from}"
        if per_speaker:
            description += (
                "; per-speaker normalisation, which uses the test speakers' unlabelled recordings"
            )
        return ProtocolSummary(
            name=protocol.name,
            kind=protocol.kind,
            description=f"{description}.",
            speakers_held_out=protocol.speakers_held_out,
            per_speaker=per_speaker,
            folds=len(protocol.folds) // card.repeats,
            repeats=card.repeats,
            resampled="speakers" if card.by_speaker else "recordings",
            notes=notes,
            speakers_from=speakers_from,
        )

    def _classifier(self, *, learns_numbers: bool) -> str:
        """The classifier in words. On numbers, it takes its least-squares form."""
        classifier = CLASSIFIERS[self.evaluation.settings["classifier.method"]]
        if learns_numbers and classifier.for_numbers:
            return classifier.for_numbers
        return classifier.summary

    def _traits(self) -> dict[str, Array]:
        """What the answer should not depend on: by trait, each utterance's value.

        An unknown speaker is a category like any other.
        """
        evaluation, groups = self.evaluation, self.evaluation.groups
        traits: dict[str, Array] = {
            name: groups[name] for name in ("speaker", "corpus") if name in groups
        }
        if "speaker" in groups and len(np.unique(groups["recording"])) < len(evaluation.utterances):
            traits["source recording"] = groups["recording"]  # folds by speaker may divide one
        if evaluation.traits:
            traits["sample rate"] = np.array([found.rate for found in evaluation.traits])
            traits["bandwidth"] = np.array([found.bandwidth for found in evaluation.traits])
        traits["duration"] = np.array([u.speech_seconds or 0.0 for u in evaluation.utterances])
        return traits


def clip_fields(utterance: Utterance) -> dict[str, Any]:
    """The fields of a `results.Clip`."""
    fields: dict[str, Any] = {
        "file": utterance.file,
        "start": utterance.start,
        "end": utterance.end,
        "speaker": utterance.speaker,
    }
    if utterance.channel is not None:
        fields["channel"] = utterance.channel
    return fields


def _with_guessed_speakers(
    protocol: Protocol[HeldOut], speakers: Sequence[str]
) -> Protocol[HeldOut]:
    """The protocol, saying that the speakers were guessed from the folders."""
    # Folders with mere numbers for names are as likely to be sessions, batches or years.
    if any(name.rpartition("/")[2].isdigit() for name in speakers):
        kind = protocol.kind.replace("Speaker-", "Folder-")
        protocol = replace(protocol, kind=kind, speakers_held_out=None)
    return replace(protocol, kind=f"{protocol.kind} (speakers guessed)")
