"""Labels, votes and ratings that can be read, but that are probably not what was meant."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ser.corpora.labels import labels_in
from ser.corpora.manifest import Cell, Manifest, Utterance
from ser.corpora.tables.answers import LABEL, VOTES, Questions, number
from ser.corpora.tables.codes import odd_codes, slips
from ser.corpora.tables.headers import plain
from ser.corpora.tables.scales import (
    Scale,
    Scales,
    on_one_scale,
    raters_apart,
    scales_differ,
    shown,
)
from ser.corpora.vocabulary import emotion_meant
from ser.runtime.errors import some_of

_MOST_VOTES = 90  # a count below this is no code


def with_doubts(manifest: Manifest, questions: Questions, scales: Scales) -> Manifest:
    """As caveats or, where no result would mean anything, as the reason that it has no labels."""
    if manifest.usable and not manifest.why_unlabelled:
        columns = {name: None for utterance in manifest.usable for name in utterance.columns}
        others = [] if questions.targets else [VOTES if questions.counts else LABEL]
        scales.check_names(manifest.corpora, [*others, *columns])
    doubts = tuple(_about_numbers(manifest.usable, scales))
    utterances = tuple(_without_codes(utterance, questions) for utterance in manifest.utterances)
    manifest = replace(
        manifest,
        utterances=utterances,
        caveats=(*manifest.caveats, *_synonyms(utterances)),
        why_unlabelled=manifest.why_unlabelled or next(iter(doubts), None),
        doubts=doubts,
        scales=scales.entries,
    )
    return _numbers_as_labels(on_one_scale(manifest, scales))


def _without_codes(utterance: Utterance, questions: Questions) -> Utterance:
    """With its other columns empty where corpus.missing says so, and without the checked cells."""
    if not questions.missing and not utterance.cells:
        return utterance
    columns = {
        name: "" if questions.is_missing(text) else text for name, text in utterance.columns.items()
    }
    return replace(utterance, columns=columns, cells=())


def _numbers_as_labels(manifest: Manifest) -> Manifest:
    """Whole numbers may be the codes of classes, or ratings. Fractions are no classes."""
    labels = labels_in(one for one in manifest.usable if not one.ratings)
    values = [value for value in map(number, labels) if value is not None]
    if "table" not in manifest.layout or len(labels) < 3 or len(values) < 0.8 * len(labels):
        return manifest
    found = f"The labels are numbers from {min(values):g} to {max(values):g}"
    fix = "predict them as numbers with --set corpus.target=COLUMN"
    if all(value.is_integer() for value in values):
        note = f"{found}, and are taken for {len(labels)} classes. If they are ratings, {fix}."
        return replace(manifest, caveats=(*manifest.caveats, note))
    why = (
        f"{found} ({some_of(labels, 4)}), which look like ratings and not like classes. Either "
        f"{fix}, or group them into named classes with corpus.merge."
    )
    return replace(manifest, why_unlabelled=why)


def _synonyms(utterances: Sequence[Utterance]) -> Iterator[str]:
    words = defaultdict(list)
    for label in labels_in(one for one in utterances if one.votes):
        words[emotion_meant(label)].append(label)
    if split := [" and ".join(own) for emotion, own in words.items() if emotion and own[1:]]:
        yield f"Votes for {'; '.join(split)} are counted apart. corpus.merge would join them."


def _about_numbers(usable: Sequence[Utterance], scales: Scales) -> Iterator[str]:
    """The first thing that is wrong with each target's ratings, the labels or the votes."""
    by_name: dict[str, dict[str | None, list[Cell]]] = defaultdict(lambda: defaultdict(list))
    for utterance in usable:
        for cell in utterance.cells:
            by_name[cell.name][utterance.corpus].append(cell)
    for name, corpora in by_name.items():
        stated = {corpus: scales.of(name, corpus) for corpus in corpora}
        rated = name in scales.targets
        doubts = (_doubt(cells, stated[corpus], rated=rated) for corpus, cells in corpora.items())
        if doubt := next(filter(None, doubts), None):
            yield doubt
        elif rated and not any(stated.values()):
            yield from _about_corpora(name, corpora)


def _doubt(cells: Sequence[Cell], scale: Scale | None, *, rated: bool) -> str | None:
    """About the numbers of one kind in one corpus, which are ratings if `rated`."""
    name, counts = cells[0].name, Counter(cell.value for cell in cells)
    if scale:
        if not (odd := sorted(value for value in counts if not scale[0] <= value <= scale[1])):
            return None
        return (
            f"{_place(cells, odd)} is outside corpus.scale, {shown(scale)}. Correct it or, if it "
            f"stands for no answer, add {_as_missing(odd)}."
        )
    real = f"say so with --set 'corpus.scale.{name}=LOW,HIGH'"
    if rated and (groups := raters_apart(cells)):
        odd_ones, others = groups
        cell = max(odd_ones, key=lambda cell: abs(cell.value))
        return (
            f"{cell.where}: {cell.value:g} under {cell.column} seems to be on another scale. "
            f"{some_of(dict.fromkeys(cell.rater for cell in odd_ones), 3)} rated from "
            f"{shown([cell.value for cell in odd_ones])}, and others from "
            f"{shown([cell.value for cell in others])}. Convert those ratings, or leave them out. "
            f"If all are on one scale, {real}."
        )
    odd = odd_codes(counts, classes=name == LABEL and not rated)
    if name == VOTES and not rated:
        odd = [value for value in odd if value > _MOST_VOTES]
    if not odd and rated:
        odd = slips(counts)
    if not odd:
        return None
    return (
        f"{_place(cells, odd)} lies apart from the other values, which go from "
        f"{shown(counts.keys() - set(odd))}. If it stands for no answer, add {_as_missing(odd)}. "
        f"If it is a slip, correct it. If it is right, {real}."
    )


def _place(cells: Sequence[Cell], values: Sequence[float]) -> str:
    wanted = set(values)
    first, *others = (cell for cell in cells if cell.value in wanted)
    more = f" (and {len(others):,} more like it)" if others else ""
    return f"{first.where}: {first.value:g} under {first.column}{more}"


def _as_missing(values: Sequence[float]) -> str:
    return f"--set corpus.missing={','.join(f'{value:.10g}' for value in values[:5])}"


def _about_corpora(target: str, corpora: Mapping[str | None, Sequence[Cell]]) -> Iterator[str]:
    values = {corpus: [cell.value for cell in cells] for corpus, cells in corpora.items()}
    if any(scales_differ(*pair) for pair in itertools.combinations(values.values(), 2)):
        ranges = (f"{corpus} from {shown(ratings)}" for corpus, ratings in values.items())
        settings = " ".join(
            f"--set 'corpus.scale.{corpus}=LOW,HIGH'" for corpus in list(values)[:3]
        )
        yield (
            f"The corpora seem to rate {target} on different scales: {some_of(ranges)}. A model "
            "would score well just by telling them apart. To have them converted, give the scale "
            f"of each: {settings}. If they share one, add --set corpus.scale=LOW,HIGH."
        )


def column_doubt(manifest: Manifest, name: str) -> str | None:
    """If another column holds numbers and one seems to be a code, such as an age of 999."""
    cells = []
    for utterance in manifest.usable:
        for column, text in utterance.columns.items():
            if plain(column) == plain(name) and (value := number(text)) is not None:
                whose = f" (speaker {utterance.speaker})" if utterance.speaker else ""
                cells.append(Cell(utterance.file + whose, column, column, value))
    scale = Scales(manifest.scales, targets=()).of(name)
    return _doubt(cells, scale, rated=False) if cells else None
