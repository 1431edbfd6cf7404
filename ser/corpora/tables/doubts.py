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

_MAX_VOTES = 90  # a count below this is no code


def with_doubts(manifest: Manifest, questions: Questions, scales: Scales) -> Manifest:
    """Check the manifest's numbers, and put its ratings on one scale.

    A doubt becomes a caveat or, where no result would mean anything, the reason that the manifest
    has no labels.
    """
    if manifest.usable and not manifest.why_unlabelled:
        columns = {name: None for utterance in manifest.usable for name in utterance.columns}
        names = list(columns)
        if not questions.targets:
            names.insert(0, VOTES if questions.counts else LABEL)
        scales.check_names(manifest.corpora, names)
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
    """The utterance with the codes of corpus.missing blanked, and without its checked cells."""
    if not questions.missing and not utterance.cells:
        return utterance
    columns = {
        name: "" if questions.is_missing(text) else text for name, text in utterance.columns.items()
    }
    return replace(utterance, columns=columns, cells=())


def _numbers_as_labels(manifest: Manifest) -> Manifest:
    """Add a doubt if the labels are numbers: whole ones may be classes, but fractions are not."""
    labels = labels_in(utterance for utterance in manifest.usable if not utterance.ratings)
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
    """Yield a caveat if votes name one emotion by several words."""
    words = defaultdict(list)
    for label in labels_in(utterance for utterance in utterances if utterance.votes):
        words[emotion_meant(label)].append(label)
    synonyms = [
        " and ".join(labels) for emotion, labels in words.items() if emotion and len(labels) > 1
    ]
    if synonyms:
        yield f"Votes for {'; '.join(synonyms)} are counted apart. corpus.merge would join them."


def _about_numbers(usable: Sequence[Utterance], scales: Scales) -> Iterator[str]:
    """Yield the first thing that is wrong with each target's ratings, the labels or the votes."""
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
    """What is wrong with one corpus's numbers of one kind, which are ratings if `rated`."""
    if scale:
        return _off_scale(cells, scale)
    name = cells[0].name
    real = f"say so with --set 'corpus.scale.{name}=LOW,HIGH'"
    groups = raters_apart(cells) if rated else None
    if groups:
        odd_ones, others = groups
        cell = max(odd_ones, key=lambda cell: abs(cell.value))
        return (
            f"{cell.where}: {cell.value:g} under {cell.column} seems to be on another scale. "
            f"{some_of(dict.fromkeys(cell.rater for cell in odd_ones), 3)} rated from "
            f"{shown([cell.value for cell in odd_ones])}, and others from "
            f"{shown([cell.value for cell in others])}. Convert those ratings, or leave them out. "
            f"If all are on one scale, {real}."
        )
    counts = Counter(cell.value for cell in cells)
    odd = odd_codes(counts, classes=name == LABEL and not rated)
    if name == VOTES and not rated:
        odd = [value for value in odd if value > _MAX_VOTES]
    if not odd and rated:
        odd = slips(counts)
    if not odd:
        return None
    return (
        f"{_place(cells, odd)} lies apart from the other values, which go from "
        f"{shown(counts.keys() - set(odd))}. If it stands for no answer, add {_as_missing(odd)}. "
        f"If it is a slip, correct it. If it is right, {real}."
    )


def _off_scale(cells: Sequence[Cell], scale: Scale) -> str | None:
    low, high = scale
    outside = sorted({cell.value for cell in cells if not low <= cell.value <= high})
    if not outside:
        return None
    return (
        f"{_place(cells, outside)} is outside corpus.scale, {shown(scale)}. Correct it or, if it "
        f"stands for no answer, add {_as_missing(outside)}."
    )


def _place(cells: Sequence[Cell], values: Sequence[float]) -> str:
    """Where the first cell with one of these values is, and how many more there are."""
    wanted = set(values)
    first, *others = (cell for cell in cells if cell.value in wanted)
    more = f" (and {len(others):,} more like it)" if others else ""
    return f"{first.where}: {first.value:g} under {first.column}{more}"


def _as_missing(values: Sequence[float]) -> str:
    return f"--set corpus.missing={','.join(f'{value:.10g}' for value in values[:5])}"


def _about_corpora(target: str, corpora: Mapping[str | None, Sequence[Cell]]) -> Iterator[str]:
    """Yield a doubt if the corpora seem to rate the target on different scales."""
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
    """A doubt if this column holds numbers and one seems to be a code, such as an age of 999."""
    cells = []
    for utterance in manifest.usable:
        for column, text in utterance.columns.items():
            value = number(text) if plain(column) == plain(name) else None
            if value is not None:
                whose = f" (speaker {utterance.speaker})" if utterance.speaker else ""
                cells.append(Cell(utterance.file + whose, column, column, value))
    scale = Scales(manifest.scales, targets=()).of(name)
    return _doubt(cells, scale, rated=False) if cells else None
