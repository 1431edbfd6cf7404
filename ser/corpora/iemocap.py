"""IEMOCAP's own classes and ratings, from each session's `dialog/EmoEvaluation/<dialog>.txt`."""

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
_TURN = re.compile(r"\[.*?\]\s+(\w+)\s+(\w+)(.*)")
_ANSWER = re.compile(r"A-\w+:\s*val\s*([\d.]*);\s*act\s*([\d.]*);\s*dom\s*([\d.]*);")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


@dataclass(frozen=True)
class _Verdict:
    where: str
    code: str
    means: list[float]  # of valence, arousal and dominance
    answers: list[tuple[str, ...]]  # the same of each rater

    def ratings(self, dimension: int) -> tuple[float, ...]:
        """Each rater's, if those make up the published mean. Otherwise that mean."""
        texts = (answer[dimension] for answer in self.answers)
        values = tuple(float(text) for text in texts if _NUMBER.fullmatch(text))
        mean = self.means[dimension]
        agree = values and math.isclose(statistics.fmean(values), mean, abs_tol=1e-3)
        return values if agree else (mean,)


def with_labels(corpus: Manifest) -> Manifest:
    verdict_of = _verdicts(corpus.root)

    def labelled(turn: Utterance) -> Utterance:
        if not (verdict := verdict_of(turn.file)):
            return replace(turn, left_out="no annotation")
        if verdict.code not in _EMOTIONS:
            return replace(turn, left_out=_DISAGREEMENT)
        return replace(turn, label=_EMOTIONS[verdict.code])

    turns = tuple(turn if turn.left_out else labelled(turn) for turn in corpus.utterances)
    if any(turn.label for turn in turns):
        return replace(corpus, utterances=turns)
    why = "IEMOCAP's SessionN/dialog/EmoEvaluation folders are missing. Add them, or use --labels."
    return replace(corpus, why_unlabelled=why)


def with_ratings(corpus: Manifest, targets: Sequence[str]) -> Manifest:
    """A turn has ratings even where its annotators agree on no class."""
    if unknown := [target for target in targets if plain(target) not in _DIMENSIONS]:
        raise SerError(
            f"corpus.target: IEMOCAP rates valence, arousal and dominance, but not '{unknown[0]}'. "
            "For other ratings, name a table with --labels."
        )
    verdict_of = _verdicts(corpus.root)

    def rated(turn: Utterance) -> Utterance:
        verdict = verdict_of(turn.file)
        if not verdict or len(verdict.means) != 3 or turn.left_out not in (None, _DISAGREEMENT):
            return turn
        ratings = {target: verdict.ratings(_DIMENSIONS[plain(target)]) for target in targets}
        cells = tuple(
            Cell(verdict.where, target, target, value)
            for target, values in ratings.items()
            for value in values
        )
        return replace(turn, ratings=ratings, cells=cells, left_out=None)

    return replace(corpus, utterances=tuple(map(rated, corpus.utterances)))


def _verdicts(root: Path) -> Callable[[str], _Verdict | None]:
    """A function that finds the verdict on a file, and reads each dialog's once."""
    base = root.resolve()

    @cache
    def of_dialog(folder: str, dialog: str) -> dict[str, _Verdict]:
        for session in (base / folder, *(base / folder).parents):
            if (path := session / "dialog" / "EmoEvaluation" / f"{dialog}.txt").is_file():
                return _read(path)
        return {}

    def of_file(file: str) -> _Verdict | None:
        folder, _, name = file.rpartition("/")
        turn = name.rpartition(".")[0]
        return of_dialog(folder, turn.rpartition("_")[0]).get(turn)

    return of_file


def _read(path: Path) -> dict[str, _Verdict]:
    verdicts = {}
    answers: list[tuple[str, ...]] = []
    for line, text in enumerate(path.read_text("latin-1").splitlines(), 1):
        if turn := _TURN.match(text):
            means, answers = [float(mean) for mean in _NUMBER.findall(turn[3])], []
            verdicts[turn[1]] = _Verdict(f"{path}, line {line}", turn[2], means, answers)
        elif answer := _ANSWER.match(text):
            answers.append(answer.groups())
    return verdicts
