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

ALL = "all"  # the entry for every target and corpus

_USUAL_TOPS = (5, 7, 9, 10, 100)
_FEW_ANSWERS, _MANY_ANSWERS = 5, 20


@dataclass(frozen=True)
class Scales:
    """`corpus.scale`. An entry is for a column, a corpus, `corpus/column`, or all targets."""

    entries: Mapping[str, Scale]
    targets: Sequence[str]

    def of(self, name: str, corpus: str | None = None) -> Scale | None:
        keys = [f"{corpus}/{name}", corpus, name, ALL] if name in self.targets else [name]
        stated = {_key(key): scale for key, scale in self.entries.items()}
        return next((stated[_key(key)] for key in keys if key and _key(key) in stated), None)

    def check_names(self, corpora: Sequence[str], columns: Collection[str]) -> None:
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
    conversions: dict[tuple[str | None, str], tuple[Scale, Scale]] = {}
    caveats = list(manifest.caveats)
    for target in scales.targets:
        stated = {corpus: scale for corpus in corpora if (scale := scales.of(target, corpus))}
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

    def converted(utterance: Utterance) -> Utterance:
        ratings = dict(utterance.ratings)
        for target, values in ratings.items():
            if conversion := conversions.get((utterance.corpus, target)):
                (low, high), (new_low, new_high) = conversion
                factor = (new_high - new_low) / (high - low)
                ratings[target] = tuple(new_low + (value - low) * factor for value in values)
        return replace(utterance, ratings=ratings)

    if not conversions:
        return manifest
    utterances = tuple(map(converted, manifest.utterances))
    return replace(manifest, utterances=utterances, caveats=tuple(caveats))


def shown(values: Collection[float]) -> str:
    return f"{min(values):.4g} to {max(values):.4g}"


def raters_apart(cells: Sequence[Cell]) -> tuple[list[Cell], list[Cell]] | None:
    """The answers of raters on a short scale and of those on a longer, the fewer first."""
    by_rater = defaultdict(list)
    for cell in cells:
        by_rater[cell.rater].append(cell)
    sizes = {rater: sorted(abs(c.value) for c in answers) for rater, answers in by_rater.items()}
    sizes = {rater: values for rater, values in sizes.items() if len(values) >= _FEW_ANSWERS}
    for top in (1, 5, 10):
        short = [r for r, values in sizes.items() if values[-1] <= top and len(set(values)) > 2]
        long = [r for r, values in sizes.items() if statistics.median(values) > 2 * top]
        # Among many raters some are timid, so less of a difference takes more evidence.
        busy = [len(sizes[rater]) for rater in short if len(sizes[rater]) >= _MANY_ANSWERS]
        if not long and sum(busy) >= len(cells) / 2:
            long = [r for r, values in sizes.items() if statistics.quantiles(values)[2] > 1.3 * top]
        low, high = ([cell for r in raters for cell in by_rater[r]] for raters in (short, long))
        if high and len(low) >= 0.05 * len(cells):
            return (high, low) if len(high) <= len(low) else (low, high)
    return None


def scales_differ(first: Sequence[float], second: Sequence[float]) -> bool:
    """Whether two corpora's ratings seem to be on different scales."""
    narrow, wide = sorted((first, second), key=lambda values: max(values) - min(values))
    width, top = max(wide) - min(wide), max(narrow)
    ends_apart = abs(min(wide) + max(wide) - min(narrow) - top) / 2 > 0.15 * width
    means_apart = abs(statistics.fmean(wide) - statistics.fmean(narrow)) > 0.1 * width
    stretched = len(narrow) >= _MANY_ANSWERS and width > 2.5 * (top - min(narrow))
    above = sum(value > top for value in wide) / len(wide)
    other_top = top in _USUAL_TOPS and max(wide) in _USUAL_TOPS and above * len(narrow) >= 5
    return (ends_apart and means_apart) or stretched or other_top
