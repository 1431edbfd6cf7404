"""Read IEMOCAP's classes and ratings from each session's `dialog/EmoEvaluation/<dialog>.txt`."""

import math
import re
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from ser.corpora.manifest import Cell, Manifest, Utterance
from ser.corpora.tables.headers import plain
from ser.runtime.errors import SerError

_DISAGREEMENT = "annotators disagree"
_EMOTIONS = {
    "ang": "anger",
    "dis": "disgust",
    "exc": "excitement",
    "fea": "fear",
    "fru": "frustration",
    "hap": "happiness",
    "neu": "neutral",
    "oth": "other",
    "sad": "sadness",
    "sur": "surprise",
}
_DIMENSIONS = {"valence": 0, "arousal": 1, "activation": 1, "dominance": 2}
_TURN = re.compile(r"\[.*?\]\s+(?P<name>\w+)\s+(?P<code>\w+)(?P<means>.*)")
_ANSWER = re.compile(r"A-\w+:\s*val\s*([\d.]*);\s*act\s*([\d.]*);\s*dom\s*([\d.]*);")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


@dataclass(frozen=True)
class _Verdict:
    """What the annotators said of one turn."""

    where: str  # the file and the line
    code: str  # of the class that they agree on
    means: list[float]  # of valence, arousal and dominance
    answers: list[tuple[str, ...]]  # the same of each rater

    def ratings(self, dimension: int) -> tuple[float, ...]:
        """Return each rater's rating if those make up the published mean, or else that mean."""
        texts = (answer[dimension] for answer in self.answers)
        values = tuple(float(text) for text in texts if _NUMBER.fullmatch(text))
        mean = self.means[dimension]
        if values and math.isclose(statistics.fmean(values), mean, abs_tol=1e-3):
            return values
        return (mean,)


def with_labels(corpus: Manifest) -> Manifest:
    """Give each turn the class that its annotators agree on, and leave out the other turns."""
    verdict_of = _verdicts(corpus.root)

    def labelled(turn: Utterance) -> Utterance:
        if turn.left_out:
            return turn
        verdict = verdict_of(turn.file)
        if verdict is None:
            return replace(turn, left_out="no annotation")
        if verdict.code not in _EMOTIONS:
            return replace(turn, left_out=_DISAGREEMENT)
        return replace(turn, label=_EMOTIONS[verdict.code])

    turns = tuple(map(labelled, corpus.utterances))
    if any(turn.label for turn in turns):
        return replace(corpus, utterances=turns)
    why = "IEMOCAP's SessionN/dialog/EmoEvaluation folders are missing. Add them, or use --labels."
    return replace(corpus, why_unlabelled=why)


def with_ratings(corpus: Manifest, targets: Sequence[str]) -> Manifest:
    """Give each turn its ratings of `targets`, even where its annotators agree on no class."""
    if unknown := [target for target in targets if plain(target) not in _DIMENSIONS]:
        raise SerError(
            f"corpus.target: IEMOCAP rates valence, arousal and dominance, but not '{unknown[0]}'. "
            "For other ratings, name a table with --labels."
        )
    verdict_of = _verdicts(corpus.root)

    def rated(turn: Utterance) -> Utterance:
        if turn.left_out not in (None, _DISAGREEMENT):
            return turn
        verdict = verdict_of(turn.file)
        if verdict is None or len(verdict.means) != 3:
            return turn
        ratings = {target: verdict.ratings(_DIMENSIONS[plain(target)]) for target in targets}
        cells = tuple(
            Cell(verdict.where, column=target, name=target, value=value)
            for target, values in ratings.items()
            for value in values
        )
        return replace(turn, ratings=ratings, cells=cells, left_out=None)

    return replace(corpus, utterances=tuple(map(rated, corpus.utterances)))


def _verdicts(root: Path) -> Callable[[str], _Verdict | None]:
    """Return a function that finds the verdict on a recording. It reads each dialog only once."""
    base = root.resolve()

    @cache
    def of_dialog(folder: str, dialog: str) -> dict[str, _Verdict]:
        for session in (base / folder, *(base / folder).parents):
            path = session / "dialog" / "EmoEvaluation" / f"{dialog}.txt"
            if path.is_file():
                return _read_dialog(path)
        return {}

    def of_file(file: str) -> _Verdict | None:
        folder, _, name = file.rpartition("/")
        turn = name.rpartition(".")[0]
        dialog = turn.rpartition("_")[0]
        return of_dialog(folder, dialog).get(turn)

    return of_file


def _read_dialog(path: Path) -> dict[str, _Verdict]:
    """Return the verdicts in one dialog's file, by the name of the turn."""
    verdicts = {}
    answers: list[tuple[str, ...]] = []
    for line, text in enumerate(path.read_text("latin-1").splitlines(), 1):
        if turn := _TURN.match(text):
            answers = []  # the lines that follow fill it
            verdicts[turn["name"]] = _Verdict(
                where=f"{path}, line {line}",
                code=turn["code"],
                means=[float(mean) for mean in _NUMBER.findall(turn["means"])],
                answers=answers,
            )
        elif answer := _ANSWER.match(text):
            answers.append(answer.groups())
    return verdicts
