"""From a manifest and its features to the dataset that is learnt from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ser.audio.pieces import Lengths
from ser.commands.adapt import Start, about_labels
from ser.commands.pieces import in_pieces
from ser.commands.recordings import report_left_out
from ser.config.schema import ORDINARY, Config
from ser.corpora import Manifest, Utterance
from ser.corpora.vocabulary import emotion_meant
from ser.evaluation.predictions import Pooling
from ser.pipeline.adapting import FEWEST_TO_ADAPT, Base
from ser.pipeline.assembly import check_speakers
from ser.pipeline.dataset import Dataset, View, select
from ser.pipeline.task import FEWEST_PER_LABEL, Classification
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError, counted, some_of
from ser.runtime.progress import log
from ser.store.extraction import Extraction


@dataclass(frozen=True)
class Examples:
    utterances: list[Utterance]
    data: Dataset  # its rows are those utterances, or pieces of them
    pooling: Pooling
    lengths: Lengths
    notes: list[str]  # that go with any result
    base: Base | None = None  # the model to adapt


def make_examples(
    manifest: Manifest,
    originals: View,
    backgrounds: Mapping[str, Manifest],
    extraction: Extraction,
    config: Config,
    start: Start | None = None,
) -> Examples:
    """`originals` has the values of the manifest's usable utterances. Copies are extracted here."""
    usable = manifest.usable
    rows, notes = _without_straddling_duplicates(usable)
    if start:
        rows, more = start.unheard(usable, rows)
        notes += more
    utterances = [usable[row] for row in rows]
    fewest = FEWEST_TO_ADAPT if start else FEWEST_PER_LABEL
    task, y = Classification.of([one.targets for one in utterances], fewest)
    base, groups = start.base_for(task.labels) if start else None, groups_of(utterances)
    notes += about_labels(base, task.labels) if base else []
    if config.recipe.hold_out == "corpora" and "corpus" not in groups:
        log.warning("training.hold_out has no effect with one corpus: speakers are held out.")
    if config.recipe.per_speaker:
        _check_normalisable(utterances, groups.get("speaker"))
    for note in (note for one in config.extractors for note in one.notes(task.labels)):
        log.warning(note)
    others = {
        one.name: _background(
            f"the {one.name} background",
            backgrounds[one.name],
            utterances,
            replace(extraction, extractors=(one,)),
        )[1][one.name]
        for one in config.extractors
        if one.name in backgrounds
    }

    lengths = start.model.lengths if start else None
    pieces = in_pieces(utterances, select(originals, np.array(rows)), extraction, lengths)
    for note in pieces.notes:
        log.info(note)
    views = pieces.values, *extraction.degraded(pieces.utterances, config.augment)
    # A piece takes its recording's digest too, which keeps them in one fold.
    owner, digests = pieces.pooling.utterance, np.array([one.sample_digest for one in utterances])
    groups = {name: values[owner] for name, values in groups.items()}
    ordinary: tuple[View, ...] = ()
    if ORDINARY in backgrounds:
        whole = _background(ORDINARY, backgrounds[ORDINARY], utterances, extraction)
        cut = in_pieces(*whole, extraction, pieces.lengths)
        ordinary = cut.values, *extraction.degraded(cut.utterances, config.augment)
    neutral = next(
        (n for n, name in enumerate(task.labels) if emotion_meant(name) == "neutral"), None
    )
    data = Dataset(
        config.extractors, views, task, y[owner], groups, digests[owner], others, ordinary, neutral
    )
    if config.recipe.landmarks and not config.recipe.approximation(data.size).scalable:
        log.warning("training.landmarks has no effect within training.exact_rows.")
    return Examples(utterances, data, pieces.pooling, pieces.lengths, notes + pieces.notes, base)


def groups_of(utterances: Sequence[Utterance]) -> dict[str, Array]:
    """Those that all of them have."""
    rows = [one.groups for one in utterances]
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return {name: np.array(values) for name, values in columns.items() if None not in values}


def _without_straddling_duplicates(usable: Sequence[Utterance]) -> tuple[list[int], list[str]]:
    """A recording filed under two speakers, folds or corpora could be tested after training."""
    homes: dict[int | None, object] = {}
    kept, dropped = [], []
    for row, one in enumerate(usable):
        if not one.targets:
            continue
        home = one.speaker, one.fold, one.corpus
        if homes.setdefault(one.sample_digest, home) == home:
            kept.append(row)
        else:
            dropped.append(one.file)
    if not dropped:
        return kept, []
    note = (
        f"Left out {counted(len(dropped), 'duplicate')} of recordings that are filed under "
        f"another speaker, fold or corpus: {some_of(dropped, 3)}"
    )
    log.warning(note)
    return kept, [note]


def _check_normalisable(utterances: Sequence[Utterance], speakers: Array | None) -> None:
    check_speakers(speakers)
    ranges = Counter(speaker for speaker, _ in {(one.speaker, one.label) for one in utterances})
    if narrow := sorted(str(speaker) for speaker, count in ranges.items() if count == 1):
        raise SerError(
            "Per-speaker normalisation would erase the emotion of speakers who have only "
            f"one: {some_of(narrow)}. Leave them out, or turn training.per_speaker off."
        )


def _background(
    what: str, manifest: Manifest, corpus: Sequence[Utterance], extraction: Extraction
) -> tuple[list[Utterance], View]:
    """Unlabelled recordings that every fold learns from, and their values."""
    manifest, values = extraction.originals(manifest)
    report_left_out(manifest)
    if not manifest.usable:
        raise SerError(f"No recording in {manifest.root} is usable as {what}.")
    digests = {one.sample_digest for one in corpus}
    if shared := [one.file for one in manifest.usable if one.sample_digest in digests]:
        raise SerError(
            f"As {what}, {manifest.root} shares recordings with the corpus "
            f"({some_of(shared, 3)}), so it would have heard the test folds. Use other recordings."
        )
    return manifest.usable, values
