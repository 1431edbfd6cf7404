"""Rating scales: those that `corpus.scale` states, and signs that raters or corpora use several."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from ser.corpora.manifest import Cell, Manifest, Utterance
from ser.corpora.tables.headers import plain
from ser.runtime.errors import SerError, some_of, suggest

Scale = tuple[float, float]  # its lowest and highest value
_Conversions = dict[tuple[str | None, str], tuple[Scale, Scale]]  # by corpus and target: from, to

ALL = "all"  # the entry for every target and corpus

_USUAL_TOPS = (5, 7, 9, 10, 100)
_MIN_ANSWERS = 5  # of a rater whose scale is judged
_MANY_ANSWERS = 20


@dataclass(frozen=True)
class Scales:
    """`corpus.scale`. An entry is for a column, a corpus, `corpus/column`, or all targets."""

    entries: Mapping[str, Scale]
    targets: Sequence[str]

    def of(self, name: str, corpus: str | None = None) -> Scale | None:
        """The most specific scale that is stated for this target or column, if any is."""
        keys = [f"{corpus}/{name}", corpus, name, ALL] if name in self.targets else [name]
        stated = {_key(key): scale for key, scale in self.entries.items()}
        return next((stated[_key(key)] for key in keys if key and _key(key) in stated), None)

    def check_names(self, corpora: Sequence[str], columns: Collection[str]) -> None:
        """Refuse an entry that is for none of the targets, corpora or columns."""
        known = list(columns)
        if self.targets:
            pairs = map("/".join, itertools.product(corpora, self.targets))
            known = [*self.targets, *corpora, ALL, *pairs, *known]
        for key in self.entries:
            if key == ALL and not self.targets:
                raise SerError("corpus.scale is about ratings. Name them with corpus.target.")
            if _key(key) not in map(_key, known):
                raise SerError(
                    f"corpus.scale: '{key}' is no target, corpus or column. {suggest(key, known)}"
                )


def _key(name: str) -> tuple[str, ...]:
    return tuple(map(plain, name.split("/")))


def on_one_scale(manifest: Manifest, scales: Scales) -> Manifest:
    """Convert each corpus's ratings to the target's own scale, or else to the first corpus's."""
    corpora = manifest.corpora
    conversions: _Conversions = {}
    caveats = list(manifest.caveats)
    for target in scales.targets:
        by_corpus = {corpus: scales.of(target, corpus) for corpus in corpora}
        stated = {corpus: scale for corpus, scale in by_corpus.items() if scale}
        if not stated:
            continue
        if lacking := [corpus for corpus in corpora if corpus not in stated]:
            raise SerError(
                f"corpus.scale gives no scale of {target} for {some_of(lacking)}. Add "
                f"--set corpus.scale.{lacking[0]}=LOW,HIGH."
            )
        common = scales.of(target) or stated[corpora[0]]
        for corpus, scale in stated.items():
            if scale != common:
                conversions[corpus, target] = scale, common
                caveats.append(
                    f"The {target} of {corpus} is converted from the scale {shown(scale)} to the "
                    f"scale {shown(common)}."
                )
    if not conversions:
        return manifest
    utterances = tuple(_converted(utterance, conversions) for utterance in manifest.utterances)
    return replace(manifest, utterances=utterances, caveats=tuple(caveats))


def _converted(utterance: Utterance, conversions: _Conversions) -> Utterance:
    ratings = dict(utterance.ratings)
    for target, values in ratings.items():
        if conversion := conversions.get((utterance.corpus, target)):
            (low, high), (new_low, new_high) = conversion
            factor = (new_high - new_low) / (high - low)
            ratings[target] = tuple(new_low + (value - low) * factor for value in values)
    return replace(utterance, ratings=ratings)


def shown(values: Collection[float]) -> str:
    """The range of the values, as a message gives it."""
    return f"{min(values):.4g} to {max(values):.4g}"


def raters_apart(cells: Sequence[Cell]) -> tuple[list[Cell], list[Cell]] | None:
    """The answers of raters on a short scale and of those on a longer, the fewer first."""
    by_rater = defaultdict(list)
    for cell in cells:
        by_rater[cell.rater].append(cell)
    sizes = {
        rater: sorted(abs(cell.value) for cell in answers)
        for rater, answers in by_rater.items()
        if len(answers) >= _MIN_ANSWERS
    }
    for top in (1, 5, 10):
        short = [
            rater for rater, values in sizes.items() if values[-1] <= top and len(set(values)) > 2
        ]
        long = [rater for rater, values in sizes.items() if statistics.median(values) > 2 * top]
        # Among many raters some are timid, so less of a difference takes more evidence.
        busy = [len(sizes[rater]) for rater in short if len(sizes[rater]) >= _MANY_ANSWERS]
        if not long and sum(busy) >= len(cells) / 2:
            long = [
                rater
                for rater, values in sizes.items()
                if statistics.quantiles(values)[2] > 1.3 * top
            ]
        low = [cell for rater in short for cell in by_rater[rater]]
        high = [cell for rater in long for cell in by_rater[rater]]
        if high and len(low) >= 0.05 * len(cells):
            return (high, low) if len(high) <= len(low) else (low, high)
    return _shifted_raters([by_rater[rater] for rater in sizes])


def _shifted_raters(raters: Sequence[list[Cell]]) -> tuple[list[Cell], list[Cell]] | None:
    """The answers of raters on a scale around 0, and of those on one from 1, the fewer first."""
    around_zero: list[Cell] = []
    positive: list[Cell] = []
    for answers in raters:
        if min(cell.value for cell in answers) > 0:
            positive += answers
        else:
            around_zero += answers
    if min(len(around_zero), len(positive)) < _MANY_ANSWERS:
        return None
    low, high = [cell.value for cell in around_zero], [cell.value for cell in positive]
    # A code for no answer would be the only negative value, and would leave the top as it is.
    uses_negatives = len({value for value in low if value < 0}) > 1
    if not uses_negatives or max(high) < 1.5 * max(low):
        return None
    return (positive, around_zero) if len(positive) <= len(around_zero) else (around_zero, positive)


def scales_differ(first: Sequence[float], second: Sequence[float]) -> bool:
    """Whether two corpora's ratings seem to be on different scales."""
    narrow, wide = sorted((first, second), key=lambda values: max(values) - min(values))
    width = max(wide) - min(wide)
    top = max(narrow)
    middles_apart = abs(min(wide) + max(wide) - min(narrow) - top) / 2 > 0.15 * width
    means_apart = abs(statistics.fmean(wide) - statistics.fmean(narrow)) > 0.1 * width
    stretched = len(narrow) >= _MANY_ANSWERS and width > 2.5 * (top - min(narrow))
    share_above = len([value for value in wide if value > top]) / len(wide)
    # On the wider scale, the narrow corpus would have had several ratings above its top.
    other_top = top in _USUAL_TOPS and max(wide) in _USUAL_TOPS and share_above * len(narrow) >= 5
    return (middles_apart and means_apart) or stretched or other_top
